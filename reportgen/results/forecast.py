"""The forecast of the coming periods, and the naive rules that a model of a series must beat."""

from dataclasses import dataclass
from typing import Literal

from reportgen.arrays import Floats, Ints

NaiveRule = Literal["average", "last", "season"]


@dataclass(frozen=True)
class Naive:
    """The root mean squared errors of the naive rules, on the rows that validation tested, in the response's units."""

    average: float
    last: float  # of repeating the last known value
    season: float  # of repeating the last season's value; NaN where the series has no season
    best: NaiveRule
    error_reduction: float  # 1 - the final model's error over the best rule's
    season_length: int | None  # in periods
    periods_ahead: int | None  # the furthest that the rules forecast; None if to the end of each tested stretch
    shortest_lag: int | None  # of the response, among the predictors
    period: str  # what one period is called, such as "month"


@dataclass(frozen=True)
class ForecastRow:
    """The forecast for one period, with its prediction interval. All three are NaN where a lag is missing."""

    time: str | float  # an ISO date, or a number
    unit: str | None  # the value of `cluster`, where there are several series
    periods_ahead: int
    prediction: float
    pi_low: float
    pi_high: float


@dataclass(frozen=True)
class Forecast:
    """The final model's forecast of the periods that follow the data."""

    rows: tuple[ForecastRow, ...]  # in order of time, and then of unit
    totals: tuple[ForecastRow, ...]  # over the units, for each period; empty for a single series
    units: int
    period: str  # what one period is called, such as "month"
    taken_as_known: tuple[str, ...]  # the columns whose coming values the final model reads from the forecast's file
    outside_range: tuple[str, ...]  # the predictors whose coming values leave the fitted range, but for trends and lags
    periods_untested: int  # those that lie further ahead than validation tested


@dataclass(frozen=True)
class PastSeries:
    """The latest periods of the response, or of its total over the units, for the plot of the forecast."""

    periods: Ints  # counted back from the last, which is 0
    times: tuple[str | float, ...]
    values: Floats  # NaN where a period, or one of its units, is absent
