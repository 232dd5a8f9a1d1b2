"""Plans the parse: which columns are read, and whether as numbers, dates, levels or keys."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from reportgen.data.engines import Engine
from reportgen.data.inference.dates import find_dates
from reportgen.data.inference.decimal_mark import check_mark, choose_mark
from reportgen.data.inference.roles import bounded_columns, key_names, model_columns, options, row_rules
from reportgen.data.inference.types import CellKinds, kinds_of
from reportgen.data.parsing.cells import Field, marker_values
from reportgen.data.parsing.dates import DateFormat
from reportgen.data.parsing.flags import flags_advice
from reportgen.data.parsing.levels import canonical
from reportgen.data.parsing.numbers import Decimal
from reportgen.data.readers.table import FaultyRowError, Request, Table
from reportgen.data.wording import leave_out, quote, some
from reportgen.errors import DataError
from reportgen.spec.derived import derived_of
from reportgen.spec.families import named_family
from reportgen.spec.models import Spec
from reportgen.terms import Formula


@dataclass(frozen=True)
class Plan:
    """How each needed column is parsed. One may be read in two ways: a year can be a number and also the cluster."""

    numbers: tuple[Field, ...]
    levels: tuple[Field, ...]
    id: Field | None
    decimal: Decimal | None  # None while no cell has needed one
    dates: tuple[Field, ...] = ()
    formats: Mapping[str, DateFormat] = field(default_factory=dict)  # of the dates, by column
    keys: tuple[Field, ...] = ()
    time: str | None = None  # among the numbers or the dates
    watched: tuple[str, ...] = ()  # sources of `derive`, read as numbers only to find missing-value codes
    # The columns whose type a later row may overturn: levels, and whole numbers that may yet show a leading zero.
    provisional: frozenset[str] = field(default=frozenset(), compare=False)

    def column(self, name: str) -> Field:
        """Return the field of this name, or one with no options if the plan does not read it."""
        return next((each for each in (*self.levels, *self.numbers, *self.keys) if each.name == name), Field(name, -1))

    @property
    def request(self) -> Request:
        """The request that asks a reader for the plan's columns."""
        as_text = {column.position for column in (*self.levels, *self.dates, *self.keys, self.id) if column}
        numeric = [column for column in self.numbers if column.position not in as_text]
        positions = tuple(sorted(as_text | {column.position for column in numeric}))
        shared_markers = set.intersection(*(set(column.markers) for column in numeric)) if numeric else set()
        converted = frozenset(column.position for column in numeric)
        may_be_codes = frozenset(column.position for column in numeric if column.name in self.provisional)
        return Request(positions, converted, self.decimal, tuple(shared_markers), may_be_codes)


def describe(table: Table, spec: Spec, name: str, decimal: Decimal | None = None) -> Field:
    """Return the `Field` of a table's column: its position, and what the spec and the file declare about its cells."""
    table.check_readable(name)
    position = table.position(name)
    declared = options(spec, name)
    everywhere = [] if name in spec.derive else spec.data.missing  # a computed -99 is no marker
    markers = tuple(marker.strip() for marker in (*everywhere, *declared.missing))
    labels = table.value_labels.get(position, {})
    recode = {canonical(old.strip()): canonical(new.strip()) for old, new in declared.recode.items()}
    markers += tuple(code for code, label in labels.items() if label in markers)
    flags = tuple(map(str.strip, declared.flags))
    column = Field(name, position, markers, marker_values(markers, decimal), labels, flags=flags)
    if declared.type == "numeric":
        scores = {column.code(old): float(new) for old, new in recode.items()}
        return replace(column, yes_is_one=True, scores=scores)
    column = replace(column, recode=recode)
    listed = (column.level(level.strip()) for level in declared.levels)
    return replace(column, order=tuple(listed) or tuple(map(column.renamed, table.level_orders.get(position, ()))))


def make_plan(table: Table, spec: Spec, formula: Formula, engine: Engine, whole: Container[str]) -> Plan:
    """Decide whether each column that the model needs is parsed as numbers, dates, categories or group labels.

    The columns in `whole` are judged by all their rows, and the others by the table's first rows.
    """
    column = partial(describe, table, spec)

    def count_kinds(names: Iterable[str]) -> dict[Field, CellKinds]:
        columns = [column(name) for name in dict.fromkeys(names)]
        in_full = kinds_of(table, [each for each in columns if each.name in whole], engine, whole=True)
        return kinds_of(table, columns, engine, whole=False) | in_full

    modelled = model_columns(spec, formula)
    categorical = [name for name in modelled if declared_categorical(table, spec, name)]
    undecided = [name for name in modelled if name not in categorical]
    ordered = [*bounded_columns(spec, float), *bounded_columns(spec, str), *filter(None, [spec.time])]
    kinds = count_kinds([*undecided, *ordered])

    formats = find_dates(spec, formula, kinds, table, engine, whole)
    kinds = {each: counted for each, counted in kinds.items() if each.name not in formats}
    amounts = _amounts(spec, formula)
    for key, name in amounts.items():
        if name in categorical or not kinds[column(name)].numbers:
            _check_amount(name, key, kinds.get(column(name)))
    numeric = _numeric_columns(kinds, spec, formula, by_role={*amounts.values(), *ordered})
    read = {*modelled, *ordered, *(rule.column for rule in row_rules(spec).values())}
    sources = count_kinds(name for name in _sources_of_derived(table, spec, modelled) if name not in read)
    watched = {each: counted for each, counted in sources.items() if not counted.words and not counted.are_codes}
    numeric |= watched
    decimal = choose_mark(spec.data, table, numeric, engine)
    check_mark(numeric, decimal)

    def fields(names: Iterable[str]) -> tuple[Field, ...]:
        return tuple(column(name, decimal) for name in dict.fromkeys(names))

    measured = [*(each.name for each in numeric), *formats]
    in_rules = [rule.column for rule in row_rules(spec).values() if rule.column is not None]
    return Plan(
        numbers=fields(each.name for each in numeric),
        levels=fields([*categorical, *(name for name in (*modelled, *in_rules) if name not in measured)]),
        id=None if spec.data.id is None else replace(column(spec.data.id), value_labels={}),
        decimal=decimal,
        dates=fields(formats),
        formats=formats,
        keys=fields(key_names(spec)),
        time=spec.time,
        watched=tuple(each.name for each in watched),
        provisional=frozenset(
            each.name
            for each, counted in (kinds | watched).items()
            if each.name not in whole
            and not options(spec, each.name).stated_type
            and (each not in numeric or (counted.are_whole and not counted.padded))
        ),
    )


