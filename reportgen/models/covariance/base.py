"""The covariance of a fit's coefficients, and the protocol for sandwich estimators of it."""

from dataclasses import dataclass, replace
from typing import Any, Protocol, Self, TypeVar

import numpy as np
from scipy import special

from reportgen.arrays import Floats, Mask
from reportgen.data.rows import Rows
from reportgen.models.fit import WorkingModel, WorkingRows
from reportgen.numerics.least_squares import norms, wald
from reportgen.results.models import FTest


@dataclass(frozen=True)
class Inference:
    """The standard errors, t statistics, p-values and confidence limits of some estimates, as one array each."""

    std_error: Floats
    statistic: Floats
    p_value: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Covariance:
    """The covariance of a fit's coefficients, which gives errors and tests for linear combinations of them.

    Each row of a `weights` argument is one combination, over all the design's columns. The covariance is kept as a
    square root in the basis of Q, since multiplying it out would lose half the digits of an ill-conditioned design.
    """

    name: str
    model: WorkingModel
    root: Floats  # root @ root.T is the covariance of R @ coefficients
    df: float
    unseen: Floats  # columns: directions within a single row or cluster, whose variance no residual shows

    def in_q(self, weights: Floats) -> Floats:
        """Return the combinations in the basis of Q: weights @ R⁻¹."""
        solution = self.model.solution
        return np.asarray(weights[:, solution.columns] @ solution.r_inverse)

    def undefined(self, weights: Floats) -> Mask:
        """Return which combinations of coefficients have no standard error, since no residual shows their variance.

        Over a millionth of their variance lies along `unseen`, as for the indicator of a single cluster.
        """
        loads = self.in_q(weights)
        return norms((loads @ self.unseen).T) > 1e-3 * norms(loads.T)

    def std_errors(self, weights: Floats) -> Floats:
        return np.where(self.undefined(weights), np.nan, norms((self.in_q(weights) @ self.root).T))

    def at_least_classical(self) -> Self:
        """Return this covariance raised to the classical one along each principal axis, and so in every combination."""
        variances, axes = np.linalg.eigh(np.nan_to_num(self.root @ self.root.T))
        return replace(self, root=axes * np.sqrt(np.maximum(variances, self.model.classical_scale)))

    def degrees_of_freedom(self, weights: Floats) -> Floats:
        return np.full(len(weights), self.df)

    def infer(self, estimates: Floats, weights: Floats, level: float) -> Inference:
        """Return the standard errors, two-sided t-tests and confidence intervals of these combinations."""
        return t_inference(estimates, self.std_errors(weights), self.degrees_of_freedom(weights), level)

    def f_test(self, estimates: Floats, weights: Floats) -> FTest | None:
        """Return Wald's test that all the combinations are zero, or None where it is undefined.

        With classical errors it is the F-test between the nested models.
        """
        count = len(weights)
        if not count or self.undefined(weights).any():
            return None
        statistic = wald(estimates, self.in_q(weights) @ self.root) / count
        if np.isnan(statistic):
            return None
        if np.isinf(self.df):
            return FTest(statistic, count, self.df, float(special.chdtrc(count, count * statistic)))
        return FTest(statistic, count, self.df, float(special.fdtrc(count, self.df, statistic)))


class Additive(Protocol):
    def __add__(self, later: Self) -> Self: ...


BlockSums = TypeVar("BlockSums", bound=Additive)


class Sandwich(Protocol[BlockSums]):
    """A robust estimator of covariance that is summed block by block, in the file's order."""

    def share(self, working: WorkingRows, rows: Rows) -> BlockSums:
        """Return one block of rows' contribution to the sums of scores from which the robust covariance is made."""

    def finish(self, total: BlockSums, model: WorkingModel, n: int) -> "Covariance | Sandwich[Any]":
        """Return the robust covariance from all n rows' sums or, if it needs a second pass, the estimator for that."""


def classical(model: WorkingModel) -> Covariance:
    """Return the model-based covariance, which is the dispersion times the inverse of X'WX."""
    rank = model.solution.rank
    return Covariance(
        "classical", model, np.sqrt(model.classical_scale) * np.eye(rank), model.df_for_intervals, np.empty((rank, 0))
    )


def root_of(product: Floats) -> Floats:
    """Return a matrix L such that L @ L.T is this positive semi-definite matrix."""
    variances, axes = np.linalg.eigh(product)
    return np.asarray(axes * np.sqrt(np.maximum(variances, 0)))


def t_inference(estimates: Floats, std_errors: Floats, df: Floats, level: float) -> Inference:
    """Return the two-sided t-tests and confidence intervals of estimates with these errors and degrees of freedom."""
    statistics = estimates / np.where(std_errors > 0, std_errors, np.nan)
    margins = special.stdtrit(df, (1 + level) / 2) * std_errors
    p_values = 2 * special.stdtr(df, -np.abs(statistics))
    return Inference(std_errors, statistics, p_values, estimates - margins, estimates + margins)


def t_multiplier(df: float, level: float) -> float:
    """Return the t quantile that multiplies a standard error in a two-sided interval at this level."""
    return float(special.stdtrit(df, (1 + level) / 2))
