"""The record of model selection, and its cross-validation and bootstrap stability."""

from dataclasses import dataclass
from math import nan
from typing import Literal

from reportgen.results.classification import Probabilities
from reportgen.results.forecast import Naive
from reportgen.results.predictor import Horizon


@dataclass(frozen=True)
class Step:
    """One step of a search, which added or dropped a term."""

    action: Literal["add", "drop"]
    term: str
    p_value: float  # NaN where the term adds no rank
    k: int  # the model's rank after the step
    value: float  # of `Selection.measure`, after the step


@dataclass(frozen=True)
class LeftOut:
    """A candidate term that the selected model lacks, and the reason.

    It would not improve the criterion ("no_gain"), lacks its lower-order terms ("needs"), is aliased ("no_rank"), would
    need more rows ("too_large"), or was shrunk to zero by the lasso ("shrunk").
    """

    term: str
    reason: Literal["no_gain", "needs", "no_rank", "too_large", "shrunk"]
    needs: tuple[str, ...] = ()
    change: float = nan  # in the measure, if the term were added
    p_value: float = nan


@dataclass(frozen=True)
class Rival:
    """A model that is about as good as the selected one, with the terms that it adds to and drops from that one."""

    terms: tuple[str, ...]
    adds: tuple[str, ...]
    drops: tuple[str, ...]
    value: float  # its value of `Selection.measure`
    difference: float  # from the chosen model, on the scale of AIC; below zero it is better


@dataclass(frozen=True)
class PenaltyPath:
    """The lasso or ridge path: the cross-validated error, its standard error and the slopes at each penalty."""

    penalties: tuple[float, ...]
    cv_mse: tuple[float, ...]  # empty without folds
    std_errors: tuple[float, ...]
    slopes: dict[str, tuple[float, ...]]  # on columns of variance 1; the largest at the chosen penalty


@dataclass(frozen=True)
class Selection:
    """How the terms were selected: the strategy, its steps, the terms left out and the close rivals."""

    strategy: str
    criterion: str | None = None
    measure: str | None = None  # the criterion, or for p_value the AIC shown beside it; "qaic" with a dispersion
    start: float = nan  # the measure before the first step
    start_k: int | None = None  # the rank before the first step
    value: float = nan  # the measure of the model that the response's search chose
    steps: tuple[Step, ...] = ()
    kept: tuple[str, ...] = ()  # the terms that the search may not drop
    for_focus: tuple[str, ...] = ()  # the terms that a second search added because they predict the focus
    left_out: tuple[LeftOut, ...] = ()
    rivals: tuple[Rival, ...] = ()
    rank_limit: int | None = None  # the largest rank allowed, where the rows are too few for the full model
    penalty: float | None = None
    path: PenaltyPath | None = None
    dispersion: float | None = None  # the full model's, where overdispersed counts had their deviances divided by it


@dataclass(frozen=True)
class ErrorByModel:
    """One out-of-fold measure of error for each model. `mean` is the model that has only an intercept."""

    final: float
    selected: float
    full: float
    mean: float


@dataclass(frozen=True)
class Validation:
    """The cross-validated errors, with the selection repeated in each fold, and the prediction intervals' width."""

    rmse: float  # of the final model, on the modelled scale
    coverage: float  # the share of out-of-fold rows that fall inside their prediction intervals
    folds: int
    folds_requested: int
    modelled: ErrorByModel  # root mean squared errors
    in_units: ErrorByModel  # after undoing the response's log or root
    deviance: ErrorByModel  # the mean for each row; for least squares, the mean squared error
    error_reduction: float  # 1 - in_units.final / in_units.mean
    multiplier: float  # the half-width over a prediction's standard error; for lasso and ridge, the half-width itself
    t_multiplier: float  # the textbook multiplier, from the t distribution
    interval_width: float  # the median, in the response's units
    rows_tested: int  # all, but for the earliest under forward validation
    rows_judged: int  # the number of rows that the multiplier and the coverage rest on
    unfinished: int  # exact searches that ran out of work
    spread_follows: tuple[str | None, ...]  # the columns that the intervals' width follows; None is the prediction
    horizon: Horizon | None  # where each fold was predicted from earlier rows alone
    naive: Naive | None = None  # under `time`, for the prediction of an amount or a count
    median_error: float = nan  # the median absolute error, in the response's units
    worst_share: float = nan  # the share of the squared error that comes from the worst 1% of the rows
    brier: float = nan  # this and the rest are for a yes or no
    auc: float = nan
    calibration_slope: float = nan
    probabilities: Probabilities | None = None


@dataclass(frozen=True)
class ModelShare:
    """A model, the terms by which it differs from the selected one, and the share of resamples that chose it."""

    terms: tuple[str, ...]
    adds: tuple[str, ...]
    drops: tuple[str, ...]
    share: float


@dataclass(frozen=True)
class Stability:
    """How often each term and each model is chosen when the selection is repeated on bootstrap resamples."""

    requested: int  # the number of resamples that the spec asks for
    resamples: int  # drawn: fewer than requested where the rule on work cut them
    too_few_rows: int = 0  # resamples that could not support the search; they are not in the shares
    unfinished: int = 0  # exact searches that ran out of work
    units: Literal["rows", "clusters", "groups"] = "rows"  # what was resampled
    inclusion: dict[str, float] | None = None  # by term: the share of the resamples that chose it
    models: tuple[ModelShare, ...] = ()
    selected_share: float = nan  # the share of the resamples that chose exactly the selected model
    distinct_models: int = 0
