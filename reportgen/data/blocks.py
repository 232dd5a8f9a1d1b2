"""The one parse: a table's parts to typed blocks, which an engine keeps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.arrow import Array, take
from reportgen.data.engines import Engine, Handle
from reportgen.data.inference.plan import Plan
from reportgen.data.inference.roles import KeyColumn
from reportgen.data.parsing.cells import Coded, Field, Numbers, as_levels, as_numbers, as_text
from reportgen.data.parsing.dates import as_dates
from reportgen.data.parsing.keys import KeyCells, as_key, as_time_key
from reportgen.data.parsing.numbers import Decimal, Marks
from reportgen.data.readers.table import RowError, Table, TablePart
from reportgen.data.wording import leave_out, quote, some_quoted
from reportgen.errors import DataError


@dataclass(frozen=True)
class Block:
    """Consecutive rows as they were read, before any is removed."""

    count: int
    numbers: dict[str, Floats]  # with the dates, in days
    levels: dict[str, Coded]
    ids: Array | None
    keys: dict[KeyColumn, KeyCells]

    def take(self, places: Ints) -> "Block":
        """A few complete rows."""
        return Block(
            len(places),
            {name: values[places] for name, values in self.numbers.items()},
            {name: replace(column, codes=column.codes[places]) for name, column in self.levels.items()},
            None,
            {
                column: KeyCells(np.arange(len(places), dtype=np.int32), take(cells.values, cells.codes[places]))
                for column, cells in self.keys.items()
            },
        )

    def name_rows(self, rows_before: int, places: Ints) -> list[str]:
        if self.ids is None:
            return [str(rows_before + place + 1) for place in places.tolist()]
        return list(take(self.ids, places).to_pylist())

    def name_flagged(self, rows_before: int, flagged: Mask, limit: int | None = None) -> list[str]:
        return self.name_rows(rows_before, np.flatnonzero(flagged)[:limit])


@dataclass(frozen=True)
class Receipt:
    """What is reported of a block that stays where it was parsed."""

    count: int
    empty_rows: int
    marks: dict[str, Marks]


@dataclass(frozen=True)
class Parsed:
    plan: Plan
    blocks: list[tuple[Handle, int]]  # each with the number of rows before it
    count: int
    empty_rows: int
    marks: Marks


class MixedUnitsError(DataError):
    def __init__(self, column: str, reason: str) -> None:
        super().__init__(
            f"Column {quote(column)} {reason}. List the odd cells under `columns.{column}.missing`, leave their rows "
            f"out with `data.skip_rows`, or {leave_out(column)}."
        )
        self.column, self.reason = column, reason


def parse_by(plan: Plan, table: Table, engine: Engine) -> Parsed:
    blocks, count, empty_rows = [], 0, 0
    marks = {column.name: Marks() for column in plan.numbers}
    try:
        for handle, receipt in engine.keep(partial(_parse_part, plan), table.parts()):
            if receipt.count:
                blocks.append((handle, count))
            count += receipt.count
            empty_rows += receipt.empty_rows
            marks = {name: found | receipt.marks[name] for name, found in marks.items()}
    except RowError as error:
        raise error.after(count) from None
    everywhere = Marks()
    for name, found in marks.items():
        check_one_unit(name, found.signs)
        everywhere |= found
    return Parsed(plan, blocks, count, empty_rows, everywhere)


def _parse_part(plan: Plan, part: TablePart) -> Iterator[tuple[Block, Receipt]]:
    for batch in part.read(plan.request):
        cells = batch.columns
        numbers = {column.name: strict_numbers(cells[column.position], column, plan.decimal) for column in plan.numbers}
        values = {name: column.values for name, column in numbers.items()}
        for column in plan.dates:
            values[column.name] = strict_dates(cells[column.position], column, plan.formats[column.name]).values
        keys = {KeyColumn(column.name): as_key(cells[column.position], column, plan.decimal) for column in plan.keys}
        if plan.time is not None:
            keys[KeyColumn(plan.time, is_time=True)] = as_time_key(values[plan.time])
        block = Block(
            batch.count,
            values,
            {column.name: as_levels(cells[column.position], column, plan.decimal) for column in plan.levels},
            None if plan.id is None else as_text(cells[plan.id.position]),
            keys,
        )
        yield block, Receipt(batch.count, batch.empty_rows, {name: column.marks for name, column in numbers.items()})


def strict_numbers(cells: Array, column: Field, decimal: Decimal | None) -> Numbers:
    numbers = as_numbers(cells, column, decimal)
    if numbers.words is not None:
        row = int(numbers.words.argmax())
        raise RowError(
            row + 1,
            f"has {quote(as_text(cells)[row].as_py())} in column {quote(column.name)}, where a number is needed. If "
            f"it means that the value is missing, list it under `columns.{column.name}.missing`.",
        )
    return numbers


def strict_dates(cells: Array, column: Field, format: str) -> Numbers:
    name, dates = column.name, as_dates(cells, column, format)
    if dates.words is not None:
        row = int(dates.words.argmax())
        raise RowError(
            row + 1,
            f"has {quote(as_text(cells)[row].as_py())} in column {quote(name)}, which is not a date in the format "
            f'"{format}". Set `columns.{name}.format`, such as "%d/%m/%Y", or, if the cell means that the '
            f"date is missing, list it under `columns.{name}.missing`.",
        )
    return dates


def check_one_unit(name: str, signs: frozenset[str]) -> None:
    """A currency sign on only some amounts is harmless, but 0.05 beside 5% is not."""
    if len(signs - {""}) > 1 or signs == {"", "%"}:
        found = some_quoted(sorted(signs - {""})) + (" and with no sign" if "" in signs else "")
        raise MixedUnitsError(name, f"has numbers with {found}, which may be on different scales")
