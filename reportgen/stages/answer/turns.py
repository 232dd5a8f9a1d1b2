"""The turning point of a fitted curve: its lowest or highest point, if that is well inside the data."""

import math
from dataclasses import replace

import numpy as np

from reportgen.models.fit import UnpenalisedFit
from reportgen.results.answer import Comparison
from reportgen.stages.answer.contrasts import Averages, Contrast, between

_MIDDLE = 0.9  # the central share of the rows that is searched. Beyond it, a curve is too uncertain
_POINTS = 101


def sides_of_a_turn(averages: Averages, fit: UnpenalisedFit, comparison: Comparison) -> list[Contrast]:
    """Return the contrasts from a column's low end to the curve's turn and on to its high end, or none if no turn."""
    name = comparison.name
    low, high = averages.middle(averages.design.columns[name], _MIDDLE)
    points = np.linspace(low, high, _POINTS).round(1 - math.floor(math.log10(high - low))).clip(low, high)
    heights = averages.rows_if([{name: point} for point in points.tolist()]) @ fit.coefficients
    # How far each point lies below both ends, or above both.
    depths = np.maximum(heights[[0, -1]].min() - heights, heights - heights[[0, -1]].max())
    turn = float(points[depths.argmax()]) + 0.0
    if not (depths.max() > 0 and low < turn < high):
        return []
    return [
        between(averages, fit, start, end, replace(comparison, start=start, end=end))
        for start, end in ((low, turn), (turn, high))
    ]
