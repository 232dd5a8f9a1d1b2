"""Runs a pass over a table's raw cells, before any is parsed. A faulty row is reported by its number in the table."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import TypeVar

from reportgen.data.arrow import Array
from reportgen.data.engines import Engine
from reportgen.data.parsing.cells import Field
from reportgen.data.readers.table import Batch, Request, RowError, TablePart

T = TypeVar("T")


def map_cells(visit: Callable[[Array, Field], T], column: Field, parts: Iterable[TablePart], engine: Engine) -> list[T]:
    """Return `visit(cells, column)` for each batch of one column's cells."""
    return list(map_batches(partial(_visit_cells, visit, column), parts, Request((column.position,)), engine))


def map_batches(
    visit: Callable[[Batch], T], parts: Iterable[TablePart], request: Request, engine: Engine
) -> Iterator[T]:
    """Yield `visit(batch)` for each batch that has any rows, in the table's order."""
    return chain.from_iterable(map_parts(visit, parts, request, engine))


def map_parts(
    visit: Callable[[Batch], T], parts: Iterable[TablePart], request: Request, engine: Engine
) -> Iterator[list[T]]:
    """Yield a list for each part of a table, with `visit(batch)` for each of its batches that has any rows."""
    rows = 0
    try:
        for found in engine.map((partial(_visit_part, visit, request), part) for part in parts):
            rows += sum(count for count, _ in found)
            yield [result for _, result in found]
    except RowError as error:
        raise error.after(rows) from None


def visit_batches(visit: Callable[[Batch], T], request: Request, part: TablePart) -> Iterator[T]:
    """Yield `visit(batch)` for each batch of one part. A faulty row is numbered from the start of the part."""
    rows = 0
    try:
        for batch in part.read(request):
            yield visit(batch)
            rows += batch.count
    except RowError as error:
        raise RowError(rows + error.args[0], error.args[1]) from None


def _visit_part(visit: Callable[[Batch], T], request: Request, part: TablePart) -> list[tuple[int, T]]:
    found = visit_batches(lambda batch: [(batch.count, visit(batch))] if batch.count else [], request, part)
    return list(chain.from_iterable(found))


def _visit_cells(visit: Callable[[Array, Field], T], column: Field, batch: Batch) -> T:
    return visit(batch.columns[column.position], column)
