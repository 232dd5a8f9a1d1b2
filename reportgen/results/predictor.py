"""The content of model.json, which is all that `predict` needs. It holds nothing about any single row."""

from dataclasses import dataclass

from reportgen.results.data import ColumnSummary
from reportgen.terms import Part, Term, Transform


@dataclass(frozen=True)
class Centre:
    """The mean that is subtracted from a centred column, after its log or square root."""

    column: str
    transform: Transform | None
    value: float


@dataclass(frozen=True)
class Geometry:
    """The matrices from which a new row's leverage is computed, to detect extrapolation beyond the fitted data."""

    columns: tuple[int, ...]  # the indices of the model's design columns that are not aliased
    inverse_root: tuple[tuple[float, ...], ...]  # the inverse of their R factor; leverage is |x R^-1|^2
    dependent: tuple[int, ...]  # the indices of the aliased columns
    relations: tuple[tuple[float, ...], ...]  # one row for each aliased column, which gives it in terms of `columns`
    reach: float  # the largest leverage of a row in the data, per unit of weight
    lone_leverage: float | None  # added for a row that breaks a relation; None if such a row gets no prediction


@dataclass(frozen=True)
class SpreadCurve:
    """One predictor's term in a model of log error size (heteroscedasticity): linear between points, flat beyond."""

    column: str | None  # None for the fitted value
    points: tuple[float, ...]  # round numbers, or the levels' codes
    logs: tuple[float, ...]


@dataclass(frozen=True)
class Smearing:
    """The retransformation that turns the predicted median of a log or root response into its mean."""

    variance: float  # the residual variance, on the modelled scale
    factor: float  # corrects the normal-theory formula for the residuals' real shape (see prediction/smearing.py)


@dataclass(frozen=True)
class Horizon:
    """How far ahead in time the forward validation tested the model."""

    column: str
    dates: bool  # then times are in days since 1970
    periods: int  # distinct times in each stretch
    span: float  # the longest time from the end of a training sample to the end of its test
    until: float  # a new row after this time is further ahead


@dataclass(frozen=True)
class ImputedColumn:
    """A predictor in the imputation model, coded as its value transformed by `scale`, or as dummies for levels[1:]."""

    name: str
    scale: Transform | None
    levels: tuple[float, ...]  # codes, or the two values of a numeric column that has no others


@dataclass(frozen=True)
class ImputationModel:
    """The predictors' means and covariance (with dummies for levels), used to impute a new row's missing values."""

    columns: tuple[ImputedColumn, ...]
    means: tuple[float, ...]
    covariance: tuple[tuple[float, ...], ...]
    level: float = 0.95  # the confidence level of the prediction intervals that imputation widens


@dataclass(frozen=True)
class Predictor:
    """The final model in the form that predicts new rows, which is saved as model.json."""

    format: int
    response: Part
    terms: tuple[Term, ...]
    columns: tuple[ColumnSummary, ...]
    centres: tuple[Centre, ...]
    weights: str | None
    family: str
    exposure: str | None
    coefficients: tuple[float, ...]
    multiplier: float | None  # times a prediction's standard error, the half-width; None if no interval is valid
    sigma: float | None  # None for lasso and ridge, whose multiplier is the half-width itself, at a spread of 1
    geometry: Geometry | None
    spread: tuple[SpreadCurve, ...]  # empty where all rows' errors are alike in size
    smearing: Smearing | None
    horizon: Horizon | None
    absorbed: tuple[str, ...]  # columns whose effects the model lacks, so that it cannot predict
    gaps: ImputationModel | None  # None where a row with a missing value gets no prediction
    of_amounts: bool = False  # whether a Poisson model is of amounts, whose intervals are not whole numbers
