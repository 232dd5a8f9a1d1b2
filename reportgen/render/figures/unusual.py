"""Figures of the unusual rows."""

from collections.abc import Iterator

import numpy as np

from reportgen.arrays import Floats, Mask
from reportgen.disclosure.rounding import two_digits
from reportgen.render.figures.canvas import BLUE, DASHED, GREY, HALF, INK, LIGHT, ORANGE, SOLID, WIDE, Panel, Subject
from reportgen.results.diagnostics import Diagnostics, FlaggedRow
from reportgen.results.rows import Residuals

_ROWS_NAMED = 6
_ROWS_PLACED = 4
_PREDICTORS_SHOWN = 10
_REACH = 2  # a threshold is drawn up to this many times the furthest row. One beyond that would flatten the plot


def influence(subject: Subject) -> Iterator[Panel]:
    """Yield the plot of residuals against leverage, and the chart of the largest Cook's distances."""
    rows, diagnostics = subject.rows.residuals, subject.results.diagnostics
    # A reader can compute a row's leverage, and so find its dot. Of a yes or no, that would tell its outcome.
    if rows is not None and diagnostics is not None and not subject.results.privacy.hides_outcomes:
        yield _leverage(subject, rows, diagnostics)
        yield _cooks_distances(subject, rows, diagnostics)


def _as_published(subject: Subject, values: Floats) -> Floats:
    """Round single rows' diagnostics to two digits for privacy, as results.json does, unless `row_values` is on.

    More digits would reveal a row's response.
    """
    return values if subject.spec.report.row_values else np.array([two_digits(value) for value in values])


def _named(diagnostics: Diagnostics) -> list[FlaggedRow]:
    """Return the first few flagged rows, which are labelled in the plots."""
    return [row for row in diagnostics.flagged if np.isfinite(row.std_residual)][:_ROWS_NAMED]


def _in_reach(threshold: float, values: Floats) -> list[float]:
    """Return the threshold in a list if it is near enough to the values to be drawn, and otherwise an empty list."""
    return [threshold] if not len(values) or threshold <= _REACH * np.abs(values).max() else []


def _are_ends(values: Floats) -> Mask:
    """Return a mask of the smallest and the largest value."""
    return np.isin(np.arange(len(values)), [values.argmin(), values.argmax()] if len(values) else [])


def _leverage(subject: Subject, rows: Residuals, diagnostics: Diagnostics) -> Panel:
    cuts, (leverage, residuals) = subject.spec.thresholds, rows.extreme
    leverage, residuals = leverage[np.isfinite(residuals)], residuals[np.isfinite(residuals)]
    flagged = (leverage > diagnostics.leverage_cut) | (np.abs(residuals) > diagnostics.flagged_beyond)
    shown = flagged | _are_ends(leverage) | _are_ends(residuals)  # the ends set the axes
    leverage, residuals = _as_published(subject, leverage[shown]), _as_published(subject, residuals[shown])
    flagged = flagged[shown]
    panel = Panel("leverage", HALF, 165)
    limits = _in_reach(diagnostics.flagged_beyond, residuals)
    limits += [-limit for limit in limits]
    cut = _in_reach(diagnostics.leverage_cut, leverage) if diagnostics.leverage_cut <= 1 else []
    panel.y_axis(subject.words["std_residual"], np.append(residuals, limits))
    panel.x_axis(subject.words["leverage"], np.append(leverage, [0, *cut]))
    for limit in limits:
        panel.rule(y=limit, dashes=DASHED, lw=0.6)
    for limit in cut:
        panel.rule(x=limit, dashes=DASHED, lw=0.6)
    # Cook's distance, r^2 h / (k (1 - h)), solved for r at its threshold.
    h = np.linspace(0, min(panel.x_span[1], 1), 80)[1:]
    contour, (bottom, top) = np.sqrt(cuts.cooks_distance * rows.rank * (1 - h) / h), panel.y_span
    for side in () if rows.binned else (contour, -contour):  # it is no curve in deviance residuals
        panel.line(h, np.where((bottom < side) & (side < top), side, np.nan), color=ORANGE, lw=0.8)
    ordinary = (rows.leverage <= diagnostics.leverage_cut) & (np.abs(rows.standardised) <= diagnostics.flagged_beyond)
    panel.cloud(rows.leverage[ordinary], rows.standardised[ordinary])
    panel.cloud(leverage[flagged], residuals[flagged], color=ORANGE)
    panel.labels([(row.leverage, row.std_residual, row.id) for row in _named(diagnostics)])
    return panel


def _cooks_distances(subject: Subject, rows: Residuals, diagnostics: Diagnostics) -> Panel:
    distances, threshold = rows.largest_cooks, subject.spec.thresholds.cooks_distance
    ranks = np.arange(1, len(distances) + 1)
    cut = _in_reach(threshold, distances)
    panel = Panel("cooks", HALF, 165)
    panel.y_axis(subject.words["cooks_distance"], [0, distances[0], *cut])
    ticks: dict[float, str] = {rank: str(rank) for rank in (1, 5, 10, 15, 20) if rank <= len(ranks)}
    panel.x_axis(subject.words["rank"], [0.5, len(ranks)], ticks)
    for limit in cut:
        panel.rule(y=limit, color=ORANGE)
    panel.bars(ranks, 0, distances, upright=True, lw=5)
    stands_out = distances[0] > 1.15 * distances[1:].max(initial=0)
    for row in _named(diagnostics)[:1]:
        if stands_out and row.cooks_distance == distances[0]:
            panel.labels([(1, distances[0], row.id)])
    return panel


def whereabouts(subject: Subject) -> Iterator[Panel]:
    """Yield a plot of where the flagged rows lie in each predictor's range. It shows data, so needs `row_values`."""
    rows, diagnostics = subject.rows.residuals, subject.results.diagnostics
    flagged = [(row.id, row.data) for row in diagnostics.flagged if row.data][:_ROWS_PLACED] if diagnostics else []
    if rows is None or not flagged:
        return
    columns = [subject.results.columns[name] for name in flagged[0][1] if name in rows.quartiles]
    columns = [column for column in columns if column.sd][:_PREDICTORS_SHOWN]
    if not columns:
        return
    means, sds = np.array([[column.mean, column.sd] for column in columns]).T
    ends = (np.array([[column.minimum, column.maximum] for column in columns]).T - means) / sds
    quartiles = (np.array([rows.quartiles[column.name] for column in columns]).T - means) / sds
    heights = np.arange(len(columns))
    panel = Panel.of_rows("whereabouts", WIDE, [subject.names.column(column.name) for column in columns], 22)
    styles = list(zip((ORANGE, BLUE, INK, GREY), "ABCD", flagged, strict=False))
    panel.key([(f"{letter}: {name}", colour, SOLID) for colour, letter, (name, _) in styles])
    panel.x_axis(subject.words["z_score"], ends)
    panel.bars(heights, ends[0], ends[1], color=LIGHT, lw=2)
    panel.bars(heights, quartiles[0], quartiles[2], color=LIGHT, lw=13)
    for order, (colour, letter, (_, data)) in enumerate(styles):
        for row, column in enumerate(columns):
            score = (float(data[column.name]) - means[row]) / sds[row]
            panel.text(score, row, letter, (0, 3.5 * (-1) ** order), color=colour, zorder=5)
    yield panel
