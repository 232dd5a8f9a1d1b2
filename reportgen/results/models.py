"""The fitted models and their coefficients. NaN marks what is undefined, and becomes null in results.json."""

from dataclasses import dataclass
from math import nan


@dataclass(frozen=True)
class Coefficient:
    """One row of a table of coefficients. `statistic` is the estimate over its standard error."""

    term: str | None  # None for the intercept
    estimate: float
    std_error: float = nan
    statistic: float = nan
    p_value: float = nan
    ci_low: float = nan
    ci_high: float = nan


@dataclass(frozen=True)
class FTest:
    """A joint test that several coefficients are zero, with its numerator and denominator degrees of freedom."""

    statistic: float
    df: int
    df_residual: float
    p_value: float


@dataclass(frozen=True)
class Model:
    """One fitted model: its terms, coefficients, tests and measures of fit."""

    terms: tuple[str, ...]
    aliased: tuple[str, ...]  # the design columns that are linear combinations of others, and so have no coefficient
    relations: dict[str, dict[str, float]]  # each aliased column, as a sum of multiples of others
    n: int
    k: int  # the rank, with the intercept
    penalty: float | None  # the lasso or ridge penalty, if there is one
    standard_errors: str | None  # as a spec names them
    coefficients: dict[str, Coefficient]
    f_test: FTest | None  # of all terms together
    term_tests: dict[str, FTest]  # of each term that has several columns
    vif: dict[str, float]  # the variance inflation factor of each term
    r2: float
    within_r2: float = nan  # the R^2 of the variation that the absorbed effects leave
    adj_r2: float = nan
    sigma: float = nan  # the residual standard deviation
    aic: float = nan  # this and `bic` are as in R, which counts sigma as a parameter
    aicc: float = nan
    bic: float = nan
    aic_rss: float = nan  # n log(RSS / n) + 2k
    bic_rss: float = nan  # n log(RSS / n) + k log(n)
    deviance: float = nan  # this and the next two are for the likelihood families, whose r2 is the deviance explained
    dispersion: float = nan  # Pearson's statistic over its degrees of freedom
    overdispersed: bool = False  # whether classical errors and tests of deviances are scaled by that dispersion
    separated: bool = False  # the likelihood has no finite maximum, so the coefficients are Firth's


@dataclass(frozen=True)
class Models:
    """The model with all the candidate terms, the selected one, and the final one without the influential rows."""

    full: Model | None
    selected: Model
    refit: Model | None


@dataclass(frozen=True)
class Piece:
    """One factor of a term, such as `log(income)` in `log(income):region[West]`, taken apart for labelling."""

    column: str
    transform: str | None
    power: int
    level: str | None
    centre: float | None  # the mean that was subtracted, where the column is centred


@dataclass(frozen=True)
class Layout:
    """The data columns, transforms and levels that the response and each term and coefficient stand for."""

    response: Piece
    focus: str | None
    terms: dict[str, tuple[Piece, ...]]
    coefficients: dict[str, tuple[Piece, ...]]
    family: str = "gaussian"  # the spec's, or "linear_probability" for a yes or no under least squares
    of_amounts: bool = False  # whether a Poisson model is of amounts, and not of counts
