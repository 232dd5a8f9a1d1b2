"""What the searches and the stages ask of a kind of model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.rows import Rows
from reportgen.design.matrix import Design
from reportgen.models.fit import Fit, LinearPredictor, Penalty, PenaltyKind
from reportgen.resampling.population import Population
from reportgen.resampling.samples import Sample

Broadcast = Any  # floats or arrays


@dataclass(frozen=True)
class Scores:
    """By sample and term. The present models have one column, which broadcasts."""

    deviance: Floats
    rank: Ints
    cv_error: Floats  # the mean of the folds' mean losses
    slack_below: Floats | float = 0.0  # how far the exact deviance may lie below each
    slack_above: Floats | float = 0.0


class Candidates(Protocol):
    """One model for each of some samples, and the models one move away from it."""

    @property
    def included(self) -> Mask: ...

    @property
    def work(self) -> float:
        """So far, in the units of `resampling.budget`."""

    def now(self) -> Scores: ...

    def try_moves(self, wanted: Mask, adding: bool, needs: Mask | None = None, exact: bool = False) -> Scores:
        """With each wanted term added or dropped. With `needs`, a term is added together with those that it needs.

        Unless `exact` is asked for, the scores may have slack.
        """

    def move(self, terms: Ints, adding: bool) -> None:
        """One term for each sample, or -1 to leave its model as it is."""


class Estimator(Protocol):
    @property
    def design(self) -> Design: ...

    @property
    def default_errors(self) -> str:
        """The standard errors for independent rows."""

    @property
    def scale_parameters(self) -> int:
        """Those beside the coefficients, as sigma is."""

    @property
    def overdispersion(self) -> float:
        """The full model's dispersion where counts are overdispersed, and otherwise 1.

        `misfit` and `log_p` divide deviances by it, which turns AIC into QAIC (Burnham and Anderson, 2002).
        """

    @property
    def fold_fit_work(self) -> float:
        """That of a fold's `predictor`, beyond the algebra on its R factor."""

    def row_matrix(self, rows: Rows) -> Floats:
        """The weighted [X y] that samples are reduced from."""

    def reduce(self, population: Population, whole: Sample | None = None) -> Sample:
        """`whole` is the sample of all the used rows, where these are a few more or fewer. See `reduce_row_by_row`."""

    def lone_rows(self, sample: Sample) -> Ints:
        """The places of those that alone determine a coefficient of the full model. See `rows_of_leverage_one`."""

    def fit(self, terms: Mask, sample: Sample, penalty: Penalty | None = None) -> Fit | None:
        """None where the rows are too few."""

    def predictor(self, terms: Mask, penalty: Penalty | None, train: Sample, target: Sample) -> LinearPredictor:
        """Fitted on `train`, for rows like those of `target`."""

    def penalty_path(self, kind: PenaltyKind, sizes: Floats, columns: Ints, sample: Sample) -> Floats:
        """A row of coefficients, on all the design's columns, for each of these decreasing penalties."""

    def largest_penalty(self, columns: Ints, sample: Sample) -> float:
        """The smallest at which the lasso keeps no column."""

    def path_work(self, sample: Sample) -> float: ...

    def distance(self, first: Floats, second: Floats, sample: Sample) -> float:
        """Returns how far two sets of coefficients predict apart: the root of the mean deviance between them."""

    def loss(self, coefficients: Floats, sample: Sample) -> Floats:
        """The deviance of each row of coefficients on the sample's rows."""

    def candidates(self, samples: Sequence[Sample], included: Mask, cross_validate: bool, reported: bool) -> Candidates:
        """Unless their scores are `reported`, they only choose terms, and may lose digits that no choice depends on."""

    def repeat_work(self, work: float, sample: Sample) -> float:
        """What a search that was so much work on this sample will be on a fold or a resample."""

    def misfit(self, deviance: Broadcast, n: Broadcast) -> Floats:
        """Minus twice the log-likelihood, but for a constant. A criterion adds its penalty to this."""

    def log_p(self, small: Broadcast, large: Broadcast, df_term: Broadcast, df_residual: Broadcast) -> Floats:
        """Of the test between nested models, from their deviances. It is 0 where there is nothing to test."""

    def measures(self, deviance: float, rank: int, sample: Sample) -> dict[str, float]:
        """The values that the report prints, under the criteria's names."""
