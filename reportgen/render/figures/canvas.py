"""The `Panel`: one set of axes with fixed margins. It collects marks, which painting.py turns into SVG or PNG.

Sizes are in points. Styles are the few of matplotlib's keywords that svg.py also knows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from reportgen.arrays import Floats
from reportgen.render.figures.measures import fitted_text, round_ticks, span_of, text_width, wrapped_text
from reportgen.render.names import Names
from reportgen.results.analysis import Analysis
from reportgen.results.rows import RowData
from reportgen.spec.models import Spec

# Blue and orange differ in lightness as well as hue, for colour-blind readers and grey print.
INK, BLUE, ORANGE, GREY, LIGHT = "#22303c", "#17578c", "#c8650c", "#6b7680", "#dfe4e8"
# A line's `dashes` are the lengths of its strokes and gaps in turn, as multiples of its width.
SOLID, DASHED, DOTTED = (), (3.7, 1.6), (1, 1.65)
SERIES = ((BLUE, SOLID), (ORANGE, DASHED), (INK, DOTTED), ("#4a9fd0", (6.4, 1.6, 1, 1.6)))
MORE_SERIES = (("#1b7f5c", (6, 1)), ("#a23b72", (2, 2)), ("#a08a00", (5, 1, 1, 1, 1, 1)), (GREY, SOLID))
WIDE, HALF, THIRD = 350.0, 242.0, 160.0
TALLEST = 480  # which leaves room on a page for the key and the caption

_GRID_CELL = 2.5
_LINE_HEIGHT, _TWO_LINE_ROW = 8.0, 19.0
_MOST_WRAPPED_ROWS = 12

# Which of x and y are in the data's units. Any other runs from 0 to 1 across the axes.
Frame = Literal["data", "x", "y", "axes"]


@dataclass(frozen=True)
class Subject:
    """What the figures are drawn from: the results, the plotted rows, the spec, and the labels."""

    results: Analysis
    rows: RowData
    spec: Spec
    names: Names
    words: Mapping[str, str]
    scale: float = 1  # the response is drawn times this: a probability in percent

    @property
    def response(self) -> str:
        """The response's label, with its unit."""
        return self.names.with_unit(self.results.layout.response.column)

    @property
    def difference(self) -> str:
        """The title of an axis of differences in the response, with their unit, as in "Difference (kg)"."""
        response = self.results.layout.response
        unit = self.names.unit(response.column)
        is_in_points = unit == "%" or self.scale != 1
        unit = "%" if response.transform == "log" else self.words["percentage_points"] if is_in_points else unit
        return self.words["plain_difference"] + (f" ({unit})" if unit else "")


@dataclass(frozen=True)
class Mark:
    """One line, filled area or piece of text in a panel. `shift` moves it by so many points."""

    kind: Literal["line", "area", "text"]
    x: ArrayLike
    y: ArrayLike
    frame: Frame
    style: Mapping[str, Any]
    shift: tuple[float, float] = (0, 0)


