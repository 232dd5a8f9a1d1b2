"""How the model was chosen, and how that choice holds up under resampling."""

from dataclasses import dataclass
from math import nan
from typing import Literal

from reportgen.results.classification import Probabilities
from reportgen.results.predictor import Horizon


@dataclass(frozen=True)
class Step:
    action: Literal["add", "drop"]
    term: str
    p_value: float  # NaN where the term adds no rank
    k: int
    value: float  # of `Selection.measure`, after the step


@dataclass(frozen=True)
class LeftOut:
    term: str
    reason: Literal["no_gain", "needs", "no_rank", "too_large", "shrunk"]
    needs: tuple[str, ...] = ()
    change: float = nan  # in the measure, if the term were added
    p_value: float = nan


@dataclass(frozen=True)
class Rival:
    terms: tuple[str, ...]
    adds: tuple[str, ...]
    drops: tuple[str, ...]
    value: float
    difference: float  # from the chosen model, on the scale of AIC; below zero it is better


@dataclass(frozen=True)
class PenaltyPath:
    penalties: tuple[float, ...]
    cv_mse: tuple[float, ...]  # empty without folds
    std_errors: tuple[float, ...]
    slopes: dict[str, tuple[float, ...]]  # on columns of variance 1; the largest at the chosen penalty


@dataclass(frozen=True)
class Selection:
    strategy: str
    criterion: str | None = None
    measure: str | None = (
        None  # the criterion, or for p_value the AIC that is shown beside it; "qaic" with a dispersion
    )
    start: float = nan  # the measure before the first step
    start_k: int | None = None
    value: float = nan  # the measure of the model that the response's search chose
    steps: tuple[Step, ...] = ()
    kept: tuple[str, ...] = ()
    for_focus: tuple[str, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    rivals: tuple[Rival, ...] = ()
    rank_limit: int | None = None  # where the rows are too few for the full model
    penalty: float | None = None
    path: PenaltyPath | None = None
    dispersion: float | None = None  # the full model's, where overdispersed counts had their deviances divided by it


@dataclass(frozen=True)
class ErrorByModel:
    """Out of fold."""

    final: float
    selected: float
    full: float
    mean: float


@dataclass(frozen=True)
class Validation:
    rmse: float  # of the final model, on the modelled scale
    coverage: float
    folds: int
    folds_requested: int
    modelled: ErrorByModel  # root mean squared errors
    in_units: ErrorByModel  # after undoing the response's log or root
    deviance: ErrorByModel  # the mean for each row; for least squares, the mean squared error
    error_reduction: float  # against predicting the mean, in those units
    multiplier: float  # of a prediction's standard error; for lasso and ridge, the half-width itself
    t_multiplier: float
    interval_width: float  # the median, in the response's units
    rows_tested: int  # all, but for the earliest under forward validation
    rows_judged: int  # behind the multiplier and the coverage
    unfinished: int  # exact searches that ran out of work
    spread_follows: tuple[str | None, ...]  # the columns that the intervals' width follows; None is the prediction
    horizon: Horizon | None  # where each fold was predicted from earlier rows alone
    median_error: float = nan  # of the errors' sizes, in the response's units
    worst_share: float = nan  # of the squared error that comes from the worst hundredth of the rows
    brier: float = nan  # this and the rest are for a yes or no
    auc: float = nan
    calibration_slope: float = nan
    probabilities: Probabilities | None = None


@dataclass(frozen=True)
class ModelShare:
    terms: tuple[str, ...]
    adds: tuple[str, ...]
    drops: tuple[str, ...]
    share: float


@dataclass(frozen=True)
class Stability:
    requested: int
    resamples: int  # drawn: fewer than requested where the rule on work cut them
    too_few_rows: int = 0  # resamples that could not support the search; they are not in the shares
    unfinished: int = 0
    units: Literal["rows", "clusters", "groups"] = "rows"  # what was resampled
    inclusion: dict[str, float] | None = None
    models: tuple[ModelShare, ...] = ()
    selected_share: float = nan
    distinct_models: int = 0
