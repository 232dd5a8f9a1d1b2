"""Runs a pass over a table's raw cells, before any is parsed."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

from reportgen.data.engines import Engine
from reportgen.data.readers.table import Batch, Request, RowError, TablePart

T = TypeVar("T")


def map_batches(
    visit: Callable[[Batch], T], parts: Iterable[TablePart], request: Request, engine: Engine
) -> Iterator[tuple[range, T]]:
    """Apply `visit` to each batch, and yield the batch's row indices with the result.

    A faulty row is reported by its number in the whole table.
    """
    before = 0
    try:
        for results in engine.map((partial(_visit_part, visit, request), part) for part in parts):
            for count, result in results:
                yield range(before, before + count), result
                before += count
    except RowError as error:
        raise error.after(before) from None


def _visit_part(visit: Callable[[Batch], T], request: Request, part: TablePart) -> list[tuple[int, T]]:
    return [(batch.count, visit(batch)) for batch in part.read(request) if batch.count]
