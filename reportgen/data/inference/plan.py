"""Which columns are read, and whether as numbers or as levels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from reportgen.data.engines import Engine
from reportgen.data.inference.decimal_mark import check_mark, choose_mark
from reportgen.data.inference.types import CellKinds, count_cell_kinds
from reportgen.data.parsing.cells import Field, marker_values
from reportgen.data.parsing.numbers import Decimal
from reportgen.data.readers.table import Request, Table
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
    categorical = [name for name in modelled if declared_categorical(table, spec, name)]
    undecided = [name for name in modelled if name not in categorical]
    fields = [column(name) for name in dict.fromkeys([*undecided, *_bounded_columns(spec)])]
    kinds = count_cell_kinds(table.parts() if whole else [table.sample], fields, engine)

    for key, name in (("response", formula.response.column), ("weights", spec.weights)):
        if name is not None and (name in categorical or not kinds[column(name)].numbers):
            _check_outcome(name, key, kinds.get(column(name)))
    numeric = _numeric_columns(kinds, spec, formula)
    decimal = choose_mark(spec.data, table, numeric, engine)
    for field, counted in numeric.items():
        check_mark(field, counted, decimal)

    numbers = [field.name for field in numeric]
    factors = [name for name in modelled if name in categorical or name not in numbers]
    in_rules = [rule.column for rule in spec.data.exclude if rule.column is not None and rule.column not in numbers]
    return Plan(
        numbers=tuple(column(name, decimal) for name in numbers),
        levels=tuple(column(name, decimal) for name in dict.fromkeys([*factors, *group_columns(spec), *in_rules])),
        id=None if spec.data.id is None else replace(column(spec.data.id), value_labels={}),
        decimal=decimal,
    )


def _bounded_columns(spec: Spec) -> list[str]:
    """Those that an exclusion rule compares with a number."""
    rules = [rule for rule in spec.data.exclude if rule.above is not None or rule.below is not None]
    return [rule.column for rule in rules if rule.column is not None]


def _numeric_columns(kinds: Mapping[Field, CellKinds], spec: Spec, formula: Formula) -> dict[Field, CellKinds]:
    """Numeric by their role, by the spec or by most of their cells. A word in one of them stops the run."""
    by_role = {formula.response.column, spec.weights, *_bounded_columns(spec)}
    numeric = {}
    for field, counted in kinds.items():
        if field.name in by_role or options(spec, field.name).type or not counted.is_categorical:
            _check_no_words(field.name, counted, may_be_categorical=field.name not in by_role)
            numeric[field] = counted
    return numeric


def is_factor(table: Table, spec: Spec, plan: Plan, name: str) -> bool:
    return all(column.name != name for column in plan.numbers) or declared_categorical(table, spec, name)


def _check_no_words(name: str, kinds: CellKinds, *, may_be_categorical: bool) -> None:
    if not kinds.words:
        return
    words = some([f"{quote(text)} (data row {row:,})" for text, row in kinds.words.examples.items()])
    otherwise = f" If the column is categorical, set `columns.{name}.type: categorical`; or {leave_out(name)}."
    raise DataError(
        f"Column {quote(name)} should hold numbers, but {kinds.words.count:,} of its cells cannot be read as one: "
        f"{words}. Correct them in the file or, if they mean that the value is missing, list them under "
        f"`columns.{name}.missing`.{otherwise if may_be_categorical else ''}"
    )


def declared_categorical(table: Table, spec: Spec, name: str) -> bool:
    declared = options(spec, name).type
    return declared == "categorical" or (declared is None and table.position(name) in table.categorical)


def _check_outcome(name: str, key: str, kinds: CellKinds | None) -> None:
    """The response and the weights are numbers. An empty column is left to the account of missing values."""
    if kinds is None or kinds.words:
        examples = f" ({some([quote(text) for text in kinds.words.examples])})" if kinds else ""
        raise DataError(
            f"Column {quote(name)} is categorical{examples}, but `{key}` must be numeric. Choose another column or, "
            f"to read yes and no as 1 and 0 or labelled values as their codes, set `columns.{name}.type: numeric`."
        )
