"""Has matplotlib draw panels as PNG, for Word. No Axes are made, as they are most of its cost."""

import io
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.text import Text
from PIL import Image

from reportgen.render.figures.canvas import Mark, Panel
from reportgen.render.figures.measures import FONT_SIZE
from reportgen.render.house import Font

_POINTS_PER_INCH, _DPI = 72, 220
_CJK_FONTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Hiragino Sans", "PingFang SC")


def png_files(panels: Mapping[Panel, Iterable[Mark]], font: Font | None) -> dict[str, bytes]:
    """Draw the marks of each panel, and return the PNG files by the panels' names."""
    with _registered(font) as families, _settings(families):
        return {panel.name: _png(panel, marks) for panel, marks in panels.items()}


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
def _settings(first_families: list[str]) -> Iterator[None]:
    """Apply the report's settings over matplotlib's defaults, whatever the user's matplotlibrc says."""
    installed = {font.name for font in font_manager.fontManager.ttflist}
    ours = {
        "font.family": [*first_families, "DejaVu Sans", *(name for name in _CJK_FONTS if name in installed)],
        "font.size": FONT_SIZE * 0.88,  # DejaVu is wider than the page's font
        "text.parse_math": False,
        "path.simplify": False,
        "path.snap": False,  # snapping to pixels would erase the short strokes that dots are made of
    }
    defaults: Any = {key: value for key, value in matplotlib.rcParamsDefault.items() if not key.startswith("backend")}
    with matplotlib.rc_context(defaults | ours), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def _png(panel: Panel, marks: Iterable[Mark]) -> bytes:
    figure = Figure((panel.size[0] / _POINTS_PER_INCH, panel.size[1] / _POINTS_PER_INCH), dpi=_DPI)
    for mark in marks:
        figure.add_artist(_artist(panel, mark))
    canvas: Any = FigureCanvasAgg(figure)
    canvas.draw()
    file = io.BytesIO()
    Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB").save(file, "png", compress_level=3)
    return file.getvalue()


def _artist(panel: Panel, mark: Mark) -> Artist:
    """Return the matplotlib artist for a mark, positioned in fractions of the whole figure."""
    x, y = (points / length for points, length in zip(panel.place(mark), panel.size, strict=True))
    if mark.kind == "text":
        return Text(float(x), float(y), va="center_baseline", rotation_mode="anchor", **mark.style)
    return Line2D(x, y, **mark.style) if mark.kind == "line" else Polygon(np.column_stack([x, y]), lw=0, **mark.style)
