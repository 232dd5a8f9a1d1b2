"""Paints panels in the house style: as SVG for the HTML and the PDF, or as PNG for Word."""

import math
from collections.abc import Iterable
from dataclasses import replace

from reportgen.render.figures.canvas import BLUE, ORANGE, Mark, Panel
from reportgen.render.figures.measures import FONT_SIZE, text_width
from reportgen.render.figures.svg import svg_of
from reportgen.render.house import Font, HouseStyle, darkened, rgb


def paint_panels(panels: Iterable[Panel], kind: str, house: HouseStyle) -> dict[str, bytes]:
    """Paint panels in the house style as `kind`, "svg" or "png", and return the files by the panels' names."""
    styled = {panel: _styled_marks(panel, house) for panel in panels}
    if kind == "png":
        from reportgen.render.figures.png import png_files  # matplotlib's drawing is slow to import

        return png_files(styled, house.font)
    fonts = house.font.css_names if house.font else ""
    return {panel.name: svg_of(panel, marks, fonts).encode() for panel, marks in styled.items()}


def _styled_marks(panel: Panel, house: HouseStyle) -> list[Mark]:
    """Return a panel's marks with the house's accent in place of blue, and with its texts sized for the house font."""
    colour, marks = _main_colour(house) if panel.takes_accent else BLUE, []
    for mark in panel.marks:
        style = {key: colour if key == "color" and each == BLUE else each for key, each in mark.style.items()}
        if house.font and mark.kind == "text":
            style["fontsize"] = _fitting_size(style["text"], house.font)
        marks.append(replace(mark, style=style))
    return marks


def _main_colour(house: HouseStyle) -> str:
    """Return the colour of the main marks: the accent, made darker if it could be taken for the orange of flags."""
    return darkened(house.link, 11) if math.dist(rgb(house.link), rgb(ORANGE)) < 100 else house.link


def _fitting_size(text: str, font: Font) -> float:
    """Return the size at which a label in this font fits the room that `text_width` gave it, give or take 2 points."""
    return math.floor(10 * min(FONT_SIZE * font.scale, (text_width(text) + 2) / (font.width(text) or 0.1))) / 10
