"""Presents the rows under a header as a spreadsheet would number them, and records which of them are data."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from reportgen.arrays import Ints, Mask
from reportgen.data.arrow import Array, is_among, is_numeric, matches, select, take, text_array, to_floats
from reportgen.data.parsing.cells import as_text

ROWS_AT_ONCE = 2**16


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it, and as `data.skip_rows` names it
    cells: list[str]  # trimmed. In delimited text there may be more or fewer than the header has


class RowBatch(NamedTuple):
    """A batch of rows, held as their row numbers and an Arrow array for each column."""

    numbers: Ints
    cells: Sequence[Array]

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "RowBatch":
        cells = zip_longest(*(row.cells for row in rows), fillvalue="")
        return cls(np.array([row.number for row in rows], np.int64), list(map(text_array, cells)))

    def filled(self) -> "RowBatch":
        """Return the batch without its empty rows."""
        filled = filled_rows(self.cells)
        return RowBatch(self.numbers[filled], [select(cells, filled) for cells in self.cells])

    def rows(self, indices: Ints) -> list[Row]:
        """Return the rows at these indices, other than empty ones."""
        texts = zip(*(as_text(take(cells, indices)).to_pylist() for cells in self.cells), strict=True)
        rows = map(Row, self.numbers[indices].tolist(), map(list, texts))
        return [row for row in rows if any(row.cells)]


def filled_rows(columns: Sequence[Array]) -> Mask:
    """Return a mask of the rows that have at least one non-empty cell."""
    filled = np.zeros(len(columns[0]) if columns else 0, bool)
    for cells in columns:
        filled |= ~(np.isnan(to_floats(cells)) if is_numeric(cells) else is_among(as_text(cells), [""]))
        if filled.all():
            break
    return filled


def may_hold_words(kind: Any) -> bool:
    """Return whether an Arrow type can hold text, unlike numbers, dates and booleans."""
    return not (pa.types.is_primitive(kind) or pa.types.is_decimal(kind))


def mentions(cells: Array, pattern: str) -> bool:
    """Return whether any text in a column matches the pattern."""
    texts = cells.dictionary if pa.types.is_dictionary(cells.type) else cells
    return may_hold_words(texts.type) and bool(matches(as_text(texts), pattern).any())


class Grid(Protocol):
    """The rows under a file's header, numbered as in a spreadsheet, for finding totals and notes in any format.

    A clean table needs only the quick methods `ends` and `mentions`.
    """

    @property
    def header_row(self) -> int: ...

    def ends(self, count: int) -> list[Row]:
        """Return up to `count` rows from each end of the table. Their numbers show only which are neighbours."""

    def mentions(self, pattern: str) -> bool:
        r"""Return whether an RE2 pattern matches any cell that has words. `\A` and `\z` match at a cell's ends."""

    def batches(self) -> Iterator[RowBatch]:
        """Yield all the non-empty rows in batches, for work on whole columns."""

    def rows(self, wanted: Collection[int] | None = None) -> Iterator[Row]:
        """Yield the non-empty rows, or only those whose numbers are `wanted`."""


@dataclass(frozen=True)
class Extent:
    """The rows of a file that are data: all but the `skipped` row numbers and any after `last`."""

    skipped: frozenset[int] = frozenset()
    last: int | None = None
    left_out: Mapping[str, int] = field(default_factory=dict)  # rows, by kind: heading, note, summary or declared

    @property
    def is_whole(self) -> bool:
        return not self.skipped and self.last is None

    def excludes(self, number: int) -> bool:
        return number in self.skipped or (self.last is not None and number > self.last)

    def holds(self, numbers: Ints) -> Mask:
        """Return a mask of the row numbers that are data."""
        return ~np.isin(numbers, list(self.skipped)) & (numbers <= (self.last or np.inf))


class TypedGrid(ABC):
    """A base class that presents Arrow columns as spreadsheet-numbered rows, for finding totals and notes.

    A format with no header row counts its column names as row 1, as its CSV would.
    """

    header_row: int = 1
    count: int

    @abstractmethod
    def read(self, start: int, stop: int) -> Iterator[RowBatch]:
        """Yield batches that include the rows with indices from `start` to before `stop`, counted from 0."""

    def ends(self, count: int) -> list[Row]:
        first, last = range(min(count, self.count)), range(max(count, self.count - count), self.count)
        return [row for indices in (first, last) for row in self.rows([self.header_row + 1 + each for each in indices])]

    def batches(self) -> Iterator[RowBatch]:
        return (batch.filled() for batch in self.read(0, self.count))

    def rows(self, wanted: Collection[int] | None = None) -> Iterator[Row]:
        first = self.header_row + 1
        every = range(first, first + self.count)
        numbers = np.fromiter(every if wanted is None else (each for each in wanted if each in every), np.int64)
        for batch in self.read(numbers.min() - first, numbers.max() - first + 1) if len(numbers) else ():
            yield from batch.rows(np.flatnonzero(np.isin(batch.numbers, numbers)))


class ColumnGrid(TypedGrid):
    """The grid of a table that is in memory."""

    def __init__(self, columns: Sequence[Array], header_row: int) -> None:
        self.columns, self.header_row, self.count = columns, header_row, len(columns[0]) if columns else 0

    def mentions(self, pattern: str) -> bool:
        return any(mentions(cells, pattern) for cells in self.columns)

    def read(self, start: int, stop: int) -> Iterator[RowBatch]:
        for first in range(start, stop, ROWS_AT_ONCE):
            indices = np.arange(first, min(first + ROWS_AT_ONCE, stop))
            yield RowBatch(self.header_row + 1 + indices, [cells.slice(first, len(indices)) for cells in self.columns])
