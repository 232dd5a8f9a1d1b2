"""The rows under a header as a spreadsheet would show them, and which of them are data."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from reportgen.arrays import Ints, Mask
from reportgen.data.arrow import Array, is_numeric, matches
from reportgen.data.parsing.cells import as_text

_ROWS_AT_ONCE = 10_000


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it, and as `data.skip_rows` names it
    cells: list[str]  # trimmed. In delimited text there may be more or fewer than the header has


class Grid(Protocol):
    """`ends` and `mentions` are quick, and for a clean table they are all that is asked."""

    @property
    def header_row(self) -> int: ...

    def ends(self, count: int) -> list[Row]:
        """Up to this many rows from each end. Their numbers show only which are neighbours."""

    def mentions(self, pattern: str) -> bool:
        """Whether this occurs anywhere in the table's text."""

    def rows(self, wanted: Callable[[int], bool] | None = None) -> Iterator[Row]:
        """Those that are not empty, or of these the ones whose number is wanted."""


@dataclass(frozen=True)
class Extent:
    skipped: frozenset[int] = frozenset()
    last: int | None = None
    left_out: Mapping[str, int] = field(default_factory=dict)  # rows, by kind: heading, note, summary or declared

    @property
    def is_whole(self) -> bool:
        return not self.skipped and self.last is None

    def excludes(self, number: int) -> bool:
        return number in self.skipped or (self.last is not None and number > self.last)

    def holds(self, numbers: Ints) -> Mask:
        return ~np.isin(numbers, list(self.skipped)) & (numbers <= (self.last or np.inf))


@dataclass(frozen=True)
class ColumnGrid:
    """Of a table that is in memory. A format with no header row counts its names as row 1, as its CSV would."""

    columns: Sequence[Array]
    header_row: int = 1

    @property
    def count(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def ends(self, count: int) -> list[Row]:
        return [*self._slice(0, count), *self._slice(max(count, self.count - count), count)]

    def mentions(self, pattern: str) -> bool:
        texts = (cells.dictionary if pa.types.is_dictionary(cells.type) else cells for cells in self.columns)
        return any(matches(as_text(cells), pattern).any() for cells in texts if not is_numeric(cells))

    def rows(self, wanted: Callable[[int], bool] | None = None) -> Iterator[Row]:
        for start in range(0, self.count, _ROWS_AT_ONCE):
            yield from (row for row in self._slice(start, _ROWS_AT_ONCE) if wanted is None or wanted(row.number))

    def _slice(self, start: int, count: int) -> list[Row]:
        texts = [as_text(cells.slice(start, count)).to_pylist() for cells in self.columns]
        numbered = enumerate(zip(*texts, strict=True), self.header_row + 1 + start)
        return [Row(number, list(cells)) for number, cells in numbered if any(cells)]
