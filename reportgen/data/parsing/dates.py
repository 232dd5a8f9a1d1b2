"""Parses dates as people write them. A date is held as days since 1970, with the time of day as the fraction."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from reportgen.arrays import Floats, Mask
from reportgen.data.arrow import Array, encode, matches, text_array, to_floats
from reportgen.data.parsing.cells import Field, Numbers, as_text, is_missing
from reportgen.data.parsing.numbers import PLACEHOLDER, Marks
from reportgen.spec.models import Column

ISO = "%Y-%m-%d"
DAYS_PER_YEAR = 365.25
DAY_RANGE = (-719_162, 2_932_896)  # the years 1 to 9999
_EPOCH = datetime(1970, 1, 1)

# What is tried where the spec gives no format. Any of them may be followed by a time of day.
FORMATS = (
    *(
        mark.join(f"%{field}" for field in order)
        for order in ("Ymd", "dmY", "mdY", "dmy", "mdy", "ymd")
        for mark in "-/."
    ),
    *(f"%d{mark}{month}{mark}{year}" for year in ("%Y", "%y") for month in ("%b", "%B") for mark in ("-", " ", "")),
    *("%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y", "%b %d, %y", "%Y%m%d"),
    *("%Y-%m", "%Y/%m", "%YM%m", "%m/%Y", "%m-%Y", "%b %Y", "%B %Y", "%b-%Y", "%Y %b", "%Y-%b", "%b-%y"),
    *("%YQ%q", "%Y-Q%q", "%Y Q%q", "Q%q %Y", "%Y"),
)

# Hours ahead of UTC. The American names are those of RFC 5322. A name with several meanings, such as IST, is not read.
_ZONES = {
    "z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3,
    "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7,
    "jst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13,
}  # fmt: skip
_SPACE = "[ \u00a0\u202f]"
_CLOCK = (
    r"(?i)^(?P<day>.*?)(?:,?[ T]+(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
    rf"{_SPACE}?(?P<half>[ap]\.?m\.?)? ?(?P<zone>{'|'.join(_ZONES)}|(?:utc|gmt)?[-+]\d\d?(?::?[0-5]\d)?)?)?$"
)
_MONTH_NAME = re.compile(
    r"(?i)(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?(?![a-z])(?:\.(?= ))?"
)
_ORDINAL_SUFFIX = re.compile(r"(?i)(?<=\d)(?:st|nd|rd|th)\b")


@dataclass(frozen=True)
class DateFormat:
    """How a column's dates are read. The first three fields are the column's options in the resolved spec."""

    pattern: str = ISO
    years_from: int | None = None  # two-digit years fall in the hundred years that start with this one
    utc_offset: float | None = None  # in hours: the clock to which times with an offset are converted
    years: tuple[int, int] | None = field(default=None, compare=False)  # the first and last two-digit year found

    @classmethod
    def of(cls, options: Column) -> "DateFormat":
        return cls(options.format or ISO, options.years_from, options.utc_offset)

    def recorded_in(self, options: Column) -> Column:
        keys = {"format": self.pattern, "years_from": self.years_from, "utc_offset": self.utc_offset}
        return options.model_copy(update=keys)


_ISO_FORMAT = DateFormat()


class WrittenDates(NamedTuple):
    """Dates as they are written, in days since 1970, with NaN where a text is no date."""

    clock: Floats
    offset: Floats  # from UTC, in seconds; NaN where none is written
    short_year: Floats  # the year that was read from two digits; NaN where it had four


@dataclass(frozen=True, kw_only=True)
class Dates(Numbers):
    """A column of dates. Its `values` are instants on the column's own clock, which give order and differences."""

    clock: Floats  # as written, which gives the day and the hour
    offset: Floats


def distinct_texts(cells: Array, column: Field) -> tuple[np.ndarray, Array, Mask]:
    """Return each cell's code, the distinct cells as text, and a mask of those that are not missing."""
    codes, distinct = encode(cells)
    texts = as_text(distinct)
    present = ~is_missing(texts, column) & ~matches(texts, PLACEHOLDER)
    return codes, texts, present


def as_dates(cells: Array, column: Field, format: DateFormat) -> Dates:
    """Parse cells as dates in a format. Cells that are neither dates nor missing are reported in `words`."""
    codes, texts, present = distinct_texts(cells, column)
    written = read_dates(texts, format)
    days = np.where(present, written.clock, np.nan)
    unread = present & np.isnan(days)
    values = clock = days[codes]
    offset = written.offset[codes]
    if format.utc_offset is not None:
        values = shifted(clock, np.nan_to_num(3600 * format.utc_offset - offset))
    marks = Marks(has_offset=bool(np.isfinite(written.offset).any()))
    return Dates(values, marks, unread[codes] if unread.any() else None, clock=clock, offset=offset)


def shifted(days: Floats, seconds: Floats) -> Floats:
    """Add seconds to dates. The sum is formed as a parsed date's is, so that equal instants are equal floats."""
    if not seconds.any():
        return days
    with np.errstate(invalid="ignore"):  # a derived date is infinite where it is undefined
        day, rest = np.divmod(np.rint(days * 86_400_000) + 1000 * seconds, 86_400_000)
    return np.where((seconds == 0) | np.isinf(days), days, day + rest / 1000 / 86400)


