"""The residual plots for the section on assumptions."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from reportgen.render.figures.canvas import DASHED, GREY, ORANGE, THIRD, WIDE, Panel, Subject
from reportgen.render.figures.measures import rounded_range
from reportgen.results.diagnostics import FlaggedRow
from reportgen.results.rows import BinnedResiduals, Residuals
from reportgen.results.thresholds import ROWS_FOR_LOCAL_AVERAGE

_BANDS = 10
_ROWS_IN_BAND = 8


def overall(subject: Subject) -> Iterator[Panel]:
    """Yield the main residual plots: against fitted values, histogram and Q-Q, or binned residuals for a GLM."""
    if rows := subject.rows.residuals:
        yield from [_binned(subject, rows.binned)] if rows.binned else _row_by_row(subject, rows)


def _binned(subject: Subject, bins: BinnedResiduals) -> Panel:
    """Plot mean residuals in bins of fitted value, between lines at 1.96 standard errors (Gelman and Hill)."""
    fitted, residuals, reach = subject.scale * np.array([bins.fitted, bins.residuals, 1.96 * bins.std_errors])
    panel = Panel("residuals", WIDE, 150)
    panel.y_axis(subject.words["average_residual"], [residuals, reach, -reach])
    panel.x_axis(subject.words["fitted"], fitted)
    panel.rule(y=0)
    for side in (-reach, reach):
        panel.line(fitted, side, color=GREY, lw=0.7)
    panel.dots(fitted, residuals)
    return panel


def _row_by_row(subject: Subject, rows: Residuals) -> Iterator[Panel]:
    """Yield three plots of the standardised residuals: against fitted values, a histogram, and a normal Q-Q plot."""
    words, residuals, cut = subject.words, rows.standardised, subject.spec.thresholds.std_residual
    span = np.array(rounded_range(np.append(residuals, [-cut, cut])))

    panel = Panel("residuals", THIRD, 135)
    panel.y_axis(words["std_residual"], span)
    panel.x_axis(words["fitted"], rows.fitted)
    panel.rule(y=0)
    for limit in (-cut, cut):
        panel.rule(y=limit, dashes=DASHED, lw=0.6)
    panel.cloud(rows.fitted, residuals)
    if len(residuals) >= ROWS_FOR_LOCAL_AVERAGE and rows.rank > 1:
        count = min(_BANDS, len(residuals) // _ROWS_IN_BAND)
        # Equal fitted values stay in one band, or the order of their rows would draw a pattern.
        scores = ((rows.fitted - rows.fitted.mean()) / (rows.fitted.std() or 1)).round(6)
        edges = np.sort(scores)[np.arange(1, count) * len(scores) // count]
        band = np.unique(np.searchsorted(edges, scores, side="right"), return_inverse=True)[1]
        x, y = (np.bincount(band, values) / np.bincount(band) for values in (rows.fitted, residuals))
        panel.line(x, y, color=ORANGE, zorder=4)
    yield panel

    bins = int(np.clip(np.sqrt(len(residuals)) + 2, 5, 30))
    counts, edges = np.histogram(residuals, bins, rounded_range(residuals))
    smooth = np.linspace(span.min(), span.max(), 60)
    normal = len(residuals) * (edges[1] - edges[0]) * np.exp(-(smooth**2) / 2) / np.sqrt(2 * np.pi)
    panel = Panel("histogram", THIRD, 135)
    panel.y_axis(words["rows"], np.array([0, counts.max(), normal.max()]))
    panel.x_axis(words["std_residual"], np.append(span, edges))
    bar_width = panel.width * (edges[1] - edges[0]) / np.ptp(panel.x_span)
    panel.bars((edges[1:] + edges[:-1]) / 2, 0, counts, upright=True, alpha=0.55, lw=0.9 * bar_width)
    panel.line(smooth, normal, color=ORANGE)
    yield panel

    expected = special.ndtri((np.arange(len(residuals)) + 0.5) / len(residuals))
    panel = Panel("qq", THIRD, 135)
    panel.y_axis(words["std_residual"], np.append(residuals, expected))
    panel.x_axis(words["normal_quantile"], expected)
    panel.line(expected[[0, -1]], expected[[0, -1]], color=ORANGE)
    panel.cloud(expected, np.sort(residuals))
    yield panel


def in_order(subject: Subject) -> Iterator[Panel]:
    """Yield a plot of the mean residuals of consecutive groups of rows, in time or file order."""
    if (groups := subject.rows.in_order) is None:
        return
    order = subject.words["time" if groups.column else "the_file"]
    panel = Panel("order", WIDE, 120)
    panel.y_axis(subject.words["std_residual"], np.append(groups.means, [-1, 1]))
    panel.x_axis(subject.words["row_order"].replace("{}", order), np.append(groups.positions, 0))
    panel.rule(y=0)
    panel.line(groups.positions, groups.means, lw=0.7)
    panel.dots(groups.positions, groups.means, 3)
    yield panel


def by_predictor(subject: Subject) -> Iterator[Panel]:
    """Yield, for each predictor, a plot of the residuals' mean and spread in groups of its values."""
    panels = subject.rows.residuals.panels if subject.rows.residuals else ()
    reach = max((float((np.abs(groups.means) + groups.spreads).max()) for groups in panels), default=0)
    flagged = subject.results.diagnostics.flagged if subject.results.diagnostics else ()
    for number, groups in enumerate(panels, 1):
        name, title = f"residuals-{number}", subject.names.with_unit(groups.column)
        at, low, high = groups.positions, groups.means - groups.spreads, groups.means + groups.spreads
        if groups.levels:  # on their side, which leaves room for their names
            panel = Panel.of_rows(name, THIRD, groups.levels, 56 / len(at))
            panel.x_axis(subject.words["residual_by"].replace("{}", title), [-reach, reach])
            panel.rule(x=0)
            panel.bars(at, low, high, alpha=0.35, lw=2)
            panel.dots(groups.means, at, 3.6)
            yield panel
            continue
        # Only under `row_values` do the flagged rows carry their data.
        own = [
            (row.data[groups.column], _pearson(subject, row))
            for row in flagged
            if row.data and groups.column in row.data
        ]
        x, y = np.array(own, dtype=float).reshape(-1, 2).T
        panel = Panel(name, THIRD, 92)
        panel.y_axis(subject.words["residual"], np.append(y, [-reach, reach]))
        panel.x_axis(title, np.append(x, at))
        panel.rule(y=0)
        panel.line(at, groups.means, lw=0.7)
        panel.bars(at, low, high, upright=True, alpha=0.35, lw=2)
        panel.dots(at, groups.means, 3.6)
        panel.dots(x, y, 3.6, color=ORANGE)
        yield panel


def _pearson(subject: Subject, row: FlaggedRow) -> float:
    """Return a flagged row's Pearson residual. A GLM stores the deviance residual, so it is solved from Cook's D."""
    rows = subject.rows.residuals
    if not (rows and rows.binned and row.leverage):
        return row.std_residual
    return float(np.copysign(np.sqrt(row.cooks_distance * rows.rank * (1 / row.leverage - 1)), row.std_residual))
