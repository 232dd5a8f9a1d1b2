"""Dates and durations in SPSS, Stata and SAS files, which are numbers with a display format.

pyreadstat converts only some spellings of each format, wraps durations at 24 hours, and fails on a date out of range.
"""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from reportgen.arrays import Floats
from reportgen.data.arrow import Array


class TimeScale(NamedTuple):
    """The unit and origin of the numbers behind a date or time display format."""

    unit: str  # as NumPy names it, or "week" for Stata's, of which each year has 52
    origin: str | None  # None for a duration or a time of day


_SAS_DATES = (
    r"DATE|DAY|DOWNAME|JULDAY|JULIAN|MONNAME|MONTH|MONYY|QTRR?|WEEKDAT[EX]|WEEKDAY|WEEK[UVW]|WORDDAT[EX]|YEAR|YYMON"
    r"|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|(B|E|IS)8601DA|NLDATE[A-Z]*|EURDF(DD|DE|MY|WDX|WKX)|MINGUO|NENGO"
)
_SAS_MOMENTS = r"DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|(B|E|IS)8601D[NTXZ]|NLDATM[A-Z]*|EURDFDT"
_SAS_TIMES = r"TIME|TIMEAMPM|TOD|HHMM|HOUR|MMSS|(B|E|IS)8601(T[MXZ]|LZ)|NLTIM(E|AP)"
_WIDTH = r"\d*\.?\d*"
# By the file's format: patterns of display formats. The first that matches holds.
_SCALES = {
    "stata": {
        r"%-?t?d.*": TimeScale("D", "1960-01-01"),
        r"%-?t[cC]([Hh]{1,2}|MM|mm|SS|ss|[AaPp]\.?[Mm]|[_:.s])+": TimeScale("ms", None),
        r"%-?t[cC].*": TimeScale("ms", "1960-01-01"),
        r"%-?tw.*": TimeScale("week", "1960"),
        r"%-?tm.*": TimeScale("M", "1960-01"),
        r"%-?tq.*": TimeScale("3M", "1960-01"),
        r"%-?th.*": TimeScale("6M", "1960-01"),
    },
    "spss": {
        rf"([AEJS]?DATE|QYR|MOYR|WKYR|DATETIME|YMDHMS){_WIDTH}": TimeScale("s", "1582-10-14"),
        rf"[DM]?TIME{_WIDTH}": TimeScale("s", None),
    },
    "sas": {
        rf"(?i)({_SAS_DATES}){_WIDTH}": TimeScale("D", "1960-01-01"),
        rf"(?i)({_SAS_MOMENTS}){_WIDTH}": TimeScale("s", "1960-01-01"),
        rf"(?i)({_SAS_TIMES}){_WIDTH}": TimeScale("s", None),
    },
}
_MICROSECONDS = {"s": 1e6, "ms": 1e3}


def time_scale(file_format: str, display_format: str | None) -> TimeScale | None:
    """Return the unit and origin that a display format implies, or None if it is not one for dates or times."""
    scales = _SCALES[file_format].items()
    return next((scale for pattern, scale in scales if re.fullmatch(pattern, display_format or "")), None)


def as_seconds(values: Floats, scale: TimeScale) -> Floats:
    return values / (1e6 / _MICROSECONDS[scale.unit])


def spell_duration(seconds: float) -> str:
    """Format seconds as hours, minutes and seconds, such as 36:00:00 for a day and a half."""
    minutes, rest = divmod(round(abs(seconds), 6), 60)
    fraction = f"{rest:09.6f}".rstrip("0").removesuffix(".")
    return f"{'-' * (seconds < 0)}{minutes // 60:02.0f}:{minutes % 60:02.0f}:{fraction}"


def as_date_cells(values: Floats, scale: TimeScale) -> Array:
    """Convert numbers to Arrow dates, where a period is its first day. One past 9999 is refused only if used."""
    origin, known = np.datetime64(scale.origin), np.nan_to_num(values)
    if scale.unit in ("s", "ms"):
        steps = np.rint(np.clip(known * _MICROSECONDS[scale.unit], -1e18, 1e18)).astype(np.int64)
        moments = origin + steps.astype("timedelta64[us]")
    else:
        steps = np.floor(np.clip(known, -1e7, 1e7)).astype(np.int64)
        if scale.unit == "week":
            moments = (origin + steps // 52).astype("datetime64[D]") + 7 * (steps % 52)
        else:
            moments = origin + steps.astype(f"timedelta64[{scale.unit}]")
    days = moments.astype("datetime64[D]")
    return pa.array(days if (days == moments).all() else moments, mask=np.isnan(values))
