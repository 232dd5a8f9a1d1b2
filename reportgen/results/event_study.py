"""The results for a policy in a panel: who adopted it and when, and its effect by periods since the start."""

from dataclasses import dataclass
from math import nan

from reportgen.results.answer import Estimate


@dataclass(frozen=True)
class PeriodEffect(Estimate):
    """The average gain so many periods after the start or, before it, the placebo coefficient of that lead."""

    units: int  # the treated units that it rests on
    withheld: bool = False  # whether it is left out for privacy, so that only `units` is given

    @classmethod
    def count_alone(cls, units: int) -> "PeriodEffect":
        return cls(nan, nan, nan, nan, nan, nan, nan, nan, 0, units, withheld=True)


@dataclass(frozen=True)
class Adoption:
    """The account of the units and periods. Periods are named as the data have them."""

    unit: str  # the two absorbed columns
    period: str
    level: str | None  # the focus's level in a treated row, or None for a column of 0 and 1
    units: int
    adopters: int  # the units that are seen both before and after their start
    starts: int  # the number of different periods in which those start
    first_start: str
    last_start: str
    always_treated: int  # units, which have no comparison
    periods_all_treated: int  # nor have these periods
    first_period: str  # of those that have a comparison
    last_period: str
    untreated_rows: int


@dataclass(frozen=True)
class EventStudy:
    """The imputation estimator's effects by periods since the start, with the placebos before it."""

    adoption: Adoption
    is_answer: bool  # whether the answer is that estimator's too. With one start, it is two-way fixed effects'
    treated_units: int  # the adopters that have a comparison
    effects: dict[str, PeriodEffect]  # by periods since the start: "-2", "-1", "0", "1" and so on
    pre_trend_p_value: float  # the joint test of the placebos
    left_out_by: str  # the column whose values the jackknife leaves out in turn
    groups: int  # the jackknife's, which are those values unless there are too many
    treated_groups: int
