"""Serial correlation: its test, and its remedy of clustering by runs of rows (Bester, Conley and Hansen)."""

from dataclasses import replace
from functools import partial

import numpy as np

from reportgen.arrays import Ints
from reportgen.data.dataset import ChangedPasses, Dataset
from reportgen.data.rows import Rows
from reportgen.models.autocorrelation import Residuals, Series, residual_series, residuals_of
from reportgen.models.bends import Bends
from reportgen.models.covariance.newey_west import periods_of
from reportgen.models.fit import UnpenalisedFit
from reportgen.results.serial import SerialCorrelation
from reportgen.results.thresholds import CLEAR_DEPARTURE, FEWEST_RUNS, SERIAL_CORRELATION
from reportgen.stages.context import Context, reduce_rows
from reportgen.stages.fit.file_order import find_file_order
from reportgen.stages.select import select


def allow_for_serial_correlation(context: Context) -> tuple[Context, SerialCorrelation | None]:
    """Test the residuals for serial correlation, and return the context to use and the test's result.

    Where the errors must allow for it, that context treats runs of consecutive periods as clusters. The test is made
    whatever the spec asks, so that the spec that records the decision gives the same results.
    """
    data, asked = context.data, context.spec.serial_correlation
    found = None if context.spec.cluster or context.spec.survey else _test(context)
    wanted = bool(found and found.dependent and _periods(data) >= FEWEST_RUNS) if asked == "auto" else asked
    wanted = wanted and not data.spec.cluster
    data = replace(data, spec=data.spec.model_copy(update={"serial_correlation": wanted}))
    if not wanted:
        return replace(context, data=data), found
    if _periods(data) < 2:
        problem = "all the rows have the same time, so they have no order. Remove this key, or name another `time`."
        raise data.spec.origin.error(("serial_correlation",), problem)
    data = in_runs(data)
    found = found or SerialCorrelation(np.nan, np.nan, False, None)
    return reduce_rows(data, context.formula), replace(found, runs=data.key_counts["cluster"])


def in_runs(data: Dataset) -> Dataset:
    """Return the data clustered by runs of consecutive periods. Runs are equally long, and no period is split."""
    periods = _periods(data)
    count = min(periods, max(FEWEST_RUNS, round(1.5 * periods ** (1 / 3))))
    starts = -(-np.arange(count) * periods // count)
    sizes = data.key_sizes.get("time")
    rows = np.diff(starts, append=periods) if sizes is None else np.add.reduceat(sizes, starts)
    return replace(
        data,
        key_counts={**data.key_counts, "cluster": count},
        key_sizes={**data.key_sizes, "cluster": rows},
        put_back=data.put_back and _with_runs(starts, data.put_back),
        map=ChangedPasses(data.map, partial(_with_runs, starts)),
    )


def _periods(data: Dataset) -> int:
    return data.key_counts.get("time", data.rows.used)


def _test(context: Context) -> SerialCorrelation | None:
    """Return the test of the residuals' lag-one autocorrelation, allowing for a sorted file, or None with no fit."""
    if (fit := _fullest_fit(context)) is None or fit.deviance == 0:
        return None
    series = _clearest(context.data, partial(residuals_of, fit.working))
    by_response = False
    if _is_clear(series) and not context.spec.time:
        order = find_file_order(context)
        by_response = order.by_response
        if order.by_predictors and not by_response:  # a missed bend along one of them would look like dependence
            bends = Bends.along(order.by_predictors, fit.working, context.subsample)
            series = _clearest(context.data, partial(bends.residuals, bends.fit(context.data.map)))
    return SerialCorrelation(series.lag_one, series.p_value, _is_clear(series) and not by_response, None)


def _fullest_fit(context: Context) -> UnpenalisedFit | None:
    """Return the full model or, where there are too few rows for it, the selected terms without a penalty."""
    scope = context.selector.scope
    fit = context.estimator.fit(select(context).terms if scope.is_wide(context.n) else scope.pool, context.sample)
    return fit.unpenalised if fit else None


def _clearest(data: Dataset, residuals: Residuals) -> Series:
    """Return the series of residuals by row or, if only their means by period are clearly autocorrelated, of those."""
    return max(residual_series(data, residuals), key=_is_clear)


def _is_clear(series: Series) -> bool:
    return bool(series.lag_one > SERIAL_CORRELATION and series.p_value < CLEAR_DEPARTURE)


def _with_runs(starts: Ints, rows: Rows) -> Rows:
    return replace(rows, keys={**rows.keys, "cluster": np.searchsorted(starts[1:], periods_of(rows), side="right")})
