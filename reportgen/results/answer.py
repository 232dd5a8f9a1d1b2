"""The answer in the data's own units, and whether it survives the checks."""

from dataclasses import dataclass, field
from math import nan
from typing import Literal

CheckName = Literal[
    "influential",
    "top_five",
    "put_back",
    "all_rows",
    "imputed",
    "complete_rows",
    "robust",
    "full",
    "selected",
    "neighbour",
    "without",
]
Verdict = Literal["holds", "moves", "changes", "unknown"]


@dataclass(frozen=True)
class Estimate:
    """A difference in the response, on the modelled scale.

    `shown` is for readers: a percentage for a log response, and for a root the difference from `Answer.baseline`.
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


@dataclass(frozen=True)
class Comparison:
    """What is compared: a step up, 10% more, a level with its reference, two ends of a range, or one coefficient."""

    kind: Literal["step", "ratio", "level", "range", "coefficient"]
    name: str  # the column; for "coefficient", the coefficient
    start: float | str | None = None
    end: float | str | None = None
    step: float = nan
    averaged: bool = False  # over the columns that it interacts with
    partial: bool = False  # and only over their levels at which the data allow this comparison
    per_sd: float = 1.0  # this many such comparisons span one standard deviation
    is_difference_in_differences: bool = False  # the coefficient of a product of two columns of two values each


@dataclass(frozen=True)
class Effect:
    comparison: Comparison
    value: Estimate
    importance: float  # the R^2 lost without the column
    whole_p_value: float  # of all the column's coefficients together
    shape_p_value: float  # of its powers and products alone, or of its spline's bends; NaN where it has none
    leading: bool = False  # page one states it: the clearest comparison of one of the most important columns
    # Those three p-values after Holm's correction over the predictors. A focus is one predictor, and has none.
    holm_p_value: float = nan
    whole_holm_p_value: float = nan
    shape_holm_p_value: float = nan


@dataclass(frozen=True)
class Line:
    at: float | str | None  # the value of the column that it interacts with
    fitted: tuple[float, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]


@dataclass(frozen=True)
class Curve:
    """The average fitted response, in its own units, if every row had each value of this column."""

    column: str
    points: tuple[float, ...] | tuple[str, ...]
    by: str | None
    lines: tuple[Line, ...]
    p_value: float = nan  # for a spline: of all the column's coefficients together


@dataclass(frozen=True)
class Answer:
    effects: tuple[Effect, ...]  # by importance; under `goal: effect` the focus alone, and under prediction none
    curves: tuple[Curve, ...]
    adjusted_for: tuple[str, ...]
    impossible: tuple[Comparison, ...] = ()  # what aliasing keeps the model from estimating
    # By compared column: the predictors that are derived from it, and so change with it.
    followers: dict[str, tuple[str, ...]] = field(default_factory=dict)
    baseline: float = nan  # for a root response: the typical value that differences start from


@dataclass(frozen=True)
class Rechecked:
    effect: int  # its place in `Answer.effects`
    value: Estimate | None  # None where the check's model does not estimate it
    shift: float  # in the answer's standard errors
    verdict: Verdict


@dataclass(frozen=True)
class Check:
    name: CheckName
    subject: str | None  # the neighbouring criterion or penalty rule, or the term left out
    n: int
    r2: float
    verdict: Verdict
    effects: tuple[Rechecked, ...]  # the focus; or under explanation those that moved, the furthest first
    moved: int  # how many effects moved or changed
    error: float  # prediction: the typical error
    deviance: float  # prediction, by a logistic or Poisson model: the mean deviance, which then decides the verdict
    shift: float  # prediction: how far predictions move, as a share of the error
    gains: tuple[str, ...]  # terms, against the selected model, where the selection was repeated
    loses: tuple[str, ...]
    finished: bool  # false where an exact search ran out of work
