"""The marks that templates leave in their HTML, by which parts.py later moves, numbers and links the parts.

A mark is an HTML comment. Text from the data or from the author is escaped, and so can never be taken for one.
"""

from collections.abc import Callable
from typing import Any

from markupsafe import Markup


def marked(kind: str, name: str | list[str], markup: str) -> Markup:
    """Return markup between two marks that give its kind, such as "table", and its name or names."""
    names = Markup("<>").join([name] if isinstance(name, str) else name)
    return Markup("<!--{0} {1}-->{2}<!--/{0}-->").format(kind, names, markup)


def named_table(macro: Callable[..., str]) -> Callable[..., str]:
    """Return the macro `p.table` with the further argument `name`, which a user's own macro thus need not know of."""

    def table(caption: str, *arguments: Any, name: str = "", **options: Any) -> str:
        return marked("table", name, macro(marked("caption", "", caption.strip()), *arguments, **options))

    return table


def named_figure(macro: Callable[..., str]) -> Callable[..., str]:
    """Return the macro `p.figure` with the further argument `name`. A figure that was not drawn leaves no mark."""

    def figure(*arguments: Any, caller: Callable[[], str], name: str = "", **options: Any) -> str:
        markup = macro(*arguments, caller=lambda: marked("caption", "", caller()), **options)
        return marked("figure", name, markup) if markup.strip() else ""

    return figure
