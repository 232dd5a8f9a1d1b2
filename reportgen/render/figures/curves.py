"""Figures of the fitted response along a predictor that no single slope describes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from reportgen.render.figures.canvas import GREY, HALF, MORE_SERIES, SERIES, TALLEST, WIDE, Panel, Subject
from reportgen.render.figures.measures import text_width
from reportgen.results.answer import Curve, Line

_LINE_STYLES = SERIES + MORE_SERIES


def curves(subject: Subject) -> Iterator[Panel]:
    """Yield a plot of the fitted mean, with its interval, along each predictor that no single slope describes."""
    for number, curve in enumerate(subject.results.answer.curves, 1):
        draw = _at_levels if isinstance(curve.points[0], str) else _along_numbers
        lines = tuple(_scaled(line, subject.scale) for line in curve.lines)
        yield draw(subject, replace(curve, lines=lines), f"curve-{number}")


def _scaled(line: Line, scale: float) -> Line:
    return Line(line.at, *(tuple(scale * np.array(each)) for each in (line.fitted, line.low, line.high)))


def _add_key(subject: Subject, curve: Curve, panel: Panel) -> None:
    if curve.by:
        values = [
            line.at if isinstance(line.at, str) else subject.names.value(curve.by, line.at) for line in curve.lines
        ]
        labels = [f"{subject.names.column(curve.by)}: {value}" for value in values]
        panel.key([(label, *style) for label, style in zip(labels, _LINE_STYLES, strict=False)])


def _along_numbers(subject: Subject, curve: Curve, name: str) -> Panel:
    """Plot the fitted mean along a numeric predictor, as lines with confidence bands."""
    many = len(curve.lines) > len(SERIES)
    panel = Panel(name, WIDE, 200) if many else Panel(name, HALF, 145)
    x = np.array(curve.points)
    panel.y_axis(_mean_title(subject), [[line.low, line.fitted, line.high] for line in curve.lines])
    panel.x_axis(subject.names.with_unit(curve.column), x)
    _add_key(subject, curve, panel)
    for line, (colour, dashes) in zip(curve.lines, _LINE_STYLES, strict=False):
        panel.line(x, line.fitted, color=colour, dashes=dashes)
        if np.isfinite([line.low, line.high]).all():
            panel.band(x, line.low, line.high, colour, alpha=0.06 if many else 0.13)
    return panel


def _at_levels(subject: Subject, curve: Curve, name: str) -> Panel:
    """Plot the fitted mean at each level of a categorical predictor, one level to a row so that names have room."""
    labels, count = [f"{subject.names.column(curve.column)}: {level}" for level in curve.points], len(curve.lines)
    if max(map(text_width, labels)) > 0.45 * WIDE:
        labels = list(map(str, curve.points))
    panel = Panel.of_rows(name, WIDE, labels, min(8 + 6 * count, TALLEST / len(labels)))
    panel.x_axis(_mean_title(subject), [[line.low, line.fitted, line.high] for line in curve.lines])
    _add_key(subject, curve, panel)
    rows = np.arange(len(labels))
    panel.bars(rows[1:] - 0.5, *panel.x_span, color=GREY, lw=0.3)
    for index, (line, (colour, dashes)) in enumerate(zip(curve.lines, _LINE_STYLES, strict=False)):
        heights = rows + (index - (count - 1) / 2) / (count + 1.3)
        panel.bars(heights, line.low, line.high, color=colour, dashes=dashes)
        panel.dots(line.fitted, heights, color=colour)
    return panel


def _mean_title(subject: Subject) -> str:
    return subject.words["mean"].replace("{}", subject.response)
