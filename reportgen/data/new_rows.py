"""Reads new rows to predict in the way that the model's data were read, with the model's types and levels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.arrays import Floats, Ints
from reportgen.data.arrow import Array, from_numpy, is_among
from reportgen.data.blocks import check_units
from reportgen.data.deriving.table import FIRST_POSITION, other_file_with_derived, raw_columns
from reportgen.data.engines import Engine
from reportgen.data.filtering.row_filter import LARGEST
from reportgen.data.inference.batches import map_batches
from reportgen.data.inference.decimal_mark import choose_mark_for_new_rows
from reportgen.data.inference.plan import Plan, describe
from reportgen.data.inference.roles import options
from reportgen.data.parsing.cells import Field, Numbers, as_levels, as_numbers, as_text
from reportgen.data.parsing.dates import DateFormat, as_dates, read_typed_dates
from reportgen.data.parsing.levels import match_levels
from reportgen.data.parsing.numbers import Decimal, Marks
from reportgen.data.readers import Source
from reportgen.data.readers.other_file import open_other_file
from reportgen.data.readers.table import Batch, Request, Table
from reportgen.data.rows import NewRows
from reportgen.data.scales import YearsSince
from reportgen.data.wording import quote
from reportgen.errors import DataError
from reportgen.results.data import ColumnSummary
from reportgen.spec.models import Spec


def read_new(source: Source, columns: Sequence[ColumnSummary], spec: Spec, engine: Engine) -> Iterator[NewRows]:
    """Yield the rows of `source` in batches. A row that cannot be predicted is kept, with the reason."""
    required = [column.name for column in columns if column.name != spec.weights]
    optional = [name for name in (*(column.name for column in columns), spec.data.id, spec.time) if name]
    table = open_other_file(source, spec.data, raw_columns(spec, required))
    table = other_file_with_derived(table, spec, required, optional, engine, strict=False)
    return read_new_table(table, columns, spec, engine)


def read_new_table(table: Table, columns: Sequence[ColumnSummary], spec: Spec, engine: Engine) -> Iterator[NewRows]:
    """Yield the rows of a table that has the model's column names and its derived columns, as `read_new` does."""
    plan = _plan(table, columns, spec, engine)
    known = {column.name: column for column in columns}
    # A model with no terms needs no column, but one must be read to count the rows.
    request = plan.request if table.header else Request((0,))
    count, seen = 0, dict[str, Marks]()
    for size, rows, marks in map_batches(partial(_convert, plan, known, spec), table.parts(), request, engine):
        seen = check_units([seen, marks])
        numbers = from_numpy(count + 1 + np.arange(size)).cast(pa.string())
        ids = numbers if rows.ids is None else pc.if_else(from_numpy(is_among(rows.ids, [""])), numbers, rows.ids)
        yield replace(rows, ids=ids)
        count += size
    if not count:
        raise DataError(f"{table.name} has a header and no rows, so there is nothing to predict.")


def _convert(
    plan: Plan, known: Mapping[str, ColumnSummary], spec: Spec, batch: Batch
) -> tuple[int, NewRows, dict[str, Marks]]:
    """Return a batch's number of rows, those rows, and the currency and percent signs found in each numeric column."""
    problems: dict[int, str] = {}
    values: dict[str, Floats | Ints] = {}
    marks, imputes = dict(batch.source_marks), spec.imputes_new_rows
    for field in (field for field in plan.numbers if field.name in known):
        cells = batch.columns[field.position]
        numbers = as_numbers(cells, field, plan.decimal)
        marks[field.name] = numbers.marks
        weight, may_lack = field.name == spec.weights, imputes and field.name != spec.exposure
        values[field.name] = _usable(numbers, cells, field, "number", problems, weight=weight, may_lack=may_lack)
    for field in (field for field in plan.dates if field.name in known):
        cells, (first,) = batch.columns[field.position], read_typed_dates([str(known[field.name].years_since)])
        dates = as_dates(cells, field, plan.formats[field.name])
        values[field.name] = YearsSince(first)(_usable(dates, cells, field, "date", problems, may_lack=imputes))
    for field in plan.levels:
        cells, levels = batch.columns[field.position], [level.strip() for level in known[field.name].levels]
        values[field.name] = _codes(cells, field, plan.decimal, levels, problems, may_lack=imputes)
    ids = as_text(batch.columns[plan.id.position]) if plan.id else None
    return batch.count, NewRows(ids, values, problems, _times(batch, plan, spec.time)), marks


