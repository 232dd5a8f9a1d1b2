"""Prediction intervals, calibrated on the out-of-fold errors."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.data.rows import Rows
from reportgen.models.covariance import t_multiplier
from reportgen.models.fit import Fit, UnpenalisedFit
from reportgen.numerics.distribution import Distribution
from reportgen.prediction.families import family_of
from reportgen.prediction.rows import RowPredictor
from reportgen.prediction.spread import fit_spread
from reportgen.results.predictor import SpreadCurve
from reportgen.stages.context import Context
from reportgen.stages.validate.out_of_fold import FoldPredictors, row_predictor


def textbook_multiplier(context: Context, final: Fit) -> float:
    """Return the t quantile of the textbook prediction interval, or NaN for a GLM or a penalised fit."""
    if not isinstance(final, UnpenalisedFit) or family_of(context.design).intervals != "textbook":
        return np.nan
    return t_multiplier(final.df_for_intervals, context.spec.confidence)


def learn_spread(context: Context, final: Fit, predictors: FoldPredictors, forward: bool) -> tuple[SpreadCurve, ...]:
    """Return a model of heteroscedasticity, as curves fitted to the out-of-fold errors, or () if their size is even.

    Their shape comes from the subsample. The multiplier, which sets the intervals' widths, then comes from every row.
    """
    folds, predicted = predictors.predict(context.subsample)
    errors = predicted.standardised_errors
    judged, names = np.isfinite(errors), context.design.data_columns(final.terms)
    values = {name: predicted.values[name][judged] for name in names}
    # The final model's own fitted values: a fold's would differ by the very errors that are being explained.
    fitted = with_intervals(context, final, np.nan, every_row=True).predict(predicted.values).linear.fitted[judged]
    columns = [context.design.columns[name] for name in names]
    errors, folds = errors[judged], folds[judged]
    if forward:  # a stretch's drift, with a slope that is slightly off, would pass for a spread
        drifts = np.bincount(folds, errors) / np.maximum(np.bincount(folds), 1)
        if not fit_spread(np.abs(errors - drifts[folds]), folds, fitted, values, columns):
            return ()
    return fit_spread(np.abs(errors), folds, fitted, values, columns)


class StandardisedErrors:
    """An accumulator of the standardised out-of-fold errors, which gives the prediction intervals' multiplier.

    Add each block's errors, and then ask. In each method, `without` is a fold to leave out.
    """

    def __init__(self, rows: int, folds: int) -> None:
        self.sizes, self.sizes_by_fold = Distribution(rows), [Distribution(rows) for _ in range(folds)]
        self.moments = np.zeros((3, folds))  # by fold: the count, the sum and the sum of squares

    def add(self, folds: Ints, errors: Floats) -> None:
        judged = np.isfinite(errors)
        folds, errors = folds[judged], errors[judged]
        sizes, count = np.abs(errors), len(self.sizes_by_fold)
        self.moments += [np.bincount(folds, power, count) for power in (None, errors, errors**2)]
        self.sizes.add(sizes)
        for fold, own in enumerate(self.sizes_by_fold):
            own.add(sizes[np.flatnonzero(folds == fold)])

    def conformal(self, level: float, without: int | None) -> float:
        """Return the conformal multiplier: the ⌈level (n + 1)⌉-th smallest absolute error."""
        left_out = Distribution(0) if without is None else self.sizes_by_fold[without]
        if not (count := self.sizes.count - left_out.count):
            return np.nan
        rank, values = min(math.ceil(level * (count + 1) - 1e-9), count), self.sizes.table[0]
        index = bisect_left(values, rank, key=lambda value: self.sizes.count_up_to(value) - left_out.count_up_to(value))
        return float(values[index])

    def student(self, level: float, without: int | None) -> float:
        """Return the errors' root mean square times the t quantile, on Satterthwaite's degrees of freedom.

        The part of the error that a fold's rows share, such as a series' drift, has been seen only once in each fold.
        """
        moments = self.moments if without is None else np.delete(self.moments, without, axis=1)
        counts, sums, squares = moments[:, moments[0] > 0]
        if not squares.sum():
            return np.nan
        shared = (sums**2 / counts).sum() / squares.sum()
        df = 1 / (shared**2 / len(counts) + (1 - shared) ** 2 / max(counts.sum() - len(counts), 1))
        return math.sqrt(squares.sum() / counts.sum()) * t_multiplier(df, level)


@dataclass(frozen=True)
class Calibration:
    """The rule that turns out-of-fold errors into the multiplier of the prediction intervals."""

    errors: StandardisedErrors
    level: float
    t: float  # the textbook's multiplier, or NaN where it has none
    selected: bool  # the model's terms were chosen from the data
    uneven: bool  # the errors' spread has a model of its own
    forward: bool  # the folds were tested forward in time

    def multiplier(self, without: int | None = None) -> float:
        """Return how many standard errors a prediction interval reaches, from every fold but `without`.

        That is the t quantile where the textbook interval holds, and otherwise at least the conformal quantile.
        """
        if not (self.selected or self.uneven or self.forward or np.isnan(self.t)):
            return self.t
        floors = [] if self.uneven else [self.t]  # where spreads differ, sigma is mostly that of a few noisy rows
        if self.uneven or self.forward:
            floors.append(self.errors.student(self.level, without))
        return float(np.fmax.reduce([*floors, self.errors.conformal(self.level, without)]))

    @property
    def coverage(self) -> float:
        """The share of out-of-fold rows inside their prediction intervals, each fold's calibrated on the others."""
        multipliers = np.array([self.multiplier(fold) for fold in range(len(self.errors.sizes_by_fold))])
        pairs = [pair for pair in zip(self.errors.sizes_by_fold, multipliers, strict=True) if np.isfinite(pair[1])]
        judged = sum(sizes.count for sizes, _ in pairs)
        return sum(sizes.count_up_to(multiplier) for sizes, multiplier in pairs) / (judged or np.nan)


def with_intervals(
    context: Context, final: Fit, multiplier: float, spread: tuple[SpreadCurve, ...] = (), *, every_row: bool = False
) -> RowPredictor:
    """Return the final model as a predictor with intervals of `multiplier` standard errors, scaled by `spread`.

    `spread` is the model of heteroscedasticity. For `every_row`, see `row_predictor`.
    """
    models = context.estimator.predictors(final.terms[None], [final.penalty], [final.sample], final.sample)
    return replace(row_predictor(context, models, every_row=every_row), multiplier=multiplier, spread=spread)


def median_width(context: Context, predictor: RowPredictor) -> float:
    """Return the median width of the prediction intervals over the used rows, in the response's units."""
    if np.isnan(predictor.multiplier):
        return np.nan
    widths = Distribution(context.n)
    for block in context.data.map(partial(_widths, predictor), "Validating"):
        widths.add(block)
    return widths.quantile(0.5)


def _widths(predictor: RowPredictor, rows: Rows) -> Floats:
    low, high = predictor.predict(rows.values).interval
    return high - low
