"""The columns that a spec reads, by what it reads them for."""

from functools import cache
from typing import NamedTuple

from reportgen.spec.models import Column, Rule, Spec
from reportgen.spec.origin import Key
from reportgen.terms import Formula


class KeyColumn(NamedTuple):
    name: str
    is_time: bool = False


def options(spec: Spec, name: str) -> Column:
    return spec.columns.get(name) or _no_options()


@cache
def _no_options() -> Column:
    """Made once, since every block asks for each of its columns."""
    return Column()


def model_columns(spec: Spec, formula: Formula) -> tuple[str, ...]:
    names = (formula.response.column, *formula.predictor_columns, spec.weights, spec.exposure)
    return tuple(dict.fromkeys(name for name in names if name is not None))


def key_columns(spec: Spec) -> dict[str, KeyColumn]:
    """By their roles in `Rows.keys`."""
    names = {"cluster": spec.cluster, "fold": spec.resampling.fold_column, "time": spec.time}
    names |= {f"absorb:{name}": name for name in spec.absorb} | {f"by:{name}": name for name in spec.by}
    return {role: KeyColumn(name, role == "time") for role, name in names.items() if name is not None}


def key_names(spec: Spec) -> list[str]:
    """Those that are read as labels. The time is read as a number or a date."""
    return [column.name for column in key_columns(spec).values() if not column.is_time]


def row_rules(spec: Spec) -> dict[Key, Rule]:
    """The exclusions and then the holdout's rule, by their keys in the spec."""
    rules: dict[Key, Rule] = {("data", "exclude", place): rule for place, rule in enumerate(spec.data.exclude)}
    if spec.holdout and spec.holdout.path is None:
        rules["holdout",] = spec.holdout
    return rules


def bounded_columns(spec: Spec, kind: type) -> list[str]:
    """Those that a rule compares with a number (`float`), or with a date (`str`)."""
    rules = [rule for rule in row_rules(spec).values() if kind in (type(rule.above), type(rule.below))]
    return [rule.column for rule in rules if rule.column is not None]
