"""Adds the derived columns to a table. Loading, the holdout and `predict` all read through this one step."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.data.arrow import Array, from_numpy, take, text_array
from reportgen.data.blocks import check_units, strict_dates, strict_numbers
from reportgen.data.deriving.kinds import Typed, ValueKind, typed_expressions
from reportgen.data.deriving.lags import History, SeriesKeys, all_missing, joined
from reportgen.data.deriving.operations import Columns, evaluate
from reportgen.data.engines import Engine, open_engine
from reportgen.data.inference.batches import map_batches
from reportgen.data.inference.decimal_mark import choose_mark_for_new_rows
from reportgen.data.inference.other_file import in_the_models_spelling
from reportgen.data.inference.plan import describe
from reportgen.data.inference.roles import options
from reportgen.data.parsing.cells import Field, as_levels, as_numbers
from reportgen.data.parsing.dates import DateFormat, as_dates
from reportgen.data.parsing.numbers import Decimal, Marks
from reportgen.data.readers.table import Batch, Request, Table, TablePart
from reportgen.spec.expressions import DATE_PARTS
from reportgen.spec.models import Spec

FIRST_POSITION = 10**9  # past any column of a file


def _inputs_of(expressions: Mapping[str, Typed], names: Iterable[str], *, lagged: bool) -> list[tuple[str, ValueKind]]:
    """Return every column that these derived columns use, directly or not, each with the kind that it is read as."""
    wanted, found = set(names), dict[tuple[str, ValueKind], None]()
    for name in reversed(list(expressions)):  # each uses only those above it
        for column, kind in expressions[name].columns(lagged=lagged) if name in wanted else ():
            wanted.add(column)
            found[column, kind] = None
    return list(found)


def _needs_a_lag(expressions: Mapping[str, Typed], names: Collection[str]) -> bool:
    """Return whether any of these columns is derived with `lag`, directly or through another derived column."""
    used = (*names, *dict(_inputs_of(expressions, names, lagged=False)))
    return any(any(expressions[name].lags()) for name in used if name in expressions)


def sources_of(
    expressions: Mapping[str, Typed], names: Iterable[str], *, lagged: bool = True
) -> list[tuple[str, ValueKind]]:
    """Return the file's own columns that these derived columns use, each with the kind that it is read as.

    Those that are read only through a `lag` count if `lagged`.
    """
    return [each for each in _inputs_of(expressions, names, lagged=lagged) if each[0] not in expressions]


@dataclass(frozen=True)
class _Recipe:
    """All that a worker needs to compute the derived columns from a batch."""

    expressions: Mapping[str, Typed]
    names: Mapping[int, str]  # of the derived columns, by position
    fields: Mapping[str, Field]
    formats: Mapping[str, DateFormat]
    decimal: Decimal | None
    strict: bool  # whether a cell that cannot be read stops the run, or only leaves its row without a value
    carried: Mapping[str, Typed]  # as in `Dependencies`
    history: History | None = None

    def inputs(self, names: Collection[str]) -> list[tuple[str, ValueKind]]:
        """Return the columns that a batch needs for these derived columns. Lags need only its time and unit."""
        inputs = _inputs_of(self.expressions, names, lagged=False)
        if self.history and (unit := self.history.unit) and _needs_a_lag(self.expressions, names):
            inputs += [*unit.columns(), *_inputs_of(self.expressions, [str(unit.value)], lagged=False)]
        return inputs

    def read_all(self, sources: Iterable[tuple[str, ValueKind]], batch: Batch) -> tuple[Columns, dict[str, Marks]]:
        """Return a batch's source columns as `evaluate` takes them, and the units and time zones found in each."""
        read = {source: self._read(batch, *source) for source in sources}
        marks = {name: marks for (name, kind), (_, marks) in read.items() if kind != "text"}
        return {source: values for source, (values, _) in read.items()}, marks

    def _read(self, batch: Batch, name: str, kind: ValueKind) -> tuple[Any, Marks]:
        if name not in self.fields:  # a column that only the earlier rows have, such as the response in a forecast
            return all_missing(kind, batch.count), Marks()
        column = self.fields[name]
        cells = batch.columns[column.position]
        if kind == "text":
            coded = as_levels(cells, column, self.decimal)
            return take(text_array(coded.names), coded.codes), Marks()
        if kind == "date":
            dates = (strict_dates if self.strict else as_dates)(cells, column, self.formats[name])
            return np.stack([dates.clock, dates.offset]), dates.marks
        numbers = (strict_numbers if self.strict else as_numbers)(cells, replace(column, yes_is_one=True), self.decimal)
        return numbers.values, numbers.marks


