"""Parses key columns, such as a panel's people. They may have millions of values, so no step here loops over those."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from reportgen.arrays import Floats
from reportgen.data.arrow import (
    Array,
    encode,
    from_numpy,
    text_array,
    text_bytes,
    to_floats,
    to_mask,
    to_numpy,
)
from reportgen.data.parsing.cells import MISSING, Field, as_text, is_missing_level, missing_codes
from reportgen.data.parsing.numbers import Decimal


@dataclass(frozen=True)
class KeyCells:
    """A key column of one block: a code for each row, and the values that the codes index."""

    codes: NDArray[np.int32]  # indices into `values`; negative where missing
    values: Array  # text, integers, or floats for the time. A value may occur twice


def as_key(cells: Array, column: Field, decimal: Decimal | None) -> KeyCells:
    """Parse cells as the labels of a key, applying missing-value markers, value labels and `recode`."""
    is_renamed = column.value_labels or column.recode
    codes, values = encode(cells if is_renamed else _as_integers(cells))
    if pa.types.is_signed_integer(values.type) and not is_renamed:
        # Integers stay so, since merging and sorting them as text adds a quarter to a run on a large panel.
        missing = to_mask(values.is_null()) | np.isin(to_floats(values), column.marker_values)
        return KeyCells(np.where(missing[codes], MISSING, codes), values.cast(pa.int64()))
    texts = pc.utf8_normalize(as_text(values), "NFC")
    missing = is_missing_level(texts, column, decimal)
    if missing.any():
        codes = np.where(missing, missing_codes(texts), np.arange(len(texts))).astype(np.int32)[codes]
    return KeyCells(codes, _labelled(texts, column))


def _as_integers(cells: Array) -> Array:
    """Return text as integers if each cell is one in its usual spelling, unlike 007 or -0. Other cells stay so."""
    if pa.types.is_string(cells.type) and not cells.null_count:
        with suppress(pa.ArrowInvalid):
            integers, (bounds, data) = cells.cast(pa.int64()), text_bytes(cells)
            if ((data[bounds[:-1]] > ord("0")) | (np.diff(bounds) == 1)).all():
                return integers
    return cells


def as_time_key(times: Floats) -> KeyCells:
    """Dictionary-encode times as a code for each row and the distinct values. One that is not finite is missing."""
    encoded = from_numpy(times + 0.0).dictionary_encode()  # adding 0.0 turns -0.0 into 0.0
    codes = np.where(np.isfinite(times), to_numpy(encoded.indices, np.int32), MISSING)
    return KeyCells(codes, encoded.dictionary)


def _labelled(texts: Array, column: Field) -> Array:
    if not (cells := [*column.value_labels, *column.recode]):
        return texts
    indices = pc.index_in(texts, value_set=text_array(cells))
    return pc.coalesce(text_array([column.renamed(cell) for cell in cells]).take(indices), texts)