class Panel:
    """One plot, as a list of marks. `width` and `height` are those of its axes, and `size` includes the margins."""

    def __init__(self, name: str, width: float, height: float, left: float = 36, bottom: float = 28) -> None:
        self.name, self.size, self.left, self.bottom = name, (width, height), left, bottom
        self.width, self.height = width - left - 10, height - bottom - 8
        self.x_span, self.y_span = (0.0, 1.0), (0.0, 1.0)
        self.marks: list[Mark] = []
        self.takes_accent = True  # whether a house style's accent is painted in place of BLUE
        self._taken: list[tuple[float, float, float, float]] = []

    @classmethod
    def of_rows(cls, name: str, width: float, labels: Sequence[str], row_height: float = 14) -> "Panel":
        """Return a panel with a row for each label, the first on top at y = 0. A few rows may grow to wrap labels."""
        room, may_wrap = 0.45 * width, len(labels) <= _MOST_WRAPPED_ROWS or row_height >= _TWO_LINE_ROW
        texts = [wrapped_text(label, room) if may_wrap else [fitted_text(label, room)] for label in labels]
        if any(len(lines) > 1 for lines in texts):
            row_height = max(row_height, _TWO_LINE_ROW)
        left = 10 + max(text_width(line) for lines in texts for line in lines)
        panel = cls(name, width, 36 + row_height * len(labels), left)
        panel.y_span = len(labels) - 0.5, -0.5
        for row, lines in enumerate(texts):
            for number, line in enumerate(lines):
                rise = _LINE_HEIGHT * ((len(lines) - 1) / 2 - number)
                panel.text(0, row, line, shift=(-6, rise), frame="y", ha="right")
        return panel

    def position(self, x: ArrayLike, y: ArrayLike, frame: Frame = "data") -> tuple[Floats, Floats]:
        """Convert coordinates in `frame` to points from the panel's bottom left corner."""
        left, right = self.x_span if frame in ("data", "x") else (0, 1)
        bottom, top = self.y_span if frame in ("data", "y") else (0, 1)
        across = self.left + self.width * (np.asarray(x, dtype=float) - left) / (right - left)
        return across, self.bottom + self.height * (np.asarray(y, dtype=float) - bottom) / (top - bottom)

    def place(self, mark: Mark) -> tuple[Floats, Floats]:
        """Return a mark's coordinates in points from the panel's bottom left corner."""
        across, up = self.position(mark.x, mark.y, mark.frame)
        return across + mark.shift[0], up + mark.shift[1]

    def x_axis(self, title: str, values: ArrayLike, ticks: Mapping[float, str] | None = None) -> None:
        """Set the x range to cover `values`, and add its grid lines, tick labels and title."""
        self.x_span = span_of(values)
        ticks = round_ticks(*self.x_span, self.width, across=True) if ticks is None else ticks
        self.line(*_strokes(list(ticks), 0, 1), frame="x", color=LIGHT, lw=0.5, zorder=0)
        self.line([0, 1], [0, 0], frame="axes", color=GREY, lw=0.6)
        for tick, label in ticks.items():
            self.text(tick, 0, label, shift=(0, -8), frame="x", color=GREY)
        self.text(0.5, 0, fitted_text(title, self.width + 18), shift=(0, -20), frame="axes")

    def y_axis(self, title: str, values: ArrayLike, ticks: Mapping[float, str] | None = None) -> None:
        """Set the y range to cover `values`, add its grid lines, tick labels and title, and fit the left margin."""
        self.y_span = span_of(values)
        ticks = round_ticks(*self.y_span, self.height, across=False) if ticks is None else ticks
        left = 17 + max(map(text_width, ticks.values()), default=0)
        self.left, self.width = left, self.width + self.left - left
        self.line(*_strokes(list(ticks), 0, 1)[::-1], frame="y", color=LIGHT, lw=0.5, zorder=0)
        for tick, label in ticks.items():
            self.text(0, tick, label, shift=(-3, 0), frame="y", ha="right", color=GREY)
        self.text(0, 0.5, fitted_text(title, self.height + 14), shift=(7 - self.left, 0), frame="axes", rotation=90)

    def line(self, x: ArrayLike, y: ArrayLike, frame: Frame = "data", **style: Any) -> None:
        defaults = {"color": BLUE, "lw": 1.2, "dashes": SOLID, "solid_capstyle": "projecting", "zorder": 2}
        self.marks.append(Mark("line", x, y, frame, defaults | style))

    def band(self, x: ArrayLike, low: ArrayLike, high: ArrayLike, color: str = BLUE, alpha: float = 0.13) -> None:
        """Shade the area between two curves, such as the ends of a confidence band."""
        outline = np.append(x, np.flip(x)), np.append(low, np.flip(high))
        self.marks.append(Mark("area", *outline, "data", {"color": color, "alpha": alpha, "zorder": 1}))

    def dots(self, x: ArrayLike, y: ArrayLike, size: float = 4.5, **style: Any) -> None:
        """Add dots, as one path of round strokes, which is far smaller and quicker to print than a marker for each."""
        tiny = 1e-4 * np.ptp(self.x_span)
        xs, ys = _strokes(y, np.asarray(x), np.asarray(x) + tiny)[::-1]
        self.line(xs, ys, lw=size, solid_capstyle="round", **{"zorder": 3, **style})

    def bars(self, at: ArrayLike, low: ArrayLike, high: ArrayLike, upright: bool = False, **style: Any) -> None:
        """Add a segment from `low` to `high` at each position in `at`: horizontal, or vertical if `upright`."""
        x, y = _strokes(at, low, high)[:: 1 if upright else -1]
        self.line(x, y, solid_capstyle="butt", **style)

    def rule(self, x: float | None = None, y: float | None = None, **style: Any) -> None:
        """Add a reference line across the axes: vertical at `x`, or horizontal at `y`."""
        style = {"color": GREY, "lw": 0.8, **style}
        if x is not None:
            self.line([x, x], [0, 1], "x", **style)
        if y is not None:
            self.line([0, 1], [y, y], "y", **style)

    def cloud(self, x: Floats, y: Floats, color: str = BLUE) -> None:
        """Add a binned scatter plot, darker where there are more rows. It keeps no row's exact values or order."""
        cells = int(self.width / _GRID_CELL), int(self.height / _GRID_CELL)
        counts, xs, ys = np.histogram2d(x, y, cells, (self.x_span, self.y_span))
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
        self, x: float, y: float, text: str, shift: tuple[float, float] = (0, 0), frame: Frame = "data", **style: Any
    ) -> None:
        """Add a line of text whose middle is at the height of (x, y), moved by `shift` points."""
        defaults = {"text": text, "color": INK, "ha": "center", "zorder": 3}
        self.marks.append(Mark("text", x, y, frame, defaults | style, shift))

    def labels(self, points: Sequence[tuple[float, float, str]]) -> None:
        """Label each (x, y, text) point on a side where the text fits and covers no other, or else not at all."""
        positions = [tuple(map(float, self.position(x, y))) for x, y, _ in points]
        self._taken += [(across - 3, across + 3, up - 3, up + 3) for across, up in positions]
        for point in points:
            self._label(*point)

    def _label(self, x: float, y: float, text: str) -> None:
        text = fitted_text(text, self.width / 2)
        across, up = map(float, self.position(x, y))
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
        """Add a legend of (text, colour, dashes) entries above the axes. The panel grows to hold it.

        An entry whose dashes are None is drawn as a dot.
        """
        across, row, placed = 0.0, 0, []
        for text, colour, dashes in entries:
            text = fitted_text(text, self.width - 20)
            if across and across + 18 + text_width(text) > self.width:
                across, row = 0, row + 1
            placed.append((across, row, text, colour, dashes))
            across += 26 + text_width(text)
        self.size = self.size[0], self.size[1] + 10 * (row + 1)
        for across, line, text, colour, dashes in placed:
            up = 1 + (10 * (row - line) + 9) / self.height
            ends = (10, 10.01) if dashes is None else (0, 14)
            style: Any = {"lw": 5.5, "solid_capstyle": "round"} if dashes is None else {"dashes": dashes}
            self.line([(across + end) / self.width for end in ends], [up, up], "axes", color=colour, **style)
            self.text((across + 18) / self.width, up, text, frame="axes", ha="left")


def _strokes(at: ArrayLike, low: ArrayLike, high: ArrayLike) -> tuple[Floats, Floats]:
    """Return the coordinates of many separate segments as those of one line, broken by NaN."""
    at, low, high = np.broadcast_arrays(np.asarray(at, dtype=float), low, high)
    breaks = np.full(at.shape, np.nan)
    return np.column_stack([at, at, breaks]).ravel(), np.column_stack([low, high, breaks]).ravel()
