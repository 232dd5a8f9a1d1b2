"""The marks that templates leave in their HTML, by which the parts are later moved, numbered and linked.

A mark is an HTML comment. Text from the data or from the author is escaped, and so can never be taken for one.
A pair such as `<!--table NAME-->...<!--/table-->` encloses a table, a figure, a caption, or a stretch that belongs
to another section. A single mark stands for a number that is known only when every part has its place.
"""

import re
from collections.abc import Callable
from itertools import count
from typing import Any

from markupsafe import Markup

_SEPARATOR = Markup("<>")  # between a part's names, none of which can hold it once escaped
_SERIALS = count()  # which only tell the marks apart, and are never printed

EXHIBIT = re.compile(r"<!--(table|figure) (.*?)-->.*?<!--/\1-->", re.DOTALL)
STRETCH = re.compile(r"<!--section (\w+)-->(.*?)<!--/section-->", re.DOTALL)
CAPTION = re.compile(r"<!--caption -->.*?<!--/caption-->", re.DOTALL)
NUMBER = re.compile(r"<!--number (\w+) (\d+)-->")
PLACE = re.compile(r"<!--place (\S+)-->")  # where a body puts a section
ID = re.compile(r'<\w+[^<>]* id="([^"]+)"')
APPENDIX = Markup("<!--appendix-->")  # after which tables and figures are numbered A1, A2 and so on


def marked(kind: str, name: str | list[str], markup: str) -> Markup:
    """Wrap HTML in comments by which it can be found later, as in `<!--table NAME-->...<!--/table-->`."""
    names = _SEPARATOR.join([name] if isinstance(name, str) else name)
    return Markup("<!--{0} {1}-->{2}<!--/{0}-->").format(kind, names, markup)


def names_of(exhibit: re.Match[str]) -> list[str]:
    """Return the names in a matched `<!--table NAME-->` or figure comment. "by.Job" also gives the name "by"."""
    names = [Markup(name).unescape() for name in exhibit[2].split(_SEPARATOR) if name]
    return list(dict.fromkeys(each for name in names for each in (name.partition(".")[0], name)))


def next_number(kind: str) -> Markup:
    """Return a placeholder (an HTML comment) for a new "table" or "figure" number, which is filled in at the end."""
    return Markup("<!--number {} {}-->").format(kind, next(_SERIALS))


def reference(exhibit: str) -> Markup:
    """Return a placeholder (an HTML comment) for a link, such as "Table 2", to the table or figure with this HTML."""
    number = NUMBER.search(exhibit)
    return Markup("<!--ref {}-->").format(number[2]) if number else Markup()


def section_number(name: str) -> Markup:
    """Return a placeholder (an HTML comment) for the named section's number, which is filled in at the end.

    Inside a link, it becomes the number of the section that holds the link's target.
    """
    return Markup("<!--number of {}.-->").format(name)


def named_table(macro: Callable[..., str]) -> Callable[..., str]:
    """Wrap the Jinja macro `p.table` to take a `name`, and to tag its HTML with that name so that it can be moved.

    A user's own version of the macro thus need not know of names.
    """

    def table(caption: str, *arguments: Any, name: str = "", **options: Any) -> str:
        return marked("table", name, macro(marked("caption", "", caption.strip()), *arguments, **options))

    return table


def named_figure(macro: Callable[..., str]) -> Callable[..., str]:
    """Wrap the Jinja macro `p.figure` to take a `name`, and to tag its HTML with that name so that it can be moved.

    A figure that was not drawn gives "".
    """

    def figure(*arguments: Any, caller: Callable[[], str], name: str = "", **options: Any) -> str:
        markup = macro(*arguments, caller=lambda: marked("caption", "", caller()), **options)
        return marked("figure", name, markup) if markup.strip() else ""

    return figure
