"""Converts one column's cells, of whatever Arrow type, to text, levels or numbers."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from reportgen.arrays import Floats, Mask
from reportgen.data.arrow import Array, encode, from_numpy, is_among, is_numeric, matches, select, text_array, to_floats
from reportgen.data.parsing.flags import count_flags, split_flags
from reportgen.data.parsing.levels import canonical
from reportgen.data.parsing.numbers import (
    PLACEHOLDER,
    Decimal,
    Marks,
    find_marks,
    looks_numeric,
    read_numbers,
    read_typed,
)

MISSING = -1
MISSING_AS_NA = -2  # told apart, since `NA` may have been meant as a level
YES, NO = "(?i)^(true|yes|t|y)$", "(?i)^(false|no|f|n)$"


@dataclass(frozen=True)
class Field:
    """A column of the table, with what the spec and the file declare about it."""

    name: str
    position: int
    markers: tuple[str, ...] = ()  # of a missing cell, beside the empty one
    marker_values: tuple[float, ...] = ()  # the markers that are numbers, which match however they are spelled
    value_labels: Mapping[str, str] = field(default_factory=dict, compare=False)
    yes_is_one: bool = False
    recode: Mapping[str, str] = field(default_factory=dict, compare=False)
    scores: Mapping[str, float] = field(default_factory=dict, compare=False)  # `recode`, where the column is numeric
    flags: tuple[str, ...] = ()
    order: tuple[str, ...] = ()  # of its levels, by the spec or by the file's ordered category

    def renamed(self, cell: str) -> str:
        """Return a cell's level after value labels and `recode`, which may name a value by code or by label."""
        label = canonical(self.value_labels.get(cell, cell))
        return self.recode.get(cell) or self.recode.get(label, label)

    def level(self, typed: str) -> str:
        """Return the level that a spec means by a code or a label."""
        return canonical(typed if typed in self.value_labels.values() else self.value_labels.get(typed, typed))

    def code(self, typed: str) -> str:
        """Return the code that has this value label, or else the text itself."""
        return next((code for code, label in self.value_labels.items() if label == typed), typed)


@dataclass(frozen=True)
class Coded:
    """A categorical column of one block: a code for each row, and the levels that the codes index."""

    codes: NDArray[np.int32]  # indices into `names`; negative where missing
    names: list[str]
    spellings: list[str]  # as the cells have them, with any spaces around


@dataclass(frozen=True)
class Numbers:
    """A parsed numeric column, with the marks that were stripped and a mask of any cells that are not numbers."""

    values: Floats  # NaN where missing, and at words
    marks: Marks
    words: Mask | None = None
    flags: Counter[str] = field(default_factory=Counter)  # how many cells had each


def as_text(cells: Array) -> Array:
    """Return cells as trimmed text with no nulls, spelled as a CSV of the same cells would have it."""
    return pc.utf8_trim_whitespace(_untrimmed(cells))


def _untrimmed(cells: Array) -> Array:
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    texts = _spell_floats(to_floats(cells), cells.type) if pa.types.is_floating(cells.type) else cells.cast(pa.string())
    if pa.types.is_boolean(cells.type):
        texts = pc.utf8_capitalize(texts)
    if texts.null_count:
        texts = pc.coalesce(texts, text_array([""])[0])
    return texts


def _spell_floats(values: Floats, kind: pa.DataType) -> Array:
    """Return floats as text, with null for NaN. A whole number, such as a long id, is written with no exponent."""
    is_whole = (np.abs(values) < 2**63) & (values == np.rint(values))
    whole = from_numpy(np.where(is_whole, values, np.nan)).cast(pa.int64()).cast(pa.string())
    return pc.coalesce(whole, from_numpy(np.where(is_whole, np.nan, values)).cast(kind).cast(pa.string()))


def is_missing(texts: Array, column: Field) -> Mask:
    """Return a mask of the texts that are empty, or among the column's markers of a missing value."""
    return is_among(texts, ["", *column.markers])


def is_missing_level(texts: Array, column: Field, decimal: Decimal | None) -> Mask:
    """Return a mask of the texts that are empty or markers. A numeric marker matches by value: -99.0 is -99."""
    missing = is_missing(texts, column)
    if column.marker_values:
        return missing | np.isin(read_numbers(texts, decimal or "."), column.marker_values)
    return missing


