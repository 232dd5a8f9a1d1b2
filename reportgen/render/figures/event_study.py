"""The event study: a policy's effect by periods since the start, with the placebos before it."""

import numpy as np

from reportgen.render.figures.canvas import BLUE, DOTTED, GREY, WIDE, Panel, Subject


def event_study(subject: Subject) -> Panel:
    """Plot each period's estimate with its interval. The placebos are grey, and lie left of a dotted line."""
    study = subject.results.event_study
    assert study
    rows = [(int(time), each.shown, each.shown_low, each.shown_high) for time, each in study.effects.items()]
    times, shown, low, high = np.array([row for row in rows if np.isfinite(row[1])]).T
    panel, heights = Panel("answer", WIDE, 150), np.concatenate([[0], shown, low, high])
    panel.y_axis(subject.difference, heights[np.isfinite(heights)])
    first, last = int(min(times[0], -1)), int(max(times[-1], 0))
    step = next(each for each in np.outer(10 ** np.arange(7), [1, 2, 5]).flat if last - first <= 16 * each)
    ticks = {float(time): str(time).replace("-", "−") for time in range(first, last + 1) if time % step == 0}
    panel.x_axis(subject.words["since_start"], [first - 0.3, last + 0.3], ticks)
    panel.rule(y=0)
    panel.rule(x=-0.5, dashes=DOTTED)
    for side, colour in ((times < 0, GREY), (times >= 0, BLUE)):
        bounded = side & np.isfinite(low) & np.isfinite(high)
        panel.bars(times[bounded], low[bounded], high[bounded], upright=True, color=colour, lw=1.2)
        panel.dots(times[side], shown[side], 4.5 if last - first <= 40 else 2.5, color=colour)
    return panel