def _times(batch: Batch, plan: Plan, time: str | None) -> Floats | None:
    """Return the values of the time column, or None if it is absent.

    A time that cannot be read is NaN, which stops a prediction only where the time is also a predictor.
    """
    for field in (field for field in (*plan.numbers, *plan.dates) if field.name == time):
        cells = batch.columns[field.position]
        if field in plan.dates:
            return as_dates(cells, field, plan.formats[field.name]).values
        return as_numbers(cells, field, plan.decimal).values
    return None


def _plan(table: Table, columns: Sequence[ColumnSummary], spec: Spec, engine: Engine) -> Plan:
    """Return the plan for parsing new rows, whose types come from the model and are not inferred."""
    present = set(table.header.values())
    dates = [column.name for column in columns if column.years_since]
    numeric = [column.name for column in columns if column.type == "numeric" and column.name in present - set(dates)]
    factors = [column.name for column in columns if column.type == "categorical"]
    if spec.time and spec.time in present - {column.name for column in columns}:
        (dates if options(spec, spec.time).type == "date" else numeric).append(spec.time)
    decimal = choose_mark_for_new_rows(spec.data, table, [describe(table, spec, name) for name in numeric], engine)
    return Plan(
        numbers=tuple(describe(table, spec, name, decimal) for name in numeric),
        levels=tuple(describe(table, spec, name, decimal) for name in factors),
        id=describe(table, spec, spec.data.id) if spec.data.id and spec.data.id in present else None,
        decimal=decimal,
        dates=tuple(describe(table, spec, name) for name in dates),
        formats={name: DateFormat.of(options(spec, name)) for name in dates},
    )


def _usable(
    numbers: Numbers,
    cells: Array,
    field: Field,
    kind: str,
    problems: dict[int, str],
    *,
    may_lack: bool,
    weight: bool = False,
) -> Floats:
    """Return the values, with NaN for each that cannot be used, and add the reason to `problems` by row index.

    `kind` is "number" or "date". A value may be missing if `may_lack`. A `weight` may be missing, but not 0 or less.
    """
    values = numbers.values
    if numbers.words is not None:
        texts = as_text(cells)
        for index in np.flatnonzero(numbers.words).tolist():
            problems.setdefault(index, f"{field.name} is {quote(texts[index].as_py())}, not a {kind}")
    faults = {"is undefined" if field.position >= FIRST_POSITION else "is infinite": np.abs(values) > LARGEST}
    faults |= {"is not above zero": values <= 0} if weight else {"is missing": np.isnan(values) & (not may_lack)}
    for fault, rows in faults.items():
        for index in np.flatnonzero(rows).tolist():
            problems.setdefault(index, f"{field.name} {fault}")
    return np.where(np.logical_or.reduce(list(faults.values())), np.nan, values)


def _codes(
    cells: Array, field: Field, decimal: Decimal | None, known: list[str], problems: dict[int, str], *, may_lack: bool
) -> Ints:
    """Return each cell's index among the model's levels, or -1, and add the reason for a -1 to `problems`."""
    column = as_levels(cells, field, decimal)
    recode = np.array([*match_levels(column.names, known, decimal), -1], np.int64)
    codes = recode[np.maximum(column.codes, -1)]
    for index in np.flatnonzero((codes < 0) & ((column.codes >= 0) | (not may_lack))).tolist():
        own = column.codes[index]
        fault = "missing" if own < 0 else f"{quote(column.names[own])}, a level that the model has not seen"
        problems.setdefault(index, f"{field.name} is {fault}")
    return codes
