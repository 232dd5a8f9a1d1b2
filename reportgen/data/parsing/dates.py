"""Dates as people write them. A date is held as days since 1970, with the time of day as the fraction."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np
import pyarrow.compute as pc

from reportgen.arrays import Floats, Mask
from reportgen.data.arrow import Array, encode, matches, text_array, to_floats, to_numpy
from reportgen.data.parsing.cells import Field, Numbers, as_text, is_missing
from reportgen.data.parsing.numbers import PLACEHOLDER, Marks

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
    *("%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y", "%Y%m%d"),
    *("%Y-%m", "%Y/%m", "%YM%m", "%m/%Y", "%m-%Y", "%b %Y", "%B %Y", "%b-%Y", "%Y %b", "%Y-%b", "%b-%y"),
    *("%YQ%q", "%Y-Q%q", "%Y Q%q", "Q%q %Y", "%Y"),
)

_CLOCK = (
    r"(?i)^(?P<day>.*?)(?:[ T]+(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|[-+]\d\d(?::?\d\d)?)?)?$"
)


def distinct_texts(cells: Array, column: Field) -> tuple[np.ndarray, Array, Mask]:
    """Each cell's code, the distinct cells as text, and which of those are not missing."""
    encoded = (cells.dictionary_decode() if hasattr(cells, "dictionary") else cells).dictionary_encode("encode")
    texts = as_text(encoded.dictionary)
    present = ~is_missing(texts, column) & ~matches(texts, PLACEHOLDER)
    return to_numpy(encoded.indices, np.int32), texts, present


def as_dates(cells: Array, column: Field, format: str) -> Numbers:
    codes, texts, present = distinct_texts(cells, column)
    days = np.where(present, read_dates(texts, format), np.nan)
    unread = present & np.isnan(days)
    return Numbers(days[codes], Marks(), unread[codes] if unread.any() else None)


def read_dates(texts: Array, format: str) -> Floats:
    """NaN where a text is no date. ISO is always read: a workbook's and Parquet's dates arrive so.

    The time is the clock's, as written, in whatever zone.
    """
    days = _read_by(texts, format)
    if format != ISO and np.isnan(days).any():
        days = np.where(np.isnan(days), _read_by(texts, ISO), days)
    return days


def read_typed_dates(texts: Sequence[str], format: str = ISO) -> Floats:
    return read_dates(text_array(texts), format)


def day_parts(texts: Array) -> Array:
    """Without the time of day."""
    return _split(texts).field("day")


def read_day(text: str, format: str) -> float:
    if "%q" in format:  # a quarter, which strptime lacks, is its first month
        text = re.sub(r"(?i)(?<=q)[1-4](?!\d)", lambda quarter: f"#{3 * int(quarter[0]) - 2}", text)
        format = format.replace("%q", "#%m")
    try:
        moment = datetime.strptime(text, format)
    except (ValueError, re.error):
        return np.nan
    return (moment.replace(tzinfo=None) - _EPOCH) / timedelta(days=1)


def iso_date(days: float) -> str:
    return (_EPOCH + timedelta(days=int(np.floor(days)))).date().isoformat()


def _split(texts: Array) -> Array:
    return pc.extract_regex(pc.replace_substring(texts, "\n", " "), _CLOCK)


def _read_by(texts: Array, format: str) -> Floats:
    if re.search("%[HI]", format):
        return np.array([read_day(text, format) for text in texts.to_pylist()], np.float64)
    parts = _split(texts)
    codes, days = encode(parts.field("day"))  # strptime is slow, and there are far fewer days than moments
    starts = np.array([read_day(text, format) for text in days.to_pylist()], np.float64)
    return np.asarray(starts[codes] + _seconds(parts) / 86400)


def _seconds(parts: Array) -> Floats:
    def number(name: str) -> Floats:
        return to_floats(pc.replace_substring_regex(parts.field(name), r"^$", "0"))

    hour, half = number("hour"), parts.field("half")
    hour = np.where(matches(half, "."), hour % 12 + 12 * matches(half, "(?i)p"), hour)
    return np.asarray(3600 * hour + 60 * number("minute") + number("second"))
