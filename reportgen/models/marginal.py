"""Marginal standardisation: the mean response over all the rows under a scenario, with its gradient."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from reportgen.arrays import Floats
from reportgen.data.rows import Rows
from reportgen.design.matrix import Design
from reportgen.design.scenarios import RowTest, Scenario
from reportgen.families import Family
from reportgen.resampling.population import Population

MeanRequest = tuple[Scenario, RowTest | None]  # with a test, only the rows that pass it are averaged


def standardised_means(
    design: Design, family: Family | None, coefficients: Floats, population: Population, requests: Sequence[MeanRequest]
) -> tuple[Floats, Floats]:
    """Return the mean predicted response under each scenario, and a row for each with its gradient.

    With an exposure each mean is a rate: all the expected events over all the exposure. With no family, the
    model is linear.
    """
    keys = [(scenario.key, id(test)) for scenario, test in requests]
    distinct = dict(zip(keys, requests, strict=True))  # every level is compared with the same reference
    visit = partial(_block_totals, design, family, coefficients, list(distinct.values()))
    totals = dict(zip(distinct, np.asarray(sum(population.map(visit, "Averaging"))), strict=True))
    per_unit = np.array([totals[key][:-1] / totals[key][-1] for key in keys])
    return per_unit[:, -1], per_unit[:, :-1]


def _block_totals(
    design: Design, family: Family | None, coefficients: Floats, requests: Sequence[MeanRequest], rows: Rows
) -> Floats:
    parts = rows.in_slices(design.width + len(requests))
    return np.asarray(sum(_totals(design, family, coefficients, requests, part) for part in parts))


def _totals(
    design: Design, family: Family | None, coefficients: Floats, requests: Sequence[MeanRequest], rows: Rows
) -> Floats:
    """Return, for each scenario, a block's sums: the predicted means' gradient, those means, and the exposures."""
    x, offset = design.matrix(rows.values, response=False), design.offset(rows.values)
    eta, exposure, weights = x @ coefficients + offset, np.exp(offset), design.sampling_weights(rows.values)
    totals, slopes = np.zeros((len(requests), design.width + 2)), np.empty((len(requests), rows.count))
    without: dict[bytes, Floats] = {}  # the linear predictors without some columns, which many scenarios share
    for index, (scenario, test) in enumerate(requests):
        if (key := scenario.cleared.tobytes()) not in without:
            without[key] = eta - x[:, scenario.cleared] @ coefficients[scenario.cleared]
        added, counted = scenario.added(design, rows.values, x), weights * test(rows.values) if test else weights
        changed = without[key] + added @ coefficients[scenario.columns]
        means, derivatives = (family.mean(changed), family.variance(changed)) if family else (changed, 1)
        slopes[index] = derivatives * counted
        totals[index, scenario.columns] = slopes[index] @ added
        totals[index, -2:] = np.sum(means * counted), np.sum(exposure * counted)
    untouched = slopes @ x
    for index, (scenario, _) in enumerate(requests):
        untouched[index, scenario.cleared] = 0
    totals[:, :-2] += untouched
    return totals
