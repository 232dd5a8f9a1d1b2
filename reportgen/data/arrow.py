"""Converts between Arrow and NumPy through buffers, since pyarrow's own conversions import pandas (half a second)."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from reportgen.arrays import Floats, Mask

Array: TypeAlias = Any  # a pyarrow.Array; the library ships no types


def is_numeric(array: Array) -> bool:
    return bool(pa.types.is_floating(array.type) or pa.types.is_integer(array.type))


def to_numpy(array: Array, dtype: type[np.generic]) -> NDArray[Any]:
    """Return a NumPy view of an Arrow array's values. The entries at nulls are arbitrary."""
    if len(array) == 0:
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * np.dtype(dtype).itemsize)


def to_mask(array: Array) -> Mask:
    """Return an Arrow array of booleans, which must have no nulls, as a NumPy mask."""
    return to_numpy(array.cast(pa.uint8()), np.bool_)


def to_floats(array: Array) -> Floats:
    """Return an Arrow array as float64, with NaN for null. A float64 array without nulls is not copied."""
    values = to_numpy(array.cast(pa.float64(), safe=False), np.float64)
    return np.where(to_mask(array.is_null()), np.nan, values) if array.null_count else values


def from_numpy(values: NDArray[Any]) -> Array:
    """Return a NumPy array as an Arrow array, with null for NaN."""
    if values.dtype == bool:
        return from_numpy(values.view(np.uint8)).cast(pa.bool_())
    buffers = np.packbits(values == values, bitorder="little"), np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), list(map(pa.py_buffer, buffers)))


def text_array(texts: Sequence[str]) -> Array:
    """Return texts as an Arrow string array. A byte that was not valid text becomes a question mark."""
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.Array.from_buffers(pa.string(), len(texts), [None, *map(pa.py_buffer, (offsets, b"".join(encoded)))])


def text_bytes(texts: Array) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Return a string array's offsets (where each text starts, and the last ends) and its UTF-8 bytes."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(texts) + 1, texts.offset * 4)
    return bounds - bounds[0], np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]]


def take(array: Array, indices: NDArray[Any]) -> Array:
    """Return an array's values at these indices, with null for a negative index."""
    indices = np.ascontiguousarray(indices, np.int64)
    buffers = np.packbits(indices >= 0, bitorder="little"), indices
    return array.take(pa.Array.from_buffers(pa.int64(), len(indices), list(map(pa.py_buffer, buffers))))


def select(array: Array, mask: Mask) -> Array:
    """Return an array's values where the mask is true."""
    return array if mask.all() else take(array, np.flatnonzero(mask))


def matches(texts: Array, pattern: str) -> Mask:
    """Return a mask of the texts that contain a match of an RE2 regular expression."""
    return to_mask(pc.match_substring_regex(texts, pattern))


def bytes_match(text: memoryview, pattern: str) -> bool:
    """Return whether UTF-8 bytes, which may be cut off or damaged, match a pattern. RE2 is much faster than `re`."""
    buffers = [None, pa.py_buffer(np.array([0, len(text)], np.int32)), pa.py_buffer(text)]
    return bool(matches(pa.Array.from_buffers(pa.string(), 1, buffers), pattern)[0])


def is_among(texts: Array, choices: Sequence[str]) -> Mask:
    """Return a mask of the texts that equal one of the choices."""
    return to_mask(pc.is_in(texts, value_set=text_array(choices)))


def encode(cells: Array) -> tuple[NDArray[np.int32], Array]:
    """Dictionary-encode cells: return each cell's code, and the distinct values (null too) in order of appearance."""
    encoded = (cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells).dictionary_encode("encode")
    return to_numpy(encoded.indices, np.int32), encoded.dictionary
