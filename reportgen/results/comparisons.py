"""The results that compare groups of rows or models: arms, subgroups, nested models and the ANOVA table."""

from dataclasses import dataclass
from math import nan

from reportgen.results.answer import Estimate
from reportgen.results.models import Coefficient, FTest


@dataclass(frozen=True)
class ArmSummary:
    """Descriptive statistics of one column within one arm, with no value imputed. Only a survey weights them."""

    n: int  # the number of rows in which it is not missing
    mean: float = nan
    sd: float = nan
    counts: tuple[int, ...] = ()  # rows at each of its levels, or at 0 and at 1
    shares: tuple[float, ...] = ()  # of those levels
    standardised: tuple[float, ...] = ()  # the standardised difference from the reference arm, in its mean or shares


@dataclass(frozen=True)
class Arm:
    """A treatment arm: the rows at one level of a categorical or 0/1 focus."""

    n: int
    lost: dict[str, int]  # rows read and not used, by "excluded", "holdout", "missing" and "set_aside"
    columns: dict[str, ArmSummary]
    withheld: bool = False  # whether it has under `min_group` rows, and so shows only its count


@dataclass(frozen=True)
class AdjustedMean:
    """The mean response had every row been in one arm, which is a marginal or standardised mean.

    `estimate` is the mean of what is modelled: the response, its log or its root, a probability, or a rate. `shown` and
    its interval are in the response's own units.
    """

    estimate: float = nan
    std_error: float = nan
    shown: float = nan
    shown_low: float = nan
    shown_high: float = nan


@dataclass(frozen=True)
class Pair(Estimate):
    """The difference between two arms, `end` minus `start`, with Holm's correction over all the pairs."""

    holm_p_value: float
    start: str
    end: str


@dataclass(frozen=True)
class LevelEffect:
    """The effect of the predictor of interest in one subgroup (a level of a `by` column).

    The fields from `estimate` to `p_value` repeat the first of `effects`.
    """

    n: int
    arms: dict[str, int]  # the number of rows in each arm, where the focus has arms
    fewest: int  # the rows in the smallest group that its comparisons rest on
    estimate: float = nan
    std_error: float = nan
    ci_low: float = nan
    ci_high: float = nan
    p_value: float = nan
    effects: tuple[Estimate | None, ...] = ()  # one for each of `Answer.effects`
    withheld: bool = False  # whether it rests on under `min_group` rows, and so shows only its counts


@dataclass(frozen=True)
class LevelTest(FTest):
    """Wald's test that the effect is the same in all the levels of a `by` column."""

    holm_p_value: float  # corrected for the number of `by` columns


@dataclass(frozen=True)
class LevelError:
    """The prediction error at one level of a `by` column, in the response's units and weighted as the fit is."""

    n: int
    rmse: float = nan
    bias: float = nan  # prediction minus actual
    coverage: float = nan  # the share of the rows that fall inside their prediction intervals
    # The ratio study, as `HoldoutScore` has it. These three are for a holdout of a log response, and are unweighted.
    median_ratio: float = nan
    cod: float = nan
    prd: float = nan
    withheld: bool = False  # whether it is left out for privacy, so that only `n` is given


@dataclass(frozen=True)
class NestedModel:
    """The fit of one of the spec's `nested_models`."""

    n: int
    terms: tuple[str, ...]
    r2: float
    within_r2: float
    aic: float
    coefficients: dict[str, Coefficient]
    effects: tuple[Estimate | None, ...]  # under `goal: effect`, one for each of `Answer.effects`
    withheld: tuple[str, ...] = ()  # the coefficients that are left out for privacy


@dataclass(frozen=True)
class TermTest:
    """One term's row in the analysis of variance, or of deviance."""

    df: int
    deviance: float  # what the term explains; for least squares, its sum of squares
    statistic: float  # F, or chi-square where `df_residual` is infinite
    df_residual: float
    p_value: float


@dataclass(frozen=True)
class Anova:
    """A type II ANOVA table, in which each term is tested given all the others but those that contain it."""

    terms: dict[str, TermTest]
    residual_df: int
    residual_deviance: float
    chi_square: bool  # whether the tests are chi-square, as for a GLM, in place of F
    by_wald: bool  # whether they are Wald tests, as with robust errors or imputed data, and not from the deviances
