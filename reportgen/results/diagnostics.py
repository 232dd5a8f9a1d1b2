"""Unusual rows, collinearity, and the tests of the assumptions."""

from dataclasses import dataclass
from typing import Literal

Measure = Literal["high_leverage", "outliers", "influential", "lone"]


@dataclass(frozen=True)
class Oddity:
    column: str
    how: Literal["high", "low", "rare"]


@dataclass(frozen=True)
class FlaggedRow:
    id: str
    leverage: float
    std_residual: float
    cooks_distance: float
    flags: tuple[Measure, ...]
    unusual_in: tuple[Oddity, ...]
    data: dict[str, float | str] | None  # only under `row_values`


@dataclass(frozen=True)
class Diagnostics:
    high_leverage: tuple[str, ...]
    outliers: tuple[str, ...]
    influential: tuple[str, ...]
    lone: tuple[str, ...]  # rows of leverage 1
    counts: dict[Measure, int]
    complete: bool  # false where the lists hold only the most extreme rows
    leverage_cut: float
    expected_outliers: float  # if the model is right
    flagged_beyond: float  # the standardised residual that alone puts a row among the flagged
    largest_cooks_distance: float
    flagged_count: int
    flagged: tuple[FlaggedRow, ...]  # the most extreme


@dataclass(frozen=True)
class Refit:
    removed: tuple[str, ...]
    selected_terms: tuple[str, ...]


@dataclass(frozen=True)
class Pair:
    first: str
    second: str
    correlation: float


@dataclass(frozen=True)
class CollinearTerm:
    term: str
    vif: float
    partner: str  # the term that it is most correlated with
    correlation: float
    centre: tuple[str, ...]  # columns whose centring would remove most of it
    vif_centred: float
    dropped: tuple[str, ...]  # for the refit: the term, and those that contain it
    adj_r2: float  # of that refit
    aic: float
    structural: bool  # only its own powers and products make it high, and not the other columns


@dataclass(frozen=True)
class Collinearity:
    terms: tuple[CollinearTerm, ...]  # of the final model, the highest VIF first
    pair_count: int
    pairs: tuple[Pair, ...]  # over the threshold, the strongest first
    shown: tuple[str, ...]  # the columns of the printed matrix
    matrix: tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class AssumptionTest:
    statistic: float
    df: int
    p_value: float
    size: float  # how large the departure is; each test says how it is measured
    failed: bool  # both clear and large enough to matter


@dataclass(frozen=True)
class Curvature:
    column: str
    p_value: float
    suggestion: str  # a term to add or use


@dataclass(frozen=True)
class Recomputation:
    coefficients: float  # the largest relative differences from statsmodels
    std_errors: float
    sigma: float
    normal_equations: float  # on all the rows: how far X'We is from zero, and the errors' sum of squares from ours
    errors: str  # the kind of standard error compared
    tolerance: float
    condition: float  # of the design, with its columns scaled to length 1


@dataclass(frozen=True)
class Assumptions:
    rows: int
    sampled: bool
    constant_variance: AssumptionTest | None
    linearity: AssumptionTest | None
    normality: AssumptionTest | None
    transform: Literal["log", "sqrt"] | None  # of the response, where one would help
    curved: tuple[Curvature, ...]
    recomputation: Recomputation
    durbin_watson: float  # of all the rows, in the order of `time` or else of the file
    dispersion: AssumptionTest | None = None  # of counts
