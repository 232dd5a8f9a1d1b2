"""Parses the expressions of `derive` into trees over a closed set of operations. Nothing is run as Python."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from reportgen.spec.origin import suggest

MAX_LENGTH = 2000
MAX_DEPTH = 100

DATE_PARTS = ("year", "quarter", "month", "weekday", "hour")
# Each function, with the fewest and the most arguments that it takes.
FUNCTIONS = {
    "if": (3, 3),
    "min": (2, MAX_LENGTH),
    "max": (2, MAX_LENGTH),
    "round": (1, 2),
    "lag": (2, 2),
    **dict.fromkeys(("abs", "log", "exp", "sqrt", "missing", *DATE_PARTS), (1, 1)),
}

_GRAMMAR = r"""
?start: either
?either: both | either OR both -> binary
?both: negation | both AND negation -> binary
?negation: comparison | NOT negation -> unary
?comparison: sum | sum COMPARE sum -> binary | sum [NOT] IN "[" sum ("," sum)* "]" -> among
?sum: product | sum (PLUS | MINUS) product -> binary
?product: signed | product TIMES signed -> binary
?signed: power | MINUS signed -> unary | PLUS signed -> same
?power: atom | atom POWER signed -> binary
?atom: NUMBER -> number | TEXT -> text | (NAME | QUOTED_NAME) -> column
     | NAME "(" either ("," either)* ")" -> call | "(" either ")"

OR: "or"i
AND: "and"i
NOT: "not"i
IN: "in"i
COMPARE: "<=" | ">=" | "==" | "!=" | "<>" | "<" | ">" | "="
PLUS: "+"
MINUS: "-"
TIMES: "*" | "/"
POWER: "^"
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
TEXT: /"[^"]*"|'[^']*'|“[^”]*”/
NAME: /[^\W\d][\w.]*/i
QUOTED_NAME: /`[^`]+`/
%ignore /\s+/
"""
_SYNONYMS = {"=": "==", "<>": "!="}
_HELP = (
    "An expression has numbers, quoted text, columns (in backticks if they hold spaces or signs), + - * / ^, one "
    f"comparison at a time, and, or, not, in [...], and the functions {', '.join(FUNCTIONS)}."
)


class ExpressionError(ValueError):
    """A mistake in an expression, at the character `offset` (counted from 0)."""

    def __init__(self, offset: int, problem: str) -> None:
        super().__init__(f"at character {offset + 1}, {problem}")
        self.offset = offset


@dataclass(frozen=True)
class Node:
    """One operation of a parsed expression, with its arguments as subtrees."""

    operation: str  # "number", "text", "column", "negate", an operator or a function
    arguments: tuple["Node", ...] = ()
    value: str = ""  # a literal's text, or a column's name
    span: tuple[int, int] = (0, 0)  # where its own token starts and ends in the expression
    depth: int = 1

    def columns(self) -> Iterator["Node"]:
        if self.operation == "column":
            yield self
        for argument in self.arguments:
            yield from argument.columns()

    def lagged_columns(self, lag: int = 0) -> Iterator[tuple[str, int]]:
        """Yield the name of each column that the expression reads, with how many periods earlier it reads it."""
        if self.operation == "column":
            yield self.value, lag
        for argument in self.arguments:
            yield from argument.lagged_columns(lag + (int(self.arguments[1].value) if self.operation == "lag" else 0))


def parse_expression(text: str) -> Node:
    """Return the tree of an expression such as `weight / height^2`, or raise an ExpressionError."""
    from lark import UnexpectedInput, UnexpectedToken  # only a spec with `derive` pays for the import

    if len(text) > MAX_LENGTH:
        raise ExpressionError(MAX_LENGTH, f"it is longer than {MAX_LENGTH:,} characters. Derive it in several steps.")
    try:
        tree: Node = _parser().parse(text)
    except UnexpectedInput as error:
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            raise ExpressionError(len(text), f"the expression ends too soon. Check its brackets. {_HELP}") from None
        offset = error.pos_in_stream or 0
        raise ExpressionError(offset, f"cannot read {text[offset : offset + 20]!r}. {_HELP}") from None
    return tree


@cache
def _parser() -> Any:
    from lark import Lark

    return Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_Builder())


def _node(operation: str, token: Any, arguments: Any = (), value: str = "") -> Node:
    depth = 1 + max((argument.depth for argument in arguments), default=0)
    if depth > MAX_DEPTH:
        raise ExpressionError(token.start_pos, f"it is more than {MAX_DEPTH} operations deep. Derive it in steps.")
    return Node(operation, tuple(arguments), value, (token.start_pos, token.end_pos), depth)


class _Builder:
    """Builds the nodes of an expression. Lark calls the method that each grammar rule names, with its children."""

    def number(self, found: list[Any]) -> Node:
        if not math.isfinite(float(found[0])):
            raise ExpressionError(found[0].start_pos, "this number is too large to compute with.")
        return _node("number", found[0], value=str(found[0]))

    def text(self, found: list[Any]) -> Node:
        return _node("text", found[0], value=found[0][1:-1].strip())

    def column(self, found: list[Any]) -> Node:
        return _node("column", found[0], value=found[0].strip("`"))

    def same(self, found: list[Any]) -> Any:
        return found[1]

    def unary(self, found: list[Any]) -> Node:
        return _node("negate" if found[0] == "-" else "not", found[0], found[1:])

    def binary(self, found: list[Any]) -> Node:
        left, operator, right = found
        return _node(_SYNONYMS.get(operator, operator.lower()), operator, [left, right])

    def among(self, found: list[Any]) -> Node:
        subject, negation, keyword, *choices = found
        node = _node("in", keyword, [subject, *choices])
        return _node("not", negation, [node]) if negation else node

    def call(self, found: list[Any]) -> Node:
        token, *arguments = found
        if (name := token.lower()) not in FUNCTIONS:
            problem = f"there is no function '{token}'. {suggest(name, FUNCTIONS, 'functions')}"
            raise ExpressionError(token.start_pos, problem)
        fewest, most = FUNCTIONS[name]
        if not fewest <= len(arguments) <= most:
            wanted = f"{fewest} or more" if most == MAX_LENGTH else " or ".join(map(str, range(fewest, most + 1)))
            raise ExpressionError(token.start_pos, f"{name} has {len(arguments)} in its brackets, and takes {wanted}.")
        periods = arguments[-1]
        if name == "lag" and not (periods.value.isdecimal() and periods.operation == "number" and int(periods.value)):
            raise ExpressionError(periods.span[0], "a lag is a whole number of periods, 1 or more, as in lag(x, 7).")
        return _node(name, token, arguments)
