"""Error on new data and honest prediction intervals, with the whole selection repeated inside each fold."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.data.rows import Rows
from reportgen.design.matrix import Design
from reportgen.models.covariance import t_multiplier
from reportgen.models.fit import Fit, LinearPredictor, UnpenalisedFit
from reportgen.numerics.distribution import Distribution
from reportgen.resampling.budget import repeat_limit
from reportgen.results.selection import ErrorByModel, Validation
from reportgen.selection.search import Choice
from reportgen.stages.context import Context
from reportgen.stages.fit import Fits
from reportgen.stages.out_of_fold import CrossValidation, FoldChoices, FoldPredictors, HeldOut
from reportgen.transforms import untransformed


@dataclass(frozen=True)
class Validated:
    summary: Validation
    folds: CrossValidation
    final: FoldChoices
    points: tuple[Floats, Floats]  # the subsample's, predicted and observed, in the response's units


def validate(context: Context, fits: Fits) -> Validated | None:
    if (folds := CrossValidation.plan(context, fits.choice.work)) is None:
        return None
    selected = folds.select(context.selector, repeat_limit(fits.choice.work))
    models = {"selected": selected, "mean": folds.fixed(Choice(np.zeros_like(fits.final.terms)))}
    if fits.full:
        models["full"] = folds.fixed(Choice(fits.full.terms))
    held = {name: folds.held_out(choices, context.sample) for name, choices in models.items()}
    final = held["final"] = held[fits.final_name]
    names = ("final", "selected", "full", "mean")
    modelled = ErrorByModel(*(held[name].rmse if name in held else np.nan for name in names))
    in_units = ErrorByModel(*(held[name].rmse_in_units if name in held else np.nan for name in names))

    errors, t = _OutOfFoldErrors(context, final), textbook_multiplier(context, fits.final)

    def multiplier(without_fold: int | None = None) -> float:
        if fits.final is fits.full:  # no selection, so the textbook interval holds
            return t
        return float(np.fmax(t, errors.conformal_ratio(context.spec.confidence, without_fold)))

    # Each fold is judged by the other folds' multiplier.
    covered = sum(ratios.count_up_to(multiplier(fold)) for fold, ratios in errors.ratios_by_fold.items())
    all_squares = errors.squares.sum_of_largest(context.n)
    summary = Validation(
        rmse=final.rmse,
        coverage=covered / (errors.ratios.count or np.nan),
        folds=len(folds.splits),
        folds_requested=context.grouping.folds,
        modelled=modelled,
        in_units=in_units,
        error_reduction=1 - in_units.final / in_units.mean,
        median_error=errors.sizes.quantile(0.5),
        worst_share=errors.squares.sum_of_largest(math.ceil(context.n / 100)) / (all_squares or np.nan),
        multiplier=multiplier(),
        t_multiplier=t,
        interval_width=_median_width(context, fits.final, multiplier()),
        rows_judged=errors.ratios.count,
        unfinished=sum(not choice.complete for choice in selected.values()),
    )
    response = context.design.response
    predicted = untransformed(final.predictors.predict(context.subsample)[1], response.transform)
    return Validated(summary, folds, models[fits.final_name], (predicted, context.subsample.values[response.column]))


class _OutOfFoldErrors:
    """Of all the rows."""

    def __init__(self, context: Context, held: HeldOut) -> None:
        self.ratios = Distribution(context.n)  # of an error's size to its standard error
        self.ratios_by_fold = {fold: Distribution(context.n) for fold in held.predictors.predictors}
        self.sizes, self.squares = Distribution(context.n), Distribution(context.n)  # in the response's units
        real = held.rmse > 0  # otherwise they are only rounding
        for folds, ratios, sizes, squares in context.data.map(partial(_errors, held.predictors), "Validating"):
            self.ratios.add(ratios * real)
            self.sizes.add(sizes * real)
            self.squares.add(squares * real)
            for fold, own in self.ratios_by_fold.items():
                own.add(ratios[folds == fold] * real)

    def conformal_ratio(self, level: float, without_fold: int | None) -> float:
        """The ⌈level (n + 1)⌉-th smallest ratio."""
        left_out = Distribution(0) if without_fold is None else self.ratios_by_fold[without_fold]
        if not (count := self.ratios.count - left_out.count):
            return np.nan
        rank, values = min(math.ceil(level * (count + 1) - 1e-9), count), self.ratios.table[0]
        place = bisect_left(
            values, rank, key=lambda value: self.ratios.count_up_to(value) - left_out.count_up_to(value)
        )
        return float(values[place])


def _errors(predictors: FoldPredictors, rows: Rows) -> tuple[Ints, Floats, Floats, Floats]:
    design, (folds, predicted, scale) = predictors.design, predictors.predict(rows)
    judged, in_units = scale > 0, untransformed(predicted, design.response.transform)
    ratios = np.abs(design.observed(rows.values) - predicted)[judged] / scale[judged]
    sizes = np.minimum(np.abs(in_units - rows.values[design.response.column]), 1e100)
    return folds[judged], ratios, sizes, (sizes * design.root_weights(rows.values)) ** 2


def textbook_multiplier(context: Context, final: Fit) -> float:
    return t_multiplier(final.df_residual, context.spec.confidence) if isinstance(final, UnpenalisedFit) else np.nan


def _median_width(context: Context, final: Fit, multiplier: float) -> float:
    predictor = context.estimator.predictor(final.terms, final.penalty, final.sample, final.sample)
    widths = Distribution(context.n)
    for block in context.data.map(partial(_widths, context.design, predictor, multiplier), "Validating"):
        widths.add(block)
    return widths.quantile(0.5)


def _widths(design: Design, predictor: LinearPredictor, multiplier: float, rows: Rows) -> Floats:
    parts = [predictor.predict(design, part.values) for part in rows.in_slices(len(predictor.columns))]
    fitted, scale = np.concatenate(parts, axis=1)
    low, high = (untransformed(fitted + sign * multiplier * scale, design.response.transform) for sign in (-1, 1))
    return high - low
