"""Page one's figure, for each goal, and the curves that stand in for slopes."""

from collections.abc import Iterator

import numpy as np

from reportgen.render.figures.canvas import BLUE, GREY, HALF, ORANGE, SERIES, WIDE, Panel, Subject
from reportgen.render.figures.measures import fitted_text
from reportgen.render.numbers import digits, exact
from reportgen.results.analysis import plain
from reportgen.results.answer import Comparison

_EFFECTS_SHOWN = 10
_FOCUS_SHOWN = 3


def headline(subject: Subject) -> Iterator[Panel]:
    drawings = {"prediction": _out_of_fold, "explanation": _comparable_effects, "effect": _under_checks}
    return drawings[subject.spec.goal](subject)


def _response(subject: Subject) -> str:
    return subject.names.with_unit(subject.results.layout.response.column)


def _difference_title(subject: Subject, shown: bool) -> str:
    response = subject.results.layout.response
    if response.transform == "log" and shown:
        return subject.words["percent_difference"].replace("{}", subject.names.column(response.column))
    name = subject.names.piece(plain(response)) if response.transform and not shown else _response(subject)
    return subject.words["difference"].replace("{}", name)


def _out_of_fold(subject: Subject) -> Iterator[Panel]:
    if subject.rows.out_of_fold is None:
        return
    predicted, observed = subject.rows.out_of_fold
    # One wild prediction must not flatten the rest. It is drawn at the edge.
    predicted = np.clip(predicted, observed.min() - np.ptp(observed) / 4, observed.max() + np.ptp(observed) / 4)
    both = np.concatenate([predicted, observed])
    panel = Panel("answer", WIDE, 180)
    panel.y_axis(subject.words["observed"], both)
    panel.x_axis(subject.words["predicted"].replace("{}", _response(subject)), both)
    panel.line([both.min(), both.max()], [both.min(), both.max()], color=ORANGE, lw=0.9)
    panel.cloud(predicted, observed)
    yield panel


def _comparable_effects(subject: Subject) -> Iterator[Panel]:
    everything = subject.results.answer.effects
    if not (effects := [each for each in everything if each.leading or len(everything) <= _EFFECTS_SHOWN]):
        return
    values = np.array([[each.value.estimate, each.value.ci_low, each.value.ci_high] for each in effects])
    values *= np.array([[each.comparison.per_sd] for each in effects])
    labels = [subject.names.compared(plain(each.comparison)) + _span_of(each.comparison) for each in effects]
    panel = Panel.of_rows(
        "answer",
        WIDE,
        labels,
        17 if len(effects) < 7 else 13,
    )
    panel.x_axis(_difference_title(subject, shown=False), np.append(values, 0))
    panel.rule(x=0)
    clear = np.array([each.value.direction != 0 for each in effects])
    for rows, colour in ((np.flatnonzero(clear), BLUE), (np.flatnonzero(~clear), GREY)):
        panel.bars(rows, values[rows, 1], values[rows, 2], color=colour, lw=1.4)
        panel.dots(values[rows, 0], rows, 5.5, color=colour)
    panel.dots(values[~clear, 0], np.flatnonzero(~clear), 3, color="white")
    yield panel


def _span_of(comparison: Comparison) -> str:
    """The standard deviation that a row of the figure is drawn for, which is not the step in the text."""
    if comparison.kind == "step":
        return f" (+{digits(comparison.step * comparison.per_sd, 2)})"
    return f" (×{digits(1.1**comparison.per_sd, 2)})" if comparison.kind == "ratio" else ""


def _under_checks(subject: Subject) -> Iterator[Panel]:
    results = subject.results
    if not (effects := results.answer.effects[:_FOCUS_SHOWN]):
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
    panel.x_axis(_difference_title(subject, shown=True), np.append(values, 0))
    panel.rule(x=0)
    for place, (colour, dashes) in enumerate(SERIES[: len(effects)]):
        heights = np.arange(len(rows)) + 0.25 * (place - (len(effects) - 1) / 2)
        panel.rule(x=values[0, place, 0], color=colour, lw=0.5, ls=":")
        panel.bars(heights, values[:, place, 1], values[:, place, 2], color=colour, lw=1.4, ls=dashes)
        panel.dots(values[:, place, 0], heights, 5.5, color=colour)
    yield panel


def curves(subject: Subject) -> Iterator[Panel]:
    names = subject.names
    for number, curve in enumerate(subject.results.answer.curves, 1):
        levels = [point for point in curve.points if isinstance(point, str)]
        x = np.arange(len(levels), dtype=float) if levels else np.array(curve.points)
        panel = Panel(f"curve-{number}", HALF, 155)
        if curve.by:
            values = [line.at if isinstance(line.at, str) else exact(line.at) for line in curve.lines]
            panel.key(
                [(f"{names.column(curve.by)}: {value}", *style) for value, style in zip(values, SERIES, strict=False)]
            )
        panel.y_axis(_response(subject), [[line.low, line.fitted, line.high] for line in curve.lines])
        ticks = {place: fitted_text(level, panel.width / len(x) - 3) for place, level in zip(x, levels, strict=False)}
        panel.x_axis(names.with_unit(curve.column), [-0.4, len(x) - 0.6] if levels else x, ticks or None)
        for place, (line, (colour, dashes)) in enumerate(zip(curve.lines, SERIES, strict=False)):
            at = x + 0.1 * (place - (len(curve.lines) - 1) / 2) * bool(levels)
            panel.line(at, line.fitted, color=colour, ls=dashes)
            if levels:
                panel.bars(at, line.low, line.high, upright=True, color=colour, lw=0.8)
                panel.dots(at, line.fitted, color=colour)
            elif np.isfinite([line.low, line.high]).all():
                panel.axes.fill([*x, *x[::-1]], [*line.low, *line.high[::-1]], colour, alpha=0.13, lw=0, clip_on=False)
        yield panel
