"""Lists the columns that a spec reads, by their roles."""

from typing import NamedTuple

from reportgen.spec.models import Column, Rule, Spec
from reportgen.spec.origin import Key
from reportgen.terms import Formula

_NO_OPTIONS = Column()


class KeyColumn(NamedTuple):
    """A column that groups or orders the rows. It is read as labels, unless it is the time."""

    name: str
    is_time: bool = False


def options(spec: Spec, name: str) -> Column:
    """Return the spec's options for a column, or the defaults if it has none."""
    return spec.columns.get(name) or _NO_OPTIONS


def model_columns(spec: Spec, formula: Formula) -> tuple[str, ...]:
    """Return the names of the response, predictor, weight and exposure columns."""
    names = (formula.response.column, *formula.predictor_columns, spec.weight_column, spec.exposure)
    return tuple(dict.fromkeys(name for name in names if name is not None))


def key_columns(spec: Spec) -> dict[str, KeyColumn]:
    """Return the key columns by role: "cluster", "stratum", "fold", "time", "absorb:COLUMN" and "by:COLUMN"."""
    names = {"cluster": spec.cluster, "fold": spec.resampling.fold_column, "time": spec.time}
    names["stratum"] = spec.survey.strata if spec.survey else None
    names |= {f"absorb:{name}": name for name in spec.absorb} | {f"by:{name}": name for name in spec.by}
    return {role: KeyColumn(name, role == "time") for role, name in names.items() if name is not None}


def grouping_columns(spec: Spec) -> dict[str, KeyColumn]:
    """Return the key columns that must vary in the used rows. Those of a survey's design need only in the file."""
    design = ("cluster", "stratum") if spec.survey else ()
    return {role: column for role, column in key_columns(spec).items() if role not in design}


def key_names(spec: Spec) -> list[str]:
    """Return the names of the key columns that are read as labels, which is all but the time."""
    return [column.name for column in key_columns(spec).values() if not column.is_time]


def row_rules(spec: Spec) -> dict[Key, Rule]:
    """Return the exclusion rules and then the holdout's rule, by their keys in the spec."""
    rules: dict[Key, Rule] = {("data", "exclude", index): rule for index, rule in enumerate(spec.data.exclude)}
    if spec.holdout and spec.holdout.path is None:
        rules["holdout",] = spec.holdout
    return rules


def bounded_columns(spec: Spec, kind: type) -> list[str]:
    """Return the columns that a rule compares with a number (`kind` is `float`) or with a date (`str`)."""
    rules = [rule for rule in row_rules(spec).values() if kind in (type(rule.above), type(rule.below))]
    return [rule.column for rule in rules if rule.column is not None]
