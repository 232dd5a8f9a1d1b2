"""A pandas DataFrame, or another library's table by way of one."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from reportgen.data.arrow import Array, is_numeric, text_array
from reportgen.data.parsing.cells import as_text
from reportgen.data.readers.memory import memory_table
from reportgen.data.readers.table import FileLayout, Table
from reportgen.errors import DataError


def open_frame(frame: Any) -> Table:
    columns = list(frame_columns(frame))
    return memory_table(
        "DataFrame", FileLayout("frame"), [name for name, _ in columns], [cells for _, cells in columns]
    )


def frame_from_arrow(data: Any) -> Any:
    """Read once, since a stream may not start again. The columns keep their Arrow types."""
    import pandas as pd

    try:
        table = pa.table(data)
        plain = pa.Table.from_arrays(list(map(_without_views, table.columns)), table.column_names)
        return plain.replace_schema_metadata(table.schema.metadata).to_pandas(types_mapper=pd.ArrowDtype)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise DataError(f"This {type(data).__name__} cannot be read as a table ({error}). Pass a DataFrame.") from None


def _without_views(column: Any) -> Any:
    """polars keeps text as string views, which few of pyarrow's functions take."""
    if pa.types.is_string_view(column.type):
        return column.cast(pa.large_string())
    if pa.types.is_dictionary(column.type) and pa.types.is_string_view(column.type.value_type):
        return column.cast(pa.dictionary(pa.int32(), pa.string()))
    return column


def frame_columns(frame: Any) -> Iterator[tuple[str, Array]]:
    """A named index counts as columns, as it does in the frame's CSV."""
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise DataError(f"The data must be a pandas DataFrame or a file, not a {type(frame).__name__}.")
    for level, name in enumerate(frame.index.names):
        if name is not None and name not in frame.columns:
            yield str(name), _to_arrow(frame.index.get_level_values(level).to_series())
    for name, series in frame.items():
        yield str(name), _to_arrow(series)


def _to_arrow(series: Any) -> Array:
    try:
        cells = pa.array(series, from_pandas=True)
        cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
        if series.dtype.kind != "m" and not isinstance(cells.type, pa.BaseExtensionType):
            if not is_numeric(cells):
                as_text(cells)  # fails for what has no spelling in Arrow, such as lists
            # A float32 is taken for the decimal that it prints as, which is what the frame's CSV holds.
            return cells.cast(pa.string()).cast(pa.float64()) if cells.type == pa.float32() else cells
    except (pa.ArrowException, TypeError, ValueError, OverflowError):
        pass
    texts = text_array(["" if absent else str(cell) for cell, absent in zip(series, series.isna(), strict=True)])
    return texts.dictionary_encode() if series.dtype == "category" else texts