def read_dates(texts: Array, format: DateFormat) -> WrittenDates:
    """Parse texts in a format, or else as ISO dates, since a workbook's and Parquet's dates arrive so."""
    read = _read_by(texts, format)
    if format.pattern != ISO and np.isnan(read[0]).any():
        read = np.where(np.isnan(read[0]), _read_by(texts, _ISO_FORMAT), read)
    return WrittenDates(*read)


def read_typed_dates(texts: Sequence[str], format: DateFormat = _ISO_FORMAT) -> Floats:
    """Parse dates that are written in a spec, and return them as days since 1970."""
    return read_dates(text_array(texts), format).clock


def day_parts(texts: Array) -> Array:
    """Return date texts without their time of day."""
    return _split(texts).field("day")


def read_day(text: str, pattern: str) -> float:
    """Return one text's date in a `strptime` pattern, as days since 1970, or NaN if it does not match."""
    return _read_text(text, DateFormat(pattern))[0]


def iso_date(days: float) -> str:
    """Format days since 1970 as a date such as 2020-01-31."""
    return (_EPOCH + timedelta(days=int(np.floor(days)))).date().isoformat()


def iso_time(days: float) -> str:
    """Format days since 1970 as an ISO date, with the time of day unless it is midnight."""
    moment = _EPOCH + timedelta(seconds=round(days * 86400))
    return moment.isoformat(" ").removesuffix(":00").removesuffix(" 00:00")


def _read_text(text: str, format: DateFormat) -> tuple[float, float, float]:
    """Parse one date as (days since 1970, UTC offset in seconds, the year if it was written with two digits).

    What is absent or unreadable is NaN. A column may mix years of two digits and of four.
    """
    patterns = [format.pattern]
    if "%y" in format.pattern:
        patterns.append(format.pattern.replace("%y", "%Y"))
    elif format.years_from is not None and format.pattern != ISO:
        patterns.append(format.pattern.replace("%Y", "%y"))
    for pattern in patterns:
        try:
            moment = _strptime(text, pattern)
            if "%y" in pattern and format.years_from is not None:
                moment = moment.replace(year=format.years_from + (moment.year - format.years_from) % 100)
        except (ValueError, re.error):
            continue
        offset, clock = moment.utcoffset(), (moment.replace(tzinfo=None) - _EPOCH) / timedelta(days=1)
        return clock, np.nan if offset is None else offset.total_seconds(), moment.year if "%y" in pattern else np.nan
    return np.nan, np.nan, np.nan


def _strptime(text: str, pattern: str) -> datetime:
    """Parse as `datetime.strptime` does, but also take quarters (`%q`) and spellings such as "9th Sept. 2020"."""
    if "%q" in pattern:  # a quarter is its first month
        text = re.sub(r"(?i)(?<=q)[1-4](?!\d)", lambda quarter: f"#{3 * int(quarter[0]) - 2}", text)
        pattern = pattern.replace("%q", "#%m")
    try:
        return datetime.strptime(text, pattern)
    except ValueError:
        if "%b" not in pattern.lower():
            raise
        return datetime.strptime(_MONTH_NAME.sub(r"\1", _ORDINAL_SUFFIX.sub("", text)), pattern.replace("%B", "%b"))


def _split(texts: Array) -> Array:
    return pc.extract_regex(pc.replace_substring(texts, "\n", " "), _CLOCK)


def _read_by(texts: Array, format: DateFormat) -> Floats:
    """Parse dates into a 3 × n array: days since 1970, UTC offset in seconds, and any year written with two digits."""

    def read_each(some: Array) -> Floats:
        return np.array([_read_text(text, format) for text in some.to_pylist()], np.float64).reshape(-1, 3).T

    if re.search("%[HI]", format.pattern):
        return read_each(texts)
    parts = _split(texts)
    codes, days = encode(parts.field("day"))  # strptime is slow, and there are far fewer days than moments
    read = read_each(days)[:, codes]
    read[0] += _seconds(parts) / 86400
    codes, zones = encode(parts.field("zone"))
    read[1] = np.array([_offset_seconds(zone.lower()) for zone in zones.to_pylist()], np.float64)[codes]
    return read


def _offset_seconds(zone: str) -> float:
    if written := re.search(r"([-+])(\d\d??):?(\d\d)?$", zone):
        return float(f"{written[1]}{3600 * int(written[2]) + 60 * int(written[3] or 0)}")
    return 3600 * _ZONES.get(zone, np.nan)


def _seconds(parts: Array) -> Floats:
    """Return the seconds since midnight, from the hour, minute, second and am or pm that `_split` found."""

    def number(name: str) -> Floats:
        return to_floats(pc.replace_substring_regex(parts.field(name), r"^$", "0"))

    hour, half = number("hour"), parts.field("half")
    hour = np.where(matches(half, "."), hour % 12 + 12 * matches(half, "(?i)p"), hour)
    return np.asarray(3600 * hour + 60 * number("minute") + number("second"))
