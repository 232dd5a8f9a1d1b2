"""Aliased columns and rows of leverage 1: what a design determines exactly, whatever the response."""

from functools import partial

import numpy as np

from reportgen.arrays import Ints, Mask
from reportgen.data.rows import Rows
from reportgen.design.matrix import Design
from reportgen.design.origins import as_listed
from reportgen.models.fit import NEARLY_ONE, working_rows
from reportgen.models.influence import LEVERAGE_ONE
from reportgen.numerics.least_squares import Solution, solve
from reportgen.resampling.samples import Sample

Relations = dict[str, dict[str, float]]  # by name: each aliased column as a sum of multiples of others


def named_relations(design: Design, listed: Solution) -> Relations:
    """Return each aliased column as a linear combination of the others, by name: {"total": {"a": 1, "b": 1}}."""
    names = design.names
    return {
        names[aliased]: {
            names[column]: float(multiple)
            for column, multiple in zip(listed.columns, multiples, strict=True)
            if multiple
        }
        for aliased, multiples in zip(listed.aliased, listed.relations.T, strict=True)
    }


def aliased_last(design: Design, sample: Sample, first: Mask, last: Mask) -> Relations:
    """Return each column of the `last` terms that is collinear with those before it, as a combination of them.

    The `first` terms come before all of them. An example is {"total": {"a": 1, "b": 1}}.
    """
    own = design.columns_of(last)[1:]
    solution = solve(sample.r_factor, np.append(design.columns_of(first), own))
    relations = named_relations(design, as_listed(design, solution).solution)
    return {design.names[column]: relations[design.names[column]] for column in np.intersect1d(own, solution.aliased)}


def rows_of_leverage_one(design: Design, sample: Sample) -> Ints:
    """Return the indices of the rows that have leverage 1 in the full model."""
    solution = solve(sample.r_factor, np.arange(design.width))
    if not sample.groups.any_holds(NEARLY_ONE, solution):
        return np.empty(0, np.int64)
    return np.concatenate(list(sample.population.map(partial(_in_block, design, solution), "Finding singletons")))


def _in_block(design: Design, solution: Solution, rows: Rows) -> Ints:
    """Return the indices of this block's rows that have leverage 1."""
    parts = (design.weighted_matrix(part, solution.columns) for part in rows.in_slices(solution.rank))
    return rows.indices[np.concatenate([working_rows(part, solution).leverage for part in parts]) > LEVERAGE_ONE]
