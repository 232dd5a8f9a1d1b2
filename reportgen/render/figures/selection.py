"""Figures of the model selection, and of its stability."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from reportgen.arrays import Floats
from reportgen.render.figures.canvas import BLUE, GREY, HALF, ORANGE, SERIES, SOLID, WIDE, Panel, Subject
from reportgen.render.numbers import exact, percent
from reportgen.results.thresholds import STABILITY_TERMS


def steps(subject: Subject) -> Iterator[Panel]:
    """Yield a plot of the criterion's value after each step of a stepwise search."""
    selection = subject.results.selection
    values = np.array([selection.start, *(step.value for step in selection.steps)])
    if len(selection.steps) < 2 or not selection.measure or not np.isfinite(values).any():
        return
    x = np.arange(len(values))
    panel = Panel("steps", WIDE, 125)
    panel.y_axis(subject.words[selection.measure], values)
    panel.x_axis(subject.words["step"], x, {step: str(step) for step in x[:: math.ceil(len(x) / 12)].tolist()})
    panel.line(x, values)
    panel.dots(x, values, 4.5 if len(x) < 40 else 2.5)
    panel.dots(x[-1:], values[-1:], 6.5, color=ORANGE)
    yield panel


def penalty_path(subject: Subject) -> Iterator[Panel]:
    """Yield plots of the lasso or ridge coefficients, and of the cross-validated error, against the penalty."""
    selection = subject.results.selection
    if selection.path is None or selection.penalty is None:
        return
    path, x, chosen = selection.path, np.log10(selection.path.penalties), math.log10(selection.penalty)
    powers = range(math.ceil(x.min()), math.floor(x.max()) + 1)
    ticks = {float(power): str(exact(10.0**power)) for power in powers[:: math.ceil(len(powers) / 5) or 1]}

    def start(name: str, title: str, values: Floats, key: Sequence[tuple[str, str, Any]] = ()) -> Panel:
        panel = Panel(name, HALF, 165)
        if key:
            panel.key(key)
        panel.y_axis(subject.words[title], values)
        panel.x_axis(subject.words["penalty"], x, ticks)
        panel.rule(x=chosen, lw=1.6, alpha=0.5)
        return panel

    named = dict(zip(path.slopes, SERIES, strict=False))
    key = [(subject.names.term(name), *style) for name, style in named.items()]
    panel = start("path", "scaled_coefficient", np.append(list(path.slopes.values()), 0), key)
    for name, slopes in reversed(path.slopes.items()):
        colour, dashes = named.get(name, (GREY, SOLID))
        panel.line(x, slopes, color=colour, dashes=dashes, lw=1.2 if name in named else 0.3)
    yield panel
    if path.cv_mse:
        errors, spread = np.array(path.cv_mse), np.array(path.std_errors)
        panel = start("penalty-error", "cv_mse", np.append(errors - spread, errors + spread))
        panel.band(x, errors - spread, errors + spread)
        panel.line(x, errors)
        yield panel


def stability(subject: Subject) -> Iterator[Panel]:
    """Yield a bar chart of the share of bootstrap resamples in which each term was selected."""
    if not subject.results.stability or not (inclusion := subject.results.stability.inclusion):
        return
    terms = sorted(inclusion, key=lambda term: -inclusion[term])[:STABILITY_TERMS]
    shares = np.array([100 * inclusion[term] for term in terms])
    panel = Panel.of_rows("stability", WIDE, list(map(subject.names.term, terms)), 11)
    panel.x_axis(subject.words["inclusion"], [0, 108], {share: f"{share}%" for share in range(0, 101, 25)})
    selected = np.isin(terms, subject.results.models.selected.terms)
    for rows, colour in ((np.flatnonzero(selected), BLUE), (np.flatnonzero(~selected), "#b9c2c9")):
        panel.bars(rows, 0, shares[rows], color=colour, lw=7)
    for row, term in enumerate(terms):
        panel.text(shares[row], row, percent(inclusion[term]), (3, 0), ha="left")
    yield panel
