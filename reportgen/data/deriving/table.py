"""Adds the derived columns to a table. Loading, the holdout and `predict` all read through this one step."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.data.arrow import Array, from_numpy, take, text_array
from reportgen.data.blocks import check_one_unit, strict_dates, strict_numbers
from reportgen.data.deriving.kinds import Typed, ValueKind, typed_expressions
from reportgen.data.deriving.operations import evaluate
from reportgen.data.engines import Engine
from reportgen.data.inference.decimal_mark import choose_mark_for_new_rows
from reportgen.data.inference.other_file import in_the_models_spelling
from reportgen.data.inference.plan import describe
from reportgen.data.inference.roles import options
from reportgen.data.parsing.cells import Field, as_levels, as_numbers
from reportgen.data.parsing.dates import DateFormat, as_dates
from reportgen.data.parsing.numbers import Decimal
from reportgen.data.readers.table import Batch, Request, Table, TablePart
from reportgen.spec.expressions import DATE_PARTS
from reportgen.spec.models import Spec

FIRST_POSITION = 10**9  # past any column of a file


def _inputs_of(expressions: Mapping[str, Typed], names: Iterable[str]) -> list[tuple[str, ValueKind]]:
    """Return every column that these derived columns use, directly or not, each with the kind that it is read as."""
    wanted, found = set(names), dict[tuple[str, ValueKind], None]()
    for name in reversed(list(expressions)):  # each uses only those above it
        for column, kind in expressions[name].columns() if name in wanted else ():
            wanted.add(column)
            found[column, kind] = None
    return list(found)


def sources_of(expressions: Mapping[str, Typed], names: Iterable[str]) -> list[tuple[str, ValueKind]]:
    """Return the file's own columns that these derived columns use, each with the kind that it is read as."""
    return [(column, kind) for column, kind in _inputs_of(expressions, names) if column not in expressions]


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

    def read(self, batch: Batch, name: str, kind: ValueKind) -> Any:
        column = self.fields[name]
        cells = batch.columns[column.position]
        if kind == "text":
            coded = as_levels(cells, column, self.decimal)
            places = from_numpy(np.where(coded.codes < 0, np.nan, coded.codes)).cast(pa.int32())
            return text_array(coded.names).take(places)
        if kind == "date":
            dates = (strict_dates if self.strict else as_dates)(cells, column, self.formats[name])
            return np.stack([dates.clock, dates.offset])
        numbers = (strict_numbers if self.strict else as_numbers)(cells, replace(column, yes_is_one=True), self.decimal)
        check_one_unit(name, numbers.marks.signs)
        return numbers.values


@dataclass(frozen=True)
class _DerivedPart:
    """A table part that reads the source columns, and adds the requested derived columns to each batch."""

    part: TablePart
    recipe: _Recipe

    def read(self, request: Request) -> Iterator[Batch]:
        wanted = {position: name for position, name in self.recipe.names.items() if position in request.positions}
        for batch in self.part.read(self._with_sources(request, wanted)):
            yield self._derive(batch, wanted)

    def _with_sources(self, request: Request, wanted: Mapping[int, str]) -> Request:
        recipe = self.recipe
        sources = [(recipe.fields[name], kind) for name, kind in sources_of(recipe.expressions, wanted.values())]
        positions = set(request.positions) - wanted.keys()
        as_text = positions - request.numeric
        for column, kind in sources:
            positions.add(column.position)
            if kind != "number" or not request.numeric or not set(request.markers) <= set(column.markers):
                as_text.add(column.position)
        return replace(request, positions=tuple(sorted(positions)), numeric=frozenset(positions - as_text))

    def _derive(self, batch: Batch, wanted: Mapping[int, str]) -> Batch:
        expressions = self.recipe.expressions
        inputs = _inputs_of(expressions, wanted.values())
        values = {(name, kind): self.recipe.read(batch, name, kind) for name, kind in inputs if name not in expressions}
        for name, expression in expressions.items():
            if name in wanted.values() or (name, expression.kind) in inputs:
                values[name, expression.kind] = evaluate(expression, values, batch.count)
        kinds = {name: expressions[name].kind for name in wanted.values()}
        derived = {position: _as_cells(values[name, kinds[name]], kinds[name]) for position, name in wanted.items()}
        # A missing part is carried as undefined (infinite), since imputation takes any NaN for a value to fill.
        carried: dict[str, Any] = {}
        for name, part in self.recipe.carried.items():
            if values.keys() >= set(part.columns()):
                found = np.nan_to_num(evaluate(part, values, batch.count), nan=np.inf, posinf=np.inf)
                carried |= {name: found[0], f"{name}:offset": found[1]} if part.kind == "date" else {name: found}
        return replace(batch, columns={**batch.columns, **derived}, carried=carried)