def missing_codes(texts: Array) -> NDArray[np.int32]:
    """Return the code that each text gets if it is missing: `MISSING_AS_NA` for "NA", and otherwise `MISSING`."""
    return np.where(is_among(texts, ["NA"]), MISSING_AS_NA, MISSING).astype(np.int32)


def as_levels(cells: Array, column: Field, decimal: Decimal | None) -> Coded:
    """Parse cells as levels, applying missing-value markers, value labels and `recode`."""
    codes, spellings = encode(_untrimmed(cells))
    distinct = pc.utf8_trim_whitespace(spellings)
    missing = is_missing_level(distinct, column, decimal)
    indices: dict[str, int] = {}
    recode = missing_codes(distinct)
    texts = select(distinct, ~missing).to_pylist()
    recode[~missing] = [indices.setdefault(column.renamed(text), len(indices)) for text in texts]
    return Coded(recode[codes], list(indices), spellings.to_pylist())


def without_flags(texts: Array, column: Field) -> tuple[Array, Array]:
    """Strip the column's declared annotations from its cells, as the "p" of "141.0 p". Return (texts, annotations)."""
    plain = looks_numeric(texts) | is_missing(texts, column) | matches(texts, PLACEHOLDER) | is_scored(texts, column)
    return split_flags(texts, column.flags, plain)


def is_scored(texts: Array, column: Field) -> Mask:
    """Return a mask of the texts to which `recode` gives a number."""
    return is_among(pc.utf8_normalize(texts, "NFC"), list(column.scores))


def as_numbers(cells: Array, column: Field, decimal: Decimal | None) -> Numbers:
    """Parse cells as numbers, with NaN for missing values, and for words, which are also reported."""
    numbers = _plain(to_floats(cells)) if is_numeric(cells) else _from_text(as_text(cells), column, decimal)
    if column.marker_values:
        is_marker = np.isin(numbers.values, column.marker_values)
        numbers = replace(numbers, values=np.where(is_marker, np.nan, numbers.values))
    return _with_scores(numbers, cells, column, decimal) if column.scores else numbers


def _with_scores(numbers: Numbers, cells: Array, column: Field, decimal: Decimal | None) -> Numbers:
    """Apply `recode` to a numeric column. A word is matched by its text, and a number by its value."""
    texts, values = pc.utf8_normalize(as_text(cells), "NFC"), numbers.values.copy()
    for (old, new), value in zip(column.scores.items(), read_typed(list(column.scores), decimal), strict=True):
        values[(numbers.values == value) | (is_among(texts, [old]) & ~is_missing(texts, column))] = new
    words = None if numbers.words is None else numbers.words & np.isnan(values)
    return replace(numbers, values=values, words=words if words is not None and words.any() else None)


def marker_values(markers: tuple[str, ...], decimal: Decimal | None) -> tuple[float, ...]:
    """Return the values of the missing-value markers that are numbers, such as -99."""
    with_digits = [marker for marker in markers if any(map(str.isdigit, marker))]
    return tuple(read_typed(with_digits, decimal).tolist()) if with_digits else ()


def _plain(values: Floats) -> Numbers:
    """Return numbers that were written with no sign. Zero is the same in any unit, and so does not count as one."""
    has_size = np.fmax.reduce(values, initial=0) > 0 or np.fmin.reduce(values, initial=0) < 0
    return Numbers(values, Marks(signs=frozenset({""} if has_size else ())))


def _from_text(texts: Array, column: Field, decimal: Decimal | None) -> Numbers:
    """Parse trimmed texts as numbers. Unless all are plain numbers, each distinct text is parsed once."""
    if decimal == ".":
        with suppress(pa.ArrowInvalid):
            if np.isfinite(values := to_floats(texts)).all():
                return _plain(values)
    codes, distinct = encode(texts)
    if column.flags:
        distinct, taken = without_flags(distinct, column)
    present = ~is_missing(distinct, column)
    values = np.where(present, read_numbers(distinct, decimal), np.nan)
    marks = find_marks(distinct, values, decimal)
    if column.yes_is_one:
        values[present & matches(distinct, YES)] = 1
        values[present & matches(distinct, NO)] = 0
    placeholders = present & matches(distinct, PLACEHOLDER)
    words = present & ~placeholders & np.isnan(values)
    marks |= Marks(placeholders=frozenset(select(distinct, placeholders).to_pylist()))
    flags = count_flags(taken, column.flags, np.bincount(codes) * ~np.isnan(values)) if column.flags else Counter()
    return Numbers(values[codes], marks, words[codes] if words.any() else None, flags)
