"""What the searches ask of a kind of model: to score candidate models, and to fit a path of penalties."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from reportgen.arrays import Floats, Ints, Mask
from reportgen.models.estimator import Estimator
from reportgen.models.fit import PenaltyKind
from reportgen.resampling.plan import ResampleMethod
from reportgen.resampling.samples import Sample

Broadcast = Any  # floats or arrays


@dataclass(frozen=True)
class Scores:
    """The fit of candidate models, with a row for each sample and a column for each term that would move.

    The scores of the samples' present models have one column, which broadcasts.
    """

    deviance: Floats
    rank: Ints
    cv_error: Floats  # the mean of the folds' mean losses
    is_bound: Mask | bool = False  # where the deviance is only a lower bound on the exact one


class Candidates(Protocol):
    """The state of a stepwise search on several samples: each one's present model, and the models one move away."""

    @property
    def included(self) -> Mask:
        """The terms of each sample's present model, as a row."""

    def now(self) -> Scores:
        """Return the scores of the present models."""

    def try_moves(self, wanted: Mask, adding: bool, needs: Mask | None = None, exact: bool = False) -> Scores:
        """Return each model's deviance and rank after adding, or dropping, each term that is marked in `wanted`.

        With `needs`, a term is added together with its lower-order terms. Unless `exact` is set, a deviance may be only
        a lower bound.
        """

    def move(self, terms: Ints, adding: bool) -> None:
        """Add or drop one term in each sample's model. A term of -1 leaves that model as it is."""


class Searchable(Protocol):
    """A kind of model whose terms can be selected by a criterion."""

    @property
    def scale_parameters(self) -> int:
        """The number of parameters other than coefficients, which AIC counts: 1 for least squares (sigma), else 0."""

    @property
    def overdispersion(self) -> float:
        """The full model's dispersion where counts are overdispersed, and otherwise 1.

        `misfit` and `log_p` divide deviances by it, which turns AIC into QAIC (Burnham and Anderson, 2002).
        """

    def candidates(self, samples: Sequence[Sample], included: Mask, cross_validate: bool, reported: bool) -> Candidates:
        """Start a stepwise search on each sample of rows (a fold or resample, say), from the terms in `included`.

        `included` has a row for each sample. Scores that are not `reported` only choose terms, and may lose digits that
        no choice depends on.
        """

    def resample_method(self, starts_full: bool) -> ResampleMethod:
        """Return how a bootstrap resample is searched, from the full model or from a smaller one."""

    def misfit(self, deviance: Broadcast, n: Broadcast) -> Floats:
        """Return minus twice the log-likelihood, up to a constant. A criterion adds its penalty to this."""

    def log_p(self, small: Broadcast, large: Broadcast, df_term: Broadcast, df_residual: Broadcast) -> Floats:
        """Return the log p-value of the test between two nested models, from their deviances, or 0 for no test."""


class Penalisable(Protocol):
    """A kind of model that can be fitted by the lasso or ridge regression."""

    def penalty_paths(self, kind: PenaltyKind, sizes: Floats, columns: Ints, samples: Sequence[Sample]) -> Floats:
        """Return the coefficients by sample, penalty and design column. Each row of `sizes` must be decreasing."""

    def largest_penalty(self, columns: Ints, sample: Sample) -> float:
        """Return the smallest penalty at which the lasso keeps none of these columns."""


class SelectingEstimator(Estimator, Searchable, Penalisable, Protocol):
    """An estimator that supports every method of variable selection: stepwise, best subset, lasso and ridge."""
