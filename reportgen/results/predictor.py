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
class Predictor:
    format: int
    response: Part
    terms: tuple[Term, ...]
    columns: tuple[ColumnSummary, ...]
    centres: tuple[Centre, ...]
    weights: str | None
    coefficients: tuple[float, ...]
    multiplier: float | None  # None where no valid interval exists
    sigma: float | None  # None for lasso and ridge, whose multiplier is the half-width itself
    geometry: Geometry | None
