"""Screens every column of a table for `init`, with the same parsing and filtering that `run` uses."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from reportgen.data.blocks import MixedUnitsError, Parsed, parse_by
from reportgen.data.engines import Engine
from reportgen.data.filtering.block_statistics import BlockStatistics
from reportgen.data.filtering.row_filter import RowFilter, gather_statistics
from reportgen.data.inference.dates import are_dates
from reportgen.data.inference.decimal_mark import DoubtfulMarkError, choose_mark
from reportgen.data.inference.plan import Plan, describe
from reportgen.data.inference.types import CellKinds, kinds_of
from reportgen.data.parsing.cells import Field
from reportgen.data.parsing.flags import flags_advice
from reportgen.data.parsing.numbers import Decimal
from reportgen.data.readers.table import Table
from reportgen.data.wording import some_quoted
from reportgen.spec.grammar import Header, column_term
from reportgen.spec.models import Spec
from reportgen.terms import Formula


@dataclass(frozen=True)
class Screening:
    """A table with every readable column parsed once, and the reason why each other column is not usable."""

    table: Table
    spec: Spec
    response: str
    parsed: Parsed
    unreadable: Mapping[str, str]  # the other columns, each with why
    dates: list[str]
    times: list[str]  # the dates, and then columns of months or quarters
    guessed_mark: Decimal | None  # only where the file leaves the decimal mark in doubt

    def distinct(self, name: str) -> int:
        """Return the number of distinct values in a numeric column."""
        return len(np.unique(np.concatenate(list(self.parsed.map(lambda _, block: np.unique(block.numbers[name]))))))

    def statistics(self, predictors: list[str]) -> BlockStatistics:
        """Return the statistics of the rows that a run with these predictors would use."""
        response, *terms = (column_term(name) for name in (self.response, *predictors))
        worded = {column.name for column in self.parsed.plan.levels}
        factors = tuple(name for name in predictors if name in worded)
        formula = Formula(response.parts[0], tuple(terms), (), None)
        row_filter = RowFilter(self.spec, formula, self.parsed.plan, factors, frozenset(), self.response in worded)
        return gather_statistics(row_filter, self.parsed)


def screen(table: Table, spec: Spec, response: str, engine: Engine) -> Screening:
    """Infer every column's type from all its rows, and parse the columns that can be read."""
    header = Header(list(table.header.values()))
    unreadable = {name: f"is the name of {count} columns" for name, count in header.counts.items() if count > 1}
    unreadable |= {table.header[index]: why for index, why in table.unreadable.items() if index in table.header}
    fields = [describe(table, spec, name) for name in header.counts if name not in unreadable or name == response]
    kinds = kinds_of(table, fields, engine, whole=True)
    dates = [each.name for each, found in kinds.items() if found.is_categorical and are_dates(found)]
    periods = [each.name for each, found in kinds.items() if found.is_categorical and are_dates(found, with_day=False)]
    times = [name for name in dict.fromkeys([*dates, *periods]) if name != response]
    numeric = {each: found for each, found in kinds.items() if _is_numeric(table, each, found, response)}
    guessed: Decimal | None = None
    try:
        decimal = choose_mark(spec.data, table, numeric, engine)
    except DoubtfulMarkError:
        decimal = guessed = "," if table.layout.separator == ";" else "."
    unreadable |= {each.name: why for each, found in numeric.items() if (why := _strays(each.name, found, decimal))}
    unreadable |= dict.fromkeys(dates, "holds dates; as a predictor, they count in years since the first")
    unreadable.pop(response, None)

    readable = [describe(table, spec, each.name, decimal) for each in fields if each.name not in unreadable]
    names = {each.name for each in numeric}
    numbers = tuple(each for each in readable if each.name in names)
    plan = Plan(numbers, tuple(each for each in readable if each.name not in names), None, decimal)
    while True:
        try:
            parsed = parse_by(plan, table, engine)
            return Screening(table, spec, response, parsed, unreadable, dates, times, guessed)
        except MixedUnitsError as error:
            if error.column == response:
                raise
            unreadable[error.column] = error.reason
            plan = replace(plan, numbers=tuple(each for each in plan.numbers if each.name not in unreadable))


def _is_numeric(table: Table, column: Field, kinds: CellKinds, response: str) -> bool:
    if column.name == response:
        return not kinds.is_categorical and not (column.position in table.categorical and len(column.value_labels) == 2)
    return not (kinds.is_categorical or kinds.are_codes or column.position in table.categorical)


def _strays(name: str, kinds: CellKinds, decimal: Decimal | None) -> str | None:
    """Return an objection if a numeric column has words, or numbers with the other decimal mark; or None."""
    if strays := kinds.words + kinds.with_other_mark(decimal):
        examples = some_quoted(list(strays.examples))
        way_out = f"if that means no value, list it under columns.{name}.missing"
        return f"has {examples} among its numbers; {way_out}.{flags_advice(name, kinds.flags)}".removesuffix(".")
    return None
