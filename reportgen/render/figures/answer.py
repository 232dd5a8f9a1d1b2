"""Page one's figure, for each goal."""

from collections.abc import Iterator

import numpy as np

from reportgen.render.figures.canvas import BLUE, GREY, WIDE, Panel, Subject
from reportgen.render.figures.forest import difference_title, effect_headline
from reportgen.render.figures.predictions import out_of_fold
from reportgen.render.numbers import digits
from reportgen.results.analysis import plain
from reportgen.results.answer import Comparison

_EFFECTS_SHOWN = 10


def headline(subject: Subject) -> Iterator[Panel]:
    """Yield the summary page's figure, which depends on the spec's `goal`.

    It shows observed against predicted values, standardised effects, or the effect of the predictor of interest.
    """
    drawings = {"prediction": out_of_fold, "explanation": _comparable_effects, "effect": effect_headline}
    return drawings[subject.spec.goal](subject)


def _comparable_effects(subject: Subject) -> Iterator[Panel]:
    """Yield a plot of the leading effects with their intervals, scaled to one SD of each numeric predictor."""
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
    """Return a suffix for a predictor's label that gives the size of one SD of it, as " (+2.5)" or " (×1.3)"; or "".

    The figure shows effects per SD, whereas the text may use another step.
    """
    if comparison.kind == "step" and comparison.per_sd != 1:
        return f" (+{digits(comparison.step * comparison.per_sd, 2)})"
    return f" (×{digits(1.1**comparison.per_sd, 2)})" if comparison.kind == "ratio" else ""
