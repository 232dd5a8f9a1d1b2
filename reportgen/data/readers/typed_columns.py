"""Converts typed Arrow and pandas columns to numbers or text that mean what the same cells would in a CSV file."""

import uuid
from typing import Any

import pyarrow as pa

from reportgen.data.arrow import Array, is_numeric, text_array
from reportgen.data.parsing.cells import as_text


def plain_cells(cells: Array) -> Array:
    """Convert extension, decimal, binary and narrow float cells to text or float64. A float32 99.9 stays 99.9."""
    kind = cells.type
    if isinstance(kind, pa.BaseExtensionType):
        return _uuids(cells.storage) if kind.extension_name == "arrow.uuid" else plain_cells(cells.storage)
    if pa.types.is_float16(kind) or pa.types.is_float32(kind) or (pa.types.is_decimal(kind) and kind.scale):
        return (cells.cast(pa.float32()) if pa.types.is_float16(kind) else cells).cast(pa.string()).cast(pa.float64())
    if pa.types.is_decimal(kind):
        return cells.cast(pa.string())
    if pa.types.is_fixed_size_binary(kind) or pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        try:
            return cells.cast(pa.string())
        except pa.ArrowInvalid:
            return text_array([(cell or b"").hex() for cell in cells.to_pylist()])
    return cells


def is_ordered(kind: Any) -> bool:
    return bool(pa.types.is_dictionary(kind) and kind.ordered)


def level_order(cells: Array) -> list[str]:
    """Return the levels of an ordered category, in their order."""
    return list(as_text(cells.dictionary).to_pylist())


def _uuids(cells: Array) -> Array:
    return text_array(["" if cell is None else str(uuid.UUID(bytes=cell)) for cell in cells.to_pylist()])


def series_cells(series: Any) -> Array:
    """Convert a pandas Series to Arrow. Values that Arrow cannot print, such as periods, become pandas' text."""
    try:
        cells = pa.array(series, from_pandas=True)
        cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
        # Arrow would put times that each have their own zone into the first one's.
        has_own_zones = series.dtype == object and getattr(cells.type, "tz", None) is not None
        if not (pa.types.is_duration(cells.type) or isinstance(cells.type, pa.ExtensionType) or has_own_zones):
            if cells.type == pa.float32() or isinstance(cells.type, pa.BaseExtensionType):
                cells = plain_cells(cells)
            if not is_numeric(cells):
                as_text(cells)
            return cells
    except (pa.ArrowException, TypeError, ValueError, OverflowError):
        pass
    texts = text_array(["" if absent else str(cell) for cell, absent in zip(series, series.isna(), strict=True)])
    if series.dtype != "category":
        return texts
    levels = text_array([str(level) for level in series.cat.categories])
    codes = series.cat.codes.to_numpy()
    return pa.DictionaryArray.from_arrays(codes, levels, mask=codes < 0, ordered=series.cat.ordered)
