"""Forest plots of the focus's effect: under each check, and in each level of a `by` column."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from reportgen.render.figures.canvas import SERIES, TALLEST, WIDE, Panel, Subject
from reportgen.results.analysis import plain
from reportgen.results.answer import Estimate
from reportgen.results.comparisons import LevelEffect, LevelError
from reportgen.results.thresholds import FOCUS_COMPARISONS, FOREST_LEVELS

Row = tuple[str, Sequence[Estimate | None]]  # a label, and an estimate for each of the answer's comparisons


def under_checks(subject: Subject) -> Iterator[Panel]:
    """Yield a forest plot of the focus's effect, as reported and under each sensitivity check."""
    results = subject.results
    if results.answer.effects:
        checks = [(subject.names.check(plain(each)), [one.value for one in each.effects]) for each in results.checks]
        yield _forest(subject, "answer", [(subject.words["as_reported"], _reported(subject)), *checks])


def by_level(subject: Subject) -> Iterator[Panel]:
    """Yield, for each `by` column, a forest plot of the focus's effect in each level and in all the rows."""
    for number, levels in enumerate(subject.results.by.values(), 1):
        if rows := _with_estimates(levels):
            panel = _forest(subject, f"by-{number}", [*rows, (subject.words["all_rows"], _reported(subject))])
            panel.rule(y=len(rows) - 0.5, lw=0.3)
            yield panel


def difference_title(subject: Subject, shown: bool) -> str:
    """Return the axis title for a difference in the response: as readers see it if `shown`, else as modelled."""
    response = subject.results.layout.response
    if response.transform == "log" and shown:
        return subject.words["percent_difference"].replace("{}", subject.names.column(response.column))
    name = subject.names.piece(plain(response)) if response.transform and not shown else subject.response
    return subject.words["difference"].replace("{}", name)


def _reported(subject: Subject) -> list[Estimate]:
    return [each.value for each in subject.results.answer.effects[:FOCUS_COMPARISONS]]


def _with_estimates(levels: Mapping[str, LevelEffect | LevelError]) -> list[Row]:
    """Return the forest plot's rows for those of the first `FOREST_LEVELS` levels that have an estimate."""
    first = list(levels.items())[:FOREST_LEVELS]
    return [(name, level.effects) for name, level in first if isinstance(level, LevelEffect) and any(level.effects)]


def _forest(subject: Subject, name: str, rows: Sequence[Row]) -> Panel:
    """Return a forest plot of these rows' estimates and intervals, with a dotted line at each reported estimate."""
    effects = subject.results.answer.effects[:FOCUS_COMPARISONS]
    count = len(effects)
    values = np.array(
        [[[e.shown, e.shown_low, e.shown_high] if e else [np.nan] * 3 for e in row[:count]] for _, row in rows]
    )
    panel = Panel.of_rows(name, WIDE, [label for label, _ in rows], min(13 + 6 * count, TALLEST / len(rows)))
    if count > 1:
        names = [subject.names.compared(plain(each.comparison)) for each in effects]
        panel.key([(label, *style) for label, style in zip(names, SERIES, strict=False)])
    panel.x_axis(difference_title(subject, shown=True), np.append(values, 0))
    panel.rule(x=0)
    for index, (effect, (colour, dashes)) in enumerate(zip(effects, SERIES, strict=False)):
        heights = np.arange(len(rows)) + 0.25 * (index - (count - 1) / 2)
        panel.rule(x=effect.value.shown, color=colour, lw=0.5, ls=":")
        panel.bars(heights, values[:, index, 1], values[:, index, 2], color=colour, lw=1.4, ls=dashes)
        panel.dots(values[:, index, 0], heights, 5.5, color=colour)
    return panel
