"""Predictors that are derived from other predictors, and so must follow when a comparison sets one of those.

With `treat_age: treat * age` in the model, "had every row been treated" must also set `treat_age` to each row's age.
`treat_age` is then a follower of `treat`, and of `age`.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
import pyarrow.compute as pc

from reportgen.arrays import Floats, Mask
from reportgen.data.arrow import take, text_array, to_floats
from reportgen.data.deriving.kinds import Typed, ValueKind
from reportgen.data.deriving.operations import evaluate
from reportgen.data.inference.plan import Plan
from reportgen.data.parsing.cells import as_numbers
from reportgen.data.parsing.dates import DAYS_PER_YEAR, shifted
from reportgen.data.rows import Values
from reportgen.errors import ModelError
from reportgen.results.data import ColumnSummary
from reportgen.spec.expressions import DATE_PARTS

# A comparison of two dates is made at the same point of the year, the week and the day. A comparison
# sets a value within one period, and so changes neither earlier values nor which of them were recorded.
_HELD_FIXED = (*DATE_PARTS[1:], "lag", "missing")


@dataclass(frozen=True)
class Dependencies:
    """The formulas of the derived columns that depend on a predictor, such as `treat * age` on `treat`.

    They are rewritten to need only the columns that the model's rows hold, so that they can be evaluated again.
    """

    # By derived column. Each refers only to predictors, to other entries, and to the names in `carried`.
    expressions: Mapping[str, Typed] = field(default_factory=dict)
    # The parts of those expressions that no predictor changes. They are computed once, and the rows carry them.
    carried: Mapping[str, Typed] = field(default_factory=dict)


def find_dependencies(derived: Mapping[str, Typed], predictors: Collection[str]) -> Dependencies:
    """Return the formulas of those derived predictors that are computed from other predictors.

    A subexpression that repeats a predictor's own formula counts as that predictor: beside `drug: arm == "drug"`, the
    column `(arm == "drug") * age` depends on `drug`.
    """
    rewriter = _Rewriter(derived, predictors)
    for name in predictors:
        if name in derived and rewriter.depends(derived[name]):
            rewriter.expressions[name] = rewriter.with_parts_rewritten(derived[name])
    carried = {name: node for node, name in rewriter.carried.items() if node.kind != "text"}
    return Dependencies(rewriter.expressions, carried)


class _Rewriter:
    """Rewrites derived columns' formulas in terms of the model's predictors.

    Subexpressions that no predictor affects are collected in `carried`, to be computed once and kept with the rows.
    """

    def __init__(self, derived: Mapping[str, Typed], predictors: Collection[str]) -> None:
        self.derived, self.predictors = derived, predictors
        self.repeated = {expression: name for name, expression in derived.items() if name in predictors}
        self.expressions: dict[str, Typed] = {}
        self.carried: dict[Typed, str] = {}
        self.depends = cache(self._depends)

    def _predictor_for(self, node: Typed) -> str | None:
        is_predictor = node.operation == "column" and node.value in self.predictors
        return str(node.value) if is_predictor else self.repeated.get(node)

    def _depends(self, node: Typed) -> bool:
        """Return whether an expression uses a predictor, directly or through a derived column."""
        parts = () if node.operation in _HELD_FIXED else node.arguments
        if node.operation == "column":
            if node.value in self.predictors:
                return True
            parts = (self.derived[str(node.value)],) if node.value in self.derived else ()
        return any(self._predictor_for(part) is not None or self.depends(part) for part in parts)

    def _rewritten(self, node: Typed) -> Typed:
        """Return a subexpression as a predictor's column, a formula of predictors, a literal, or a carried value."""
        if (name := self._predictor_for(node)) is not None:
            return Typed("column", node.kind, value=name)
        if self.depends(node):
            return self.with_parts_rewritten(node)
        if node.operation == "literal":
            return node
        return Typed("column", node.kind, value=self.carried.setdefault(node, f"derive:{len(self.carried)}"))

    def with_parts_rewritten(self, node: Typed) -> Typed:
        """Return an expression whose arguments refer only to predictors and to precomputed (`carried`) values."""
        name = str(node.value)
        if node.operation == "column" and name not in self.predictors and name not in self.expressions:
            self.expressions[name] = self._rewritten(self.derived[name])
        return replace(node, arguments=tuple(map(self._rewritten, node.arguments)))