def _sources_of_derived(table: Table, spec: Spec, names: Iterable[str]) -> list[str]:
    """Return the file's columns from which these are derived, except any declared to be levels or dates."""
    derived = derived_of(spec.derive)
    sources = {source for name in names if name in spec.derive for source in derived.sources(name)}
    return sorted(
        name for name in sources if options(spec, name).type != "date" and not declared_categorical(table, spec, name)
    )


def _amounts(spec: Spec, formula: Formula) -> dict[str, str]:
    """Return the columns that must be numeric, by spec key: weights, exposure, and a count or transformed response."""
    response = formula.response
    is_amount = response.transform or named_family(spec) == "poisson"
    names = {"response": response.column if is_amount else None, "weights": spec.weights, "exposure": spec.exposure}
    names["survey.weights"] = spec.survey.weights if spec.survey else None
    return {key: name for key, name in names.items() if name is not None}


def _numeric_columns(
    kinds: Mapping[Field, CellKinds], spec: Spec, formula: Formula, by_role: set[str]
) -> dict[Field, CellKinds]:
    """Return the columns that are numeric by role, by the spec or by most of their cells. Raise at a word in one."""
    parts = [part for term in formula.terms for part in term.parts]
    computed = {formula.response.column, *(part.column for part in parts if part.transform or part.power > 1)}
    numeric = {}
    for column, counted in kinds.items():
        are_levels = counted.is_categorical or (counted.are_codes and column.name not in computed)
        if column.name in by_role or options(spec, column.name).stated_type or not are_levels:
            _check_no_words(column, counted, may_be_categorical=column.name not in by_role)
            numeric[column] = counted
    return numeric


def is_factor(table: Table, spec: Spec, plan: Plan, name: str) -> bool:
    """Return whether the model takes a column as categorical. A rule may still read it as numbers or dates."""
    is_measured = any(column.name == name for column in (*plan.numbers, *plan.dates))
    return not is_measured or declared_categorical(table, spec, name)


def _check_no_words(column: Field, kinds: CellKinds, *, may_be_categorical: bool) -> None:
    """Raise if a numeric column has words, with examples and the ways out."""
    if not kinds.words:
        return
    name = column.name
    are_real = flags_advice(name, kinds.flags, column.flags)
    if column.scores or (kinds.is_categorical and not are_real):
        are_real = f" If they are points on a scale, give each its number under `columns.{name}.recode`."
    words = some([f"{quote(text)} (data row {row:,})" for text, row in kinds.words.examples.items()])
    otherwise = f" If the column is categorical, set `columns.{name}.type: categorical`; or {leave_out(name)}."
    raise FaultyRowError(
        f"Column {quote(name)} should hold numbers, but {kinds.words.count:,} of its cells cannot be read as one: "
        f"{words}.{are_real} If they mean that the value is missing, list them under "
        f"`columns.{name}.missing`.{otherwise if may_be_categorical else ''}",
        min(kinds.words.examples.values()),
    )


def declared_categorical(table: Table, spec: Spec, name: str) -> bool:
    """Return whether the spec, or failing that the file, says that a column is categorical."""
    stated = options(spec, name).stated_type
    return stated == "categorical" or (stated is None and table.position(name) in table.categorical)


def _check_amount(name: str, key: str, kinds: CellKinds | None) -> None:
    """Raise if a column that must be numeric is categorical. An empty one is left to the account of missing values."""
    if kinds is None or kinds.words:
        examples = f" ({some([quote(text) for text in kinds.words.examples])})" if kinds else ""
        raise DataError(
            f"Column {quote(name)} is categorical{examples}, but `{key}` must be numeric. Choose another column or, "
            f"to read yes and no as 1 and 0 or labelled values as their codes, set `columns.{name}.type: numeric`. "
            f"With it, `columns.{name}.recode` can give each level a number."
            + flags_advice(name, kinds.flags if kinds else ())
        )
