"""The report's answer, as comparisons in the data's own units, and the sensitivity checks of that answer."""

from dataclasses import dataclass, field
from math import nan
from typing import Literal

CheckName = Literal[
    "influential",  # without the rows past the threshold for Cook's distance
    "top_five",  # without the five most influential rows
    "put_back",  # with the rows that the spec excludes by id
    "all_rows",  # with the rows that lack only predictors that the final model does not use
    "imputed",  # with missing predictors imputed
    "complete_rows",  # without the rows that have imputed values
    "robust",  # with robust standard errors
    "full",  # the full model, where the final one is selected
    "selected",  # the selected model, where the final one is full
    "neighbour",  # selected by a similar criterion, or by the other rule for the penalty
    "without",  # without a collinear term
    "analysis",  # an entry of `analyses` with the same goal, response and focus
    "safeguard",  # with the patch of a safeguard that was not applied
    "listed",  # the model as listed, where safeguards replaced it
]
# An estimate "moves" if it shifts past a cut in thresholds.py, and "changes" if its stated direction differs too.
Verdict = Literal["holds", "moves", "changes", "unknown"]
VERDICTS: tuple[Verdict, ...] = ("holds", "unknown", "moves", "changes")  # a check takes the last that occurs


@dataclass(frozen=True)
class Estimate:
    """An estimated difference in the response on the modelled scale, with its test and confidence interval.

    `shown`, `shown_low` and `shown_high` are the estimate and interval as readers see them: a percentage for a log
    response, and for a square root the difference from `Answer.baseline`. Under another `measure` they are on
    its scale.
    """

    estimate: float
    std_error: float
    p_value: float
    ci_low: float
    ci_high: float
    shown: float
    shown_low: float
    shown_high: float
    # +1 or -1 where the interval excludes zero, and 0 where it does not. Among the predictors of an explanation, it is
    # also 0 where Holm's correction leaves the estimate unclear.
    direction: int
    measure: str = field(default="difference", kw_only=True)


RATIOS = ("ratio", "odds_ratio")  # the measures on which no effect is 1


@dataclass(frozen=True)
class Comparison:
    """The change in a predictor whose effect is estimated.

    Its kind is a step up, 10% more ("ratio"), a level against its reference, the two ends of a range, or one
    coefficient.
    """

    kind: Literal["step", "ratio", "level", "range", "coefficient"]
    name: str  # the column; for "coefficient", the coefficient
    start: float | str | None = None  # the reference level, or the start of the range
    end: float | str | None = None  # the other level, or the end of the range
    step: float = nan  # the size of the increase for "step", and 0.1 for "ratio"
    averaged: bool = False  # whether the effect is averaged over the columns that this one interacts with
    partial: bool = False  # whether that average has only the levels at which the data allow this comparison
    per_sd: float = 1.0  # this many such comparisons span one standard deviation
    is_difference_in_differences: bool = False  # the coefficient of a product of two columns of two values each


@dataclass(frozen=True)
class Effect:
    """One comparison of a predictor with its estimate, and the importance and tests of that predictor."""

    comparison: Comparison
    value: Estimate
    importance: float  # the R^2 lost without the column
    whole_p_value: float  # the joint test of all the column's coefficients
    shape_p_value: float  # the test of its powers and products, or its spline's nonlinearity; NaN if it has none
    leading: bool = False  # whether page one states it, as the clearest comparison of an important column
    # Those three p-values after Holm's correction over the predictors. A focus is one predictor, and has none.
    holm_p_value: float = nan
    whole_holm_p_value: float = nan
    shape_holm_p_value: float = nan


@dataclass(frozen=True)
class Line:
    """One line of a `Curve`: the fitted response at each point, with the bounds of its confidence band."""

    at: float | str | None  # the value of the column that it interacts with
    fitted: tuple[float, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]


@dataclass(frozen=True)
class Curve:
    """The average fitted response, in its own units, if every row had each value of `column` in turn."""

    column: str
    points: tuple[float, ...] | tuple[str, ...]  # the values or levels of the column
    by: str | None  # a column that it interacts with, for several of whose values there is a line each
    lines: tuple[Line, ...]
    p_value: float = nan  # for a spline: the joint test of all the column's coefficients


@dataclass(frozen=True)
class Answer:
    """The report's main result: the predictors' estimated effects on the response, and the fitted curves to plot."""

    effects: tuple[Effect, ...]  # by importance; under `goal: effect` the focus alone, and under prediction none
    curves: tuple[Curve, ...]
    adjusted_for: tuple[str, ...]  # the other predictors, which are held fixed
    impossible: tuple[Comparison, ...] = ()  # the comparisons that aliasing keeps the model from estimating
    # By compared column: the predictors that are derived from it, and so change with it.
    followers: dict[str, tuple[str, ...]] = field(default_factory=dict)
    baseline: float = nan  # for a root response: the typical value that differences start from


@dataclass(frozen=True)
class CheckedEffect:
    """One reported effect as a sensitivity check re-estimates it, with how far it moved and the verdict."""

    effect: int  # its index in `Answer.effects`
    value: Estimate | None  # None where the check's model does not estimate it
    shift: float  # how far the estimate moves, in the answer's standard errors
    verdict: Verdict


@dataclass(frozen=True)
class Check:
    """A sensitivity check: the analysis repeated with one thing changed, and how far the answer moved."""

    name: CheckName
    subject: str | None  # the neighbouring criterion or penalty rule, the term left out, or an analysis or safeguard
    n: int  # the number of rows in the check's fit
    r2: float
    verdict: Verdict = "holds"
    effects: tuple[CheckedEffect, ...] = ()  # the focus; or under explanation those that moved, furthest first
    moved: int = 0  # how many effects moved or changed
    error: float = nan  # prediction: the typical error
    deviance: float = nan  # prediction, by a logistic or Poisson model: the mean deviance, which decides the verdict
    shift: float = nan  # prediction: how far predictions move, as a share of the error
    gains: tuple[str, ...] = ()  # where the selection was repeated: the terms that it adds to the selected model
    loses: tuple[str, ...] = ()  # and the terms that it drops
    finished: bool = True  # false where an exact search ran out of work
