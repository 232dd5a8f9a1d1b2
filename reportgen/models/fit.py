"""The fits that estimators return, and the weighted least-squares problem behind each."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Protocol

import numpy as np
from scipy import special

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.rows import Rows
from reportgen.design.matrix import Design, Setting
from reportgen.design.origins import Listed, as_listed
from reportgen.design.scenarios import Change
from reportgen.families import LINEAR_PROBABILITY
from reportgen.models.marginal import standardised_means
from reportgen.numerics.least_squares import Solution, norms, qr_r, solve, wald, zero_padded
from reportgen.numerics.tails import log_f_test
from reportgen.resampling.groups import Groups
from reportgen.resampling.samples import Sample
from reportgen.results.models import FTest
from reportgen.transforms import untransformed

PenaltyKind = Literal["lasso", "ridge"]

# A bound on leverage that is under this rules out both singletons and the rows that a fit would reveal.
NEARLY_ONE = 0.98


@dataclass(frozen=True)
class Penalty:
    """A lasso or ridge penalty, with its size (glmnet's lambda)."""

    kind: PenaltyKind
    size: float


@dataclass(frozen=True)
class LinearPredictor:
    """A fit's coefficients, with what prediction intervals need. It is small enough to send to a worker process."""

    columns: Ints
    coefficients: Floats  # one for each of those columns
    r_inverse: Floats | None = None  # x @ r_inverse has the leverage as its squared length; None where penalised
    sigma: float = np.nan

    @classmethod
    def of_coefficients(cls, coefficients: Floats) -> "LinearPredictor":
        columns = np.union1d([0], np.flatnonzero(coefficients))
        return cls(columns, coefficients[columns])

    def spread(self, width: int) -> Floats:
        """Return the coefficients on all `width` columns of the design, with zero for those that are not used."""
        return zero_padded(self.coefficients, self.columns, width)


@dataclass(frozen=True)
class WorkingRows:
    """Some rows' leverages, residuals and fitted values in a fit's weighted least-squares problem."""

    q: Floats  # their rows of Q, in the QR of the weighted X
    leverage: Floats
    residuals: Floats  # weighted
    root_weights: Floats
    fitted: Floats
    slope: Floats | float = 1.0  # the derivative of the fitted value by the linear predictor
    deviance_residuals: Floats | None = None  # a GLM's; None where they equal `residuals`
    in_fit: Mask | bool = True  # false for a row whose residual is a prediction's, and no part of the sum of squares


class EffectColumns(Protocol):
    """The columns that absorbed effects add to Q, for clustered errors. Rows lack the square root of their weight."""

    @property
    def nested_width(self) -> int:
        """The number of columns that `nested` returns."""

    def crossing(self, rows: Rows) -> Floats:
        """Return these rows' orthonormalised indicators of the fixed effects whose levels span several clusters."""

    def nested(self, rows: Rows) -> Floats:
        """Return these rows' values in the columns of the effects that lie within one cluster.

        No two clusters share such an effect, so all the clusters reuse the same few columns.
        """


@dataclass(frozen=True)
class WorkingModel:
    """The weighted least-squares problem that a fit solves, with its solution. It can be sent to a worker process."""

    design: Design
    solution: Solution
    df_residual: int

    def expected_outliers(self, cut: float, excerpt: Rows, n: int) -> float:
        """Return how many of n rows like the excerpt would have a standardised residual past `cut` in a true model."""
        return n * math.erfc(cut / math.sqrt(2))

    def least_surprise(self, n: int) -> float:
        """Return the smallest standardised residual that may flag one of n rows, whatever the spec's threshold."""
        return 0.0

    @property
    def parameters(self) -> int:
        """The number of coefficients that are estimated, including any absorbed effects."""
        return self.solution.rank

    @property
    def df_for_cr1(self) -> int:
        """The n - k of CR1's small-sample correction, whose k leaves out effects nested in the clusters."""
        return self.df_residual

    @property
    def effect_columns(self) -> EffectColumns | None:
        """The columns of Q of any absorbed effects, or None where there are none or too many."""
        return None

    @property
    def may_rest_on_one_cluster(self) -> bool:
        """Whether one cluster might alone determine a direction of the fit. It is false only where that is known."""
        return True

    @property
    def dispersion(self) -> float:
        return self.solution.rss / (self.df_residual or np.nan)

    @property
    def classical_scale(self) -> float:
        """The factor on the inverse of X'WX in the classical covariance, by which tests also divide a deviance."""
        return self.dispersion

    @property
    def residuals_understate_variance(self) -> bool:
        """Whether robust errors need the classical ones as a floor, as they do for a separated fit."""
        return False

    @property
    def df_for_intervals(self) -> float:
        """The degrees of freedom of the t distribution for intervals. They are infinite where the normal is used."""
        return self.df_residual

    def may_have_leverage_one(self, groups: Groups) -> bool:
        """Return whether a row's leverage could be near 1. Where the groups' R factors say not, no pass need look."""
        return groups.any_holds(NEARLY_ONE, self.solution)

    def matrix(self, rows: Rows) -> Floats:
        """Return these rows' weighted [X y], on the columns that are not aliased."""
        return self.design.weighted_matrix(rows, self.solution.columns)

    def rows(self, rows: Rows) -> WorkingRows:
        """Return these rows' leverages, residuals and fitted values."""
        return working_rows(self.matrix(rows), self.solution)

    def scoring_rows(self, rows: Rows) -> WorkingRows:
        """Return these rows' residuals, with leverages and fitted values that leave out any absorbed fixed effects."""
        return self.rows(rows)

    def refitted(self, rows: Rows) -> "WorkingModel":
        """Return the model of the same columns, fitted on just these rows."""
        columns = self.solution.columns
        solution = solve(qr_r(self.matrix(rows)), np.arange(len(columns)))
        solution = replace(solution, columns=columns[solution.columns], aliased=columns[solution.aliased])
        return replace(self, solution=solution, df_residual=rows.count - solution.rank)


def working_rows(weighted: Floats, solution: Solution, root_weights: Floats | None = None) -> WorkingRows:
    """Return the leverages, residuals and fitted values of rows of a weighted [X y] under this solution.

    The square roots of the rows' weights are by default the intercept's column.
    """
    x, root_weights = weighted[:, :-1], weighted[:, 0] if root_weights is None else root_weights
    q, fitted = (solution.r_inverse.T @ x.T).T, x @ solution.coefficients  # Q stays in columns, as X is
    leverage = np.minimum(np.einsum("ij,ij->i", q, q), 1)
    return WorkingRows(q, leverage, weighted[:, -1] - fitted, root_weights, fitted / root_weights)


@dataclass(frozen=True, eq=False)
class Fit(ABC):
    """A model of some of a design's terms, fitted on one sample."""

    design: Design
    terms: Mask
    sample: Sample
    coefficients: Floats  # on all the design's columns
    deviance: float  # for least squares, the residual sum of squares
    null_deviance: float  # of the intercept alone
    penalty: Penalty | None

    @property
    def n(self) -> int:
        return self.sample.n

    @property
    def r2(self) -> float:
        return max(0.0, 1 - self.deviance / self.null_deviance) if self.null_deviance else np.nan

    @property
    @abstractmethod
    def unpenalised(self) -> "UnpenalisedFit | None":
        """The fit that diagnostics describe: this one, or the same terms without the penalty if the rows allow."""


@dataclass(frozen=True, eq=False)
class PenalisedFit(Fit):
    """A lasso or ridge fit, which has no standard errors."""

    without_penalty: "UnpenalisedFit | None"

    @property
    def unpenalised(self) -> "UnpenalisedFit | None":
        return self.without_penalty


@dataclass(frozen=True, eq=False)
class UnpenalisedFit(Fit):
    """A fit that has standard errors and tests. Its `weights` are combinations over all the design's columns."""

    working: WorkingModel

    @property
    def unpenalised(self) -> "UnpenalisedFit":
        return self

    @property
    def columns(self) -> Ints:
        """The indices of the fit's design columns that are not aliased."""
        return self.working.solution.columns

    @property
    def aliased(self) -> Ints:
        return self.working.solution.aliased

    @property
    def rank(self) -> int:
        return self.working.parameters

    @property
    def df_residual(self) -> int:
        return self.working.df_residual

    @property
    def df_for_intervals(self) -> float:
        return self.working.df_for_intervals

    def deviance_test(self, deviance: float, df: int) -> FTest:
        """Return the F-test of so much explained deviance or, for a GLM, the likelihood-ratio test."""
        scaled, df_residual = deviance / self.working.classical_scale, self.df_for_intervals
        if math.isinf(df_residual):
            return FTest(scaled / df, df, df_residual, float(special.chdtrc(df, scaled)))
        log_p = log_f_test(self.deviance + deviance, self.deviance, df, self.df_residual)
        return FTest(scaled / df, df, df_residual, np.exp(log_p).item())

    @cached_property
    def listed(self) -> Listed:
        """The least-squares solution for the predictors as the user gave them, before the centring for accuracy."""
        return as_listed(self.design, self.working.solution)

    def spread(self, weights: Floats) -> Floats:
        """Return rows of weights on the fit's own columns as rows on all the design's, padded with zeros."""
        return zero_padded(weights, self.columns, self.design.width)

    def estimable(self, weights: Floats) -> Mask:
        """Return whether the data determine each row's combination of coefficients."""
        return self.working.solution.estimable(weights)

    def hypothesis(self, terms: Mask) -> Floats:
        """Return the combinations of coefficients that are all zero exactly if the model can do without these terms."""
        return self.spread(self.working.solution.hypothesis(self.design.columns_of(terms)[1:]))

    def importance(self, terms: Mask) -> float:
        """Return the R² that would be lost without these terms."""
        weights = self.hypothesis(terms)
        unscaled_root = weights[:, self.columns] @ self.working.solution.r_inverse
        return wald(weights @ self.coefficients, unscaled_root) / self.null_deviance

    @property
    def own_measures(self) -> dict[str, float | bool]:
        """The measures of fit for results.json that do not follow from the deviance, such as a GLM's dispersion."""
        return {}

    def differences(self, changes: Sequence[Change]) -> tuple[Floats, Floats]:
        """Return how each change in the predictors moves the mean response, and its gradient in the coefficients."""
        weights = np.array([change.weights for change in changes])
        return weights @ self.coefficients, weights

    def baselines(self, changes: Sequence[Change]) -> tuple[Floats, Floats]:
        """Return the mean response from which each of `differences` starts, and a row with its gradient."""
        requests = [(change.before, change.possible) for change in changes]
        return standardised_means(self.design, None, self.coefficients, self.sample.population, requests)

    def averages(self, settings: Sequence[Setting], mean_rows: Floats) -> tuple[Floats, Floats]:
        """Return the mean fitted response if every row had each setting, such as {"dose": 2}, and its gradient.

        The means are on the modelled scale, and the gradient is in the coefficients. `mean_rows` holds the design
        matrix's column means under each setting.
        """
        return mean_rows @ self.coefficients, mean_rows

    def as_means(self, averages: Floats) -> tuple[Floats, Floats]:
        """Return mean responses with any link function undone, and the derivative of that. A log of y is not undone."""
        return averages, np.ones(len(averages))

    def in_units(self, averages: Floats) -> Floats:
        """Return `averages` in the response's own units, by undoing its transform or link."""
        return untransformed(averages, self.design.response.transform)

    def for_readers(self, differences: Floats) -> Floats:
        """Return differences in the units that the report quotes.

        These are percent for a log response, percentage points for a yes or no, and for a square root the change from a
        typical value.
        """
        transform = self.design.response.transform
        if transform == "log":
            return 100 * (self.in_units(differences) - 1)
        if transform == "sqrt":
            typical = self.sample.mean_response
            return self.in_units(typical + differences) - typical**2
        return 100 * differences if self.design.family == LINEAR_PROBABILITY else differences

    @property
    def response_size(self) -> float:
        """The norm of the weighted response, against which rounding is judged."""
        return float(norms(self.sample.r_factor[:, -1:])[0])
