"""Scores the naive rules of forecasting on the rows that forward validation tested."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow.compute as pc

from reportgen.arrays import Floats, Ints
from reportgen.data.arrow import to_floats
from reportgen.data.future import shortest_lag
from reportgen.data.rows import Rows
from reportgen.data.series import Series
from reportgen.results.forecast import Naive, NaiveRule
from reportgen.results.selection import ErrorByModel
from reportgen.stages.context import Context
from reportgen.stages.validate.out_of_fold import FoldPredictors


@dataclass(frozen=True)
class Tested:
    """The rows that forward validation tested, with their out-of-fold predictions in the response's units."""

    folds: Ints
    periods: Floats
    units: Floats  # as in `Series.units`
    actual: Floats
    prediction: Floats
    widths: Floats  # of the prediction intervals
    weights: Floats

    @classmethod
    def of(cls, context: Context, series: Series, predictors: FoldPredictors) -> "Tested":
        blocks = list(context.data.map(partial(_tested, predictors), "Validating"))
        (folds, times, clusters), numbers = (np.concatenate(each, axis=1) for each in zip(*blocks, strict=True))
        labels, units = context.data.key_labels, np.zeros(len(folds))
        if series.unit_names is not None:
            units = to_floats(pc.index_in(labels["cluster"].texts, value_set=series.unit_names))[clusters]
        return cls(folds, series.periods(labels["time"].times)[times], units, *numbers)


def _tested(predictors: FoldPredictors, rows: Rows) -> tuple[Ints, Floats]:
    """Return a block's tested rows as two matrices: their fold, time and cluster, and the numbers of `Tested`."""
    is_tested = predictors.split_of[predictors.grouping.labels(rows)] >= 0
    folds, predicted = predictors.predict(rows)
    times, compared, (low, high) = rows.keys["time"], predicted.compared, predicted.interval
    keys = [folds, times[is_tested], rows.keys.get("cluster", times)[is_tested]]
    return np.array(keys), np.array([compared.actual, compared.prediction, high - low, compared.weights])


def score_naive_rules(
    context: Context, series: Series, tested: Tested, errors: ErrorByModel, ahead: int | None
) -> Naive:
    """Return the errors of the average, the last known value and the last season's value.

    The rules forecast as far as the model does: in turn 1 to h periods ahead where h is the shortest lag of the
    response, or else 1 to `ahead` periods, which is the forecast's length, or else through each tested stretch.
    """
    lag, known = shortest_lag(context.data), _KnownValues(series)
    ahead = lag or ahead
    starts = np.full(tested.folds.max() + 1, np.inf)
    np.minimum.at(starts, tested.folds, tested.periods)
    distances = 1 + ((tested.periods - starts.min()) % ahead if ahead else tested.periods - starts[tested.folds])

    def rmse(forecasts: Floats) -> float:
        return float(np.sqrt(np.average((forecasts - tested.actual) ** 2, weights=tested.weights)))

    last, by_season = known.latest(tested.units, tested.periods - distances), {}
    for length in series.calendar.seasons if series.calendar else ():
        earlier = known.at(tested.units, tested.periods - length * np.ceil(distances / length))
        if np.isfinite(earlier).mean() > 0.5:  # where that period is absent, the last known value stands in
            by_season[length] = rmse(np.where(np.isnan(earlier), last, earlier))
    season = min(by_season, key=by_season.__getitem__, default=None)
    rules: dict[NaiveRule, float] = {"average": errors.mean, "last": rmse(last)}
    rules |= {"season": by_season[season]} if season else {}
    best = min(rules, key=rules.__getitem__)
    return Naive(
        *(rules["average"], rules["last"], rules.get("season", np.nan)),
        best=best,
        error_reduction=1 - errors.final / rules[best] if rules[best] else -float(errors.final > 0),
        season_length=season,
        periods_ahead=ahead,
        shortest_lag=lag,
        period=series.calendar.noun if series.calendar else "period",
    )


class _KnownValues:
    """The response by unit and period. Where several rows share both, it is their mean."""

    def __init__(self, series: Series) -> None:
        known = np.isfinite(series.values)
        periods, values = series.periods(series.times)[known], series.values[known]
        # NumPy orders complex numbers by their real part first, so this sorts by unit and then by period.
        self.index, cells = np.unique(series.units[known] + periods * 1j, return_inverse=True)
        self.means = np.bincount(cells, values) / np.bincount(cells)
        order = np.argsort(periods, kind="stable")
        self.periods, self.mean_so_far = periods[order], np.cumsum(values[order]) / np.arange(1, len(order) + 1)

    def _last_up_to(self, units: Floats, periods: Floats) -> Ints:
        return np.searchsorted(self.index, units + periods * 1j, side="right") - 1

    def at(self, units: Floats, periods: Floats) -> Floats:
        """Return each unit's value in just this period, or NaN."""
        found = self._last_up_to(units, periods)
        return np.where(self.index[found] == units + periods * 1j, self.means[found], np.nan)

    def latest(self, units: Floats, periods: Floats) -> Floats:
        """Return each unit's last value up to this period or, for a unit that has none, the mean of all until then."""
        found = self._last_up_to(units, periods)
        means = self.mean_so_far[np.maximum(np.searchsorted(self.periods, periods, side="right") - 1, 0)]
        return np.where((found >= 0) & (self.index[found].real == units), self.means[found], means)
