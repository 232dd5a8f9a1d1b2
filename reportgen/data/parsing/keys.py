"""Key columns, such as a panel's people. They may have millions of values, so no step here loops over those."""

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
    is_among,
    text_array,
    text_bytes,
    to_floats,
    to_mask,
    to_numpy,
)
from reportgen.data.parsing.cells import MISSING, MISSING_AS_NA, Field, as_text, is_missing
from reportgen.data.parsing.numbers import Decimal, read_numbers


@dataclass(frozen=True)
class KeyCells:
    codes: NDArray[np.int32]  # places in `values`; negative where missing
    values: Array  # text, whole numbers, or for the time floats. One may occur twice


def as_key(cells: Array, column: Field, decimal: Decimal | None) -> KeyCells:
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    codes, values = encode(_as_whole_numbers(cells))
    if pa.types.is_signed_integer(values.type) and not (column.value_labels or column.recode):
        missing = to_mask(values.is_null()) | np.isin(to_floats(values), column.marker_values)
        return KeyCells(np.where(missing[codes], MISSING, codes) if missing.any() else codes, values.cast(pa.int64()))
    texts = pc.utf8_normalize(as_text(values), "NFC")
    missing = is_missing(texts, column)
    if column.marker_values:
        missing = missing | np.isin(read_numbers(texts, decimal or "."), column.marker_values)
    if missing.any():
        marks = np.where(is_among(texts, ["NA"]), MISSING_AS_NA, MISSING)
        codes = np.where(missing, marks, np.arange(len(texts))).astype(np.int32)[codes]
    return KeyCells(codes, _labelled(texts, column))


def _as_whole_numbers(cells: Array) -> Array:
    """Numbers are far quicker to tell apart than texts. They serve where each would be spelled just as its cell is."""
    if pa.types.is_string(cells.type) and not cells.null_count:
        with suppress(pa.ArrowInvalid):
            cells[:100].cast(pa.int64())  # a failing cast still goes through every cell
            numbers, (bounds, text) = cells.cast(pa.int64()), text_bytes(cells)
            if ((text[bounds[:-1]] > ord("0")) | (np.diff(bounds) == 1)).all():  # no sign, and no leading zero
                return numbers
    return cells


def as_time_key(times: Floats) -> KeyCells:
    encoded = from_numpy(times + 0.0).dictionary_encode()  # adding 0.0 turns -0.0 into 0.0
    codes = np.where(np.isfinite(times), to_numpy(encoded.indices, np.int32), MISSING)
    return KeyCells(codes, encoded.dictionary)


def _labelled(texts: Array, column: Field) -> Array:
    if not (cells := [*column.value_labels, *column.recode]):
        return texts
    places = pc.index_in(texts, value_set=text_array(cells))
    return pc.coalesce(text_array([column.renamed(cell) for cell in cells]).take(places), texts)
