"""An estimate of whether the summary fits on one page. It is made from the text, since Word's layout is unknown."""

import math
import re
from collections.abc import Callable

from markupsafe import Markup

from reportgen.render.content import Content

# All in points, and a little on the safe side of what templates/style.css and print.css give.
_PAGE_HEIGHTS = {"a4": 745, "letter": 695}
_TEXT_WIDTH = 490
# For each kind of block: the width of an average character, the height of a line, and the space around it.
_BLOCKS = {
    "h1": (9.8, 21.5, 11),
    "h2": (5.5, 15, 13),
    "lead": (4.9, 14.9, 6),
    "p": (4.2, 13.1, 5.5),
    "li": (4.5, 13.1, 2.5),
    "caption": (3.8, 11.2, 3),
}
_ROW = (4.0, 11.2, 4)
_BOX, _FIGURE_MARGINS, _LEAST_FIGURE = 20, 17, 70
_BLOCK = re.compile(r"<(h1|h2|p|li|caption|tr)\b([^>]*)>(.*?)</\1>", re.DOTALL)
_FIGURES = ("answer", "holdout", "calibration")  # which stand side by side


def fits_one_page(content: Content, medium: str, *parts: str) -> bool:
    """Estimate whether these pieces of markup fit on one printed page. HTML has no pages, so there they do."""
    if medium == "html":
        return True
    markup = "".join(parts)
    height = _BOX + _figure_height(content, markup) + sum(_height(*block) for block in _BLOCK.findall(markup))
    return height <= _PAGE_HEIGHTS[content.spec.report.paper]


def most_on_page_one(content: Content, medium: str, listing: Callable[[int], str], total: int, *others: str) -> int:
    """Return how many of `total` findings fit on the summary page beside the HTML in `others`: at least one, if any.

    `listing(n)` is the HTML that lists n findings.
    """
    fitting = (count for count in range(total, 1, -1) if fits_one_page(content, medium, listing(count), *others))
    return next(fitting, min(total, 1))


def _height(tag: str, attributes: str, inside: str) -> float:
    """Estimate the height, in points, of one HTML block or table row."""
    if tag == "tr":
        return _row_height([len(Markup(cell).striptags()) for cell in re.split("</t[dh]>", inside)[:-1]])
    is_large = "lead" in attributes or "question" in attributes
    character, line, space = _BLOCKS["lead" if is_large else tag]
    return math.ceil(len(Markup(inside).striptags()) * character / _TEXT_WIDTH) * line + space


def _row_height(lengths: list[int]) -> float:
    """Estimate a table row's height from its cells' lengths, where the first cell has a third of the width."""
    character, line, space = _ROW
    first, *others = lengths
    longest = max(others, default=0)
    room = max(2 * _TEXT_WIDTH / 3 - sum(character * each + 15 for each in others) + character * longest, 80)
    return (
        max(math.ceil(first * character / (_TEXT_WIDTH / 3)), math.ceil(longest * character / room), 1) * line + space
    )


def _figure_height(content: Content, markup: str) -> float:
    """Estimate the height, in points, of page one's figure with its caption and margins."""
    shown = ("forecast",) if "forecast" in content.figures else _FIGURES
    heights = [content.figure_size(name)[1] for name in shown if name in content.figures]
    if not heights:
        return 0
    caption = 2 * _BLOCKS["caption"][1] if "<figure>" in markup else 0  # where it is not beside the panels
    return max(*heights, _LEAST_FIGURE) + caption + _FIGURE_MARGINS