@dataclass(frozen=True)
class _DerivedPart:
    """A chunk of a table's rows that computes the requested derived columns from the file's own as it is read."""

    part: TablePart
    recipe: _Recipe

    def read(self, request: Request) -> Iterator[Batch]:
        wanted = {position: name for position, name in self.recipe.names.items() if position in request.positions}
        for batch in self.part.read(self._with_sources(request, wanted)):
            yield self._derive(batch, wanted)

    def _with_sources(self, request: Request, wanted: Mapping[int, str]) -> Request:
        """Return the request with the `wanted` derived columns replaced by the file's columns that they use."""
        recipe = self.recipe
        sources = [
            (recipe.fields[name], kind) for name, kind in recipe.inputs(wanted.values()) if name in recipe.fields
        ]
        positions = set(request.positions) - wanted.keys()
        as_text = positions - request.numeric
        for column, kind in sources:
            positions.add(column.position)
            if kind != "number" or not request.numeric or not set(request.markers) <= set(column.markers):
                as_text.add(column.position)
        return replace(request, positions=tuple(sorted(positions)), numeric=frozenset(positions - as_text))

    def _derive(self, batch: Batch, wanted: Mapping[int, str]) -> Batch:
        """Return the batch with the `wanted` derived columns, which are given by position, added to it."""
        expressions, history = self.recipe.expressions, self.recipe.history
        inputs = self.recipe.inputs(wanted.values())
        sources, marks = self.recipe.read_all((each for each in inputs if each[0] not in expressions), batch)
        values = dict(sources)
        for name, expression in expressions.items():
            if name in wanted.values() or (name, expression.kind) in inputs:
                values |= {lag: history.lag(lag, values) for lag in expression.lags()} if history else {}
                values[name, expression.kind] = evaluate(expression, values, batch.count)
        kinds = {name: expressions[name].kind for name in wanted.values()}
        derived = {position: _as_cells(values[name, kinds[name]], kinds[name]) for position, name in wanted.items()}
        # A missing part is carried as undefined (infinite), since imputation takes any NaN for a value to fill.
        carried: dict[str, Any] = {}
        for name, part in self.recipe.carried.items():
            if values.keys() >= {*part.columns(lagged=False), *part.lags()}:
                found = np.nan_to_num(evaluate(part, values, batch.count), nan=np.inf, posinf=np.inf)
                carried |= {name: found[0], f"{name}:offset": found[1]} if part.kind == "date" else {name: found}
        return replace(batch, columns={**batch.columns, **derived}, carried=carried, source_marks=marks)


def _as_cells(values: Any, kind: ValueKind) -> Array:
    """Convert an expression's values to Arrow cells, which are then parsed as a file's cells are."""
    if kind == "date":
        clock, offset = values
        seconds = np.where(np.isfinite(clock), np.rint(clock * 86400), np.nan)
        moments = from_numpy(seconds).cast(pa.int64()).cast(pa.timestamp("s"))
        if np.isnan(offset).all():
            return moments
        offsets, codes = np.unique(offset, return_inverse=True)
        zones = take(text_array([spell_offset(each) for each in offsets.tolist()]), codes)
        return pc.binary_join_element_wise(moments.cast(pa.string()), zones, text_array([""])[0])
    return values if kind == "text" else from_numpy(values)


def spell_offset(seconds: float) -> str:
    """Return an offset from UTC as in "+01:00", or "" for NaN."""
    if np.isnan(seconds):
        return ""
    hours, minutes = divmod(round(abs(seconds) / 60), 60)
    return f"{'-' if seconds < 0 else '+'}{hours:02}:{minutes:02}"


