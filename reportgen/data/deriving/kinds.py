"""Type-checks the expressions of `derive`. Each part is a number, text or a date, and columns are read accordingly."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from reportgen.data.inference.roles import options
from reportgen.data.parsing.dates import read_typed_dates
from reportgen.data.parsing.levels import canonical
from reportgen.spec.expressions import DATE_PARTS, ExpressionError, Node, parse_expression
from reportgen.spec.models import Spec

ValueKind = Literal["number", "text", "date"]

_NOUNS = {"number": "a number", "text": "text", "date": "a date"}
_ORDERINGS = ("<", "<=", ">", ">=")


@dataclass(frozen=True)
class Typed:
    """A node of an expression's tree, with the kind of value that it gives."""

    operation: str
    kind: ValueKind
    arguments: tuple["Typed", ...] = ()
    value: str | float = ""

    def columns(self, *, lagged: bool = True) -> Iterator[tuple[str, ValueKind]]:
        """Yield each column that the expression reads, with its kind. Those inside a `lag` count only if `lagged`."""
        if self.operation == "column":
            yield str(self.value), self.kind
        for argument in self.arguments if lagged or self.operation != "lag" else self.arguments[1:]:
            yield from argument.columns(lagged=lagged)

    def lags(self) -> Iterator["Typed"]:
        """Yield each `lag`, inner ones first. Its arguments are the lagged value and the time, and its `value` is n."""
        for argument in self.arguments:
            yield from argument.lags()
        if self.operation == "lag":
            yield self


def typed_expressions(spec: Spec) -> dict[str, Typed]:
    """Parse and type-check the spec's `derive`, and return the expressions by the derived column's name."""
    typed: dict[str, Typed] = {}
    for name, text in spec.derive.items():
        try:
            checker, tree = _Checker(spec, typed), parse_expression(text)
            typed[name] = checker.check(tree, checker.shared_kind([tree]))
        except ExpressionError as error:
            raise spec.origin.error(("derive", name, error.offset), str(error)) from None
    return typed


@dataclass(frozen=True)
class _Checker:
    """The type checker (number, text or date) for one `derive` expression, given the derived columns before it."""

    spec: Spec
    derived: Mapping[str, Typed]

    def firm_kind(self, node: Node) -> ValueKind | None:
        """Return an expression's type ("number", "text" or "date"), or None if its columns can be read either way."""
        operation, arguments = node.operation, node.arguments
        if operation == "column":
            declared = options(self.spec, node.value)
            if node.value in self.derived:
                return self.derived[node.value].kind
            return "date" if declared.type == "date" or declared.format else None
        if operation == "if":
            return self._firmest(arguments[1:])
        if operation == "lag":
            return self.firm_kind(arguments[0])
        if operation in ("min", "max"):
            return self.ordered_kind(arguments)
        if operation in ("+", "-"):  # a date and some days, or the days between two dates
            first, second = (self.ordered_kind([each]) == "date" for each in arguments)
            return "date" if first != second and (first or operation == "+") else "number"
        return "text" if operation == "text" else "number"

    def shared_kind(self, nodes: Sequence[Node]) -> ValueKind:
        """Return the type ("number", "text" or "date") in which the operands of an equality test are compared."""
        declared = [options(self.spec, column.value) for node in nodes for column in _possible_columns(node)]
        in_words = any(each.stated_type == "categorical" for each in declared)
        return self._firmest(nodes) or ("text" if in_words else "number")

    def ordered_kind(self, nodes: Sequence[Node]) -> ValueKind:
        """Return the type of operands of `<`, `+` and the like: "date" if any is a date or quoted, else "number"."""
        has_date = any(node.operation == "text" or self.firm_kind(node) == "date" for node in nodes)
        return "date" if has_date else "number"

    def _firmest(self, nodes: Sequence[Node]) -> ValueKind | None:
        kinds = [kind for node in nodes if (kind := self.firm_kind(node))]
        return "date" if "date" in kinds else next(iter(kinds), None)

    def check(self, node: Node, wanted: ValueKind) -> Typed:
        """Return an expression with a type on each node, or raise if it cannot be of the type `wanted`."""
        if node.operation == "text" and wanted == "date":
            return Typed("literal", "date", value=_date(node))
        if node.operation != "if" and (kind := self.firm_kind(node)) not in (None, wanted):
            raise ExpressionError(node.span[0], f"this gives {_NOUNS[str(kind)]} where {_NOUNS[wanted]} is needed.")
        if node.operation in ("number", "text"):
            return Typed("literal", wanted, value=float(node.value) if wanted == "number" else canonical(node.value))
        if node.operation == "lag":
            lagged = self.check(node.arguments[0], wanted)
            return Typed("lag", wanted, (lagged, self._time(node)), float(node.arguments[1].value))
        kinds = self._argument_kinds(node, wanted)
        return Typed(node.operation, wanted, tuple(map(self.check, node.arguments, kinds)), node.value)

    def _time(self, lag: Node) -> Typed:
        """Return the column of `time`, along which a lag is taken."""
        if (time := self.spec.time) is None:
            raise ExpressionError(lag.span[0], "a lag needs the rows' order. Name their date or period under `time`.")
        for name in (time, self.spec.cluster, *self.spec.absorb):
            if name in self.spec.derive and name not in self.derived:
                raise ExpressionError(lag.span[0], f"a lag is taken along '{name}'. Derive that above this line.")
        return Typed("column", self.ordered_kind([Node("column", value=time)]), value=time)

    def _argument_kinds(self, node: Node, wanted: ValueKind) -> list[ValueKind]:
        """Return the type that each of an operation's arguments must have, for its result to be of type `wanted`."""
        operation, arguments = node.operation, node.arguments
        if operation == "if":
            return ["number", wanted, wanted]
        if operation in ("+", "-"):
            return self._kinds_in_sum(node, wanted)
        kind: ValueKind = "date" if operation in DATE_PARTS else "number"
        if operation in ("==", "!=", "in", "missing"):
            kind = self.shared_kind(arguments)
        elif operation in (*_ORDERINGS, "min", "max"):
            kind = self.ordered_kind(arguments)
        return [kind] * len(arguments)

    def _kinds_in_sum(self, node: Node, wanted: ValueKind) -> list[ValueKind]:
        first, second = (self.ordered_kind([each]) for each in node.arguments)
        if wanted == "date":
            return [first, second]
        return ["date", "date"] if node.operation == "-" and second == "date" else ["number", "number"]


def _possible_columns(node: Node) -> Iterator[Node]:
    """Yield the columns whose values a node may return unchanged: itself, an `if`'s branches, or a lagged one."""
    if node.operation == "column":
        yield node
    elif node.operation in ("if", "lag"):
        for branch in node.arguments[1:] if node.operation == "if" else node.arguments[:1]:
            yield from _possible_columns(branch)


def _date(node: Node) -> float:
    if math.isnan(days := float(read_typed_dates([node.value])[0])):
        raise ExpressionError(node.span[0], f'{node.value!r:.60} must be a number, or a date such as "2020-01-31".')
    return days
