"""What a design determines exactly, whatever the response: columns from other columns, and coefficients from rows."""

from functools import partial

import numpy as np
from scipy.linalg import lapack

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.rows import Rows
from reportgen.design.matrix import Design
from reportgen.design.origins import as_listed
from reportgen.models.fit import working_rows
from reportgen.models.influence import LONE
from reportgen.numerics.least_squares import Solution, norms, solve
from reportgen.resampling.groups import Groups
from reportgen.resampling.samples import Sample

Relations = dict[str, dict[str, float]]  # by name: each aliased column as a sum of multiples of others


def named_relations(design: Design, listed: Solution) -> Relations:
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
    """Those columns of the last terms that are aliased once the first terms are in."""
    own = design.columns_of(last)[1:]
    solution = solve(sample.r_factor, np.append(design.columns_of(first), own))
    relations = named_relations(design, as_listed(design, solution).solution)
    return {design.names[column]: relations[design.names[column]] for column in np.intersect1d(own, solution.aliased)}


def rows_of_leverage_one(design: Design, sample: Sample) -> Ints:
    """Their places, in the full model."""
    solution = solve(sample.r_factor, np.arange(design.width))
    if not a_group_holds(LONE, sample.groups, solution):
        return np.empty(0, np.int64)
    return np.concatenate(list(sample.population.map(partial(_in_block, design, solution), "Finding singletons")))


def a_group_holds(share: float, groups: Groups, solution: Solution) -> bool:
    """Over this share of some direction of the fit. A row's leverage is never more, which saves most data a pass."""
    q = groups.stack[:, solution.columns] @ solution.r_inverse
    suspects = np.flatnonzero(np.bincount(groups.labels, norms(q.T) ** 2) > share)
    return any(_exceeds(q[groups.labels == group], share) for group in suspects)


def _exceeds(q: Floats, share: float) -> bool:
    """Whether its largest squared singular value does. Cholesky tells that in a tenth of an SVD's time."""
    product = q @ q.T if len(q) < q.shape[1] else q.T @ q
    return bool(lapack.dpotrf(share * np.eye(len(product)) - product)[1])


def _in_block(design: Design, solution: Solution, rows: Rows) -> Ints:
    parts = (design.weighted_matrix(part, solution.columns) for part in rows.in_slices(solution.rank))
    return rows.places[np.concatenate([working_rows(part, solution).leverage for part in parts]) > LONE]
