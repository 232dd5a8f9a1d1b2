"""Parses a table's parts into typed blocks of rows, which an engine keeps for later passes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from operator import or_
from typing import TypeVar

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.arrow import Array, from_numpy, is_numeric, select, take, text_array
from reportgen.data.engines import Engine, Handle
from reportgen.data.inference.batches import visit_batches
from reportgen.data.inference.plan import Plan
from reportgen.data.inference.roles import KeyColumn
from reportgen.data.parsing.cells import Coded, Field, Numbers, as_levels, as_numbers, as_text
from reportgen.data.parsing.dates import DateFormat, Dates, as_dates
from reportgen.data.parsing.flags import flags_advice, likely_flags
from reportgen.data.parsing.keys import KeyCells, as_key, as_time_key
from reportgen.data.parsing.numbers import Decimal, Marks, is_padded, looks_numeric
from reportgen.data.readers.table import Batch, RowError, Table
from reportgen.data.wording import leave_out, quote, some_quoted
from reportgen.errors import DataError

T = TypeVar("T")


@dataclass(frozen=True)
class Block:
    """A run of consecutive rows with typed columns, as they were read and before any row is removed."""

    count: int
    numbers: dict[str, Floats]  # includes the dates, as days since 1970
    levels: dict[str, Coded]
    ids: Array | None
    keys: dict[KeyColumn, KeyCells]
    carried: Mapping[str, Floats] = field(default_factory=dict)  # see `Batch.carried`
    clocks: dict[str, Floats] = field(default_factory=dict)  # dates as written, where an offset from UTC moves them

    def as_written(self, name: str) -> Floats:
        """Return a column's values as an exclusion rule sees them: times are local, and not converted to UTC."""
        return self.clocks.get(name, self.numbers[name])

    def take(self, indices: Ints) -> "Block":
        """Return a new block with the rows at these indices, without their ids.

        Those rows must have a value in every grouping or time column (`keys`).
        """
        return Block(
            len(indices),
            {name: values[indices] for name, values in self.numbers.items()},
            {name: replace(column, codes=column.codes[indices]) for name, column in self.levels.items()},
            None,
            {
                column: KeyCells(np.arange(len(indices), dtype=np.int32), take(cells.values, cells.codes[indices]))
                for column, cells in self.keys.items()
            },
            {name: values[indices] for name, values in self.carried.items()},
        )

    def name_rows(self, rows_before: int, indices: Ints) -> list[str]:
        """Return the ids of the rows at these indices or, with no id column, their row numbers from 1."""
        if self.ids is None:
            return [str(rows_before + index + 1) for index in indices.tolist()]
        return list(take(self.ids, indices).to_pylist())

    def name_flagged(self, rows_before: int, flagged: Mask, limit: int | None = None) -> list[str]:
        """Return the ids of the first `limit` rows where the mask is true."""
        return self.name_rows(rows_before, np.flatnonzero(flagged)[:limit])


@dataclass(frozen=True)
class BlockSummary:
    """The counts and number formats found while parsing one block of rows.

    This summary is sent back from a worker, while the block itself stays there.
    """

    count: int
    empty_rows: int
    marks: dict[str, Marks]
    source_marks: Mapping[str, Marks]
    flags: dict[str, Counter[str]]
    cell_kinds: set[tuple[str, str]]  # (column, kind of cell), for the columns whose type is provisional


@dataclass(frozen=True)
class Parsed:
    """A parsed table: how each column was read (`plan`), handles to its blocks of typed rows, and row counts."""

    plan: Plan
    engine: Engine  # which keeps the blocks
    blocks: list[tuple[Handle, int]]  # each with the number of rows before it
    count: int
    empty_rows: int
    marks: Marks
    flags: dict[str, Counter[str]]  # by column
    unsettled: frozenset[str]  # the columns whose later rows may call for another plan than their first rows did
    zoned_sources: frozenset[str]  # the columns that `derive` reads in which some time has an offset from UTC

    def map(self, visit: Callable[[int, Block], T]) -> Iterator[T]:
        """Yield `visit(rows_before, block)` for each block, in the file's order."""
        return self.engine.map((partial(visit, before), handle) for handle, before in self.blocks)


class MixedUnitsError(DataError):
    """A numeric column mixes units, such as `$` with `€`, or percentages with plain numbers."""

    def __init__(self, column: str, reason: str) -> None:
        super().__init__(
            f"Column {quote(column)} {reason}. Give its cells one unit in the file, list the odd ones under "
            f"`columns.{column}.missing`, leave their rows out with `data.skip_rows`, or {leave_out(column)}."
        )
        self.column, self.reason = column, reason