@dataclass(frozen=True)
class Followers:
    """Recomputes the derived predictors after some of the columns that they come from have been changed."""

    expressions: Mapping[str, Typed] = field(default_factory=dict)  # as in `Dependencies`
    columns: Mapping[str, ColumnSummary] = field(default_factory=dict)  # the predictors'
    level_numbers: Mapping[str, Floats] = field(default_factory=dict)  # each level's value in arithmetic, as 1 for yes
    offsets: Mapping[str, float] = field(default_factory=dict)  # of each date's clock from UTC, in seconds

    @classmethod
    def of(cls, dependencies: Dependencies, columns: Mapping[str, ColumnSummary], plan: Plan) -> "Followers":
        def level_numbers(name: str) -> Floats:
            column = replace(plan.column(name), yes_is_one=True)
            codes = text_array([column.code(level) for level in columns[name].levels])
            return as_numbers(codes, column, plan.decimal or ".").values

        expressions = dependencies.expressions
        used = {*expressions, *(name for each in expressions.values() for name, _ in each.columns())}
        offsets = {name: 3600 * each.utc_offset for name, each in plan.formats.items() if each.utc_offset is not None}
        return cls(expressions, columns, {name: level_numbers(name) for name in used & columns.keys()}, offsets)

    def inputs(self, name: str) -> set[str]:
        """Return every column that `name` is computed from, directly or not. A column of the file has no inputs."""
        found, waiting = set[str](), [name]
        while waiting:
            if expression := self.expressions.get(waiting.pop()):
                waiting += (new := {column for column, _ in expression.columns()} - found)
                found |= new
        return found

    def following(self, *names: str) -> list[str]:
        """Return the predictors, other than these, that are derived from any of these columns."""
        derived = (name for name in self.expressions if name in self.columns and name not in names)
        return [name for name in derived if not self.inputs(name).isdisjoint(names)]

    def degree(self, name: str, source: str) -> int:
        """Return 0 if a column does not depend on `source`, 1 if it is a straight line in it, and otherwise 2."""

        @cache
        def degree_of(node: Typed) -> int:
            if node.operation == "column":
                expression = self.expressions.get(str(node.value))
                return 1 if node.value == source else degree_of(expression) if expression else 0
            degrees = [degree_of(argument) for argument in node.arguments]
            if node.operation == "*":
                return min(sum(degrees), 2)
            # What divides, or decides an `if`, must not depend on the source.
            bent = {"+": [], "-": [], "negate": [], "/": degrees[1:], "if": degrees[:1]}.get(node.operation, degrees)
            return 2 if any(bent) else max(degrees, default=0)

        return degree_of(Typed("column", "number", value=name))

    def updated(self, values: Values, changed: Collection[str]) -> tuple[Values, Mask]:
        """Recompute the predictors that are derived from the `changed` columns, as `treat * age` is from `treat`.

        Return all the values, and a mask of the rows where that worked. It fails in a row where a derived predictor
        would be undefined, or would take a level that the model has not seen.
        """
        count = len(next(iter(values.values())))

        @cache
        def read(name: str, kind: ValueKind) -> Any:
            is_held = name in self.columns and (name in changed or self.inputs(name).isdisjoint(changed))
            if name in self.expressions and not is_held:
                expression = self.expressions[name]
                return evaluate(expression, {each: read(*each) for each in expression.columns()}, count)
            return self._as_in_the_file(values, name, kind)

        followers = {
            name: self._as_in_the_model(name, read(name, self.expressions[name].kind))
            for name in self.following(*changed)
        }
        defined = np.ones(count, bool)
        for column in followers.values():
            defined &= np.isfinite(column)
        return {**values, **followers}, defined

    def _as_in_the_file(self, values: Values, name: str, kind: ValueKind) -> Any:
        """Return a column as an expression reads it: levels as text or as their numbers, and dates as days."""
        column = self.columns.get(name)
        if column is None and kind == "date":
            return np.stack([values[name], np.nan_to_num(values[f"{name}:offset"], posinf=np.nan)])
        if column is None and kind == "number":
            return values[name]
        if column and column.levels and kind != "date":
            codes = np.asarray(values[name], np.int64)
            return take(text_array(column.levels), codes) if kind == "text" else self.level_numbers[name][codes]
        if column and column.years_since and kind == "date":
            days = _day(column.years_since) + np.rint(values[name] * DAYS_PER_YEAR * 86400) / 86400
            return np.stack([days, np.full(len(days), self.offsets.get(name, np.nan))])
        if column and not column.levels and kind == "number":
            return np.asarray(values[name], np.float64)
        users = " and ".join(f"'{each}'" for each in self.following(name))
        raise ModelError(
            f"The derived predictor {users} must follow the predictors that it is made from, but it uses "
            f"{'text' if kind == 'text' else 'a date'} that the model does not hold in that form. Compare a numeric "
            "predictor with a number and not with quoted text, and let each branch of an `if` be a quoted text."
        )

    def _as_in_the_model(self, name: str, computed: Any) -> Floats:
        """Return an expression's values as the model holds them: levels as codes, and dates as years."""
        column = self.columns[name]
        if self.expressions[name].kind == "text":
            return to_floats(pc.index_in(computed, value_set=text_array(column.levels)))
        if column.levels:
            matches = computed[:, None] == self.level_numbers[name]
            return np.where(matches.any(axis=1), matches.argmax(axis=1), np.nan)
        if not column.years_since:
            return np.asarray(computed)
        days = shifted(computed[0], np.nan_to_num(self.offsets.get(name, np.nan) - computed[1]))
        return (days - _day(column.years_since)) / DAYS_PER_YEAR


def _day(iso_date: str) -> float:
    return float(np.datetime64(iso_date, "D").astype(np.int64))
