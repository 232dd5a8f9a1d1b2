"""Makes a `Table` of columns that are already in memory: a DataFrame's, a worksheet's or a labelled file's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from reportgen.data.arrow import Array, select
from reportgen.data.readers.extent.finder import find_extent
from reportgen.data.readers.extent.grid import ColumnGrid, filled_rows
from reportgen.data.readers.table import SAMPLE_ROWS, Batch, FileLayout, Request, Table, block_rows, named
from reportgen.data.readers.typed_columns import is_ordered, level_order
from reportgen.spec.models import Data


@dataclass(frozen=True)
class MemoryPart:
    columns: Sequence[Array]

    def read(self, request: Request) -> Iterator[Batch]:
        yield Batch(len(self.columns[0]), {position: self.columns[position] for position in request.positions})


def memory_table(name: str, layout: FileLayout, header: Sequence[str], columns: Sequence[Array], data: Data) -> Table:
    """Return a table of these columns, without empty rows and without rows that are not data, such as totals."""
    grid = ColumnGrid(columns, int(np.max(layout.header_row or 1)))
    extent = find_extent(name, grid, max(named(header), default=0) + 1, data)
    filled, inside = filled_rows(columns), extent.holds(grid.header_row + 1 + np.arange(grid.count))
    columns = [select(cells, filled & inside) for cells in columns]

    def part(start: int, count: int) -> MemoryPart:
        # Copied, since a slice would take its whole column along to a Dask worker.
        return MemoryPart([pa.concat_arrays([cells.slice(start, count)]) for cells in columns])

    step = block_rows(len(columns))
    return Table(
        name,
        layout,
        named(header),
        sample=part(0, SAMPLE_ROWS),
        parts=lambda: (part(start, step) for start in range(0, int((filled & inside).sum()), step)),
        grid=grid,
        extent=extent,
        empty_rows=int((~filled & inside).sum()),
        level_orders={index: level_order(cells) for index, cells in enumerate(columns) if is_ordered(cells.type)},
        categorical=frozenset(index for index, cells in enumerate(columns) if pa.types.is_dictionary(cells.type)),
    )
