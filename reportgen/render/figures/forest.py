"""The focus's effect in each level of a `by` column."""

from collections.abc import Iterator, Mapping

import numpy as np

from reportgen.render.figures.answer import difference_title
from reportgen.render.figures.canvas import SERIES, WIDE, Panel, Subject
from reportgen.results.analysis import plain
from reportgen.results.answer import Estimate
from reportgen.results.comparisons import LevelEffect, LevelError
from reportgen.results.thresholds import FOCUS_COMPARISONS, FOREST_LEVELS


def by_level(subject: Subject) -> Iterator[Panel]:
    for number, levels in enumerate(subject.results.by.values(), 1):
        if drawn := _with_estimates(levels):
            yield _forest(subject, f"by-{number}", drawn)


def _with_estimates(levels: Mapping[str, LevelEffect | LevelError]) -> dict[str, tuple[Estimate | None, ...]]:
    first = list(levels.items())[:FOREST_LEVELS]
    return {name: level.effects for name, level in first if isinstance(level, LevelEffect) and any(level.effects)}


def _forest(subject: Subject, name: str, levels: dict[str, tuple[Estimate | None, ...]]) -> Panel:
    overall = subject.results.answer.effects[:FOCUS_COMPARISONS]
    count = len(overall)
    rows = [*levels.values(), tuple(each.value for each in overall)]
    values = np.array(
        [[[e.shown, e.shown_low, e.shown_high] if e else [np.nan] * 3 for e in row[:count]] for row in rows]
    )
    height = min(13 + 6 * count, 480 / len(rows))
    panel = Panel.of_rows(name, WIDE, [*levels, subject.words["all_rows"]], height)
    if count > 1:
        names = [subject.names.compared(plain(each.comparison)) for each in overall]
        panel.key([(label, *style) for label, style in zip(names, SERIES, strict=False)])
    panel.x_axis(difference_title(subject, shown=True), np.append(values, 0))
    panel.rule(x=0)
    panel.rule(y=len(levels) - 0.5, lw=0.3)
    for place, (colour, dashes) in enumerate(SERIES[:count]):
        heights = np.arange(len(rows)) + 0.25 * (place - (count - 1) / 2)
        panel.rule(x=values[-1, place, 0], color=colour, lw=0.5, ls=":")
        panel.bars(heights, values[:, place, 1], values[:, place, 2], color=colour, lw=1.4, ls=dashes)
        panel.dots(values[:, place, 0], heights, 5.5, color=colour)
    return panel
