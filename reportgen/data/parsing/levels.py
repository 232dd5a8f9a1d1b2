"""A categorical column's levels: their order, and the signs that it is no factor at all."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from reportgen.data.arrow import text_array
from reportgen.data.parsing.numbers import Decimal, looks_numeric, read_numbers
from reportgen.data.wording import some_quoted

MAX_LEVELS = 500

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)"
    rf"|\d\d?[-. ]*{_MONTH}[-, ]*\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
_TIME = r"\d\d?:\d\d(:\d\d(\.\d+)?)? ?([ap]m|z|utc|[-+]\d\d:?\d\d)?"
_DATE = re.compile(rf"({_DAY}|-?\d+ days?)([ t]\+?{_TIME})?|{_TIME}", re.IGNORECASE)
_MEASUREMENT = re.compile(r"[<>≤≥~]?=? ?[-+]?[\d.,]*\d ?[^\d]{0,8}")


def sort_levels(levels: Collection[str], decimal: Decimal | None) -> tuple[str, ...]:
    """Without regard to case, or by value where all are numbers."""
    ordered = sorted(levels, key=lambda level: (level.lower(), level))
    values = read_numbers(text_array(ordered), decimal or ".")
    if np.isnan(values).any():
        return tuple(ordered)
    return tuple(ordered[place] for place in np.argsort(values, kind="stable"))


def own_spellings(counts: Counter[str], typed: Collection[str]) -> dict[str, str]:
    """Each level's name in the report. Spaces around cells are only layout, unless a single level always has them."""
    padded = [text for text in typed if text != text.strip() and text.strip() in counts]
    level = padded[0].strip() if len(padded) == 1 else None
    meant = level is not None and level not in typed and counts[level] > 1 and len(counts) > 2
    return {name: padded[0] if meant and name == level else name for name in counts}


def why_unusable(counts: Counter[str]) -> str | None:
    """What keeps a column from being a factor, whatever the spec declares."""
    if len(counts) == counts.total() > 2:
        return f"has a different value in every row ({some_quoted(list(counts))}), like an id or free text"
    if len(counts) > MAX_LEVELS:
        return f"has more than {MAX_LEVELS} levels ({some_quoted(list(counts))}), which is the limit"
    return None


def why_doubtful(counts: Counter[str]) -> str | None:
    """What suggests that a column was not meant as a factor. Declaring it categorical settles that."""
    levels = list(counts)
    examples = some_quoted(levels)
    if sum(bool(_DATE.fullmatch(level)) for level in levels) > len(levels) / 2:
        return f"holds dates or times ({examples}), which enter a model better as a number, such as the year"
    measurements = sum(bool(_MEASUREMENT.fullmatch(level)) for level in levels)
    if measurements > max(10, len(levels) / 2) or looks_numeric(text_array(levels)).mean() > 0.5:
        return f"holds numbers mixed with other text ({examples})"
    if len(levels) > max(20, counts.total() / 2):
        return f"has {len(levels):,} different values in {counts.total():,} rows ({examples}), like an id or free text"
    return why_inconsistent(levels)


def why_inconsistent(levels: Collection[str]) -> str | None:
    seen: dict[str, str] = {}
    for level in levels:
        if (earlier := seen.setdefault(level.casefold(), level)) != level:
            return f"has levels that differ only in case ({some_quoted([earlier, level])})"
    return None
