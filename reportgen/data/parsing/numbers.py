"""Parses numbers as people write them: `1234.5`, `1.234,5`, `$1,234.50`, `(12)`, `12 %`."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.arrays import Floats, Mask
from reportgen.data.arrow import Array, matches, select, text_array, to_floats

Decimal = Literal[".", ","]
OTHER_MARK: dict[str, Decimal] = {".": ",", ",": "."}

# What programs and people write for a missing number. In a categorical column these are levels like any other.
PLACEHOLDER = (
    r"(?i)^(\?+|\.+|-+|[–—…]|n\.?/?a\.?|<na>|[-+]?nan|null|\\N|missing"
    r"|#(n/a|nv|null!|div/0!|value!|num!|ref!|name\?))$"
)

_SPACES = " \u00a0\u202f\u2009"
_GROUP_MARKS = "'’" + _SPACES
_PLAIN_MARKS = str.maketrans(_GROUP_MARKS, "''" + " " * len(_SPACES))
_SIGN = r"(?:%|(?:US|AU|CA|NZ|HK|[ACRS])?[$¢£¥₠-₿]|USD|EUR|GBP|CHF|kr\.?|zł|Kč)"
_INFINITY = r"[-+]?(?i:inf|infinity)"


def _pattern(decimal: Decimal | None) -> str:
    """Return the RE2 pattern of a number with this decimal mark, or with none."""
    mark = f"[{OTHER_MARK[decimal] if decimal else ''}{_GROUP_MARKS}]"
    # The second form of groups is India's: 12,34,567.
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{mark}\d{{3}})+|[1-9]\d?(?:{mark}\d\d)+{mark}\d{{3}})"
    digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)" if decimal else whole
    size, spaces, minus = rf"{digits}(?:[eE][-+]?\d+)?", f"[{_SPACES}]*", "[-+−–]"
    amount = f"(?:{_SIGN}{spaces}{size}|{size}(?:{spaces}{_SIGN})?)"
    with_minus = f"{minus}?{amount}|{_SIGN}{spaces}{minus}{size}"  # -$5 and $-5
    in_brackets = rf"\({amount}\)|{_SIGN}{spaces}\({size}\)"  # ($5) and $(5)
    return f"^(?:{with_minus}|{in_brackets}|{_INFINITY})$"


_PATTERNS = {decimal: _pattern(decimal) for decimal in (*OTHER_MARK.values(), None)}


@dataclass(frozen=True)
class Marks:
    """The currency and percent signs, thousands separators and missing-value placeholders found in a column."""

    signs: frozenset[str] = frozenset()  # with "" where a number other than zero had none
    thousands: frozenset[str] = frozenset()
    placeholders: frozenset[str] = frozenset()
    has_offset: bool = False  # whether a time had an offset from UTC

    def __or__(self, other: "Marks") -> "Marks":
        return Marks(**{name: own | getattr(other, name) for name, own in vars(self).items()})


def is_number(texts: Array, decimal: Decimal | None) -> Mask:
    """Return a mask of the texts that are numbers. With `decimal` None, a number has neither point nor comma."""
    return matches(texts, _PATTERNS[decimal])


def is_padded(texts: Array) -> Mask:
    """Return a mask of the texts that are whole numbers with a leading zero, such as 01234."""
    return matches(texts, r"^0\d+$")


def looks_numeric(texts: Array) -> Mask:
    """Return a mask of the texts that are numbers under either decimal mark."""
    return is_number(texts, ".") | is_number(texts, ",")


def read_numbers(texts: Array, decimal: Decimal | None) -> Floats:
    """Return each text's value, correctly rounded, or NaN where it is not a number."""
    valid, values = is_number(texts, decimal), np.full(len(texts), np.nan)
    if decimal != ",":
        with suppress(pa.ArrowInvalid):  # plain numbers need no cleaning, which is most of the work
            values[valid] = to_floats(select(texts, valid))
            return values
    noise = f"{_SIGN}|[){_GROUP_MARKS}{OTHER_MARK[decimal or '.']}]"
    bare = pc.replace_substring_regex(select(texts, valid), noise, "")
    values[valid] = to_floats(pc.replace_substring(pc.replace_substring_regex(bare, "[(−–]", "-"), ",", "."))
    return values


def read_typed(texts: list[str], decimal: Decimal | None) -> Floats:
    """Parse numbers that are written in a spec, which may have a decimal point or the file's own mark."""
    array = text_array(texts)
    plain = matches(array, r"^[-+]?\d*\.\d+$")
    return np.where(plain, read_numbers(array, "."), read_numbers(array, decimal or "."))


def find_marks(texts: Array, values: Floats, decimal: Decimal | None) -> Marks:
    """Return the signs and thousands separators of the texts whose `values` are numbers other than zero."""
    # Without their digits, a million numbers have a handful of shapes.
    shapes = pc.replace_substring_regex(select(texts, np.abs(values) > 0), r"\d+", "0").unique().to_pylist()
    signs = {sign.group() if (sign := re.search(_SIGN, shape)) else "" for shape in shapes}
    between_digits = {mark for shape in shapes for mark in re.findall("(?<=0)[^eE](?=0)", shape)}
    return Marks(frozenset(signs), frozenset(mark.translate(_PLAIN_MARKS) for mark in between_digits - {decimal}))


def spell(number: float) -> str:
    """Format a number as its shortest exact text, with no ".0" on a whole number."""
    return repr(number).removesuffix(".0")