def parse_by(plan: Plan, table: Table, engine: Engine) -> Parsed:
    """Parse all of a table's rows into blocks that the engine stores, with the column types that `plan` gives."""
    blocks, summaries, count = [], [], 0
    parse_part = partial(visit_batches, partial(_parse_batch, plan), plan.request)
    try:
        for handle, summary in engine.keep(parse_part, table.parts()):
            if summary.count:
                blocks.append((handle, count))
            summaries.append(summary)
            count += summary.count
    except RowError as error:
        raise error.after(count) from None
    sources, marks = check_units(each.source_marks for each in summaries), check_units(each.marks for each in summaries)
    cell_kinds = {pair for each in summaries for pair in each.cell_kinds}
    kinds = Counter(name for name, _ in cell_kinds)
    unsettled = {name for name, kind in cell_kinds if kind == "padded" or kinds[name] > 1}
    unsettled |= {name for name, format in plan.formats.items() if marks[name].has_offset and format.utc_offset is None}
    flagged = (column.name for column in plan.numbers if column.flags)
    return Parsed(
        plan,
        engine,
        blocks,
        count,
        empty_rows=sum(each.empty_rows for each in summaries),
        marks=reduce(or_, marks.values(), Marks()),
        flags={name: sum((each.flags[name] for each in summaries), Counter()) for name in flagged},
        unsettled=frozenset(unsettled),
        zoned_sources=frozenset(name for name, found in sources.items() if found.has_offset),
    )


def _parse_batch(plan: Plan, batch: Batch) -> tuple[Block, BlockSummary]:
    cells = batch.columns
    numbers = {column.name: strict_numbers(cells[column.position], column, plan.decimal) for column in plan.numbers}
    dates = {each.name: strict_dates(cells[each.position], each, plan.formats[each.name]) for each in plan.dates}
    measured = {**numbers, **dates}
    values = {name: column.values for name, column in measured.items()}
    keys = {KeyColumn(column.name): as_key(cells[column.position], column, plan.decimal) for column in plan.keys}
    if plan.time is not None:
        keys[KeyColumn(plan.time, is_time=True)] = as_time_key(values[plan.time])
    levels = {column.name: as_levels(cells[column.position], column, plan.decimal) for column in plan.levels}
    clocks = {name: column.clock for name, column in dates.items() if column.clock is not column.values}
    block = Block(batch.count, values, levels, _ids(plan, batch), keys, batch.carried, clocks)
    marks = {name: column.marks for name, column in measured.items()}
    flags = {name: column.flags for name, column in numbers.items()}
    kinds = set(_cell_kinds(plan, cells, block))
    return block, BlockSummary(batch.count, batch.empty_rows, marks, batch.source_marks, flags, kinds)


def _ids(plan: Plan, batch: Batch) -> Array | None:
    """Return a batch's row ids as text: its id column, or else its own row numbers, or None if it has neither."""
    if plan.id is not None:
        return as_text(batch.columns[plan.id.position])
    return None if batch.row_numbers is None else as_text(from_numpy(batch.row_numbers))


def _cell_kinds(plan: Plan, cells: Mapping[int, Array], block: Block) -> Iterator[tuple[str, str]]:
    """Yield (column, kind) for each kind of cell in a column of provisional type: padded, digits, number or word.

    A column with padded numbers such as 007, or with several kinds, has its type decided again from all its rows.
    """
    for column in plan.numbers:
        own = cells[column.position]
        if column.name in plan.provisional and not is_numeric(own) and is_padded(as_text(own.unique())).any():
            yield column.name, "padded"
    for name in plan.provisional & block.levels.keys():
        levels = block.levels[name].names
        for level, is_number in zip(levels, looks_numeric(text_array(levels)), strict=True):
            yield name, "digits" if level.isdecimal() else "number" if is_number else "word"


def strict_numbers(cells: Array, column: Field, decimal: Decimal | None) -> Numbers:
    """Parse cells as numbers, and raise `RowError` at the first that is neither a number nor missing."""
    numbers = as_numbers(cells, column, decimal)
    if numbers.words is not None:
        row = int(numbers.words.argmax())
        flags = flags_advice(column.name, likely_flags(select(as_text(cells), numbers.words)), column.flags)
        raise RowError(
            row + 1,
            f"has {quote(as_text(cells)[row].as_py())} in column {quote(column.name)}, where a number is needed. If "
            f"it means that the value is missing, list it under `columns.{column.name}.missing`.{flags}",
        )
    return numbers


def strict_dates(cells: Array, column: Field, format: DateFormat) -> Dates:
    """Parse cells as dates, and raise `RowError` at the first that is neither a date nor missing."""
    name, dates = column.name, as_dates(cells, column, format)
    if dates.words is not None:
        row = int(dates.words.argmax())
        raise RowError(
            row + 1,
            f"has {quote(as_text(cells)[row].as_py())} in column {quote(name)}, which is not a date in the format "
            f'"{format.pattern}". Set `columns.{name}.format`, such as "%d/%m/%Y", or, if the cell means that the '
            f"date is missing, list it under `columns.{name}.missing`.",
        )
    return dates


def check_units(batches: Iterable[Mapping[str, Marks]]) -> defaultdict[str, Marks]:
    """Return each column's marks over all the batches. Raise if its signs imply several units, as 0.05 and 5% do.

    A currency sign on only some of the amounts is harmless.
    """
    marks = defaultdict[str, Marks](Marks)
    for batch in batches:
        for name, found in batch.items():
            marks[name] |= found
    for name, signs in ((name, found.signs) for name, found in marks.items()):
        if len(signs - {""}) > 1 or signs == {"", "%"}:
            listed = some_quoted(sorted(signs - {""})) + (" and with no sign" if "" in signs else "")
            raise MixedUnitsError(name, f"has numbers with {listed}, which may be on different scales")
    return marks
