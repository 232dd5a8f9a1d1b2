"""The summaries of the residuals that the diagnostic figures draw."""

import math
from dataclasses import replace

import numpy as np

from reportgen.arrays import Floats
from reportgen.models.covariance.newey_west import periods_of
from reportgen.models.fit import Fit
from reportgen.models.influence import Influence, influence
from reportgen.prediction.likelihood_measures import bin_starts
from reportgen.results.data import ColumnSummary
from reportgen.results.rows import BinnedResiduals, ResidualPanel, Residuals
from reportgen.results.serial import SerialCorrelation
from reportgen.results.thresholds import POINTS_IN_ORDER, RESIDUAL_PANELS
from reportgen.stages.context import Context
from reportgen.stages.diagnose.unusual_rows import InfluenceSummary

# A point for each row, in each predictor's panel, would let a reader line up the residuals and rebuild the rows.
SMALLEST_GROUP = 4
_MOST_GROUPS = 12
_MOST_BINS = 30
_MOST_LEVELS = 5
_COOKS_SHOWN = 20


def summarise_residuals(context: Context, final: Fit, summary: InfluenceSummary | None) -> Residuals | None:
    """Return the subsample's residuals for the figures: against fitted values, leverage and each predictor."""
    fit, values = final.unpenalised, context.subsample.values
    if summary is None or fit is None or fit.working.solution.rss == 0:
        return None
    working = fit.working.rows(context.subsample)
    rows = influence(working, fit.working)
    defined = np.isfinite(rows.std_residual)
    residuals = rows.std_residual[defined]
    # Deviance residuals do not average zero, even in a right model. Under least squares the two are one.
    pearson = influence(replace(working, deviance_residuals=None), fit.working).std_residual[defined]
    columns = [context.data.columns[name] for name in context.formula.predictor_columns]
    weights = context.design.sampling_weights(values)
    panels = (_panel(column, values[column.name][defined], pearson, weights[defined]) for column in columns)
    found = list(filter(None, panels))
    # Where there are too many to show, the model's own come first, and then those with the clearest pattern.
    own = set(context.design.data_columns(final.terms))
    clearest = sorted(range(len(found)), key=lambda at: (found[at][0].column not in own, -round(found[at][1], 6)))
    cooks = summary.measures.cooks_distance
    return Residuals(
        rank=fit.rank,
        fitted=rows.fitted[defined],
        standardised=residuals,
        leverage=rows.leverage[defined],
        extreme=(summary.measures.leverage, summary.measures.std_residual),
        largest_cooks=np.sort(cooks[np.isfinite(cooks)])[::-1][:_COOKS_SHOWN],
        panels=tuple(found[at][0] for at in sorted(clearest[:RESIDUAL_PANELS])),
        quartiles={
            column.name: np.quantile(values[column.name], [0.25, 0.5, 0.75])
            for column in columns
            if column.type == "numeric" and context.spec.report.row_values
        },
        binned=None if working.deviance_residuals is None else _binned(rows, working.root_weights**2, weights),
    )


def _binned(rows: Influence, variances: Floats, weights: Floats) -> BinnedResiduals:
    """Return the binned residuals of a GLM (Gelman and Hill): the mean residual in each bin of fitted values.

    Rows of one fitted value stay together, or their order in the file would make a pattern. `weights` are sampling
    weights, and `variances` include them once.
    """
    n, fitted = len(variances), np.log(np.maximum(rows.fitted, 1e-300)).round(8)
    values, group_of, sizes = np.unique(fitted, return_inverse=True, return_counts=True)
    starts = bin_starts(sizes.astype(float), min(_MOST_BINS, math.isqrt(n)), SMALLEST_GROUP + 2)
    bins = np.searchsorted(starts, np.arange(len(values)), side="right")[group_of] - 1
    count, expected, missed, variance = (
        np.bincount(bins, weights * each) for each in (1, rows.fitted, rows.residual, variances)
    )
    return BinnedResiduals(expected / count, missed / count, np.sqrt(variance) / count)


def _panel(column: ColumnSummary, x: Floats, residuals: Floats, weights: Floats) -> tuple[ResidualPanel, float] | None:
    """Return the residuals' mean and spread in groups of one predictor, and the strength of their pattern.

    The strength is the chi-square of the groups' means, as a z-score. With under two groups, the result is None.
    """
    if column.type == "categorical":
        group_of = x.astype(np.int64)
    else:
        ordered, count = np.sort(x), max(1, min(_MOST_GROUPS, len(x) // (SMALLEST_GROUP + 2)))
        edges = np.unique(ordered[np.arange(1, count) * len(x) // count])
        # A value at an edge is a group of its own if it is common, so that a spike at zero stays apart.
        common = edges[np.searchsorted(ordered, edges, "right") - np.searchsorted(ordered, edges) > len(x) / count]
        group_of = np.searchsorted(np.union1d(edges, np.nextafter(common, np.inf)), x, side="right")
    sizes, most = np.bincount(group_of), _MOST_LEVELS if column.levels else 2 * _MOST_GROUPS
    shown = np.sort(np.argsort(-sizes, kind="stable")[: min(most, (sizes >= SMALLEST_GROUP).sum())])
    if len(shown) < 2:
        return None
    totals = np.bincount(group_of, weights)[shown]
    means, squares, centres = (
        np.bincount(group_of, weights * each)[shown] / totals for each in (residuals, residuals**2, x)
    )
    variances = (squares - means**2) * sizes[shown] / (sizes[shown] - 1)
    levels = tuple(column.levels[code] for code in shown) if column.levels else ()
    positions = np.arange(len(shown), dtype=float) if levels else centres
    pattern = (sizes[shown] @ means**2 - len(shown)) / np.sqrt(2 * len(shown))
    return ResidualPanel(column.name, positions, levels, means, np.sqrt(np.maximum(variances, 0))), float(pattern)


def residuals_in_order(context: Context, final: Fit, serial: SerialCorrelation | None) -> ResidualPanel | None:
    """Return the residuals in the order of time or of the file, averaged over neighbouring rows, for their figure.

    A row's position would identify it, and its own residual would give its response away.
    """
    has_order = context.spec.time or (serial and (serial.dependent or serial.runs))
    if not has_order or (fit := final.unpenalised) is None or fit.deviance == 0:
        return None
    rows, report = context.subsample, context.spec.report
    residuals = influence(fit.working.rows(rows), fit.working).std_residual[np.argsort(periods_of(rows), kind="stable")]
    defined = np.flatnonzero(np.isfinite(residuals))
    if (count := min(POINTS_IN_ORDER, len(defined) // (1 if report.row_values else report.min_group))) < 2:
        return None
    groups = np.array_split(defined, count)
    return ResidualPanel(
        column=context.spec.time or "",
        positions=np.array([1 + group.mean() * context.n / rows.count for group in groups]),
        levels=(),
        means=np.array([residuals[group].mean() for group in groups]),
        spreads=np.array([residuals[group].std() for group in groups]),
    )
