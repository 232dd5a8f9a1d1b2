"""All that `predict` needs. It is saved as model.json, and holds nothing about any single row."""

from dataclasses import dataclass

from reportgen.results.data import ColumnSummary
from reportgen.terms import Part, Term, Transform


@dataclass(frozen=True)
class Centre:
    column: str
    transform: Transform | None
    value: float


@dataclass(frozen=True)
class Geometry:
    """Where the data lie."""

    columns: tuple[int, ...]
    inverse_root: tuple[tuple[float, ...], ...]
    dependent: tuple[int, ...]
    relations: tuple[tuple[float, ...], ...]  # one row for each dependent column
    reach: float  # the largest leverage of a row in the data, per unit of weight
    lone_leverage: float | None  # what a row gains by breaking a relation; None where it then has no prediction


@dataclass(frozen=True)
class SpreadCurve:
    """One column's part in the log of a row's spread: straight between the points, and level beyond them."""

    column: str | None  # None for the fitted value
    points: tuple[float, ...]  # round numbers, or the levels' codes
    logs: tuple[float, ...]


@dataclass(frozen=True)
class Smearing:
    """What turns the median of a log or root response into its mean."""

    variance: float  # of the residuals, on the modelled scale
    factor: float


@dataclass(frozen=True)
class Horizon:
    """How far ahead forward validation tested."""

    column: str
    dates: bool  # then times are in days since 1970
    periods: int  # distinct times in each stretch
    span: float  # the longest time from the end of a training sample to the end of its test
    until: float  # a new row after this time is further ahead


@dataclass(frozen=True)
class FilledColumn:
    """Its features are its value on this scale, or an indicator of each level but the first."""

    name: str
    scale: Transform | None
    levels: tuple[float, ...]  # codes, or the two values of a numeric column that has no others


@dataclass(frozen=True)
class GapModel:
    """The means and covariance of the predictors' features, from which a gap is filled."""

    columns: tuple[FilledColumn, ...]
    means: tuple[float, ...]
    covariance: tuple[tuple[float, ...], ...]
    level: float = 0.95  # of the intervals that it widens


@dataclass(frozen=True)
class Predictor:
    format: int
    response: Part
    terms: tuple[Term, ...]
    columns: tuple[ColumnSummary, ...]
    centres: tuple[Centre, ...]
    weights: str | None
    family: str
    exposure: str | None
    coefficients: tuple[float, ...]
    multiplier: float | None  # None where no valid interval exists
    sigma: float | None  # None for lasso and ridge, whose multiplier is the half-width itself, at a spread of 1
    geometry: Geometry | None
    spread: tuple[SpreadCurve, ...]  # empty where all rows' errors are alike in size
    smearing: Smearing | None
    horizon: Horizon | None
    absorbed: tuple[str, ...]  # columns whose effects the model lacks, so that it cannot predict
    gaps: GapModel | None  # None where a row with a gap gets no prediction
