"""Infers how the columns that `derive` uses are read. The resolved spec records it, so that `predict` reads alike."""

from collections.abc import Collection
from dataclasses import dataclass

from reportgen.data.deriving.followers import Dependencies, find_dependencies
from reportgen.data.deriving.kinds import typed_expressions
from reportgen.data.deriving.lags import History
from reportgen.data.deriving.quoted_text import check_quoted_text
from reportgen.data.deriving.table import history_of, sources_of, with_derived
from reportgen.data.engines import Engine
from reportgen.data.inference.dates import are_dates, date_format
from reportgen.data.inference.decimal_mark import check_mark, choose_mark
from reportgen.data.inference.plan import describe
from reportgen.data.inference.roles import options
from reportgen.data.inference.types import CellKinds, kinds_of
from reportgen.data.parsing.cells import Field
from reportgen.data.parsing.dates import DateFormat
from reportgen.data.readers.table import Table
from reportgen.spec.expressions import parse_expression
from reportgen.spec.models import Column, Spec


@dataclass(frozen=True)
class Prepared:
    """A table with its derived columns, and what was inferred about their source columns."""

    table: Table
    spec: Spec  # with the sources' decimal mark and formats
    columns: dict[str, Column]  # the sources' options, with all that their cells decided
    formats: dict[str, DateFormat]  # of the sources that hold dates
    dependencies: Dependencies
    history: History | None = None  # the rows from which lags are taken

    @property
    def decided_columns(self) -> dict[str, Column]:
        """The spec's column options, with the time column's `step` and `by_unit` set to what `lag` inferred."""
        if not (self.history and self.history.calendar):
            return self.columns
        time = str(self.history.keys.time.value)
        series = {"step": self.history.calendar.step, "by_unit": self.history.unit is not None}
        return self.columns | {time: self.columns.get(time, options(self.spec, time)).model_copy(update=series)}

    def applied_to(self, table: Table) -> Table:
        """Return `table`, which is another selection of the same file's rows, with the derived columns added."""
        if not self.spec.derive:
            return table
        spec = with_columns(self.spec, self.columns)
        return with_derived(table, spec, spec.data.decimal, self.dependencies.carried)


def prepare(table: Table, spec: Spec, predictors: Collection[str], engine: Engine, *, whole: bool) -> Prepared:
    """Add the derived columns to a table. Their sources are typed by the first rows or, if `whole`, by all."""
    if not spec.derive:
        return Prepared(table, spec, {}, {}, Dependencies())
    reads = [each for text in spec.derive.values() for each in parse_expression(text).lagged_columns()]
    time = spec.time if any(lag for _, lag in reads) else None
    fields = {name: describe(table, spec, name) for name in (*dict(reads), time) if name and name not in spec.derive}
    kinds = kinds_of(table, list(fields.values()), engine, whole=whole)
    # First rows that are empty, or that mix words with numbers, do not show a column's type.
    unclear = [field for field, counted in kinds.items() if bool(counted.words) == bool(counted.numbers)]
    kinds |= kinds_of(table, unclear, engine, whole=True)
    columns = {
        name: _with_type(table, options(spec, name), field, kinds[field], name == time)
        for name, field in fields.items()
    }

    sources = sources_of(typed_expressions(with_columns(spec, columns)), spec.derive)
    dated = (name for name, kind in sources if kind == "date")
    formats = {name: date_format(fields[name], columns[name], table, engine, whole=whole) for name in dated}
    columns |= {name: format.recorded_in(columns[name]) for name, format in formats.items()}
    numeric = {fields[name]: kinds[fields[name]] for name, kind in sources if kind == "number"}
    decimal = choose_mark(spec.data, table, numeric, engine)
    check_mark(numeric, decimal)
    spec = spec.with_keys("data", decimal=decimal)
    columns = {name: column for name, column in columns.items() if column != options(spec, name)}
    dates = {name: column for name, column in columns.items() if column.format}
    decided = with_columns(spec, columns)
    dependencies = find_dependencies(typed_expressions(decided), predictors)
    table = with_derived(table, decided, decimal, dependencies.carried)
    check_quoted_text(table, decided, engine)
    return Prepared(table, with_columns(spec, dates), columns, formats, dependencies, history_of(table))


def _with_type(table: Table, given: Column, field: Field, kinds: CellKinds, is_time: bool) -> Column:
    """Return a source column's options, with `type` set if it has none and holds words or dates."""
    if given.stated_type or given.format or not (kinds.is_categorical or field.position in table.categorical):
        return given
    return given.model_copy(update={"type": "date" if is_time or are_dates(kinds) else "categorical"})


def with_columns(spec: Spec, columns: dict[str, Column]) -> Spec:
    """Return the spec with these columns' options replaced."""
    return spec.model_copy(update={"columns": spec.columns | columns})
