"""Parquet files."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from reportgen.data.arrow import Array
from reportgen.data.readers.table import SAMPLE_ROWS, Batch, FileLayout, Request, Table, block_rows, named, reading
from reportgen.data.wording import leave_out, quote
from reportgen.errors import DataError
from reportgen.progress import track
from reportgen.spec.models import Data


@dataclass(frozen=True)
class ParquetPart:
    """Whole row groups. A large one is streamed as several batches."""

    path: Path
    groups: range
    batch_rows: int
    batch_limit: int | None = None

    def read(self, request: Request) -> Iterator[Batch]:
        with reading(self.path), _open(self.path) as file:
            header = file.schema_arrow.names
            names = {position: header[position] for position in request.positions}
            batches = file.iter_batches(self.batch_rows, list(self.groups), list(names.values()), use_threads=False)
            for batch in islice(batches, self.batch_limit) if self.groups else ():
                yield Batch(batch.num_rows, {place: _flat(name, batch[name]) for place, name in names.items()})


def open_parquet(path: Path, data: Data) -> Table:
    path = path.absolute()
    with _open(path) as file:
        schema = file.schema_arrow
        sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
    step = block_rows(len(schema))
    parts, first, rows = [], 0, 0
    for after, size in enumerate(sizes, 1):
        rows += size
        if rows and (rows >= step / 2 or after == len(sizes)):
            batches = max(1, round(rows / step))
            parts.append(ParquetPart(path, range(first, after), -(-rows // batches)))
            first, rows = after, 0
    return Table(
        path.name,
        FileLayout("parquet"),
        named(["" if name.startswith("__index_level_") else name for name in schema.names]),  # pandas's unnamed index
        sample=ParquetPart(path, range(len(sizes)), SAMPLE_ROWS, batch_limit=1),
        parts=lambda: track(parts, "Reading"),
        categorical=frozenset(place for place, column in enumerate(schema) if pa.types.is_dictionary(column.type)),
    )


def _open(path: Path) -> Any:
    from pyarrow.parquet import ParquetFile

    # Buffered, so that memory does not grow with the size of a row group.
    return ParquetFile(path, pre_buffer=False, buffer_size=2**18)


def _flat(name: str, cells: Array) -> Array:
    if pa.types.is_nested(cells.type):
        raise DataError(f"Column {quote(name)} holds lists or records. Flatten it, or {leave_out(name)}.")
    if pa.types.is_decimal(cells.type):
        return cells.cast(pa.string()).cast(pa.float64()) if cells.type.scale else cells.cast(pa.string())
    return cells
