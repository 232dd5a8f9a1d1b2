"""The layout of a table's columns, for the table macro in templates/parts.html."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from reportgen.render.numbers import Numeral, in_one_format

_WIDEST_TAIL = 17
_LONG_WORD = re.compile(r"[^\s<>]{20}")
_LONG_HEADING = 14  # characters in one word
_SHORT_TABLE = 12  # rows that are kept on one page
_PAGE_WIDTH, _NARROW_WIDTH = 100, 64  # in digits
_UNBROKEN = 18  # digits, with padding, which a long number may need


@dataclass(frozen=True)
class TableLayout:
    """A table that is ready for the template. Each cell of the header and rows is a pair of text and CSS class."""

    header: list[tuple[str, str]]
    rows: list[list[tuple[str, str]]]
    numeric: list[bool]  # for each column
    classes: str
    widths: list[float]  # in percent; empty where the medium finds them itself


def lay_out_table(
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    medium: str,
    keep_empty: bool,
    capitalise: Callable[[str], str] = lambda text: text,
) -> TableLayout:
    """Give each column one number format, and choose the table's CSS classes and column widths for the medium."""
    columns = [
        (capitalise(heading), in_one_format([capitalise(row[index]) for row in rows]))
        for index, heading in enumerate(header)
    ]
    columns = [(heading, cells) for heading, cells in columns if keep_empty or any(cell.strip() for cell in cells)]
    numeric = [any(isinstance(cell, Numeral) for cell in cells) for _, cells in columns]
    body = [
        zip(cells, _number_classes(cells) if is_numeric else _text_classes(cells), strict=True)
        for (_, cells), is_numeric in zip(columns, numeric, strict=True)
    ]
    narrow = len(columns) < 4 and numeric[-1]
    needs = [_width_needed(*column) for column in columns] if medium != "html" else []
    if medium == "docx":
        needs = _narrowed(needs)
    # pandoc would make the columns equal. WeasyPrint would measure each cell, which is slow, and which a table of
    # numbers with room to spare does not need.
    roomy = numeric[-1] and sum(needs) < (_NARROW_WIDTH if narrow else _PAGE_WIDTH)
    measured = medium == "docx" or (medium == "pdf" and roomy)
    classes = {"table": True, "short": len(rows) <= _SHORT_TABLE, "narrow": narrow, "measured": measured}
    return TableLayout(
        header=[(text, _heading_class(text, each)) for (text, _), each in zip(columns, numeric, strict=True)],
        rows=[list(row) for row in zip(*body, strict=True)],
        numeric=numeric,
        classes=" ".join(name for name, applies in classes.items() if applies),
        widths=[round(99.5 * need / sum(needs), 1) for need in needs] if measured else [],
    )


def _narrowed(needs: list[int]) -> list[int]:
    """Reduce the widest columns' widths until the table fits the page, since those hold text that can wrap."""
    most = max(needs)
    while most > _UNBROKEN and sum(min(need, most) for need in needs) > _PAGE_WIDTH:
        most -= 1
    return [min(need, most) for need in needs]


def _heading_class(heading: str, numeric: bool) -> str:
    return "n" * numeric + " long" * any(len(word) > _LONG_HEADING for word in heading.split())


def _text_classes(cells: Sequence[str]) -> list[str]:
    return ["long" if _LONG_WORD.search(cell) else "" for cell in cells]


def _number_classes(cells: Sequence[str]) -> list[str]:
    """Return the CSS classes that pad a column's numbers to line up on their decimal point."""
    # In quarters of an em, a digit is two wide and the point one.
    tails = [2 * cell.decimals + ("." in cell) if isinstance(cell, Numeral) else 0 for cell in cells]
    widest = max(tails)
    pads = [f" p{widest - tail}" if tail < widest <= _WIDEST_TAIL else "" for tail in tails]
    wraps = [" long" * (len(cell) > 12 and not isinstance(cell, Numeral)) for cell in cells]
    return [f"n{pad}{wrap}" for pad, wrap in zip(pads, wraps, strict=True)]


def _width_needed(heading: str, cells: Sequence[str]) -> int:
    """Estimate a column's width in digits, with its padding. Long text is expected to wrap."""
    numbers = [cell for cell in cells if isinstance(cell, Numeral)]
    aligned = max((len(each) - each.decimals for each in numbers), default=0)
    aligned += max((each.decimals for each in numbers), default=0)
    texts = (min(len(Markup(cell).striptags()), 28) for cell in cells)
    return 5 + max(aligned, *map(len, heading.split()), *texts)
