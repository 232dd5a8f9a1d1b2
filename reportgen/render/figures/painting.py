"""The drawing of a panel's marks by matplotlib, as SVG or PNG. No Axes are made, as they are most of its cost."""

import io
import math
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.text import Text
from PIL import Image

from reportgen.render.figures.canvas import BLUE, INK, ORANGE, Mark, Panel
from reportgen.render.figures.measures import FONT_SIZE, text_width
from reportgen.render.figures.svg import minify
from reportgen.render.house import Font, HouseStyle, darkened, rgb

_POINTS_PER_INCH, _PNG_DPI = 72, 220
_CJK_FONTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Hiragino Sans", "PingFang SC")


def paint_panels(panels: Iterable[Panel], kind: str, house: HouseStyle) -> dict[str, bytes]:
    """Paint panels in the house style as `kind`, "svg" or "png", and return the files by the panels' names."""
    paint = _paint_png if kind == "png" else _paint_svg
    with _registered(house.font if kind == "png" else None) as families, _settings(kind, families):
        return {panel.name: paint(panel, house) for panel in panels}


@contextmanager
def _registered(font: Font | None) -> Iterator[list[str]]:
    """Make a font known to matplotlib for a while, and yield its name there in a list, or an empty list."""
    if not (font and font.faces):
        yield []
        return
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        file = Path(folder, "font.ttf")
        file.write_bytes(font.plain_faces()[0])
        # The name is new each time, since matplotlib remembers which file it found for a name.
        entry = font_manager.FontEntry(fname=str(file), name=Path(folder).name, size="scalable")
        font_manager.fontManager.ttflist.append(entry)
        try:
            yield [entry.name]
        finally:
            font_manager.fontManager.ttflist.remove(entry)


@contextmanager
def _settings(kind: str, first_families: list[str]) -> Iterator[None]:
    """Apply the report's settings over matplotlib's defaults, whatever the user's matplotlibrc says."""
    installed = {font.name for font in font_manager.fontManager.ttflist} if kind == "png" else set()
    ours = {
        "font.family": [*first_families, "DejaVu Sans", *(name for name in _CJK_FONTS if name in installed)],
        "font.size": FONT_SIZE * (0.88 if kind == "png" else 1),  # DejaVu is wider than the page's font
        "text.color": INK,
        "text.parse_math": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "reportgen",
        "path.simplify": False,
        "path.snap": False,  # snapping to pixels would erase the short strokes that dots are made of
        "lines.linewidth": 1.2,
    }
    defaults: Any = {key: value for key, value in matplotlib.rcParamsDefault.items() if not key.startswith("backend")}
    with matplotlib.rc_context(defaults | ours), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # an SVG's text is set by whatever shows it
        yield


def _paint_svg(panel: Panel, house: HouseStyle) -> bytes:
    file, no_metadata = io.StringIO(), dict.fromkeys(("Date", "Creator", "Format", "Type"))
    canvas: Any = FigureCanvasSVG(_figure(panel, house, _POINTS_PER_INCH))
    canvas.print_svg(file, metadata=no_metadata)
    return minify(file.getvalue(), house.font.css_names if house.font else "").encode()


def _paint_png(panel: Panel, house: HouseStyle) -> bytes:
    canvas: Any = FigureCanvasAgg(_figure(panel, house, _PNG_DPI))
    canvas.figure.set_frameon(True)  # white, so that the text shows on a dark page too
    canvas.draw()
    file = io.BytesIO()
    Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB").save(file, "png", compress_level=3)
    return file.getvalue()


def _figure(panel: Panel, house: HouseStyle, dpi: int) -> Figure:
    width, height = panel.size
    figure = Figure((width / _POINTS_PER_INCH, height / _POINTS_PER_INCH), dpi=dpi, frameon=False)
    colour = _main_colour(house) if panel.takes_accent else BLUE
    for mark in panel.marks:
        style = {key: colour if key.endswith("color") and each == BLUE else each for key, each in mark.style.items()}
        if house.font and mark.kind == "text":
            style["fontsize"] = _fitting_size(style["text"], house.font)
        figure.add_artist(_artist(panel, replace(mark, style=style)))
    return figure


def _main_colour(house: HouseStyle) -> str:
    """Return the colour of the main marks: the accent, made darker if it could be taken for the orange of flags."""
    return darkened(house.link, 11) if math.dist(rgb(house.link), rgb(ORANGE)) < 100 else house.link


def _fitting_size(text: str, font: Font) -> float:
    """Return the size at which a label in this font fits the room that `text_width` gave it, give or take 2 points."""
    return math.floor(10 * min(FONT_SIZE * font.scale, (text_width(text) + 2) / (font.width(text) or 0.1))) / 10


def _artist(panel: Panel, mark: Mark) -> Artist:
    """Return the matplotlib artist for a mark, positioned in fractions of the whole figure."""
    (across, up), (width, height) = panel.position(mark.x, mark.y, mark.frame), panel.size
    x, y = (across + mark.shift[0]) / width, (up + mark.shift[1]) / height
    if mark.kind == "text":
        return Text(float(x), float(y), **mark.style)
    return Line2D(x, y, **mark.style) if mark.kind == "line" else Polygon(np.column_stack([x, y]), **mark.style)
