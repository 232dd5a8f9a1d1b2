"""Groups of rows, and models, set side by side."""

from dataclasses import dataclass
from math import nan

from reportgen.results.answer import Estimate
from reportgen.results.models import Coefficient, FTest


@dataclass(frozen=True)
class Described:
    """One column within one arm, unweighted and with no value imputed."""

    n: int  # the rows that have it
    mean: float = nan
    sd: float = nan
    counts: tuple[int, ...] = ()  # rows at each of its levels, or at 0 and at 1


@dataclass(frozen=True)
class Arm:
    """The rows at one level of a categorical or 0/1 focus."""

    n: int
    lost: dict[str, int]  # rows read and not used, by "excluded", "holdout", "missing" and "set_aside"
    columns: dict[str, Described]
    withheld: bool = False


@dataclass(frozen=True)
class AdjustedMean:
    """The mean response had every row been in one arm: a mean log or root, a probability or a rate.

    `shown` is in the response's own units.
    """

    estimate: float = nan
    std_error: float = nan
    shown: float = nan
    shown_low: float = nan
    shown_high: float = nan


@dataclass(frozen=True)
class Pair(Estimate):
    """The arm `end` less the arm `start`."""

    holm_p_value: float
    start: str
    end: str


@dataclass(frozen=True)
class LevelEffect:
    """The focus's effect within one level of a `by` column. The single numbers are those of the first of `effects`."""

    n: int
    arms: dict[str, int]  # rows in each, where the focus has arms
    fewest: int  # the rows in the smallest group that its comparisons rest on
    estimate: float = nan
    std_error: float = nan
    ci_low: float = nan
    ci_high: float = nan
    p_value: float = nan
    effects: tuple[Estimate | None, ...] = ()  # one for each of `Answer.effects`
    withheld: bool = False


@dataclass(frozen=True)
class LevelTest(FTest):
    """Wald's test that the effect is the same in all the levels of a `by` column."""

    holm_p_value: float  # corrected for the number of `by` columns


@dataclass(frozen=True)
class LevelError:
    """Of predictions for the rows at one level, in the response's units and weighted as the fit is."""

    n: int
    rmse: float = nan
    bias: float = nan  # prediction minus actual
    coverage: float = nan
    withheld: bool = False


@dataclass(frozen=True)
class NestedModel:
    n: int
    terms: tuple[str, ...]
    r2: float
    within_r2: float
    aic: float
    coefficients: dict[str, Coefficient]
    effects: tuple[Estimate | None, ...]  # under `goal: effect`, one for each of `Answer.effects`
    withheld: tuple[str, ...] = ()  # coefficients


@dataclass(frozen=True)
class TermTest:
    """A row of the analysis of variance, or of deviance."""

    df: int
    deviance: float  # what the term explains; for least squares, its sum of squares
    statistic: float  # F, or chi-square where `df_residual` is infinite
    df_residual: float
    p_value: float


@dataclass(frozen=True)
class Anova:
    """Of type II: each term is tested given all the others but those that contain it."""

    terms: dict[str, TermTest]
    residual_df: int
    residual_deviance: float
    chi_square: bool  # as the likelihood families have, in place of F
    by_wald: bool  # with robust errors or imputed data, the tests do not follow from the deviances
