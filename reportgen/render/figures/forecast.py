"""The plot of a series and its forecast. Unlike the other figures, it draws the data's own values."""

from collections.abc import Iterator

import numpy as np

from reportgen.render.figures.canvas import BLUE, DOTTED, INK, Panel, Subject
from reportgen.render.views.forecast import period_label

_WIDTH, _HEIGHT, _TICKS = 480, 135, 5


def forecast(subject: Subject) -> Iterator[Panel]:
    """Yield the plot of the latest periods, and after them the forecast with its interval."""
    result, past = subject.results.forecast, subject.rows.past
    if result is None or past is None:
        return
    rows = result.totals or result.rows
    ahead = np.array([row.periods_ahead for row in rows])
    prediction, low, high = np.array([[row.prediction, row.pi_low, row.pi_high] for row in rows]).T
    times = dict(zip(past.periods.tolist(), past.times, strict=True)) | {row.periods_ahead: row.time for row in rows}
    span = ahead[-1] - past.periods[0]
    step, naive = max(1, span // _TICKS), subject.results.validation and subject.results.validation.naive
    if naive and (season := naive.season_length) and season < 2 * step:
        step = season * round(step / season)
    # Ticks count back from the forecast's start, or from where a label has room before the edge.
    ticks = range(min(int(ahead[0]), int(ahead[-1] - span / 25)), past.periods[0] + span // 25, -step)
    panel = Panel("forecast", _WIDTH, _HEIGHT)
    panel.y_axis(subject.response, np.concatenate([past.values, low, high, prediction]))
    labels = {float(at): period_label(times[at], result.period) for at in ticks if at in times}
    panel.x_axis(subject.names.column(str(subject.spec.time)), [past.periods[0], ahead[-1]], labels)
    panel.rule(x=0.5, dashes=DOTTED)
    panel.line(past.periods, past.values, color=INK, lw=0.9)
    neighbours = np.pad(past.values, 1, constant_values=np.nan)
    alone = np.isnan(neighbours[:-2]) & np.isnan(neighbours[2:]) & np.isfinite(past.values)
    panel.dots(past.periods[alone], past.values[alone], 2, color=INK)
    known = np.flatnonzero(np.isfinite(prediction))
    for run in np.split(known, np.flatnonzero(np.diff(ahead[known]) > 1) + 1) if len(known) else ():
        # Half a period is added at each end, so that a single period has a band too.
        ends = np.pad(run, 1, mode="edge")
        panel.band(ahead[ends] + np.r_[-0.5, 0 * run, 0.5], low[ends], high[ends], alpha=0.2)
        panel.line(ahead[run], prediction[run], color=BLUE)
    panel.dots(ahead[known], prediction[known], 3.2 if len(known) <= 30 else 1.5)
    yield panel
