"""The arms (levels) of a categorical or 0/1 focus: their descriptions, adjusted means and pairwise differences."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np

from reportgen.arrays import Floats
from reportgen.data.rows import Rows, is_missing_value
from reportgen.design.matrix import Design
from reportgen.models.covariance import Covariance
from reportgen.models.fit import UnpenalisedFit
from reportgen.numerics.multiplicity import holm
from reportgen.results.answer import Answer, Comparison
from reportgen.results.comparisons import AdjustedMean, Arm, ArmSummary, Pair
from reportgen.results.data import ColumnSummary
from reportgen.stages.answer.contrasts import Averages, between
from reportgen.stages.answer.estimates import estimates, fitted_means, in_units
from reportgen.stages.context import Context

MOST_ARMS = 50


@dataclass(frozen=True)
class Arms:
    """The column of a categorical or 0/1 focus, and the code of each of its levels."""

    column: str
    codes: dict[str, int]  # by level, the reference first


def arms_of(context: Context) -> Arms | None:
    """Return the levels of the focus, or None unless it is a single column with 2 to 50 levels."""
    if (name := context.formula.focus_column) is None:
        return None
    column = context.data.columns[name]
    if not 2 <= len(column.groups) <= MOST_ARMS:
        return None
    ordered = sorted(enumerate(column.groups), key=lambda arm: arm[1] != column.reference)
    return Arms(name, {level: code for code, level in ordered})


def describe_arms(context: Context, arms: Arms) -> dict[str, Arm]:
    """Return each arm's size, and the mean and SD or the counts of each column within it, before any imputation."""
    derived = context.design.followers.following(arms.column)  # which differ between the arms by definition
    columns = {name: column for name, column in context.data.columns.items() if name not in derived}
    blocks = context.data.unimputed(partial(_sums, context.design, arms, columns), "Describing the arms")
    totals = next(blocks)
    for block in blocks:
        totals = {name: total + block[name] for name, total in totals.items()}
    described = {}
    for level, code in arms.codes.items():
        own = {name: _describe(columns[name], sums[code]) for name, sums in totals.items()}
        described[level] = Arm(own.pop(arms.column).n, context.data.lost_by_arm[code], own)
    reference, *others = described
    for level in others:
        own = described[level].columns
        own.update({name: _compared(each, described[reference].columns[name]) for name, each in own.items()})
    return described


def _compared(own: ArmSummary, reference: ArmSummary) -> ArmSummary:
    """Return a description with its standardised differences from the reference arm (Austin, 2009).

    Each is the difference in a mean or share, over the root of the average of the two arms' variances.
    """
    if not (own.n and reference.n):
        return own
    means = np.array([each.shares or [each.mean] for each in (own, reference)])
    variances = means * (1 - means) if own.shares else np.array([[own.sd], [reference.sd]]) ** 2
    spread = np.sqrt(variances.mean(axis=0))
    return replace(own, standardised=tuple(((means[0] - means[1]) / np.where(spread > 0, spread, np.nan)).tolist()))


def _sums(design: Design, arms: Arms, columns: Mapping[str, ColumnSummary], rows: Rows) -> dict[str, Floats]:
    """Return a block's totals by column, with a row for each arm.

    A categorical column has its counts by level, and then their sums of sampling weights. A numeric one has its count,
    its sum of weights, and the weighted sum and sum of squares of its deviations from the overall mean.
    """
    rows = rows.take(np.flatnonzero(~is_missing_value(rows.values[arms.column])))
    every, count = np.asarray(rows.values[arms.column], np.int64), len(arms.codes)
    all_weights, sums = design.sampling_weights(rows.values), {}
    for name, column in columns.items():
        known = ~is_missing_value(rows.values[name]) if column.missing else slice(None)
        arm, values, weights = every[known], rows.values[name][known], all_weights[known]
        if levels := len(column.groups):
            cells = arm * levels + np.asarray(values, np.int64)
            parts = [np.bincount(cells, each, count * levels).reshape(count, levels) for each in (None, weights)]
        else:
            deviations = values - column.mean
            summed = None, weights, weights * deviations, weights * deviations**2
            parts = [np.bincount(arm, each, count) for each in summed]
        sums[name] = np.column_stack(parts).astype(np.float64)
    return sums


def _describe(column: ColumnSummary, sums: Floats) -> ArmSummary:
    """Return a column's descriptive statistics in one arm, from that arm's row of `_sums`."""
    if column.groups:
        counts, weights = np.split(sums, 2)
        shares = (weights / weights.sum()).tolist() if counts.any() else ()
        return ArmSummary(int(counts.sum()), counts=tuple(map(int, counts)), shares=tuple(shares))
    n, weight, total, squares = sums.tolist()
    shift = total / (weight or np.nan)
    variance = max(0.0, squares - total * shift) / weight * n / (n - 1) if n > 1 else np.nan
    return ArmSummary(int(n), (column.mean or 0.0) + shift, variance**0.5)


def adjusted_means(
    averages: Averages, arms: Arms, fit: UnpenalisedFit, covariance: Covariance
) -> dict[str, AdjustedMean]:
    """Return each arm's adjusted mean: the mean fitted response if every row were in it (marginal standardisation).

    The standard errors take the other columns as fixed, as emmeans and marginaleffects do.
    """
    settings = [{arms.column: code} for code in arms.codes.values()]
    linked, found = fitted_means(
        fit, covariance, settings, averages.rows_if(settings), averages.context.spec.confidence
    )
    means, slopes = fit.as_means(linked)
    table = np.column_stack(
        [means, slopes * found.std_error, *in_units(fit, np.array([linked, found.low, found.high]))]
    )
    table[np.isnan(linked)] = np.nan
    return {level: AdjustedMean(*row) for level, row in zip(arms.codes, table.tolist(), strict=True)}


def compare_pairs(
    averages: Averages, arms: Arms, fit: UnpenalisedFit, covariance: Covariance, answer: Answer
) -> dict[str, Pair]:
    """Return the difference between each estimable pair of treatment arms, with Holm's correction, as "B - A".

    With two arms, `answer` already holds the one difference, which saves a pass over the data.
    """
    pairs, comparison = list(combinations(arms.codes, 2)), Comparison("level", arms.column)
    if len(pairs) == 1 and answer.effects:
        found = {pairs[0]: answer.effects[0].value}
    else:
        contrasts = [between(averages, fit, arms.codes[start], arms.codes[end], comparison) for start, end in pairs]
        values = estimates(averages.context, contrasts, fit, covariance)
        found = {
            pair: value
            for pair, contrast, value in zip(pairs, contrasts, values, strict=True)
            if value and not contrast.comparison.partial  # the pairs in one table are averages over the same rows
        }
    adjusted = holm(np.array([value.p_value for value in found.values()])).tolist()
    return {
        f"{end} - {start}": Pair(**vars(value), holm_p_value=p_value, start=start, end=end)
        for ((start, end), value), p_value in zip(found.items(), adjusted, strict=True)
    }
