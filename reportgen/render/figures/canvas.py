"""A panel: one set of axes with fixed margins, in the house style. Sizes are in points."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy
from numpy.typing import ArrayLike

from reportgen.arrays import Floats
from reportgen.render.figures.measures import FONT_SIZE, fitted_text, round_ticks, span_of, text_width
from reportgen.render.figures.svg import tidy
from reportgen.render.names import Names
from reportgen.results.analysis import Analysis
from reportgen.results.rows import RowData
from reportgen.spec.models import Spec

# Blue and orange differ in lightness as well as hue, for colour-blind readers and grey print.
INK, BLUE, ORANGE, GREY, LIGHT = "#22303c", "#17578c", "#c8650c", "#6b7680", "#dfe4e8"
SERIES = ((BLUE, "-"), (ORANGE, "--"), (INK, ":"), ("#4a9fd0", "-."))
MORE_SERIES = (("#1b7f5c", (0, (6, 1))), ("#a23b72", (0, (2, 2))), ("#a08a00", (0, (5, 1, 1, 1, 1, 1))), (GREY, "-"))
WIDE, HALF, THIRD = 350.0, 242.0, 160.0

_GRID_CELL = 2.5
_CJK_FONTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Hiragino Sans", "PingFang SC")


@dataclass(frozen=True)
class Subject:
    results: Analysis
    rows: RowData
    spec: Spec
    names: Names
    words: Mapping[str, str]
    scale: float = 1  # the response is drawn times this: a probability in percent


@contextmanager
def house_style(kind: str) -> Iterator[None]:
    """From matplotlib's defaults, whatever the user's matplotlibrc says."""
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


class Panel:
    def __init__(self, name: str, width: float, height: float, left: float = 36, bottom: float = 28) -> None:
        self.name, self.left, self.bottom = name, left, bottom
        self.width, self.height = width - left - 10, height - bottom - 8
        self.figure = Figure((width / 72, height / 72), dpi=72, frameon=False)
        # Ticks are most of matplotlib's cost, and a grid line with a label is all that these panels need of them.
        self.axes = self.figure.add_axes((left / width, bottom / height, self.width / width, self.height / height))
        self.axes.set_axis_off()
        self.axes.set_autoscale_on(False)
        self._taken: list[tuple[float, float, float, float]] = []

    @classmethod
    def of_rows(cls, name: str, width: float, labels: Sequence[str], row_height: float = 14) -> "Panel":
        """One labelled row for each item, the first on top at y = 0."""
        labels = [fitted_text(label, 0.45 * width) for label in labels]
        panel = cls(name, width, 36 + row_height * len(labels), left=10 + max(map(text_width, labels)))
        panel.axes.set_ylim(len(labels) - 0.5, -0.5)
        for place, label in enumerate(labels):
            panel.text(0, place, label, shift=(-6, 0), frame="y", ha="right")
        return panel

    def x_axis(self, title: str, values: ArrayLike, ticks: Mapping[float, str] | None = None) -> None:
        self.axes.set_xlim(span := span_of(values))
        ticks = round_ticks(*span, self.width, across=True) if ticks is None else ticks
        self.line(*_strokes(list(ticks), 0, 1), frame="x", color=LIGHT, lw=0.5, zorder=0)
        self.line([0, 1], [0, 0], frame="axes", color=GREY, lw=0.6)
        for place, label in ticks.items():
            self.text(place, 0, label, shift=(0, -8), frame="x", color=GREY)
        self.text(0.5, 0, fitted_text(title, self.width + 18), shift=(0, -20), frame="axes")

    def y_axis(self, title: str, values: ArrayLike, ticks: Mapping[float, str] | None = None) -> None:
        self.axes.set_ylim(span := span_of(values))
        ticks = round_ticks(*span, self.height, across=False) if ticks is None else ticks
        self._make_room(17 + max(map(text_width, ticks.values()), default=0))
        self.line(*_strokes(list(ticks), 0, 1)[::-1], frame="y", color=LIGHT, lw=0.5, zorder=0)
        for place, label in ticks.items():
            self.text(0, place, label, shift=(-3, 0), frame="y", ha="right", color=GREY)
        self.text(0, 0.5, fitted_text(title, self.height + 14), shift=(7 - self.left, 0), frame="axes", rotation=90)

    def _make_room(self, left: float) -> None:
        whole_width, whole_height = self.figure.get_size_inches() * 72
        self.left, self.width = left, self.width + self.left - left
        box = left / whole_width, self.bottom / whole_height, self.width / whole_width, self.height / whole_height
        self.axes.set_position(box)

    def _transform(self, frame: str) -> Any:
        frames = {"x": self.axes.get_xaxis_transform(), "y": self.axes.get_yaxis_transform()}
        return self.axes.transAxes if frame == "axes" else frames.get(frame, self.axes.transData)

    def line(self, x: ArrayLike, y: ArrayLike, frame: str = "data", **style: Any) -> None:
        self.axes.plot(x, y, transform=self._transform(frame), clip_on=False, **{"color": BLUE, **style})

    def dots(self, x: ArrayLike, y: ArrayLike, size: float = 4.5, **style: Any) -> None:
        """As one path of round-capped strokes, which is far smaller and quicker to print than a marker for each."""
        tiny = 1e-4 * np.ptp(self.axes.get_xlim())
        xs, ys = _strokes(y, np.asarray(x), np.asarray(x) + tiny)[::-1]
        self.line(xs, ys, lw=size, solid_capstyle="round", **{"zorder": 3, **style})

    def bars(self, at: ArrayLike, low: ArrayLike, high: ArrayLike, upright: bool = False, **style: Any) -> None:
        x, y = _strokes(at, low, high)[:: 1 if upright else -1]
        self.line(x, y, solid_capstyle="butt", **style)

    def rule(self, x: float | None = None, y: float | None = None, **style: Any) -> None:
        style = {"color": GREY, "lw": 0.8, **style}
        self.line([x, x], [0, 1], "x", **style) if x is not None else self.line([0, 1], [y, y], "y", **style)  # type: ignore[arg-type]

    def cloud(self, x: Floats, y: Floats, color: str = BLUE) -> None:
        """A dot for each occupied cell of a grid, darker for more rows. It keeps no row's exact values or order."""
        (left, right), (bottom, top) = self.axes.get_xlim(), self.axes.get_ylim()
        cells = int(self.width / _GRID_CELL), int(self.height / _GRID_CELL)
        counts, xs, ys = np.histogram2d(x, y, cells, ((left, right), (bottom, top)))
        dense = len(x) > 600
        shades = np.ceil(4 * np.log1p(counts) / np.log1p(max(counts.max(), 6)))
        for shade in np.unique(shades[shades > 0]):
            across, up = np.nonzero(shades == shade)
            alpha = (0.12 + 0.22 * shade) if dense else min(1, 0.45 + 0.14 * shade)
            self.dots(
                ((xs[1:] + xs[:-1]) / 2)[across],
                ((ys[1:] + ys[:-1]) / 2)[up],
                2.6 if dense else 3.4,
                alpha=alpha,
                color=color,
            )

    def text(
        self, x: float, y: float, text: str, shift: tuple[float, float] = (0, 0), frame: str = "data", **style: Any
    ) -> None:
        place = offset_copy(self._transform(frame), self.figure, *shift, units="points")
        style = {"ha": "center", "va": "center_baseline", "rotation_mode": "anchor", **style}
        self.axes.text(x, y, text, transform=place, **style)

    def labels(self, points: Sequence[tuple[float, float, str]]) -> None:
        """Each beside its point, where it fits and covers no other. Without such a place it is left out."""
        places = [self.axes.transData.transform(point[:2]) for point in points]
        self._taken += [(across - 3, across + 3, up - 3, up + 3) for across, up in places]
        for point in points:
            self._label(*point)

    def _label(self, x: float, y: float, text: str) -> None:
        text = fitted_text(text, self.width / 2)
        across, up = self.axes.transData.transform((x, y))
        for rise in (0, 7, -7):
            for side in (1, -1):
                start, end = sorted((across + 5 * side, across + (5 + text_width(text)) * side))
                box = start, end, up + rise - 4.5, up + rise + 4.5
                inside = self.left <= start and end <= self.left + self.width + 9 and box[2] >= self.bottom - 1
                if inside and not any(
                    a < end and start < b and c < box[3] and box[2] < d for a, b, c, d in self._taken
                ):
                    self._taken.append(box)
                    self.text(x, y, text, (5 * side, rise), ha="left" if side > 0 else "right", zorder=5)
                    return

    def key(self, entries: Sequence[tuple[str, str, Any]]) -> None:
        """A legend above the axes: text, colour and line style. The panel grows to hold it."""
        across, row, placed = 0.0, 0, []
        for text, colour, dashes in entries:
            text = fitted_text(text, self.width - 20)
            if across and across + 18 + text_width(text) > self.width:
                across, row = 0, row + 1
            placed.append((across, row, text, colour, dashes))
            across += 26 + text_width(text)
        whole_width, whole_height = self.figure.get_size_inches()
        self.figure.set_size_inches(whole_width, whole_height + 10 * (row + 1) / 72)
        self._make_room(self.left)
        for across, line, text, colour, dashes in placed:
            up = 1 + (10 * (row - line) + 9) / self.height
            self.line([across / self.width, (across + 14) / self.width], [up, up], "axes", color=colour, ls=dashes)
            self.text((across + 18) / self.width, up, text, frame="axes", ha="left")

    def save(self, kind: str) -> bytes:
        file = io.BytesIO()
        if kind == "png":
            self.figure.savefig(file, format="png", dpi=220, metadata={"Software": None})
            return file.getvalue()
        self.figure.savefig(file, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
        return tidy(file.getvalue().decode()).encode()


def _strokes(at: ArrayLike, low: ArrayLike, high: ArrayLike) -> tuple[Floats, Floats]:
    """Many separate segments as one line, broken by NaN."""
    at, low, high = np.broadcast_arrays(np.asarray(at, dtype=float), low, high)
    gap = np.full(at.shape, np.nan)
    return np.column_stack([at, at, gap]).ravel(), np.column_stack([low, high, gap]).ravel()
