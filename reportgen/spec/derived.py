"""The columns under `derive`: their expressions matched to a table's columns, and what each is made from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from reportgen.spec.expressions import ExpressionError, Node, parse_expression
from reportgen.spec.grammar import Header, TermError
from reportgen.spec.origin import SpecProblem


@dataclass
class Derived:
    expressions: dict[str, str] = field(default_factory=dict)  # in the file's own spelling of each column
    ancestors: dict[str, set[str]] = field(default_factory=dict)  # the file's columns and the derived ones
    problems: list[SpecProblem] = field(default_factory=list)

    def sources(self, name: str) -> set[str]:
        """The file's own columns behind a column."""
        return self.ancestors.get(name, {name}) - self.ancestors.keys()

    def gives_away(self, name: str | None, response: str) -> bool:
        """Whether a column draws on every file column behind the response, and so would leak it into the model.

        `y` does for the response `y > 5`. `before` does not for `after - before`.
        """
        if name is None:
            return False
        needed = self.sources(response)
        return name == response or (bool(needed) and needed <= self.sources(name))


def bind_derived(
    derive: Mapping[str, str], columns: Sequence[str], other_rows: Mapping[int, Sequence[str]] | None = None
) -> Derived:
    derived = Derived()
    for name, text in derive.items():
        header = Header([*columns, *derived.expressions], other_rows)
        if name in header.counts:
            derived.problems.append((("derive", name), f"the data already have a column '{name}'. Use a new name."))
            continue
        derived.expressions[name], used = text, {}
        try:
            used = {node: _find(node, header, derive) for node in parse_expression(text).columns()}
            if not used:
                raise ExpressionError(0, "this names no column, so it is the same in every row.")
            derived.expressions[name] = _respelt(text, used)
        except ExpressionError as error:
            derived.problems.append((("derive", name, error.offset), str(error)))
        derived.ancestors[name] = set(used.values()).union(*(derived.ancestors.get(each, ()) for each in used.values()))
    return derived


def multiplied_columns(expression: str | None) -> tuple[str, ...]:
    """The two columns of `a * b`, and none for any other expression."""
    if expression is None:
        return ()
    node = parse_expression(expression)
    is_product = node.operation == "*" and len(node.arguments) == 2 and list(node.columns()) == list(node.arguments)
    return tuple(each.value for each in node.arguments) if is_product else ()


def _find(node: Node, header: Header, derived: Iterable[str]) -> str:
    if node.value in derived and not header.matches(node.value):
        raise ExpressionError(node.span[0], f"'{node.value}' is not derived yet. Define it above this line.")
    try:
        return header.find(node.value)
    except TermError as error:
        raise ExpressionError(node.span[0], f"{error} If it is text, put it in quotes.") from None


def _respelt(text: str, used: Mapping[Node, str]) -> str:
    for node in sorted(used, key=lambda node: node.span, reverse=True):
        if (name := used[node]) != node.value:
            start, end = node.span
            is_bare = text[start] != "`" and name.lower() == node.value.lower()
            text = text[:start] + (name if is_bare else f"`{name}`") + text[end:]
    return text
