"""The figure of the correlation matrix."""

from collections.abc import Iterator

import numpy as np

from reportgen.render.figures.canvas import BLUE, GREY, INK, ORANGE, WIDE, Panel, Subject
from reportgen.render.numbers import fixed

_NUMBERED = 9  # columns; with more, the cells are too small for their values


def correlations(subject: Subject) -> Iterator[Panel]:
    """Yield a heat map of the lower triangle of the predictors' correlation matrix."""
    found = subject.results.collinearity
    if (count := len(found.shown)) < 2:
        return
    labels = [f"{subject.names.term(name)} ({number})" for number, name in enumerate(found.shown, 1)]
    panel = Panel.of_rows("correlations", WIDE, labels, 16 if count <= _NUMBERED else 10)
    panel.takes_accent = False  # the caption names its colours
    row_height = panel.height / count
    panel.x_span = -0.5, max(count - 1.5, panel.width / 40)
    for index in range(count - 1):
        if count <= 12 or index % 2 == 0:
            panel.text(index, 0, f"({index + 1})", (0, -8), frame="x", color=GREY)
    rows, columns = np.tril_indices(count, -1)
    values = np.array(found.matrix)[rows, columns]
    shades = np.round(5 * values).astype(int)
    for shade in np.unique(shades):
        cells = shades == shade
        colour, alpha = ORANGE if shade < 0 else BLUE, 0.04 + 0.19 * abs(shade)
        panel.bars(
            rows[cells], columns[cells] - 0.47, columns[cells] + 0.47, color=colour, alpha=alpha, lw=row_height - 1
        )
    for row, column, value, shade in zip(rows.tolist(), columns.tolist(), values, shades, strict=True):
        # Orange and blue look alike in grey print, so the sign is written too.
        if text := fixed(value, 2) if count <= _NUMBERED else "−" * int(shade < 0):
            panel.text(column, row, text, color="white" if shade > 3 or shade < -4 else INK, zorder=5)
    yield panel
