"""Figures of the focus's effect: by level, by nested model, by group, along a line, and under each check."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from reportgen.render.figures.canvas import BLUE, DOTTED, ORANGE, SERIES, SOLID, TALLEST, WIDE, Panel, Subject
from reportgen.render.figures.event_study import event_study
from reportgen.render.numbers import common_resolution, rounded
from reportgen.render.views.goal_effect import choose_headline
from reportgen.results.analysis import plain
from reportgen.results.answer import RATIOS, Estimate
from reportgen.results.comparisons import LevelEffect, LevelError
from reportgen.results.thresholds import FOCUS_COMPARISONS, FOREST_LEVELS

Row = tuple[str, Sequence[Estimate | None]]  # a label, and an estimate for each of the answer's comparisons


def effect_headline(subject: Subject) -> Iterator[Panel]:
    """Yield the summary page's plot of the effect of the predictor of interest, as `choose_headline` selects it."""
    results, words = subject.results, subject.words
    kind, column = _headline(subject)
    if column:
        yield _levels(subject, "answer", column, numbered=True)
    elif kind == "nested":
        models = results.nested_models
        rows: list[Row] = [(name, model.effects) for name, model in models.items() if any(model.effects)]
        if not any(set(model.terms) == set(results.final_model.terms) for model in models.values()):
            rows.append((words["as_reported"], _reported(subject)))
        yield _forest(subject, "answer", rows)
    elif kind == "event_study":
        yield event_study(subject)
    elif kind == "groups":
        yield _groups(subject)
    elif kind == "slope":
        yield _slope(subject)
    elif kind == "checks":
        checks = [(subject.names.check(plain(each)), [one.value for one in each.effects]) for each in results.checks]
        yield _forest(subject, "answer", [(words["as_reported"], _reported(subject)), *checks])


def by_level(subject: Subject) -> Iterator[Panel]:
    """Yield a forest plot of the effect in each subgroup for each `by` column, unless the summary page has it."""
    for number, (column, levels) in enumerate(subject.results.by.items(), 1):
        if _with_estimates(levels) and column != _headline(subject)[1]:
            yield _levels(subject, f"by-{number}", column)


def _headline(subject: Subject) -> tuple[str | None, str | None]:
    parts = ("answer", "layout", "by", "by_tests", "nested_models", "arms", "adjusted_means", "checks", "event_study")
    return choose_headline(plain({name: getattr(subject.results, name) for name in parts}), subject.spec.confidence)


def _levels(subject: Subject, name: str, column: str, numbered: bool = False) -> Panel:
    """Return a forest plot of the effect in each level and overall. `numbered` adds each estimate to its label."""
    levels = _with_estimates(subject.results.by[column])
    rows = [(subject.names.level(column, level), effects) for level, effects in levels]
    rows.append((subject.words["all_rows"], _reported(subject)))
    if numbered and len(subject.results.answer.effects) == 1:
        sign = "%" * (subject.results.layout.response.transform == "log" and subject.spec.measure == "difference")
        finest = common_resolution(plain([value for _, (value,) in rows]))
        rows = [(f"{label}: {rounded(value.shown, finest)}{sign}", [value]) for label, (value,) in rows if value]
    panel = _forest(subject, name, rows)
    panel.rule(y=len(rows) - 1.5, lw=0.3)
    return panel


def _groups(subject: Subject) -> Panel:
    """Plot each arm's adjusted mean with its interval and, where it is on the same scale, the arm's plain mean."""
    results, spec, words = subject.results, subject.spec, subject.words
    response, focus = results.layout.response, results.layout.terms[results.layout.focus or ""][0].column
    means = {level: mean for level, mean in results.adjusted_means.items() if not results.arms[level].withheld}
    adjusted = subject.scale * np.array([[each.shown, each.shown_low, each.shown_high] for each in means.values()])
    described = [results.arms[level].columns.get(response.column) for level in means]
    # A plain mean is no geometric mean, rate or weighted mean.
    has_raw = results.answer.adjusted_for and not (response.transform or spec.exposure or spec.weights)
    raw = [subject.scale * (d.shares[1] if d.shares else d.mean) if d and has_raw else np.nan for d in described]
    labels = subject.names.levels(focus, means)
    if {label.lower() for label in labels} <= {"yes", "no", "true", "false"}:  # which name nothing
        labels = [f"{subject.names.capitalised(subject.names.column(focus))}: {label}" for label in labels]
    panel, rows = Panel.of_rows("answer", WIDE, labels, 22 if len(labels) < 7 else 15), np.arange(len(labels))
    title = words["typical" if response.transform else "mean"].replace("{}", subject.response)
    panel.x_axis(title, np.append(adjusted, raw))
    offset = 0.17 if has_raw else 0
    if has_raw:
        panel.key([(words["unadjusted"], ORANGE, None), (words["adjusted"], BLUE, SOLID)])
        panel.dots(raw, rows - offset, 5.5, color=ORANGE)
    panel.bars(rows + offset, adjusted[:, 1], adjusted[:, 2], lw=1.4)
    panel.dots(adjusted[:, 0], rows + offset, 5.5)
    return panel


def _slope(subject: Subject) -> Panel:
    """Plot the difference from the response at the focus's mean, along the focus's range, with a confidence band."""
    (effect,) = subject.results.answer.effects
    comparison, value, column = effect.comparison, effect.value, subject.results.columns[effect.comparison.name]
    mean = column.mean or 0
    x = np.sort(np.append(np.linspace(column.minimum or 0, column.maximum or 0, 40), mean))
    steps = np.log(x / mean) / np.log1p(comparison.step) if comparison.kind == "ratio" else (x - mean) / comparison.step
    lines = np.outer([value.ci_low, value.estimate, value.ci_high], steps)
    if subject.results.layout.response.transform == "log":
        lines = 100 * np.expm1(np.minimum(lines, 50))
    panel = Panel("answer", WIDE, 140)
    panel.y_axis(subject.difference, lines)
    panel.x_axis(subject.names.with_unit(column.name), x)
    panel.rule(y=0)
    panel.band(x, lines[0], lines[2])
    panel.line(x, lines[1])
    return panel


def difference_title(subject: Subject, shown: bool) -> str:
    """Return the axis title for a difference in the response: as readers see it if `shown`, else as modelled."""
    response = subject.results.layout.response
    if shown and subject.spec.measure != "difference":
        return subject.words[subject.spec.measure]
    if response.transform == "log" and shown:
        return subject.words["percent_difference"].replace("{}", subject.names.column(response.column))
    name = subject.names.piece(plain(response)) if response.transform and not shown else subject.response
    name = name.replace("(%)", f"({subject.words['percentage_points']})")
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
    no_effect = int(subject.spec.measure in RATIOS)
    panel.x_axis(difference_title(subject, shown=True), np.append(values, no_effect))
    panel.rule(x=no_effect)
    for index, (effect, (colour, dashes)) in enumerate(zip(effects, SERIES, strict=False)):
        heights = np.arange(len(rows)) + 0.25 * (index - (count - 1) / 2)
        panel.rule(x=effect.value.shown, color=colour, lw=0.5, dashes=DOTTED)
        panel.bars(heights, values[:, index, 1], values[:, index, 2], color=colour, lw=1.4, dashes=dashes)
        panel.dots(values[:, index, 0], heights, 5.5, color=colour)
    return panel
