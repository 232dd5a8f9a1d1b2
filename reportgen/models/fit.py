"""What every estimator gives: some terms, fitted on a sample."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Protocol

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.rows import Rows
from reportgen.design.matrix import Design, Setting
from reportgen.design.origins import Listed, as_listed
from reportgen.design.scenarios import Change
from reportgen.families import LINEAR_PROBABILITY
from reportgen.numerics.least_squares import Solution, norms, qr_r, solve, wald
from reportgen.resampling.samples import Sample
from reportgen.transforms import untransformed

PenaltyKind = Literal["lasso", "ridge"]


@dataclass(frozen=True)
class Penalty:
    kind: PenaltyKind
    size: float


@dataclass(frozen=True)
class LinearPredictor:
    """The part of a fit that predicts. It is small, and so can travel to wherever the rows are."""

    columns: Ints
    coefficients: Floats  # on those
    r_inverse: Floats | None = None  # x @ r_inverse has the leverage as its squared length; None where penalised
    sigma: float = np.nan

    @classmethod
    def of_coefficients(cls, coefficients: Floats) -> "LinearPredictor":
        columns = np.union1d([0], np.flatnonzero(coefficients))
        return cls(columns, coefficients[columns])

    def spread(self, width: int) -> Floats:
        """The coefficients over all the design's columns."""
        return np.bincount(self.columns, self.coefficients, width).astype(np.float64)


@dataclass(frozen=True)
class WorkingRows:
    """Some rows, as the fit's weighted least-squares problem sees them."""

    q: Floats  # their rows of Q, in the QR of the weighted X
    leverage: Floats
    residuals: Floats  # weighted
    root_weights: Floats
    fitted: Floats
    slope: Floats | float = 1.0  # of the fitted value in the linear predictor
    deviance_residuals: Floats | None = None  # where they are not the weighted ones


class EffectColumns(Protocol):
    """The columns of Q that absorbed effects have, and that clustered errors need. Each row is per root weight."""

    @property
    def nested_width(self) -> int: ...

    def crossing(self, rows: Rows) -> Floats: ...

    def nested(self, rows: Rows) -> Floats:
        """Those that lie within one cluster. Each cluster has its own in the same places."""


@dataclass(frozen=True)
class WorkingModel:
    """The weighted least-squares problem that a fit solves. It too can travel."""

    design: Design
    solution: Solution
    df_residual: int

    def expected_outliers(self, cut: float, excerpt: Rows, n: int) -> float:
        """How many of n rows like these a right model would give a standardised residual beyond the cut."""
        return n * math.erfc(cut / math.sqrt(2))

    def least_surprise(self, n: int) -> float:
        """Whatever the spec's cut, a standardised residual within this is no reason to flag a row."""
        return 0.0

    @property
    def parameters(self) -> int:
        """The rank, with that of any absorbed effects."""
        return self.solution.rank

    @property
    def df_for_cr1(self) -> int:
        """The rows less the parameters that its correction counts."""
        return self.df_residual

    @property
    def effect_columns(self) -> EffectColumns | None:
        return None

    @property
    def may_rest_on_one_cluster(self) -> bool:
        """False where it is known that no cluster alone determines a direction of the fit."""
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
        """Of the t distribution. Infinite for a family that uses normal quantiles."""
        return self.df_residual

    def matrix(self, rows: Rows) -> Floats:
        """The weighted [X y], on the independent columns."""
        return self.design.weighted_matrix(rows, self.solution.columns)

    def rows(self, rows: Rows) -> WorkingRows:
        return working_rows(self.matrix(rows), self.solution)

    def scoring_rows(self, rows: Rows) -> WorkingRows:
        """For a use that reads only Q and the residuals, which may cost less."""
        return self.rows(rows)

    def refitted(self, rows: Rows) -> "WorkingModel":
        """The same columns, on just these rows."""
        columns = self.solution.columns
        solution = solve(qr_r(self.matrix(rows)), np.arange(len(columns)))
        solution = replace(solution, columns=columns[solution.columns], aliased=columns[solution.aliased])
        return replace(self, solution=solution, df_residual=rows.count - solution.rank)


def working_rows(weighted: Floats, solution: Solution) -> WorkingRows:
    x, root_weights = weighted[:, :-1], weighted[:, 0]
    q, fitted = x @ solution.r_inverse, x @ solution.coefficients
    leverage = np.minimum(np.einsum("ij,ij->i", q, q), 1)
    return WorkingRows(q, leverage, weighted[:, -1] - fitted, root_weights, fitted / root_weights)


@dataclass(frozen=True, eq=False)
class Fit(ABC):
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
    without_penalty: "UnpenalisedFit | None"

    @property
    def unpenalised(self) -> "UnpenalisedFit | None":
        return self.without_penalty


@dataclass(frozen=True, eq=False)
class UnpenalisedFit(Fit):
    """It has standard errors and tests. Weights on coefficients run over all the design's columns."""

    working: WorkingModel

    @property
    def unpenalised(self) -> "UnpenalisedFit":
        return self

    @property
    def columns(self) -> Ints:
        """Those that are not aliased."""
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

    @cached_property
    def listed(self) -> Listed:
        return as_listed(self.design, self.working.solution)

    def spread(self, weights: Floats) -> Floats:
        """From rows of weights on the fit's own columns."""
        spread = np.zeros((len(weights), self.design.width))
        spread[:, self.columns] = weights
        return spread

    def estimable(self, weights: Floats) -> Mask:
        return self.working.solution.estimable(weights)

    def hypothesis(self, terms: Mask) -> Floats:
        """Rows of weights that are all zero exactly if the model can do without these terms."""
        return self.spread(self.working.solution.hypothesis(self.design.columns_of(terms)[1:]))

    def importance(self, terms: Mask) -> float:
        """The R² that is lost without these terms."""
        weights = self.hypothesis(terms)
        unscaled_root = weights[:, self.columns] @ self.working.solution.r_inverse
        return wald(weights @ self.coefficients, unscaled_root) / self.null_deviance

    @property
    def own_measures(self) -> dict[str, float | bool]:
        """Those of results.json that the deviance does not give."""
        return {}

    def differences(self, changes: Sequence[Change]) -> tuple[Floats, Floats]:
        """What each change does to the mean response, and a row of that difference's gradient in the coefficients."""
        weights = np.array([change.weights for change in changes])
        return weights @ self.coefficients, weights

    def averages(self, settings: Sequence[Setting], mean_rows: Floats) -> tuple[Floats, Floats]:
        """The same for the mean response under each setting, on the modelled scale. `mean_rows` are the design's."""
        return mean_rows @ self.coefficients, mean_rows

    def as_means(self, averages: Floats) -> tuple[Floats, Floats]:
        """From the scale of `averages` to that of `differences`, with the slope of that conversion."""
        return averages, np.ones(len(averages))

    def in_units(self, averages: Floats) -> Floats:
        return untransformed(averages, self.design.response.transform)

    def for_readers(self, differences: Floats) -> Floats:
        """Percent for a log response, percentage points for a yes or no, and for a root from a typical value."""
        transform = self.design.response.transform
        if transform == "log":
            return 100 * (self.in_units(differences) - 1)
        if transform == "sqrt":
            typical = self.sample.mean_response
            return self.in_units(typical + differences) - typical**2
        return 100 * differences if self.design.family == LINEAR_PROBABILITY else differences

    @property
    def response_size(self) -> float:
        """The length of the weighted response, against which rounding is judged."""
        return float(norms(self.sample.r_factor[:, -1:])[0])
