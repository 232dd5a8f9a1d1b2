"""Checks that each quoted text compared with a column occurs in it, since a misspelt one would never match."""

from collections.abc import Iterable, Iterator
from functools import partial

from reportgen.data.deriving.kinds import Typed, typed_expressions
from reportgen.data.engines import Engine
from reportgen.data.inference.batches import map_cells
from reportgen.data.inference.plan import describe
from reportgen.data.parsing.cells import Field, as_levels
from reportgen.data.readers.table import Table, TablePart
from reportgen.data.wording import quote, some_quoted
from reportgen.spec.models import Spec


def check_quoted_text(table: Table, spec: Spec, engine: Engine) -> None:
    """Raise if an expression under `derive` compares a column with a quoted text that none of its rows has."""
    for name, expression in typed_expressions(spec).items():
        for source, texts in _comparisons(expression):
            column = describe(table, spec, source)
            levels = _levels(column, [table.sample], engine)
            if not texts <= levels:
                levels = _levels(column, table.parts(), engine)
            if absent := sorted(texts - levels):
                after = " after `recode`" if column.recode else ""
                problem = f"no row has {some_quoted(absent)} in column {quote(source)}"
                raise spec.origin.error(("derive", name), f"{problem}, which{after} has {some_quoted(sorted(levels))}.")


def _comparisons(node: Typed) -> Iterator[tuple[str, set[str]]]:
    """Yield (column, quoted texts) for each test of equality between one column and quoted texts."""
    if node.operation in ("==", "!=", "in") and node.arguments[0].kind == "text":
        columns = [str(each.value) for each in node.arguments if each.operation == "column"]
        if len(columns) == 1 and all(not each.arguments for each in node.arguments):
            yield columns[0], {str(each.value) for each in node.arguments if each.operation == "literal"}
    for argument in node.arguments:
        yield from _comparisons(argument)


def _levels(column: Field, parts: Iterable[TablePart], engine: Engine) -> set[str]:
    batches = map_cells(partial(as_levels, decimal=None), column, parts, engine)
    return {name for coded in batches for name in coded.names}
