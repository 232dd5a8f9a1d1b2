"""The imputation estimator by periods since the start, with placebos before it, in each replicate of the jackknife."""

from functools import partial

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.data.rows import Rows
from reportgen.models.staggered.estimator import Gains, StaggeredSample
from reportgen.models.staggered.replicates import LOST, Summed, replicate
from reportgen.numerics.least_squares import Solution, solve

MOST_LEADS = 5


def by_periods_since(sample: StaggeredSample, columns: Ints) -> tuple[Ints, Floats]:
    """Return the periods since the start, and a row of their estimates for all the rows and then without each group.

    From 0 on, an estimate is the average gain on the fit of these design columns. Before that it is the coefficient of
    a lead, in a fit on the untreated rows, as didimputation's `pretrends` are.
    """
    gains, solution = sample.averaged.gains, solve(sample.untreated.r_factor, columns)
    count = len(sample.averaged.by_since)
    summed = Summed(gains.cells, sample.jackknife_groups, partial(_columns, gains, solution), gains.since, count)
    sums = replicate(sample.population, summed, sample.effects.factors)
    refitted = _without_slopes(sums.products, solution.rank - 1)
    after = np.einsum("gkc,gc->gk", sums.target_means, refitted[:, :, -1])
    placebos = _placebos(refitted.transpose(0, 2, 1) @ sums.products @ refitted, sums.weights[0])
    return np.arange(-placebos.shape[1], count), np.hstack([placebos[:, ::-1], after])


def _columns(gains: Gains, solution: Solution, rows: Rows) -> Floats:
    """Return the rows' weights, their adjusting columns made orthonormal, the leads 1 to 5, and their residuals."""
    centred = gains.centred(rows)
    adjusting = centred[:, solution.columns[1:]]
    leads = gains.cells.since[gains.cells.find(rows), None] == -np.arange(1, MOST_LEADS + 1)
    residuals = centred[:, -1] - adjusting @ solution.coefficients[1:]
    if solution.rss == 0:  # the placebos must not be tested on rounding
        residuals *= gains.cells.policy.treated(rows)
    return np.column_stack([centred[:, 0], adjusting @ solution.r_inverse[1:, 1:], leads, residuals])


def _without_slopes(products: Floats, slopes: int) -> Floats:
    """Return, for each replicate, the matrix that takes the later columns less their fit on the first `slopes`."""
    information, axes = np.linalg.eigh(products[:, :slopes, :slopes])
    inverse = axes / np.where(information > LOST, information, np.inf)[:, None, :] @ axes.transpose(0, 2, 1)
    later = np.broadcast_to(np.eye(MOST_LEADS + 1), (len(products), MOST_LEADS + 1, MOST_LEADS + 1))
    return np.concatenate([-inverse @ products[:, :slopes, slopes:], later], axis=1)


def _placebos(products: Floats, weight: float) -> Floats:
    """Return each replicate's coefficients of the leads, from 1 upwards, given their products with the residuals last.

    There are as many leads as leave the earlier periods to compare them with. A replicate that cannot tell them all
    apart gives NaN for those concerned.
    """

    def is_determined(own: Floats) -> bool:
        return bool(np.linalg.eigvalsh(own).min(initial=np.inf) > LOST * weight)

    count = max(each for each in range(MOST_LEADS + 1) if is_determined(products[0, :each, :each]))
    information, axes = np.linalg.eigh(products[:, :count, :count])
    is_lost = information <= LOST * weight
    scores = np.einsum("gij,gi->gj", axes, products[:, :count, -1]) / np.where(is_lost, np.inf, information)
    is_unknown = (np.abs(axes) * is_lost[:, None, :]).sum(axis=2) > 1e-6
    return np.where(is_unknown, np.nan, np.einsum("gij,gj->gi", axes, scores))
