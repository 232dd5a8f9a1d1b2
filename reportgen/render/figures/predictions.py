"""Figures of observed against predicted values. A binary response has those of probabilities.py instead."""

from collections.abc import Iterator

import numpy as np

from reportgen.arrays import Floats
from reportgen.render.figures.canvas import HALF, ORANGE, WIDE, Panel, Subject
from reportgen.render.figures.measures import rounded_range


def out_of_fold(subject: Subject) -> Iterator[Panel]:
    """Yield the plot of observed values against their cross-validated predictions."""
    validation = subject.results.validation
    if subject.rows.out_of_fold is not None and validation and not validation.probabilities:
        panel = Panel("answer", HALF, 150) if subject.rows.holdout else Panel("answer", WIDE, 180)
        yield _draw(subject, panel, subject.words["observed"], *subject.rows.out_of_fold)


def holdout(subject: Subject) -> Iterator[Panel]:
    """Yield the plot of observed against predicted values in the holdout."""
    scored = subject.results.holdout
    if subject.rows.holdout is not None and scored and not scored.probabilities:
        yield _draw(subject, Panel("holdout", HALF, 150), subject.words["observed_in_holdout"], *subject.rows.holdout)


def _draw(subject: Subject, panel: Panel, title: str, predicted: Floats, observed: Floats) -> Panel:
    # One wild prediction must not flatten the rest. It is drawn at the edge, unless most are as far off.
    low, high = rounded_range(np.append(observed, np.quantile(predicted, [0.1, 0.9], method="nearest")))
    predicted = np.clip(predicted, low - (high - low) / 4, high + (high - low) / 4)
    both = rounded_range(np.concatenate([predicted, observed]))
    panel.y_axis(title, both)
    panel.x_axis(subject.words["predicted"].replace("{}", subject.response), both)
    panel.line(both, both, color=ORANGE, lw=0.9)
    panel.cloud(predicted, observed)
    return panel
