"""Finds the step of a series, such as a month or a working day, and numbers its periods by the calendar."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats, Ints

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
# The units that have a fixed length in days, and the seasons that a series may have, in the same measure.
_DAYS = {"week": 7, "day": 1, "hour": 1 / 24, "minute": 1 / 1440, "second": 1 / 86400}
_SEASONS = (1, 7, 364)
_MONTHS = {"year": 12, "quarter": 3, "month": 1}
IRREGULAR_ADVICE = 'Give each period one time or, for dates written as numbers, set their `format`, such as "%Y%m".'
_SLACK = 0.3  # of a period: a weekly figure may come two days early, and summer time moves midnight


@dataclass(frozen=True)
class Calendar:
    """The periods of a series. Times are numbers, or dates as days since 1970."""

    size: float  # the number of units in a period
    unit: str  # a key of `_DAYS` or `_MONTHS`, the working days as in "Mon Tue Wed", or "" if times are numbers
    anchor: float  # the time of period 0
    month_ends: bool = False  # whether the times are the last days of their months

    @classmethod
    def of(cls, times: Floats, are_dates: bool, step: str | None = None) -> "Calendar | None":
        """Return the calendar with the longest step, such as a month, on which all these times lie, or None.

        If `step` is given, as in "3 months", only that step is tried.
        """
        times = np.unique(times[np.isfinite(times)])
        if len(times) < (1 if step else 2):
            return None
        ends = are_dates and bool(np.median(months_since_1970(times + 4) - months_since_1970(times)) == 1)
        for size, unit in [_parsed(step)] if step else _candidates(times, are_dates):
            periods = (calendar := cls(size, unit, float(times[-1]), ends)).periods(times)
            if bool(unit) == are_dates and (np.diff(periods, prepend=-np.inf) > 0).all():
                return calendar
        return None

    @property
    def step(self) -> str:
        """The step as a spec writes it."""
        return self.unit if self._is_weekly_pattern else f"{self.size:.10g} {self.unit}".strip()

    @property
    def noun(self) -> str:
        """What a report calls one period."""
        return "working day" if self._is_weekly_pattern else self.unit if self.unit and self.size == 1 else "period"

    @property
    def seasons(self) -> list[int]:
        """The numbers of periods after which a series may repeat itself. For plain numbers they are the usual ones."""
        if self._is_weekly_pattern:
            return [len(self.unit.split())]
        if not self.unit:
            return [4, 7, 12]
        lengths = [12 / _MONTHS[self.unit]] if self.unit in _MONTHS else [each / _DAYS[self.unit] for each in _SEASONS]
        counts = (length / self.size for length in lengths)
        return [round(count) for count in counts if count > 1.5 and abs(count - round(count)) < 1e-6]

    @property
    def _is_weekly_pattern(self) -> bool:
        return self.unit[:3] in _WEEKDAYS

    def periods(self, times: Floats) -> Floats:
        """Return the number of each time's period, or NaN for a time that is missing or falls between two."""
        known = np.isfinite(times)
        elapsed = np.where(known, times - self.anchor, 0)
        if self.unit in _MONTHS:
            months = months_since_1970(self.anchor + np.rint(elapsed)) - months_since_1970(self.anchor)
            elapsed = months / _MONTHS[self.unit]
        elif self._is_weekly_pattern:
            days, origin = _day(self.anchor + np.rint(elapsed)), np.datetime64("0001-01-01")
            known &= np.is_busday(days, self.unit)
            elapsed = np.busday_count(origin, days, self.unit) - np.busday_count(origin, _day(self.anchor), self.unit)
        elif self.unit:
            elapsed = elapsed / _DAYS[self.unit]
        exact = elapsed / self.size
        return np.where(known & (np.abs(exact - np.rint(exact)) < _SLACK), np.rint(exact), np.nan)

    def times(self, periods: Ints) -> Floats:
        """Return the time of each period, at the anchor's day of the month and time of day."""
        start = _day(self.anchor)
        if self.unit in _MONTHS:
            month = start.astype("datetime64[M]")
            months = month + np.rint(periods * self.size * _MONTHS[self.unit]).astype(np.int64)
            last = (months + 1).astype("datetime64[D]") - 1
            days = last if self.month_ends else np.minimum(months.astype("datetime64[D]") + (start - month), last)
        elif self._is_weekly_pattern:
            days = np.busday_offset(start, periods, weekmask=self.unit)
        else:
            return np.asarray(self.anchor + periods * self.size * _DAYS.get(self.unit, 1), np.float64)
        return np.asarray(days.astype(np.int64) + self.anchor % 1)


def _parsed(step: str) -> tuple[float, str]:
    size, _, unit = step.partition(" ")
    return (1, step) if size in _WEEKDAYS else (float(size), unit.removesuffix("s"))


def _candidates(times: Floats, are_dates: bool) -> Iterator[tuple[float, str]]:
    """Yield the steps that ascending distinct times may have, as (size, unit), with the likeliest first."""
    spacings = np.diff(times)
    if not are_dates:
        within_year = times % 100
        if 190_000 < times[0] < times[-1] - 80 and np.isin(within_year, np.arange(1, 54)).all():
            return  # codes such as 202012 and 202101 are no step apart, until a `format` makes them dates
        for spacing in _commonest_and_least(spacings.round(9)):
            # The whole span gives the step more exactly than one spacing does, as for months written as 2020.083.
            yield float(f"{np.ptp(times) / np.rint(spacings / spacing).sum():.10g}"), ""
        return
    if spacings.min() > 25 and not (np.rint(spacings) % 28 == 0).all():
        for months in _commonest_and_least(np.diff(months_since_1970(times[-1] + np.rint(times - times[-1])))):
            yield next((months / size, unit) for unit, size in _MONTHS.items() if months % size == 0)
    weekdays = np.unique((np.floor(times[-1]) + np.rint(times - times[-1]) + 3) % 7)  # 1970 began on a Thursday
    if spacings.min() > 0.9 and np.median(spacings) < 5 and np.ptp(times) >= 14 and len(weekdays) < 7:
        yield 1, " ".join(_WEEKDAYS[int(day)] for day in weekdays)
    for seconds in _commonest_and_least(np.rint(spacings * 86400)):
        lengths = {unit: round(days * 86400) for unit, days in _DAYS.items()}
        yield next((seconds / length, unit) for unit, length in lengths.items() if seconds % length == 0)


def _commonest_and_least(spacings: Floats) -> list[float]:
    values, counts = np.unique(spacings[spacings > 0], return_counts=True)
    return [float(values[counts.argmax()]), float(values[0])] if len(values) else []


def _day(days: Floats | float) -> np.ndarray:
    return np.asarray(np.floor(days)).astype(np.int64).astype("datetime64[D]")


def months_since_1970(days: Floats | float) -> np.ndarray:
    """Convert days since 1970 to whole months since January 1970."""
    return _day(days).astype("datetime64[M]").astype(np.int64)
