"""The drawing of a panel's marks by matplotlib, as SVG or PNG. No Axes are made, as they are most of its cost."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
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

from reportgen.render.figures.canvas import INK, Mark, Panel
from reportgen.render.figures.measures import FONT_SIZE
from reportgen.render.figures.svg import minify

_POINTS_PER_INCH, _PNG_DPI = 72, 220
_CJK_FONTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Hiragino Sans", "PingFang SC")


@contextmanager
def house_style(kind: str) -> Iterator[None]:
    """Apply the report's style over matplotlib's defaults, whatever the user's matplotlibrc says."""
    installed = {font.name for font in font_manager.fontManager.ttflist} if kind == "png" else set()
    ours = {
        "font.family": ["DejaVu Sans", *(name for name in _CJK_FONTS if name in installed)],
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


def paint_svg(panel: Panel) -> bytes:
    file, no_metadata = io.StringIO(), dict.fromkeys(("Date", "Creator", "Format", "Type"))
    canvas: Any = FigureCanvasSVG(_figure(panel, _POINTS_PER_INCH))
    canvas.print_svg(file, metadata=no_metadata)
    return minify(file.getvalue()).encode()


def paint_png(panel: Panel) -> bytes:
    canvas: Any = FigureCanvasAgg(_figure(panel, _PNG_DPI))
    canvas.figure.set_frameon(True)  # white, so that the text shows on a dark page too
    canvas.draw()
    file = io.BytesIO()
    Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB").save(file, "png", compress_level=3)
    return file.getvalue()


def _figure(panel: Panel, dpi: int) -> Figure:
    width, height = panel.size
    figure = Figure((width / _POINTS_PER_INCH, height / _POINTS_PER_INCH), dpi=dpi, frameon=False)
    for mark in panel.marks:
        figure.add_artist(_artist(panel, mark))
    return figure


def _artist(panel: Panel, mark: Mark) -> Artist:
    """Return the matplotlib artist for a mark, positioned in fractions of the whole figure."""
    (across, up), (width, height) = panel.position(mark.x, mark.y, mark.frame), panel.size
    x, y = (across + mark.shift[0]) / width, (up + mark.shift[1]) / height
    if mark.kind == "text":
        return Text(float(x), float(y), **mark.style)
    return Line2D(x, y, **mark.style) if mark.kind == "line" else Polygon(np.column_stack([x, y]), **mark.style)
