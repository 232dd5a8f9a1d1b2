"""Parquet files."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from reportgen.data.arrow import Array, select
from reportgen.data.readers.extent.finder import find_extent
from reportgen.data.readers.extent.grid import ColumnGrid, Extent
from reportgen.data.readers.table import SAMPLE_ROWS, Batch, FileLayout, Request, Table, block_rows, named, reading
from reportgen.data.readers.typed_columns import plain_cells, series_cells
from reportgen.progress import track
from reportgen.spec.models import Data

# A file of more cells was not typed by hand, and is not searched for notes and totals.
MOST_CELLS_SEARCHED = 500_000
_UNNAMED_INDEX = ("__index_level_", "__null_dask_index__")


@dataclass(frozen=True)
class ParquetPart:
    """Whole row groups. A large one is streamed as several batches."""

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
                read = {
                    place: _cells(batch, name, schema, by_pandas=name in by_pandas) for place, name in names.items()
                }
                yield Batch(int(kept.sum()), {place: select(cells, kept) for place, cells in read.items()})
                first += batch.num_rows


def open_parquet(path: Path, data: Data) -> Table:
    path = path.absolute()
    with _open(path) as file:
        schema = file.schema_arrow
        sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
    header = named(["" if name.startswith(_UNNAMED_INDEX) else name for name in schema.names])
    by_pandas, categories = _spelt_by_pandas(schema), _pandas_columns(schema, "pandas_type", "categorical")
    unreadable = {
        place: "holds lists or records"
        for place, column in enumerate(schema)
        if pa.types.is_nested(getattr(column.type, "storage_type", column.type)) and column.name not in by_pandas
    }
    everything = ParquetPart(path, range(len(sizes)), max(1, sum(sizes)))
    flat = {name: place for place, name in header.items() if place not in unreadable}
    extent = _extent(everything, sorted(flat.values()), sum(sizes), data)
    return Table(
        path.name,
        FileLayout("parquet"),
        header,
        sample=replace(everything, batch_rows=SAMPLE_ROWS, extent=extent, batch_limit=1),
        parts=lambda: track(list(_parts(path, sizes, block_rows(len(schema)), extent)), "Reading"),
        extent=extent,
        unreadable=unreadable,
        categorical=frozenset(
            place
            for place, column in enumerate(schema)
            if pa.types.is_dictionary(column.type) or column.name in categories
        ),
    )


def _extent(everything: ParquetPart, positions: list[int], rows: int, data: Data) -> Extent:
    declared = data.skip_rows or data.last_row
    if not positions or not rows or (rows * len(positions) > MOST_CELLS_SEARCHED and not declared):
        return Extent()
    batches = list(everything.read(Request(tuple(positions))))
    columns = [pa.concat_arrays([batch.columns[place] for batch in batches]) for place in positions]
    return find_extent(everything.path.name, ColumnGrid(columns), len(columns), data)


def _parts(path: Path, sizes: list[int], step: int, extent: Extent) -> Iterator[ParquetPart]:
    first, rows, before = 0, 0, 0
    for after, size in enumerate(sizes, 1):
        rows += size
        if rows and (rows >= step / 2 or after == len(sizes)):
            batches = max(1, round(rows / step))
            yield ParquetPart(path, range(first, after), -(-rows // batches), 2 + before, extent)
            first, rows, before = after, 0, before + rows


def _open(path: Path) -> Any:
    from pyarrow.parquet import ParquetFile

    # Buffered, so that memory does not grow with the size of a row group.
    return ParquetFile(path, pre_buffer=False, buffer_size=2**18)


def _pandas_columns(schema: Any, key: str, *starts: str) -> set[str]:
    """Those whose type starts like this, where pandas wrote the file."""
    columns = (schema.pandas_metadata or {}).get("columns", [])
    return {column.get("field_name") for column in columns if str(column.get(key)).startswith(starts)}


def _spelt_by_pandas(schema: Any) -> set[str]:
    """Parquet keeps these as bare numbers."""
    durations = {column.name for column in schema if pa.types.is_duration(column.type)}
    return durations | _pandas_columns(schema, "numpy_type", "period", "interval")


def _cells(batch: Any, name: str, schema: Any, *, by_pandas: bool) -> Array:
    if by_pandas:
        return series_cells(pa.table({name: batch[name]}, metadata=schema.metadata).to_pandas().reset_index()[name])
    return plain_cells(batch[name])
