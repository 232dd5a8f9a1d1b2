"""Unusual rows, collinearity, and the tests of the assumptions."""

from dataclasses import dataclass
from typing import Literal

Measure = Literal["high_leverage", "outliers", "influential", "lone"]


@dataclass(frozen=True)
class UnusualValue:
    """A column in which a flagged row is unusual: its value is high or low, or its level is rare."""

    column: str
    how: Literal["high", "low", "rare"]


@dataclass(frozen=True)
class FlaggedRow:
    """One unusual row, with its influence measures and the thresholds that it passes."""

    id: str
    leverage: float
    std_residual: float
    cooks_distance: float
    flags: tuple[Measure, ...]
    unusual_in: tuple[UnusualValue, ...]
    data: dict[str, float | str] | None  # only under `row_values`


@dataclass(frozen=True)
class Diagnostics:
    """The unusual rows of the final model. The first four fields list their ids."""

    high_leverage: tuple[str, ...]
    outliers: tuple[str, ...]
    influential: tuple[str, ...]
    lone: tuple[str, ...]  # singletons: the rows of leverage 1
    counts: dict[Measure, int]  # the number of rows of each kind, whether listed or not
    complete: bool  # false where the lists hold only the most extreme rows
    leverage_cut: float  # the threshold for high leverage, as a number
    expected_outliers: float  # how many outliers chance would give if the model were right
    flagged_beyond: float  # the standardised residual that alone puts a row among the flagged
    largest_cooks_distance: float
    flagged_count: int
    flagged: tuple[FlaggedRow, ...]  # the most extreme of the flagged rows


@dataclass(frozen=True)
class Refit:
    """The ids of the influential rows, and the terms that the selection chooses without those rows."""

    removed: tuple[str, ...]
    selected_terms: tuple[str, ...]


@dataclass(frozen=True)
class CorrelatedPair:
    """Two design columns and their correlation."""

    first: str
    second: str
    correlation: float


@dataclass(frozen=True)
class CollinearTerm:
    """A term with a high variance inflation factor (VIF), and the effect of centring or dropping it."""

    term: str
    vif: float
    partner: str  # the term that it is most correlated with
    correlation: float  # with that partner
    centre: tuple[str, ...]  # the columns whose centring would remove most of the VIF
    vif_centred: float  # the VIF after that centring
    dropped: tuple[str, ...]  # for the refit: the term, and those that contain it
    adj_r2: float  # of that refit
    aic: float
    structural: bool  # only its own powers and products make it high, and not the other columns


@dataclass(frozen=True)
class Collinearity:
    """The collinear terms, the highly correlated pairs of columns, and the printed correlation matrix."""

    terms: tuple[CollinearTerm, ...]  # of the final model, the highest VIF first
    pair_count: int  # the number of pairs over the threshold, whether listed or not
    pairs: tuple[CorrelatedPair, ...]  # over the threshold, the strongest first
    shown: tuple[str, ...]  # the columns of the printed matrix
    matrix: tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class AssumptionTest:
    """The test of one assumption of the model, such as constant variance."""

    statistic: float
    df: int
    p_value: float
    size: float  # how large the departure is; each test says how it is measured
    failed: bool  # both clear and large enough to matter


@dataclass(frozen=True)
class Curvature:
    """A predictor whose relation to the response is curved in a way that the model misses."""

    column: str
    p_value: float
    suggestion: str  # a term to add or use


@dataclass(frozen=True)
class Recomputation:
    """The cross-check of the final fit against an independent fit by statsmodels."""

    coefficients: float  # this and the next two are the largest relative differences from statsmodels
    std_errors: float
    sigma: float
    normal_equations: float  # on all the rows: how far X'We is from zero, and the errors' sum of squares from ours
    errors: str  # the kind of standard error compared
    tolerance: float  # the largest difference that is accepted
    condition: float  # the design's condition number, with its columns scaled to length 1


@dataclass(frozen=True)
class Assumptions:
    """The tests of the final model's assumptions. A test is None where it does not apply or cannot be made."""

    rows: int  # the number of rows that the tests use
    sampled: bool  # whether those are a subsample of the used rows
    constant_variance: AssumptionTest | None
    linearity: AssumptionTest | None
    normality: AssumptionTest | None
    transform: Literal["log", "sqrt"] | None  # of the response, where one would help
    curved: tuple[Curvature, ...]
    recomputation: Recomputation
    durbin_watson: float  # of all the rows, in the order of `time` or else of the file
    dispersion: AssumptionTest | None = None  # the test for overdispersion of counts
