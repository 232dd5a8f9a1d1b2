"""HC3 errors, as in R's `sandwich::vcovHC`, with the classical errors as a floor for levels of very few rows."""

from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats, Mask
from reportgen.data.rows import Rows
from reportgen.design.bases import Member
from reportgen.models.covariance.base import Covariance, classical, root_of
from reportgen.models.fit import WorkingModel, WorkingRows
from reportgen.models.influence import LEVERAGE_ONE
from reportgen.numerics.least_squares import norms
from reportgen.results.data import ColumnSummary
from reportgen.results.models import FTest
from reportgen.results.thresholds import RARE_LEVEL


@dataclass(frozen=True)
class RowScores:
    """The sums that HC3 needs from some rows."""

    product: Floats  # of the scores, in the basis of Q
    singletons: Floats  # the rows of Q that have leverage 1

    def __add__(self, later: "RowScores") -> "RowScores":
        return RowScores(self.product + later.product, np.concatenate([self.singletons, later.singletons]))


@dataclass(frozen=True)
class RareLevelCovariance(Covariance):
    """An HC3 covariance in which any estimate that involves a rare level has at least its classical error.

    The two or three residuals of such a level can all be small by chance.
    """

    rare: Mask  # of the fit's columns

    def involves_rare_level(self, weights: Floats) -> Mask:
        solution = self.model.solution
        parts = np.abs(weights[:, solution.columns[self.rare]]) * norms(solution.r_inverse[self.rare].T)
        return np.asarray(parts.max(axis=1) > 1e-8 * norms(self.in_q(weights).T))

    def std_errors(self, weights: Floats) -> Floats:
        least = classical(self.model).std_errors(weights) * self.involves_rare_level(weights)
        return np.maximum(super().std_errors(weights), least)

    def f_test(self, estimates: Floats, weights: Floats) -> FTest | None:
        if self.undefined(weights).any() or not self.involves_rare_level(weights).any():
            return super().f_test(estimates, weights)
        tests = super().f_test(estimates, weights), classical(self.model).f_test(estimates, weights)
        return min(filter(None, tests), key=lambda test: test.statistic, default=None)


class HC3:
    """The HC3 sandwich estimator, which divides each residual by 1 - leverage."""

    def share(self, working: WorkingRows, rows: Rows) -> RowScores:
        singletons = working.leverage > LEVERAGE_ONE
        scores = working.q * (working.residuals / np.where(singletons, np.inf, 1 - working.leverage))[:, None]
        return RowScores(scores.T @ scores, working.q[singletons])

    def finish(self, total: RowScores, model: WorkingModel, n: int) -> Covariance:
        parts = "hc3", model, root_of(total.product), model.df_for_intervals, total.singletons.T
        rare = _columns_of_rare_levels(model, n)
        # Where the family fixes the dispersion, classical errors say nothing of these data's spread.
        if rare.any() and np.isfinite(model.df_for_intervals):
            return RareLevelCovariance(*parts, rare)
        return Covariance(*parts)


def _columns_of_rare_levels(model: WorkingModel, n: int) -> Mask:
    """Return which of the fit's columns involve a rare level. A rare reference level involves the intercept too."""
    design, columns = model.design, model.solution.columns
    rare = np.zeros(len(columns), bool)
    for index, column in enumerate(columns.tolist()):
        for part, member in design.recipes[column] if column < design.width else ():
            own, reference = _rows_compared(design.columns[part.column], member, n)
            rare[index] |= min(own, reference) < RARE_LEVEL
            rare[0] |= reference < RARE_LEVEL
    return rare


def _rows_compared(column: ColumnSummary, member: Member, n: int) -> tuple[float, float]:
    """Return the numbers of rows at an indicator's level and at its reference, or infinities for another column.

    A column of only 0 and 1 counts as an indicator.
    """
    if column.reference is not None:
        return column.counts[member or 0], column.counts[column.levels.index(column.reference)]
    mean, sd = column.mean or 0.0, column.sd or 0.0
    # Within 0 and 1, only a column of just those values has this variance.
    if (column.minimum, column.maximum) == (0, 1) and np.isclose(sd**2 * (n - 1) / n, mean * (1 - mean), rtol=1e-2):
        return round(mean * n), round((1 - mean) * n)
    return np.inf, np.inf
