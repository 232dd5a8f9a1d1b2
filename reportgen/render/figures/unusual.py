"""Figures of the unusual rows."""

from collections.abc import Iterator

import numpy as np

from reportgen.render.figures.canvas import BLUE, GREY, HALF, INK, LIGHT, ORANGE, WIDE, Panel, Subject

_ROWS_NAMED = 6
_ROWS_PLACED = 4
_PREDICTORS_SHOWN = 10


def influence(subject: Subject) -> Iterator[Panel]:
    rows, diagnostics, words = subject.rows.residuals, subject.results.diagnostics, subject.words
    if rows is None or diagnostics is None:
        return
    cuts, (leverage, residuals) = subject.spec.thresholds, rows.extreme
    leverage, residuals = leverage[np.isfinite(residuals)], residuals[np.isfinite(residuals)]
    panel = Panel("leverage", HALF, 165)
    panel.y_axis(words["std_residual"], np.append(residuals, [-cuts.std_residual, cuts.std_residual]))
    panel.x_axis(words["leverage"], np.append(leverage, [0, min(1, diagnostics.leverage_cut)]))
    for limit in (-cuts.std_residual, cuts.std_residual):
        panel.rule(y=limit, ls="--", lw=0.6)
    if diagnostics.leverage_cut <= 1:
        panel.rule(x=diagnostics.leverage_cut, ls="--", lw=0.6)
    h = np.linspace(0, min(panel.axes.get_xlim()[1], 1), 80)[1:]
    contour, (bottom, top) = np.sqrt(cuts.cooks_distance * rows.rank * (1 - h) / h), panel.axes.get_ylim()
    for side in (contour, -contour):
        panel.line(h, np.where((bottom < side) & (side < top), side, np.nan), color=ORANGE, lw=0.8)
    ordinary = (rows.leverage <= diagnostics.leverage_cut) & (np.abs(rows.standardised) <= cuts.std_residual)
    panel.cloud(rows.leverage[ordinary], rows.standardised[ordinary])
    flagged = (leverage > diagnostics.leverage_cut) | (np.abs(residuals) > cuts.std_residual)
    panel.cloud(leverage[flagged], residuals[flagged], color=ORANGE)
    named = [row for row in diagnostics.flagged if np.isfinite(row.std_residual)][:_ROWS_NAMED]
    panel.labels([(row.leverage, row.std_residual, row.id) for row in named])
    yield panel

    ranks, distances = np.arange(1, len(rows.largest_cooks) + 1), rows.largest_cooks
    # A cut far above every row would flatten them all.
    cut = [cuts.cooks_distance] if cuts.cooks_distance < 20 * distances[0] else []
    panel = Panel("cooks", HALF, 165)
    panel.y_axis(words["cooks_distance"], [0, distances[0], *cut])
    panel.x_axis(
        words["rank"], [0.5, len(ranks)], {rank: str(rank) for rank in (1, 5, 10, 15, 20) if rank <= len(ranks)}
    )
    for limit in cut:
        panel.rule(y=limit, color=ORANGE)
    panel.bars(ranks, 0, distances, upright=True, lw=5)
    if named and named[0].cooks_distance == distances[0] > 1.15 * distances[1:].max(initial=0):  # clear of the rest
        panel.labels([(1, distances[0], named[0].id)])
    yield panel


def whereabouts(subject: Subject) -> Iterator[Panel]:
    """Only under `row_values`, since it shows the flagged rows' data."""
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
    places = np.arange(len(columns))
    panel = Panel.of_rows("whereabouts", WIDE, [subject.names.column(column.name) for column in columns], 22)
    styles = list(zip((ORANGE, BLUE, INK, GREY), "ABCD", flagged, strict=False))
    panel.key([(f"{letter}: {name}", colour, "-") for colour, letter, (name, _) in styles])
    panel.x_axis(subject.words["z_score"], ends)
    panel.bars(places, ends[0], ends[1], color=LIGHT, lw=2)
    panel.bars(places, quartiles[0], quartiles[2], color=LIGHT, lw=13)
    for order, (colour, letter, (_, data)) in enumerate(styles):
        for place, column in enumerate(columns):
            score = (float(data[column.name]) - means[place]) / sds[place]
            panel.text(score, place, letter, (0, 3.5 * (-1) ** order), color=colour, zorder=5)
    yield panel
