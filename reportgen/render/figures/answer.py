"""Page one's figure, for each goal, and the curves that stand in for slopes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from reportgen.render.figures.canvas import BLUE, GREY, HALF, MORE_SERIES, SERIES, WIDE, Panel, Subject
from reportgen.render.figures.measures import text_width
from reportgen.render.figures.predictions import out_of_fold
from reportgen.render.numbers import digits
from reportgen.results.analysis import plain
from reportgen.results.answer import Comparison, Curve, Line
from reportgen.results.thresholds import FOCUS_COMPARISONS

_EFFECTS_SHOWN = 10
_TALLEST = 480  # points, which leaves room on a page for the key and the caption
_LINE_STYLES = SERIES + MORE_SERIES


def headline(subject: Subject) -> Iterator[Panel]:
    drawings = {"prediction": out_of_fold, "explanation": _comparable_effects, "effect": _under_checks}
    return drawings[subject.spec.goal](subject)


def _response(subject: Subject) -> str:
    return subject.names.with_unit(subject.results.layout.response.column)


def _mean_title(subject: Subject) -> str:
    return subject.words["mean"].replace("{}", _response(subject))


def difference_title(subject: Subject, shown: bool) -> str:
    response = subject.results.layout.response
    if response.transform == "log" and shown:
        return subject.words["percent_difference"].replace("{}", subject.names.column(response.column))
    name = subject.names.piece(plain(response)) if response.transform and not shown else _response(subject)
    return subject.words["difference"].replace("{}", name)


def _comparable_effects(subject: Subject) -> Iterator[Panel]:
    everything = subject.results.answer.effects
    if not (effects := [each for each in everything if each.leading or len(everything) <= _EFFECTS_SHOWN]):
        return
    values = np.array([[each.value.estimate, each.value.ci_low, each.value.ci_high] for each in effects])
    values *= subject.scale * np.array([[each.comparison.per_sd] for each in effects])
    labels = [subject.names.compared(plain(each.comparison)) + _span_of(each.comparison) for each in effects]
    panel = Panel.of_rows("answer", WIDE, labels, 17 if len(effects) < 7 else 13)
    panel.x_axis(difference_title(subject, shown=False), np.append(values, 0))
    panel.rule(x=0)
    clear = np.array([each.value.direction != 0 for each in effects])
    for rows, colour in ((np.flatnonzero(clear), BLUE), (np.flatnonzero(~clear), GREY)):
        panel.bars(rows, values[rows, 1], values[rows, 2], color=colour, lw=1.4)
        panel.dots(values[rows, 0], rows, 5.5, color=colour)
    panel.dots(values[~clear, 0], np.flatnonzero(~clear), 3, color="white")
    yield panel


def _span_of(comparison: Comparison) -> str:
    """The standard deviation that a row of the figure is drawn for, which is not the step in the text."""
    if comparison.kind == "step" and comparison.per_sd != 1:
        return f" (+{digits(comparison.step * comparison.per_sd, 2)})"
    return f" (×{digits(1.1**comparison.per_sd, 2)})" if comparison.kind == "ratio" else ""


def _under_checks(subject: Subject) -> Iterator[Panel]:
    results = subject.results
    if not (effects := results.answer.effects[:FOCUS_COMPARISONS]):
        return
    rows = [[each.value for each in check.effects] for check in results.checks]
    rows.insert(0, [each.value for each in effects])
    values = np.array(
        [
            [[each.shown, each.shown_low, each.shown_high] if each else [np.nan] * 3 for each in row[: len(effects)]]
            for row in rows
        ]
    )
    labels = [subject.words["as_reported"], *(subject.names.check(plain(check)) for check in results.checks)]
    panel = Panel.of_rows("answer", WIDE, labels, 13 + 6 * len(effects))
    if len(effects) > 1:
        names = [subject.names.compared(plain(each.comparison)) for each in effects]
        panel.key([(name, *style) for name, style in zip(names, SERIES, strict=False)])
    panel.x_axis(difference_title(subject, shown=True), np.append(values, 0))
    panel.rule(x=0)
    for place, (colour, dashes) in enumerate(SERIES[: len(effects)]):
        heights = np.arange(len(rows)) + 0.25 * (place - (len(effects) - 1) / 2)
        panel.rule(x=values[0, place, 0], color=colour, lw=0.5, ls=":")
        panel.bars(heights, values[:, place, 1], values[:, place, 2], color=colour, lw=1.4, ls=dashes)
        panel.dots(values[:, place, 0], heights, 5.5, color=colour)
    yield panel


def curves(subject: Subject) -> Iterator[Panel]:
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
    many = len(curve.lines) > len(SERIES)
    panel = Panel(name, WIDE, 200) if many else Panel(name, HALF, 145)
    x = np.array(curve.points)
    panel.y_axis(_mean_title(subject), [[line.low, line.fitted, line.high] for line in curve.lines])
    panel.x_axis(subject.names.with_unit(curve.column), x)
    _add_key(subject, curve, panel)
    for line, (colour, dashes) in zip(curve.lines, _LINE_STYLES, strict=False):
        panel.line(x, line.fitted, color=colour, ls=dashes)
        if np.isfinite([line.low, line.high]).all():
            band = [*x, *x[::-1]], [*line.low, *line.high[::-1]]
            panel.axes.fill(*band, colour, alpha=0.06 if many else 0.13, lw=0, clip_on=False)
    return panel


def _at_levels(subject: Subject, curve: Curve, name: str) -> Panel:
    """A row for each level, which leaves room for its name however many there are."""
    labels, count = [f"{subject.names.column(curve.column)}: {level}" for level in curve.points], len(curve.lines)
    if max(map(text_width, labels)) > 0.45 * WIDE:
        labels = list(map(str, curve.points))
    panel = Panel.of_rows(name, WIDE, labels, min(8 + 6 * count, _TALLEST / len(labels)))
    panel.x_axis(_mean_title(subject), [[line.low, line.fitted, line.high] for line in curve.lines])
    _add_key(subject, curve, panel)
    rows = np.arange(len(labels))
    panel.bars(rows[1:] - 0.5, *panel.axes.get_xlim(), color=GREY, lw=0.3)
    for place, (line, (colour, dashes)) in enumerate(zip(curve.lines, _LINE_STYLES, strict=False)):
        heights = rows + (place - (count - 1) / 2) / (count + 1.3)
        panel.bars(heights, line.low, line.high, color=colour, ls=dashes)
        panel.dots(line.fitted, heights, color=colour)
    return panel
