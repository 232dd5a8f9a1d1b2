"""The residuals in order, for their figure."""

import numpy as np

from reportgen.models.covariance.newey_west import periods_of
from reportgen.models.fit import Fit
from reportgen.models.influence import influence
from reportgen.results.rows import ResidualPanel
from reportgen.results.serial import SerialCorrelation
from reportgen.results.thresholds import POINTS_IN_ORDER
from reportgen.stages.context import Context


def residuals_in_order(context: Context, final: Fit, serial: SerialCorrelation | None) -> ResidualPanel | None:
    """A row's place names it, and its residual would give its response away. So neighbouring rows are averaged."""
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
