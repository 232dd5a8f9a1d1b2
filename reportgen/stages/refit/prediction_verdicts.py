"""The verdict of a check under `goal: prediction`: how far the error and the predictions move.

Both are measured by the family's own loss: the squared error for least squares, and otherwise the deviance. Where
events are rare, a useless model and a good one have nearly the same squared error.
"""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from reportgen.data.rows import Rows
from reportgen.families import FAMILIES
from reportgen.models.fit import Fit
from reportgen.prediction.rows import RowPredictor
from reportgen.results.answer import Check, Verdict
from reportgen.results.thresholds import ERROR_MOVES, PREDICTIONS_MOVE
from reportgen.stages.context import Context
from reportgen.stages.fit.models import Fits
from reportgen.stages.refit.variants import Variant
from reportgen.stages.validate.intervals import with_intervals
from reportgen.stages.validate.validation import Validated

_CLEAR_GAIN = 10  # in the deviance of all the rows: a difference that chance seldom gives


class _Score(NamedTuple):
    """A model's root mean squared error and its mean deviance, which for least squares is the mean squared error."""

    rmse: float = np.nan
    deviance: float = np.nan


def judge_prediction(
    check: Check, context: Context, fits: Fits, variant: Variant, validated: Validated | None
) -> Check:
    """Return a sensitivity check with its RMSE, how far its predictions move, and "holds", "moves" or "changes"."""
    if validated:
        summary = validated.summary
        before, now = _Score(summary.in_units.final, summary.deviance.final), _out_of_fold(variant, validated)
    else:
        before, now = _on_fitted_rows(context, fits.final), _on_fitted_rows(context, variant.fit)
    is_exact = not fits.final.deviance and context.design.family != "binomial"  # whose zero is only separation's limit
    if is_exact or not all(before):  # errors that are only rounding cannot be compared
        return replace(check, error=now.rmse, verdict="changes") if variant.fit.deviance else replace(check, error=0.0)

    distance = context.estimator.distance(fits.final.coefficients, variant.fit.coefficients, context.sample)
    check = replace(check, error=now.rmse, shift=distance / math.sqrt(before.deviance))
    ratio = now.rmse / before.rmse
    if context.design.family in FAMILIES:
        check, ratio = replace(check, deviance=now.deviance), now.deviance / before.deviance
        if validated and _gain_differs(before.deviance, now.deviance, validated):
            return replace(check, verdict="changes")
    size = np.fmax(abs(ratio - 1) / ERROR_MOVES, check.shift / PREDICTIONS_MOVE)
    return replace(check, verdict=judge_size(size))


def judge_size(size: float) -> Verdict:
    """Return the verdict on a change in a prediction model, given as a multiple of the change that counts as a move."""
    return "changes" if size > 2 else "moves" if size > 1 else "holds"


def _gain_differs(before: float, now: float, validated: Validated) -> bool:
    """Return whether one of two models clearly beats the intercept-only model by over twice as much as the other.

    `before` and `now` are their mean out-of-fold deviances. With one event in a hundred rows, a model of AUC 0.7 lowers
    the deviance by only a twentieth.
    """
    summary = validated.summary
    least, most = np.sort(np.maximum(summary.deviance.mean - np.array([before, now]), 0))
    dispersion = max(before, 1.0)  # counts may vary more than Poisson's
    return bool(most > 2 * least and summary.rows_tested * (most - least) > _CLEAR_GAIN * dispersion)


def _on_fitted_rows(context: Context, fit: Fit) -> _Score:
    """Return a fit's in-sample RMSE and mean deviance on the main analysis's rows, after any log or root of y."""
    weight = context.sample.total_weight
    deviance = float(context.estimator.loss(fit.coefficients, context.sample)) / weight
    predictor = with_intervals(context, fit, np.nan)
    if predictor.family.loss_is_deviance:
        return _Score(math.sqrt(deviance), deviance)
    squares = sum(context.data.map(partial(_squared_errors, predictor), "Comparing"))
    return _Score(math.sqrt(squares / weight), deviance)


def _squared_errors(predictor: RowPredictor, rows: Rows) -> float:
    return float(predictor.family.losses(predictor.predict(rows.values).linear, rows.values)[0])


def _out_of_fold(variant: Variant, validated: Validated) -> _Score:
    """Return the cross-validated RMSE and mean deviance of a sensitivity check's model, or NaN where it has none.

    Each fold keeps the terms that were selected without it, unless the check is another method of selection.
    """
    folds, choices, summary = validated.folds, validated.final, validated.summary
    if variant.name == "all_rows":  # its further rows are in no fold
        return _Score()
    if variant.name in ("full", "selected"):
        return _Score(getattr(summary.in_units, variant.name), getattr(summary.deviance, variant.name))
    if variant.selector:
        choices = folds.select(variant.selector, "check")
    elif variant.dropped is not None:
        choices = {fold: replace(choice, terms=choice.terms & ~variant.dropped) for fold, choice in choices.items()}
    held_out = folds.held_out(choices, variant.fit.sample)
    return _Score(held_out.rmse_in_units, held_out.deviance)
