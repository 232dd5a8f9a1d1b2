"""Defines what every format's reader returns: a `Table`, whose parts yield batches of cells."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa

from reportgen.arrays import Floats, Ints
from reportgen.data.arrow import Array
from reportgen.data.parsing.numbers import Decimal, Marks
from reportgen.data.readers.extent.grid import Extent, Grid
from reportgen.data.wording import leave_out, quote, skip_rows_line
from reportgen.errors import DataError

CELLS_PER_BLOCK = 2_500_000
SAMPLE_ROWS = 1000


def block_rows(width: int) -> int:
    """Return the number of rows in a block, for a table of `width` columns."""
    return max(1, CELLS_PER_BLOCK // max(width, 5))


@dataclass(frozen=True)
class Request:
    """The columns to read. A reader of text may convert `numeric` ones at once, if all their cells are plain."""

    positions: tuple[int, ...]
    numeric: frozenset[int] = frozenset()
    decimal: Decimal | None = None
    markers: tuple[str, ...] = ()  # of a missing cell, in all the numeric columns
    may_be_codes: frozenset[int] = frozenset()  # numeric columns that stay text where a cell may have a leading zero


@dataclass(frozen=True)
class Batch:
    """The requested columns of some consecutive rows, as Arrow arrays that are not yet parsed."""

    count: int
    columns: Mapping[int, Array]  # by position
    empty_rows: int = 0  # skipped, and not in `count`
    carried: Mapping[str, Floats] = field(default_factory=dict)  # as `Dependencies.carried` in deriving/ defines them
    row_numbers: Ints | None = None  # in the whole table, from 1, where rows between them were left out
    source_marks: Mapping[str, Marks] = field(default_factory=dict)  # found in the columns that `derive` read


class TablePart(Protocol):
    """A run of a table's rows that can be pickled, and read on another machine that sees the same file."""

    def read(self, request: Request) -> Iterator[Batch]: ...


@dataclass(frozen=True)
class FileLayout:
    """How a table lies in its file, as the report and the resolved spec record it."""

    format: str
    separator: str | None = None
    encoding: str | None = None
    header_row: int | list[int] | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Table:
    """An opened data source: its header, its parts, and what the file declares about its columns, by position."""

    name: str
    layout: FileLayout
    header: Mapping[int, str]  # by position, without the columns that have no name
    sample: TablePart  # the first rows
    parts: Callable[[], Iterable[TablePart]]
    grid: Grid | None = None  # None unless the rows can be numbered as in one file
    extent: Extent = field(default_factory=Extent)
    unreadable: Mapping[int, str] = field(default_factory=dict)  # why each unusable column is so
    merged_cells: int = 0  # empty ones that took the value above them
    empty_rows: int = 0  # skipped before the table was cut into parts
    categorical: frozenset[int] = frozenset()  # the columns that the file itself marks as categorical
    level_orders: Mapping[int, Sequence[str]] = field(default_factory=dict)  # of ordered categories
    encoding_guessed: bool = False
    other_rows: Mapping[int, Sequence[str]] = field(default_factory=dict)  # the rows near the header, by number
    header_pair: list[int] | None = None  # two rows that look like one header, where only one was taken for it
    labels: Mapping[int, str] = field(default_factory=dict)
    units: Mapping[int, str] = field(default_factory=dict)
    value_labels: Mapping[int, Mapping[str, str]] = field(default_factory=dict)
    non_answers: Mapping[int, Mapping[float, str]] = field(default_factory=dict)  # codes such as 8, "Don't know"
    # What `inference.types.kinds_of` has counted so far. A copy of the table, which may have other rows, starts afresh.
    counted: dict[tuple[str, bool], Any] = field(default_factory=dict, init=False)

    def parts_to_judge(self, *, whole: bool) -> Iterable[TablePart]:
        """Return the parts by which a column's type is judged: all of them if `whole`, and otherwise the first rows."""
        return self.parts() if whole else [self.sample]

    def position(self, name: str) -> int:
        return self._positions[name]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in reversed(list(self.header.items()))}  # the first of a name

    def check_readable(self, name: str) -> None:
        """Raise if a column's cells cannot be read at all, as lists and uncalculated formulas cannot."""
        if reason := self.unreadable.get(self.position(name)):
            raise DataError(f"Column {quote(name)} {reason}. To do without it, {leave_out(name)}.")

    @contextmanager
    def naming_rows(self) -> Iterator[None]:
        """Add to any `FaultyRowError` raised inside the `data.skip_rows` line that would leave its row out."""
        try:
            yield
        except FaultyRowError as error:
            rows = (row for row in (self.grid.rows() if self.grid else ()) if not self.extent.excludes(row.number))
            if (row := next(islice(rows, error.data_row - 1, None), None)) is None:
                raise
            line = skip_rows_line({*self.extent.skipped, row.number})
            raise DataError(
                f"{error} To leave that row out (it is row {row.number:,} of the file), set {line}."
            ) from None


def named(cells: Sequence[str]) -> dict[int, str]:
    """Return a header's trimmed names by position, without the empty ones."""
    return {position: cell.strip() for position, cell in enumerate(cells) if cell.strip()}


class FaultyRowError(DataError):
    """An error about one data row, whose number in the whole table is known."""

    def __init__(self, message: str, data_row: int) -> None:
        super().__init__(message)
        self.data_row = data_row  # from 1


class RowError(DataError):
    """An error about a data row, numbered within its chunk of the table. `after` renumbers it for the whole table."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(row, problem)

    def after(self, rows: int) -> DataError:
        row, problem = self.args
        return FaultyRowError(f"Data row {rows + row:,} {problem}", rows + row)


@contextmanager
def reading(path: Path, *library_errors: type[Exception]) -> Iterator[None]:
    """Convert errors from the system, and from a format's library, into a `DataError` that names the file."""
    try:
        yield
    except FileNotFoundError:
        raise DataError(f"There is no data file {path}. Check `data.path`, which is relative to the spec.") from None
    except UnicodeError:
        raise DataError(
            f"{path.name} has bytes that are not text in the encoding it was read in. "
            "Set `data.encoding` to the right one, such as windows-1252."
        ) from None
    except (OSError, pa.ArrowException, *library_errors) as error:
        raise DataError(
            f"{path.name} cannot be read: {error}. Check that the file is whole and readable, and that its "
            "suffix says what it holds."
        ) from None