def with_derived(
    table: Table,
    spec: Spec,
    decimal: Decimal | None,
    carried: Mapping[str, Typed],
    *,
    strict: bool = True,
    past: History | None = None,
) -> Table:
    """Return the table with each derived column whose sources it has. Its lags may also reach the rows of `past`."""
    expressions, present = typed_expressions(spec), set(table.header.values())
    sources = {name: dict(sources_of(expressions, [name], lagged=not past)).keys() for name in expressions}
    names = dict(enumerate((name for name in expressions if sources[name] <= present), FIRST_POSITION))
    lagging = [name for name in names.values() if any(expressions[name].lags())]
    used = {*dict(sources_of(expressions, expressions)), *(_units(spec) if lagging else ())}
    fields = {source: describe(table, spec, source, decimal) for source in present & used}
    formats = {name: DateFormat.of(options(spec, name)) for name in fields}
    recipe = _Recipe(expressions, names, fields, formats, decimal, strict, carried)
    if lagging:
        recipe = replace(recipe, history=_read_history(table, spec, recipe, lagging, past))
    return replace(
        table,
        header={**table.header, **names},
        sample=_DerivedPart(table.sample, recipe),
        parts=lambda: (_DerivedPart(part, recipe) for part in table.parts()),
        categorical=table.categorical | {index for index, name in names.items() if _is_categorical(expressions[name])},
    )


def history_of(table: Table) -> History | None:
    """Return the rows from which a table with derived columns takes its lags, or None if it has no lag."""
    return table.sample.recipe.history if isinstance(table.sample, _DerivedPart) else None


def _units(spec: Spec) -> list[str]:
    """Return the columns that may tell a panel's series apart: the cluster, and then the absorbed ones."""
    return [name for name in dict.fromkeys([spec.cluster, *spec.absorb]) if name and name != spec.time]


def _read_history(table: Table, spec: Spec, recipe: _Recipe, lagging: list[str], past: History | None) -> History:
    """Return the lookup table of lagged values for the derived columns named in `lagging`, reading every row.

    `past` holds an earlier table's rows, such as the training data's, into which the lags may reach back.
    """
    expressions = recipe.expressions
    if past:
        keys = replace(past.keys, step=past.calendar.step if past.calendar else None, by_unit=past.unit is not None)
        sources = list(past.sources)
    else:
        time = next(expressions[lagging[0]].lags()).arguments[1]
        known = [name for name in _units(spec) if name in recipe.fields or name in recipe.names.values()]
        units = [Typed("column", expressions[name].kind if name in expressions else "text", (), name) for name in known]
        given = options(spec, str(time.value))
        keys = SeriesKeys(time, tuple(units), given.utc_offset, given.step, given.by_unit)
        sources = sources_of(expressions, [*lagging, *known])
        sources += [(name, "text") for name in known if name in recipe.fields]
    request = Request(tuple(sorted({recipe.fields[name].position for name, _ in sources if name in recipe.fields})))
    with open_engine() as engine:
        batches = list(map_batches(partial(recipe.read_all, sources), table.parts(), request, engine))
    check_units(marks for _, marks in batches)
    before = past.sources if past else {source: all_missing(source[1], 0) for source in sources}
    return History.of(keys, expressions, joined([before, *(columns for columns, _ in batches)]))


def _is_categorical(expression: Typed) -> bool:
    if expression.operation == "lag":
        return _is_categorical(expression.arguments[0])
    return expression.kind == "text" or expression.operation in DATE_PARTS[1:]


def raw_columns(spec: Spec, names: list[str], *, lagged: bool = True) -> list[str]:
    """Return the columns that a file must have to give these: each derived one is replaced by its sources."""
    expressions = typed_expressions(spec)
    if spec.cluster and options(spec, spec.time or "").by_unit and _needs_a_lag(expressions, names):
        names = [*names, spec.cluster]
    own = [name for name in names if name not in spec.derive]
    return own + [name for name, _ in sources_of(expressions, names, lagged=lagged)]


def other_file_with_derived(
    table: Table,
    spec: Spec,
    required: list[str],
    optional: list[str],
    engine: Engine,
    *,
    strict: bool,
    past: History | None = None,
) -> Table:
    """Return a second file's table under the model's column names, with the derived columns computed again."""
    expressions = typed_expressions(spec)
    table = in_the_models_spelling(
        table, raw_columns(spec, required, lagged=not past), raw_columns(spec, [*required, *optional])
    )
    if not expressions:
        return table
    present = set(table.header.values())
    names = [name for name, kind in sources_of(expressions, [*required, *optional]) if kind == "number"]
    numeric = [describe(table, spec, name) for name in names if name in present]
    decimal = choose_mark_for_new_rows(spec.data, table, numeric, engine)
    return with_derived(table, spec, decimal, {}, strict=strict, past=past)
