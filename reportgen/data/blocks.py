"""The one parse: a table's parts to typed blocks, which an engine keeps."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.arrow import Array, take
from reportgen.data.engines import Engine, Handle
from reportgen.data.inference.plan import Plan, make_plan
from reportgen.data.parsing.cells import Coded, as_levels, as_numbers, as_text
from reportgen.data.parsing.numbers import Marks
from reportgen.data.readers.table import RowError, Table, TablePart
from reportgen.data.wording import quote, some_quoted
from reportgen.errors import DataError
from reportgen.spec.models import Spec
from reportgen.terms import Formula


@dataclass(frozen=True)
class Block:
    """Consecutive rows as they were read, before any is removed."""

    count: int
    numbers: dict[str, Floats]
    levels: dict[str, Coded]
    ids: Array | None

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


def parse(table: Table, spec: Spec, formula: Formula, engine: Engine) -> Parsed:
    """The first rows nearly always show how to read the rest. Where they don't, the whole table decides."""
    with suppress(DataError):
        return _parse_by(make_plan(table, spec, formula, engine, whole=False), table, engine)
    return _parse_by(make_plan(table, spec, formula, engine, whole=True), table, engine)


def _parse_by(plan: Plan, table: Table, engine: Engine) -> Parsed:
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
        _check_one_unit(name, found.signs)
        everywhere |= found
    return Parsed(plan, blocks, count, empty_rows, everywhere)


def _parse_part(plan: Plan, part: TablePart) -> Iterator[tuple[Block, Receipt]]:
    for batch in part.read(plan.request):
        cells = batch.columns
        numbers = {column.name: as_numbers(cells[column.position], column, plan.decimal) for column in plan.numbers}
        for name, column in numbers.items():
            if column.words is not None:
                raise RowError(int(column.words.argmax()) + 1, f"has no number in column {quote(name)}. Correct it.")
        block = Block(
            batch.count,
            {name: column.values for name, column in numbers.items()},
            {column.name: as_levels(cells[column.position], column, plan.decimal) for column in plan.levels},
            None if plan.id is None else as_text(cells[plan.id.position]),
        )
        yield block, Receipt(batch.count, batch.empty_rows, {name: column.marks for name, column in numbers.items()})


def _check_one_unit(name: str, signs: frozenset[str]) -> None:
    """A currency sign on only some amounts is harmless, but 0.05 beside 5% is not."""
    if len(signs - {""}) > 1 or signs == {"", "%"}:
        found = some_quoted(sorted(signs - {""})) + (" and with no sign" if "" in signs else "")
        raise DataError(
            f"Column {quote(name)} has numbers with {found}, which may be on different scales. "
            "Write them all in one unit in the file."
        )