def _as_cells(values: Any, kind: ValueKind) -> Array:
    """Convert an expression's values to Arrow cells, which are then parsed as a file's cells are."""
    if kind == "date":
        clock, offset = values
        seconds = np.where(np.isfinite(clock), np.rint(clock * 86400), np.nan)
        moments = from_numpy(seconds).cast(pa.int64()).cast(pa.timestamp("s"))
        if np.isnan(offset).all():
            return moments
        offsets, codes = np.unique(offset, return_inverse=True)
        zones = take(text_array([_spell_offset(each) for each in offsets.tolist()]), codes)
        return pc.binary_join_element_wise(moments.cast(pa.string()), zones, text_array([""])[0])
    return values if kind == "text" else from_numpy(values)


def _spell_offset(seconds: float) -> str:
    if np.isnan(seconds):
        return ""
    hours, minutes = divmod(round(abs(seconds) / 60), 60)
    return f"{'-' if seconds < 0 else '+'}{hours:02}:{minutes:02}"


def with_derived(
    table: Table, spec: Spec, decimal: Decimal | None, carried: Mapping[str, Typed], *, strict: bool = True
) -> Table:
    """Return the table with each derived column whose sources it has."""
    expressions, present = typed_expressions(spec), set(table.header.values())
    sources = {name: {source for source, _ in sources_of(expressions, [name])} for name in expressions}
    names = dict(enumerate((name for name in expressions if sources[name] <= present), FIRST_POSITION))
    fields = {source: describe(table, spec, source, decimal) for source in present & set().union(*sources.values())}
    formats = {name: DateFormat.of(options(spec, name)) for name in fields}
    recipe = _Recipe(expressions, names, fields, formats, decimal, strict, carried)
    return replace(
        table,
        header={**table.header, **names},
        sample=_DerivedPart(table.sample, recipe),
        parts=lambda: (_DerivedPart(part, recipe) for part in table.parts()),
        categorical=table.categorical | {place for place, name in names.items() if _is_categorical(expressions[name])},
    )


def _is_categorical(expression: Typed) -> bool:
    return expression.kind == "text" or expression.operation in DATE_PARTS[1:]


def raw_columns(spec: Spec, names: list[str]) -> list[str]:
    """Return the columns that a file must have to give these: each derived one is replaced by its sources."""
    own = [name for name in names if name not in spec.derive]
    return own + [name for name, _ in sources_of(typed_expressions(spec), names)]


def other_file_with_derived(
    table: Table, spec: Spec, required: list[str], optional: list[str], engine: Engine, *, strict: bool
) -> Table:
    """Return a second file's table under the model's column names, with the derived columns computed again."""
    expressions = typed_expressions(spec)
    table = in_the_models_spelling(table, raw_columns(spec, required), raw_columns(spec, optional))
    if not expressions:
        return table
    present = set(table.header.values())
    names = [name for name, kind in sources_of(expressions, [*required, *optional]) if kind == "number"]
    numeric = [describe(table, spec, name) for name in names if name in present]
    return with_derived(table, spec, choose_mark_for_new_rows(spec.data, table, numeric, engine), {}, strict=strict)
