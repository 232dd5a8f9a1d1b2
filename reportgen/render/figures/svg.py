"""Writes a panel's marks as SVG that can be inlined in a page: one element for each mark, and no ids or style sheet."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import Any

import numpy as np

from reportgen.arrays import Floats
from reportgen.render.figures.canvas import Mark, Panel
from reportgen.render.figures.measures import FONT_SIZE

_FONTS = "'Report latin','Report latin-ext','Report greek','Report cyrillic','Source Sans 3',Arial,sans-serif"
_ANCHORS = {"left": "start", "center": "middle", "right": "end"}
_BASELINE = 0.38  # ems from the middle of a line of text down to its baseline


def svg_of(panel: Panel, marks: Iterable[Mark], first_fonts: str) -> str:
    """Return the SVG of these marks on the panel. `first_fonts` go before the built-in ones in its `font-family`."""
    width, height = (_number(length) for length in panel.size)
    elements = []
    for mark in sorted(marks, key=lambda mark: mark.style["zorder"]):
        x, up = panel.place(mark)
        y = panel.size[1] - up
        elements.append(_text(float(x), float(y), mark.style) if mark.kind == "text" else _shape(x, y, mark))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}pt" height="{height}pt" viewBox="0 0 {width} {height}" '
        f'font-family="{first_fonts}{_FONTS}" stroke-linejoin="round">{"".join(elements)}</svg>'
    )


def _text(x: float, y: float, style: Mapping[str, Any]) -> str:
    """Return a <text> whose middle is at the height of (x, y). With a `rotation`, it reads upwards."""
    if not (style["text"] and np.isfinite(x + y)):
        return ""
    size, is_turned = style.get("fontsize", FONT_SIZE), "rotation" in style
    left, top = _number(x + _BASELINE * size * is_turned), _number(y + _BASELINE * size * (not is_turned))
    turn = f' transform="rotate(-90 {left} {top})"' * is_turned
    return (
        f'<text font-size="{size:g}px" text-anchor="{_ANCHORS[style["ha"]]}" fill="{style["color"]}" '
        f'x="{left}" y="{top}"{turn}>{escape(style["text"], quote=False)}</text>'
    )


def _shape(x: Floats, y: Floats, mark: Mark) -> str:
    """Return the <path> of a line or an area. A point that is not finite breaks the line."""
    style, is_drawn = mark.style, np.isfinite(x + y)
    commands = np.where(np.append(False, is_drawn)[:-1], "L", "M")[is_drawn].tolist()
    points = zip(commands, *(np.round([x[is_drawn], y[is_drawn]], 2) + 0.0).tolist(), strict=True)
    if not (path := " ".join(f"{command} {across:g} {down:g}" for command, across, down in points)):
        return ""
    if mark.kind == "area":
        return f'<path d="{path} z" fill="{style["color"]}" fill-opacity="{_number(style["alpha"])}"/>'
    stroke = {"stroke": style["color"], "stroke-width": _number(style["lw"])}
    if "alpha" in style:
        stroke["stroke-opacity"] = _number(style["alpha"])
    if style["dashes"]:
        stroke["stroke-dasharray"] = ",".join(_number(length * style["lw"]) for length in style["dashes"])
    else:
        stroke["stroke-linecap"] = style["solid_capstyle"].replace("projecting", "square")
    attributes = " ".join(f'{name}="{value}"' for name, value in stroke.items())
    return f'<path d="{path}" fill="none" {attributes}/>'


def _number(value: float) -> str:
    return f"{round(float(value), 2) + 0.0:g}"
