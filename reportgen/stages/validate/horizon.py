"""The horizon of forward validation: how far beyond the fitted times its predictions were tested."""

import numpy as np

from reportgen.data.keys import KeyLabels
from reportgen.results.predictor import Horizon


def horizon_of(column: str, labels: KeyLabels, starts: tuple[int, ...]) -> Horizon:
    """Return how far ahead forward validation tested. `starts` holds the rank of each fold's first time."""
    times = labels.times
    periods, last_fitted = len(times) - starts[-1], np.array(starts) - 1
    span = float((times[last_fitted + periods] - times[last_fitted]).max())
    slack = float(np.median(np.diff(times))) / 2  # months and years differ in length
    # With three digits, the span does not give away the last row's own time where times are irregular.
    return Horizon(column, labels.are_dates, periods, float(f"{span:.3g}"), float(times[-1]) + span + slack)
