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
    if not isinstance(final, UnpenalisedFit) or family_of(context.design).intervals != "textbook":
        return np.nan
    return t_multiplier(final.working.df_for_intervals, context.spec.confidence)


def learn_spread(context: Context, final: Fit, predictors: FoldPredictors, forward: bool) -> tuple[SpreadCurve, ...]:
    """Its shape comes from the subsample. The multiplier, which sets the widths, then comes from every row."""
    folds, predicted = predictors.predict(context.subsample)
    errors = predicted.standardised_errors
    judged, names = np.isfinite(errors), context.design.data_columns(final.terms)
    values = {name: predicted.values[name][judged] for name in names}
    # The final model's own fitted values: a fold's would differ by the very errors that are being explained.
    fitted = _final_predictor(context, final).predict(predicted.values).linear.fitted[judged]
    columns = [context.design.columns[name] for name in names]
    errors, folds = errors[judged], folds[judged]
    if forward:  # a stretch's drift, with a slope that is slightly off, would pass for a spread
        drifts = np.bincount(folds, errors) / np.maximum(np.bincount(folds), 1)
        if not fit_spread(np.abs(errors - drifts[folds]), folds, fitted, values, columns):
            return ()
    return fit_spread(np.abs(errors), folds, fitted, values, columns)


def _final_predictor(context: Context, final: Fit, *, every_row: bool = True) -> RowPredictor:
    model = context.estimator.predictor(final.terms, final.penalty, final.sample, final.sample)
    return row_predictor(context, [model], every_row=every_row)


class StandardisedErrors:
    """Of every row that was tested. Add each block's, and then ask. `without` is a fold to leave out."""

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
        """The ⌈level (n + 1)⌉-th smallest size."""
        left_out = Distribution(0) if without is None else self.sizes_by_fold[without]
        if not (count := self.sizes.count - left_out.count):
            return np.nan
        rank, values = min(math.ceil(level * (count + 1) - 1e-9), count), self.sizes.table[0]
        place = bisect_left(values, rank, key=lambda value: self.sizes.count_up_to(value) - left_out.count_up_to(value))
        return float(values[place])

    def student(self, level: float, without: int | None) -> float:
        """Their root mean square times t, on Satterthwaite's degrees of freedom.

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
    errors: StandardisedErrors
    level: float
    t: float  # the textbook's multiplier, or NaN where it has none
    selected: bool
    uneven: bool
    forward: bool

    def multiplier(self, without: int | None = None) -> float:
        if not (self.selected or self.uneven or self.forward or np.isnan(self.t)):
            return self.t
        floors = [] if self.uneven else [self.t]  # where spreads differ, sigma is mostly that of a few noisy rows
        if self.uneven or self.forward:
            floors.append(self.errors.student(self.level, without))
        return float(np.fmax.reduce([*floors, self.errors.conformal(self.level, without)]))

    @property
    def coverage(self) -> float:
        """Each fold is judged by the other folds' multiplier."""
        multipliers = np.array([self.multiplier(fold) for fold in range(len(self.errors.sizes_by_fold))])
        pairs = [pair for pair in zip(self.errors.sizes_by_fold, multipliers, strict=True) if np.isfinite(pair[1])]
        judged = sum(sizes.count for sizes, _ in pairs)
        return sum(sizes.count_up_to(multiplier) for sizes, multiplier in pairs) / (judged or np.nan)


def with_intervals(
    context: Context, final: Fit, multiplier: float, spread: tuple[SpreadCurve, ...] = (), *, every_row: bool = False
) -> RowPredictor:
    return replace(_final_predictor(context, final, every_row=every_row), multiplier=multiplier, spread=spread)


def median_width(context: Context, predictor: RowPredictor) -> float:
    """Over the used rows, in the response's units."""
    if np.isnan(predictor.multiplier):
        return np.nan
    widths, equations = Distribution(context.n), predictor.equations
    if predictor.family.is_additive and not equations.r_inverses and all(curve.column for curve in predictor.spread):
        # No width depends on the design matrix, which is most of the cost of a pass.
        intercept = replace(equations, columns=equations.columns[:1], coefficients=np.zeros((1, 1)))
        predictor = replace(predictor, equations=intercept)
    for block in context.data.map(partial(_widths, predictor), "Validating"):
        widths.add(block)
    return widths.quantile(0.5)


def _widths(predictor: RowPredictor, rows: Rows) -> Floats:
    low, high = predictor.predict(rows.values).interval
    return high - low
