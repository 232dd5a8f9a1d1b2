"""Figures of predicted probabilities: the calibration curve and the ROC curve."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from reportgen.arrays import Floats
from reportgen.render.figures.canvas import HALF, ORANGE, Panel, Subject
from reportgen.results.classification import Probabilities

_HEIGHT = 150


def calibration_and_roc(subject: Subject) -> Iterator[Panel]:
    """Yield the calibration plot and the ROC curve of a binary response, in validation and in the holdout."""
    for prefix, scored in (("", subject.results.validation), ("holdout-", subject.results.holdout)):
        # A model without terms gives all rows one risk, which ranks nothing.
        if scored and scored.probabilities and subject.results.final_model.terms:
            yield _calibration(subject, f"{prefix}calibration", scored.probabilities)
            if np.isfinite(scored.auc):
                yield _roc(subject, f"{prefix}roc", scored.probabilities)


def _calibration(subject: Subject, name: str, found: Probabilities) -> Panel:
    rows, predicted, observed = np.array([[each.n, each.predicted, each.observed] for each in found.calibration]).T
    low, high = _wilson_interval(observed, rows, subject.spec.confidence)
    both = [0, 100 * max(predicted.max(), high.max())]
    panel = Panel(name, HALF, _HEIGHT)
    panel.y_axis(subject.words["observed_share"], both)
    panel.x_axis(subject.words["predicted_risk"], both)
    panel.line(both, both, color=ORANGE, lw=0.9)
    panel.bars(100 * predicted, 100 * low, 100 * high, upright=True, alpha=0.35, lw=2)
    panel.line(100 * predicted, 100 * observed, lw=0.7)
    panel.dots(100 * predicted, 100 * observed)
    return panel


def _wilson_interval(share: Floats, rows: Floats, level: float) -> tuple[Floats, Floats]:
    z = special.ndtri((1 + level) / 2)
    centre, reach = share + z**2 / (2 * rows), z * np.sqrt(share * (1 - share) / rows + (z / (2 * rows)) ** 2)
    return (centre - reach) / (1 + z**2 / rows), (centre + reach) / (1 + z**2 / rows)


def _roc(subject: Subject, name: str, found: Probabilities) -> Panel:
    false_alarms, caught = 100 * np.array(found.roc).T
    panel = Panel(name, HALF, _HEIGHT)
    panel.y_axis(subject.words["caught"], [0, 100])
    panel.x_axis(subject.words["false_alarms"], [0, 100])
    panel.line([0, 100], [0, 100], color=ORANGE, lw=0.9)
    panel.line(false_alarms, caught, lw=1.5)
    return panel
