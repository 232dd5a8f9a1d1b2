"""Matches the expressions under `derive` to a table's columns, and tracks what each new column is made from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from reportgen.spec.expressions import ExpressionError, Node, parse_expression
from reportgen.spec.grammar import Header, TermError
from reportgen.spec.origin import SpecProblem


@dataclass
class Derived:
    """The derived columns of a spec: their expressions, the columns that they depend on, and any problems."""

    expressions: dict[str, str] = field(default_factory=dict)  # in the file's own spelling of each column
    # The file's own columns behind each one, with the fewest periods by which each is lagged.
    lags: dict[str, dict[str, int]] = field(default_factory=dict)
    longest_lags: dict[str, int] = field(default_factory=dict)  # the most periods by which each one reaches back
    problems: list[SpecProblem] = field(default_factory=list)

    def sources(self, name: str) -> set[str]:
        """Return the file's own columns from which a column is computed: only itself, if it is not derived."""
        return set(self.shortest_lags(name))

    def shortest_lags(self, name: str) -> dict[str, int]:
        """Return the file's own columns behind a column, each with its shortest lag, which is 0 for the row's own."""
        return self.lags.get(name, {name: 0})

    def current_sources(self, name: str) -> set[str]:
        """Return the sources that a column reads in its own row, and not only through `lag`."""
        return {source for source, lag in self.shortest_lags(name).items() if not lag}

    def reach(self, predictors: Iterable[str], response: str) -> int | None:
        """Return the shortest lag of the response among the predictors, or None if they have no lag of it."""
        behind = self.current_sources(response)
        lags = (lag for name in predictors for source, lag in self.shortest_lags(name).items() if source in behind)
        return min(filter(None, lags), default=None)

    def gives_away(self, name: str | None, response: str) -> bool:
        """Return whether a column uses every file column behind the response, and so would leak it into the model.

        `y` leaks the response `y > 5`, but `before` does not leak `after - before`.
        """
        if name is None:
            return False
        needed = self.current_sources(response)
        return name == response or (bool(needed) and needed <= self.current_sources(name))


def bind_derived(
    derive: Mapping[str, str], columns: Sequence[str], other_rows: Mapping[int, Sequence[str]] | None = None
) -> Derived:
    """Parse each expression under `derive`, and match its names to the file's columns and earlier derived ones."""
    derived = Derived()
    for name, text in derive.items():
        header = Header([*columns, *derived.expressions], other_rows)
        if name in header.counts:
            derived.problems.append((("derive", name), f"the data already have a column '{name}'. Use a new name."))
            continue
        derived.expressions[name] = text
        try:
            used = {node: _find(node, header, derive) for node in parse_expression(text).columns()}
            if not used:
                raise ExpressionError(0, "this names no column, so it is the same in every row.")
            derived.expressions[name] = _respelt(text, used)
            lags = derived.lags.setdefault(name, {})
            for column, lag in parse_expression(derived.expressions[name]).lagged_columns():
                longest = lag + derived.longest_lags.get(column, 0)
                derived.longest_lags[name] = max(longest, derived.longest_lags.get(name, 0))
                for source, earlier in derived.shortest_lags(column).items():
                    lags[source] = min(lag + earlier, lags.get(source, lag + earlier))
        except ExpressionError as error:
            derived.problems.append((("derive", name, error.offset), str(error)))
    return derived


def derived_of(derive: Mapping[str, str]) -> Derived:
    """Return the derived columns of a spec that is already bound to its file."""
    used = (node.value for text in derive.values() for node in parse_expression(text).columns())
    return bind_derived(derive, [name for name in dict.fromkeys(used) if name not in derive])


def multiplied_columns(expression: str | None) -> tuple[str, ...]:
    """Return the two column names of an expression `a * b`, or an empty tuple for any other expression."""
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
    """Return an expression's text with each column name spelt as in the file."""
    for node in sorted(used, key=lambda node: node.span, reverse=True):
        if (name := used[node]) != node.value:
            start, end = node.span
            is_bare = text[start] != "`" and name.lower() == node.value.lower()
            text = text[:start] + (name if is_bare else f"`{name}`") + text[end:]
    return text
