"""The layout of a table's columns, for the templates' table macro."""

import re
from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from reportgen.render.numbers import Figures

_WIDEST_TAIL = 17
_LONG_WORD = re.compile(r"[^\s<>]{20}")


def cell_classes(rows: Sequence[Sequence[Any]]) -> list[tuple[str, ...]]:
    """The CSS class of each cell, with the header's as a first row. Numbers line up on their decimal point."""
    columns = []
    for cells in zip(*rows, strict=True):
        if any(isinstance(cell, Figures) for cell in cells):
            # In quarters of an em: a digit is two wide, and the point one.
            tails = [2 * cell.decimals + ("." in cell) if isinstance(cell, Figures) else 0 for cell in cells]
            pads = [max(tails) - tail if max(tails) <= _WIDEST_TAIL else 0 for tail in tails]
            wraps = [" long" * (len(cell) > 12 and not isinstance(cell, Figures)) for cell in cells]
            columns.append(["n", *(f"n{f' p{pad}' * bool(pad)}{wrap}" for pad, wrap in zip(pads, wraps, strict=True))])
        else:
            columns.append(["", *("long" if _LONG_WORD.search(cell) else "" for cell in cells)])
    return list(zip(*columns, strict=True))


def column_needs(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[int]:
    """Each column's width in digits, with its padding. Long text is expected to wrap."""

    def need(heading: str, cells: Sequence[str]) -> int:
        numbers = [cell for cell in cells if isinstance(cell, Figures)]
        aligned = max((len(each) - each.decimals for each in numbers), default=0)
        aligned += max((each.decimals for each in numbers), default=0)
        texts = (min(len(Markup(cell).striptags()), 28) for cell in cells)
        return 5 + max(aligned, *map(len, heading.split()), *texts)

    return [need(heading, cells) for heading, *cells in zip(header, *rows, strict=True)]


def pick(cells: Sequence[str], places: Sequence[int]) -> list[str]:
    return [cells[place] for place in places]
