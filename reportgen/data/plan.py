"""Which columns are read, and whether as numbers or as levels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from reportgen.data.cells import Field, marker_values
from reportgen.data.census import Census, take_census
from reportgen.data.decimal_mark import check_mark, declared_mark, mark_by_default, shown_mark
from reportgen.data.engine import Engine
from reportgen.data.formats.table import Request, Table
from reportgen.data.notation import Decimal
from reportgen.data.wording import leave_out, quote, some
from reportgen.errors import DataError
from reportgen.spec.models import Column, Spec
from reportgen.terms import Formula


@dataclass(frozen=True)
class Plan:
    """A column may be read in more than one way: a year can be a numeric predictor and also the cluster."""

    numbers: tuple[Field, ...]
    levels: tuple[Field, ...]
    id: Field | None
    decimal: Decimal | None  # None while no cell has needed one

    @property
    def request(self) -> Request:
        as_text = {column.position for column in (*self.levels, self.id) if column}
        numeric = [column for column in self.numbers if column.position not in as_text]
        positions = tuple(sorted(as_text | {column.position for column in numeric}))
        shared_markers = set.intersection(*(set(column.markers) for column in numeric)) if numeric else set()
        return Request(positions, frozenset(column.position for column in numeric), self.decimal, tuple(shared_markers))


def options(spec: Spec, name: str) -> Column:
    return spec.columns.get(name) or Column()


def model_columns(spec: Spec, formula: Formula) -> tuple[str, ...]:
    names = (formula.response.column, *formula.predictor_columns, spec.weights)
    return tuple(dict.fromkeys(name for name in names if name is not None))


def group_columns(spec: Spec) -> tuple[str, ...]:
    return tuple(name for name in (spec.cluster, spec.resampling.fold_column) if name is not None)


def describe(table: Table, spec: Spec, name: str, decimal: Decimal | None = None) -> Field:
    position = table.position(name)
    declared = options(spec, name)
    markers = tuple(marker.strip() for marker in (*spec.data.missing, *declared.missing))
    labels = table.value_labels.get(position, {})
    return Field(name, position, markers, marker_values(markers, decimal), labels, declared.type == "numeric")


def make_plan(table: Table, spec: Spec, formula: Formula, engine: Engine, *, whole: bool) -> Plan:
    """Judge the columns by the table's first rows, or by the whole of it."""
    column = partial(describe, table, spec)
    modelled = model_columns(spec, formula)
    rules = [rule for rule in spec.data.exclude if rule.column is not None]
    bounded = [str(rule.column) for rule in rules if rule.above is not None or rule.below is not None]
    candidates = [name for name in modelled if not declared_categorical(table, spec, name)]
    parts = table.parts() if whole else [table.sample]
    census = take_census(parts, [column(name) for name in dict.fromkeys([*candidates, *bounded])], engine)
    must_be_numeric = {formula.response.column, spec.weights, *bounded}
    numeric = {
        field: counted
        for field, counted in census.items()
        if field.name in must_be_numeric or options(spec, field.name).type or not counted.is_categorical
    }
    for name in (formula.response.column, spec.weights):
        if name is not None and (name not in candidates or not census[column(name)].numbers):
            _check_outcome(name, "weights" if name == spec.weights else "response", census.get(column(name)))
    for field, counted in numeric.items():
        _check_no_words(field.name, counted, may_be_categorical=field.name not in must_be_numeric)

    def mark_of_other_columns() -> Decimal | None:
        others = take_census([table.sample], [Field(name, place) for place, name in table.header.items()], engine)
        return shown_mark(counted for counted in others.values() if not counted.words)

    decimal = declared_mark(spec.data) or _find_mark(numeric, table.layout.separator, mark_of_other_columns)
    for field, counted in numeric.items():
        check_mark(field, counted, decimal)
    numbers = [field.name for field in numeric]
    levels = [name for name in modelled if name not in numbers or name not in candidates]
    levels += [*group_columns(spec), *(str(rule.column) for rule in rules if rule.column not in numbers)]
    return Plan(
        numbers=tuple(column(name, decimal) for name in numbers),
        levels=tuple(column(name, decimal) for name in dict.fromkeys(levels)),
        id=None if spec.data.id is None else replace(column(spec.data.id), value_labels={}),
        decimal=decimal,
    )


def is_factor(table: Table, spec: Spec, plan: Plan, name: str) -> bool:
    return all(column.name != name for column in plan.numbers) or declared_categorical(table, spec, name)


def _check_no_words(name: str, census: Census, *, may_be_categorical: bool) -> None:
    if not census.words:
        return
    words = some([f"{quote(text)} (data row {row:,})" for text, row in census.words.examples.items()])
    otherwise = f" If the column is categorical, set `columns.{name}.type: categorical`; or {leave_out(name)}."
    raise DataError(
        f"Column {quote(name)} should hold numbers, but {census.words.count:,} of its cells cannot be read as one: "
        f"{words}. Correct them in the file or, if they mean that the value is missing, list them under "
        f"`columns.{name}.missing`.{otherwise if may_be_categorical else ''}"
    )


def declared_categorical(table: Table, spec: Spec, name: str) -> bool:
    declared = options(spec, name).type
    return declared == "categorical" or (declared is None and table.position(name) in table.categorical)


def _check_outcome(name: str, key: str, census: Census | None) -> None:
    """The response and the weights are numbers. An empty column is left to the account of missing values."""
    if census is None or census.words:
        examples = f" ({some([quote(text) for text in census.words.examples])})" if census else ""
        raise DataError(
            f"Column {quote(name)} is categorical{examples}, but `{key}` must be numeric. Choose another column or, "
            f"to read yes and no as 1 and 0 or labelled values as their codes, set `columns.{name}.type: numeric`."
        )


def _find_mark(
    numeric: Mapping[Field, Census], separator: str | None, elsewhere: Callable[[], Decimal | None]
) -> Decimal | None:
    if shown := shown_mark(numeric.values()):
        return shown
    try:
        return mark_by_default(numeric, separator)
    except DataError:
        if shown := elsewhere():
            return shown
        raise
