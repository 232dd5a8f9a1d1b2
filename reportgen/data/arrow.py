"""Arrow to NumPy and back, through buffers: pyarrow's own conversions import pandas, which takes half a second."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from reportgen.arrays import Floats, Mask
from reportgen.numerics.distinct import distinct

Array: TypeAlias = Any  # a pyarrow.Array; the library ships no types


def is_numeric(array: Array) -> bool:
    return bool(pa.types.is_floating(array.type) or pa.types.is_integer(array.type))


def to_numpy(array: Array, dtype: type[np.generic]) -> NDArray[Any]:
    """A view of the values, with anything at all in the places of nulls."""
    if len(array) == 0:
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * np.dtype(dtype).itemsize)


def to_mask(array: Array) -> Mask:
    return to_numpy(array.cast(pa.uint8()), np.bool_)


def to_floats(array: Array) -> Floats:
    """Nulls become NaN. Without any, a float64 array is not copied."""
    values = to_numpy(array.cast(pa.float64(), safe=False), np.float64)
    return np.where(to_mask(array.is_null()), np.nan, values) if array.null_count else values


def from_numpy(values: NDArray[Any]) -> Array:
    """NaN becomes null."""
    if values.dtype == bool:
        return from_numpy(values.view(np.uint8)).cast(pa.bool_())
    buffers = np.packbits(values == values, bitorder="little"), np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), list(map(pa.py_buffer, buffers)))


def text_array(texts: Sequence[str]) -> Array:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.Array.from_buffers(pa.string(), len(texts), [None, *map(pa.py_buffer, (offsets, b"".join(encoded)))])


def text_bytes(texts: Array) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Where each text starts and the last one ends, and all their bytes."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(texts) + 1, texts.offset * 4)
    return bounds - bounds[0], np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]]


def take(array: Array, places: NDArray[Any]) -> Array:
    return array.take(from_numpy(np.asarray(places, np.int64)))


def select(array: Array, mask: Mask) -> Array:
    return array if mask.all() else take(array, np.flatnonzero(mask))


def matches(texts: Array, pattern: str) -> Mask:
    return to_mask(pc.match_substring_regex(texts, pattern))


def bytes_match(text: bytes, pattern: str) -> bool:
    """For UTF-8 that may be cut off or damaged. RE2 searches many times faster than `re`."""
    buffers = [None, pa.py_buffer(np.array([0, len(text)], np.int32)), pa.py_buffer(text)]
    return bool(matches(pa.Array.from_buffers(pa.string(), 1, buffers), pattern)[0])


def is_among(texts: Array, choices: Sequence[str]) -> Mask:
    return to_mask(pc.is_in(texts, value_set=text_array(choices)))


def encode(cells: Array) -> tuple[NDArray[np.int32], Array]:
    """Each cell's code, and the distinct cells: text in order of appearance. A null is a value like any other."""
    if cells.type == pa.int64() and not cells.null_count:
        values, codes = distinct(to_numpy(cells, np.int64))
        return codes.astype(np.int32), from_numpy(values)
    encoded = cells.dictionary_encode("encode")
    return to_numpy(encoded.indices, np.int32), encoded.dictionary
