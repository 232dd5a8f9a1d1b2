"""Reads a pandas DataFrame, or another library's table by converting it to one."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from reportgen.data.arrow import Array
from reportgen.data.readers.memory import memory_table
from reportgen.data.readers.table import FileLayout, Table
from reportgen.data.readers.typed_columns import series_cells
from reportgen.errors import DataError
from reportgen.spec.models import Data


def open_frame(frame: Any, data: Data) -> Table:
    columns = list(frame_columns(frame))
    header = [name for name, _ in columns]
    return memory_table("DataFrame", FileLayout("frame"), header, [cells for _, cells in columns], data)


def frame_from_arrow(data: Any) -> Any:
    """Convert an Arrow-compatible table to a DataFrame with Arrow types. A stream is read only once."""
    import pandas as pd

    try:
        table = pa.table(_without_wide_integers(data))
        plain = pa.Table.from_arrays(list(map(_without_views, table.columns)), table.column_names)
        return plain.replace_schema_metadata(table.schema.metadata).to_pandas(types_mapper=pd.ArrowDtype)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise DataError(f"This {type(data).__name__} cannot be read as a table ({error}). Pass a DataFrame.") from None


def _without_wide_integers(data: Any) -> Any:
    """Cast polars' 128-bit integers, for which Arrow has no type, to text, which is later read as numbers."""
    if not type(data).__module__.startswith("polars") or not hasattr(data, "schema"):
        return data
    return data.cast({name: str for name, kind in data.schema.items() if str(kind) in ("Int128", "UInt128")})


def _without_views(column: Any) -> Any:
    """Cast polars' string views, which few of pyarrow's functions take, to ordinary strings."""
    if pa.types.is_string_view(column.type):
        return column.cast(pa.large_string())
    if pa.types.is_dictionary(column.type) and pa.types.is_string_view(column.type.value_type):
        return column.cast(pa.dictionary(pa.int32(), pa.string(), column.type.ordered))
    return column


def frame_columns(frame: Any) -> Iterator[tuple[str, Array]]:
    """Yield the name and cells of each column of a DataFrame. A named index counts too, as in the frame's CSV."""
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise DataError(f"The data must be a pandas DataFrame or a file, not a {type(frame).__name__}.")
    for level, name in enumerate(frame.index.names):
        if name is not None and name not in frame.columns:
            yield str(name), series_cells(frame.index.get_level_values(level).to_series())
    for name, series in frame.items():
        yield str(name), series_cells(series)
