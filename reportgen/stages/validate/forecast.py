"""Forecasts the coming periods with the final model, and totals them where there are several units."""

import numpy as np

from reportgen.arrays import Floats
from reportgen.data.future import Future, columns_read_ahead
from reportgen.data.series import Series
from reportgen.errors import ModelError
from reportgen.prediction.new_rows import predict
from reportgen.results.forecast import Forecast, ForecastRow, PastSeries
from reportgen.results.predictor import Predictor
from reportgen.spec.derived import derived_of
from reportgen.stages.context import Context
from reportgen.stages.validate.intervals import StandardisedErrors
from reportgen.stages.validate.naive import Tested
from reportgen.stages.validate.validation import Validated

# The plot shows at least so many past periods, and so many for each that is forecast.
_LEAST_SHOWN, _SHOWN_PER_PERIOD = 60, 6


def forecast(
    context: Context, future: Future | None, model: Predictor, validated: Validated | None
) -> tuple[Forecast | None, PastSeries | None]:
    """Return the forecast and the series that its plot shows, or two Nones if the spec asks for none."""
    if future is None:
        return None, None
    if not (validated and validated.tested and (naive := validated.summary.naive) and context.data.timeline):
        raise ModelError("There are too few periods to test a forecast, and so to give its intervals. Add more data.")
    spec, series, times = context.spec, context.data.timeline.series, future.rows.times
    assert times is not None and model.horizon
    found = predict(model, future.rows)
    numbers = np.array([found.prediction, found.pi_low, found.pi_high])
    for row in np.flatnonzero(np.isnan(found.prediction)).tolist():
        if row not in future.rows.problems:
            why = found.reason[row].as_py()
            raise ModelError(f"There is no forecast for {series.spell(times[row])}: {why}. Correct or remove that row.")
    rows = [
        ForecastRow(
            series.spell(times[row]), future.units[row] if future.units else None, period, *numbers[:, row].tolist()
        )
        for row, period in enumerate(future.periods.tolist())
    ]
    rows.sort(key=lambda row: (row.periods_ahead, row.unit))
    units = sorted(set(future.units or ()))

    derived, used = derived_of(spec.derive), list(dict.fromkeys(name for term in model.terms for name in term.columns))
    given = columns_read_ahead(derived, [*used, *filter(None, [spec.exposure])], int(future.periods.max()))
    keys = {*derived.sources(str(spec.time)), *(derived.sources(str(spec.cluster)) if units else ())}
    expected = keys | derived.sources(model.response.column)  # a growing series leaves its range, as time does
    known = [name for name in given if name not in keys]
    outside = [
        column.name
        for column in model.columns
        if column.name in used and derived.sources(column.name) - expected and not column.levels
        if _is_far_outside(future.rows.values[column.name], column.minimum, column.maximum)
    ]
    result = Forecast(
        rows=tuple(rows),
        totals=_totals(rows, len(units), _total_multiplier(validated.tested, spec.confidence)) if units else (),
        units=len(units) or 1,
        period=naive.period,
        taken_as_known=tuple(known),
        outside_range=tuple(outside),
        periods_untested=0 if naive.shortest_lag else len(np.unique(future.periods[times > model.horizon.until])),
    )
    return result, _past(series, units, int(future.periods.max()))


def _is_far_outside(values: Floats, low: float | None, high: float | None) -> bool:
    """Return whether a value is outside a range by over a tenth of it. A few fall just outside by chance."""
    return low is not None and high is not None and bool((np.abs(values - (low + high) / 2) > 0.6 * (high - low)).any())


def _total_multiplier(tested: Tested, level: float) -> float:
    """Return the half-width of a total's interval, as a share of the summed widths of its units' intervals.

    It is calibrated on the out-of-fold errors of each period's total, and so allows for errors that units share.
    """
    _, first, periods = np.unique(tested.periods, return_index=True, return_inverse=True)
    widths = np.bincount(periods, tested.widths)
    errors = StandardisedErrors(len(first), int(tested.folds.max()) + 1)
    errors.add(
        tested.folds[first],
        np.bincount(periods, tested.actual - tested.prediction) / np.where(widths > 0, widths, np.nan),
    )
    return float(np.fmax(errors.student(level, None), errors.conformal(level, None)))


def _totals(rows: list[ForecastRow], units: int, multiplier: float) -> tuple[ForecastRow, ...]:
    """Return each period's total over the units. It is NaN where one of them has no forecast."""
    by_period: dict[int, list[ForecastRow]] = {}
    for row in rows:
        by_period.setdefault(row.periods_ahead, []).append(row)
    totals = []
    for period, own in by_period.items():
        sums = np.sum([[row.prediction, row.pi_low, row.pi_high] for row in own], axis=0)
        total, low, high = sums if len(own) == units else np.full(3, np.nan)
        margin = multiplier * (high - low)  # the summed ends are those of units that all err alike, and bound it
        ends = float(np.fmax(low, total - margin)), float(np.fmin(high, total + margin))
        totals.append(ForecastRow(own[0].time, None, period, float(total), *ends))
    return tuple(totals)


def _past(series: Series, units: list[str], ahead: int) -> PastSeries:
    """Return the latest periods of the series, summed over the units that are forecast."""
    assert series.calendar
    periods = series.periods(series.times).astype(np.int64)
    shown = np.arange(max(periods.min(), 1 - max(_LEAST_SHOWN, _SHOWN_PER_PERIOD * ahead)), 1)
    is_forecast = np.isin(series.unit_names.to_pylist(), units) if units else np.array([True])
    counted = (periods >= shown[0]) & np.isfinite(series.values) & is_forecast[series.units]
    counts, sums = (
        np.bincount(periods[counted] - shown[0], each, len(shown)) for each in (None, series.values[counted])
    )
    times = tuple(map(series.spell, series.calendar.times(shown).tolist()))
    return PastSeries(shown, times, np.where((counts == is_forecast.sum()) & (counts > 0), sums, np.nan))
