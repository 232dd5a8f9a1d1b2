"""A fitted model. NaN marks what is undefined, and becomes null in results.json."""

from dataclasses import dataclass
from math import nan


@dataclass(frozen=True)
class Coefficient:
    term: str | None  # None for the intercept
    estimate: float
    std_error: float = nan
    statistic: float = nan
    p_value: float = nan
    ci_low: float = nan
    ci_high: float = nan


@dataclass(frozen=True)
class FTest:
    statistic: float
    df: int
    df_residual: float
    p_value: float


@dataclass(frozen=True)
class Model:
    terms: tuple[str, ...]
    aliased: tuple[str, ...]
    relations: dict[str, dict[str, float]]  # each aliased column, as a sum of multiples of others
    n: int
    k: int  # the rank, with the intercept
    penalty: float | None
    standard_errors: str | None  # as a spec names them
    coefficients: dict[str, Coefficient]
    f_test: FTest | None  # of all terms together
    term_tests: dict[str, FTest]  # of each term that has several columns
    vif: dict[str, float]
    r2: float
    within_r2: float = nan  # of what absorbed effects leave
    adj_r2: float = nan
    sigma: float = nan
    aic: float = nan
    aicc: float = nan
    bic: float = nan
    aic_rss: float = nan
    bic_rss: float = nan
    deviance: float = nan  # this and the next two are for the likelihood families, whose r2 is the deviance explained
    dispersion: float = nan  # Pearson's statistic over its degrees of freedom
    overdispersed: bool = False  # whether classical errors and tests of deviances are scaled by that dispersion
    separated: bool = False  # the likelihood has no finite maximum, so the coefficients are Firth's


@dataclass(frozen=True)
class Models:
    full: Model | None
    selected: Model
    refit: Model | None


@dataclass(frozen=True)
class Piece:
    """One factor in the product that makes a design column. With these the report puts labels in place of names."""

    column: str
    transform: str | None
    power: int
    level: str | None
    centre: float | None


@dataclass(frozen=True)
class Layout:
    """What each name stands for."""

    response: Piece
    focus: str | None
    terms: dict[str, tuple[Piece, ...]]
    coefficients: dict[str, tuple[Piece, ...]]
    family: str = "gaussian"  # the spec's, or "linear_probability" for a yes or no under least squares
