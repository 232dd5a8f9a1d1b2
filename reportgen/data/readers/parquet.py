"""Reads Parquet files."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from reportgen.data.arrow import Array, select
from reportgen.data.readers.extent.finder import find_extent
from reportgen.data.readers.extent.grid import ROWS_AT_ONCE, Extent, RowBatch, TypedGrid, may_hold_words, mentions
from reportgen.data.readers.extent.summaries import MOST_COLUMNS
from reportgen.data.readers.table import SAMPLE_ROWS, Batch, FileLayout, Request, Table, block_rows, named, reading
from reportgen.data.readers.typed_columns import is_ordered, level_order, plain_cells, series_cells
from reportgen.progress import track
from reportgen.spec.models import Data

_UNNAMED_INDEX = ("__index_level_", "__null_dask_index__")


@dataclass(frozen=True)
class ParquetPart:
    """A part of a Parquet file that is made of whole row groups. A large one is streamed as several batches."""

    path: Path
    groups: range
    batch_rows: int
    first_row: int = 2  # the names count as row 1
    extent: Extent = field(default_factory=Extent)
    batch_limit: int | None = None

    def read(self, request: Request) -> Iterator[Batch]:
        with reading(self.path), _open(self.path) as file:
            schema, first = file.schema_arrow, self.first_row
            by_pandas, header = _spelt_by_pandas(schema), schema.names
            names = {position: header[position] for position in request.positions}
            batches = file.iter_batches(self.batch_rows, list(self.groups), list(names.values()), use_threads=False)
            for batch in islice(batches, self.batch_limit) if self.groups else ():
                kept = self.extent.holds(first + np.arange(batch.num_rows))
                read = {index: _cells(batch, name, schema, by_pandas) for index, name in names.items()}
                yield Batch(int(kept.sum()), {index: select(cells, kept) for index, cells in read.items()})
                first += batch.num_rows


def open_parquet(path: Path, data: Data) -> Table:
    """Open a Parquet file, whose row groups are read only as they are needed."""
    path = path.absolute()
    with _open(path) as file:
        schema = file.schema_arrow
        sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
    header = named(["" if name.startswith(_UNNAMED_INDEX) else name for name in schema.names])
    by_pandas, categories = _spelt_by_pandas(schema), _pandas_columns(schema, "pandas_type", "categorical")
    categories |= {column.name for column in schema if pa.types.is_dictionary(column.type)}
    orders = {index: _level_order(path, column) for index, column in enumerate(schema) if is_ordered(column.type)}
    unreadable = {
        index: "holds lists or records"
        for index, column in enumerate(schema)
        if pa.types.is_nested(getattr(column.type, "storage_type", column.type)) and column.name not in by_pandas
    }
    everything = ParquetPart(path, range(len(sizes)), max(1, sum(sizes)))
    flat = {name: index for index, name in header.items() if index not in unreadable}
    grid = ParquetGrid(path, sizes, {index: schema.field(index) for index in flat.values()})
    extent = find_extent(path.name, grid, len(grid.positions), data) if flat and grid.count else Extent()
    return Table(
        path.name,
        FileLayout("parquet"),
        header,
        sample=replace(everything, batch_rows=SAMPLE_ROWS, extent=extent, batch_limit=1),
        parts=lambda: track(list(_parts(path, sizes, block_rows(len(schema)), extent)), "Reading"),
        extent=extent,
        unreadable=unreadable,
        level_orders=orders,
        categorical=frozenset(index for index, name in enumerate(schema.names) if name in categories),
    )


class ParquetGrid(TypedGrid):
    """The grid of a Parquet file, with only the columns that can reveal a total: all text, and the first others."""

    def __init__(self, path: Path, sizes: list[int], columns: Mapping[int, Any]) -> None:
        self.path, self.starts, self.count = path, np.cumsum([0, *sizes]), sum(sizes)
        self.worded = {index: column.name for index, column in columns.items() if may_hold_words(column.type)}
        self.positions = tuple(sorted([*self.worded, *sorted(columns.keys() - self.worded)[:MOST_COLUMNS]]))

    def mentions(self, pattern: str) -> bool:
        names = list(self.worded.values())
        with reading(self.path), _open(self.path) as file:
            batches = file.iter_batches(ROWS_AT_ONCE, columns=names) if names else ()
            return any(mentions(plain_cells(cells), pattern) for batch in batches for cells in batch.columns)

    def read(self, start: int, stop: int) -> Iterator[RowBatch]:
        group = int(np.searchsorted(self.starts, start, side="right")) - 1
        first, part = self.starts[group], ParquetPart(self.path, range(group, len(self.starts) - 1), ROWS_AT_ONCE)
        for batch in part.read(Request(self.positions)):
            yield RowBatch(part.first_row + first + np.arange(batch.count), list(batch.columns.values()))
            if (first := first + batch.count) >= stop:
                break


def _level_order(path: Path, column: Any) -> list[str]:
    """Return an ordered category's levels. polars lists them in its metadata, as in "3;low4;high"."""
    listed = next((text for key, text in (column.metadata or {}).items() if key.startswith(b"_PL_ENUM_VALUES")), b"")
    levels = []
    while listed:
        size, _, rest = listed.partition(b";")
        levels.append(rest[: int(size)].decode().strip())
        listed = rest[int(size) :]
    with _open(path) as file:  # pandas writes every level, in order, into the dictionary of each row group
        first_row = islice(file.iter_batches(1, columns=[column.name]), 1)
        return levels or [level for batch in first_row for level in level_order(batch[0])]


def _parts(path: Path, sizes: list[int], step: int, extent: Extent) -> Iterator[ParquetPart]:
    """Yield runs of row groups as parts, each of which is read in batches of about `step` rows."""
    first, rows, before = 0, 0, 0
    for after, size in enumerate(sizes, 1):
        rows += size
        if rows and (rows >= step / 2 or after == len(sizes)):
            batches = max(1, round(rows / step))
            yield ParquetPart(path, range(first, after), -(-rows // batches), 2 + before, extent)
            first, rows, before = after, 0, before + rows


def _open(path: Path) -> Any:
    from pyarrow.parquet import ParquetFile

    # Buffered, so that memory does not grow with the size of a row group. Spark's INT96 timestamps would be
    # read as nanoseconds, which overflow outside the years 1677 to 2262.
    return ParquetFile(path, pre_buffer=False, buffer_size=2**18, coerce_int96_timestamp_unit="us")


def _pandas_columns(schema: Any, key: str, *starts: str) -> set[str]:
    """Return the columns whose pandas metadata, under `key`, starts with one of `starts`."""
    columns = (schema.pandas_metadata or {}).get("columns", [])
    return {column.get("field_name") for column in columns if str(column.get(key)).startswith(starts)}


def _spelt_by_pandas(schema: Any) -> set[str]:
    """Return the columns of durations, periods and intervals, which are bare numbers until pandas formats them."""
    durations = {column.name for column in schema if pa.types.is_duration(column.type)}
    return durations | _pandas_columns(schema, "numpy_type", "period", "interval")


def _cells(batch: Any, name: str, schema: Any, by_pandas: set[str]) -> Array:
    if name in by_pandas:
        return series_cells(pa.table({name: batch[name]}, metadata=schema.metadata).to_pandas().reset_index()[name])
    return plain_cells(batch[name])
