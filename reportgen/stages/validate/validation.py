"""Error on new data and calibrated prediction intervals, with the whole selection repeated inside each fold."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.data.future import Future, shortest_lag
from reportgen.data.rows import Rows
from reportgen.prediction.measures import Compared, results_of
from reportgen.results.selection import ErrorByModel, Validation
from reportgen.selection.search import Choice
from reportgen.stages.context import Context
from reportgen.stages.fit.models import Fits
from reportgen.stages.validate.intervals import (
    Calibration,
    StandardisedErrors,
    learn_spread,
    median_width,
    textbook_multiplier,
    with_intervals,
)
from reportgen.stages.validate.naive import Tested, score_naive_rules
from reportgen.stages.validate.out_of_fold import CrossValidation, FoldChoices, FoldPredictors, HeldOut


@dataclass(frozen=True)
class Validated:
    """The results of cross-validation, with the folds and their models for the later stages to reuse."""

    summary: Validation
    folds: CrossValidation
    final: FoldChoices
    predictors: FoldPredictors  # of the final model
    points: tuple[Floats, Floats]  # the subsample's, predicted and observed, in the response's units
    tested: Tested | None  # where the naive rules were scored


def validate(context: Context, fits: Fits, future: Future | None = None) -> Validated | None:
    """Cross-validate the selected, full and mean-only models, and calibrate the final model's intervals."""
    if (folds := CrossValidation.plan(context, _periods_from_fit(context, future))) is None:
        return None
    selected = folds.select(context.selector, "validate")
    models = {"selected": selected, "mean": folds.fixed(Choice(np.zeros_like(fits.final.terms)))}
    if fits.full:
        models["full"] = folds.fixed(Choice(fits.full.terms))
    held: dict[str, HeldOut] = {}
    for name, choices in models.items():
        is_selected = name == "full" and fits.full is fits.selected
        held[name] = held["selected"] if is_selected else folds.held_out(choices, context.sample)
    final = held["final"] = held[fits.final_name]
    names = ("final", "selected", "full", "mean")
    modelled = ErrorByModel(*(held[name].rmse if name in held else np.nan for name in names))
    in_units = ErrorByModel(*(held[name].rmse_in_units if name in held else np.nan for name in names))
    deviance = ErrorByModel(*(held[name].deviance if name in held else np.nan for name in names))

    if folds.horizon:
        shares = np.array([split.train.n / context.n if future else 1.0 for split in folds.splits])
        final = replace(final, predictors=_with_final_sigma(context, fits, final.predictors, shares))
    real = final.rmse > 0  # otherwise the errors are only rounding
    spread = learn_spread(context, fits.final, final.predictors, folds.horizon is not None) if real else ()
    predictors = replace(final.predictors, models=replace(final.predictors.models, spread=spread))
    errors, measures = _score_rows(context, predictors, real)
    calibration = Calibration(
        errors,
        level=context.spec.confidence,
        t=textbook_multiplier(context, fits.final),
        selected=fits.final is not fits.full,
        uneven=bool(spread),
        forward=folds.horizon is not None,
    )
    multiplier = calibration.multiplier()
    tested, naive = None, None
    if folds.horizon and (timeline := context.data.timeline) and context.goal.answer == "error":
        with_widths = replace(predictors, models=replace(predictors.models, multiplier=multiplier))
        tested = Tested.of(context, timeline.series, with_widths)
        naive = score_naive_rules(
            context, timeline.series, tested, in_units, int(future.periods.max()) if future else None
        )
    summary = Validation(
        rmse=final.rmse,
        coverage=calibration.coverage,
        folds=len(folds.splits),
        folds_requested=folds.requested,
        modelled=modelled,
        in_units=in_units,
        deviance=deviance,
        error_reduction=1 - in_units.final / (in_units.mean or np.nan),
        multiplier=multiplier,
        t_multiplier=calibration.t,
        interval_width=median_width(context, with_intervals(context, fits.final, multiplier, spread, every_row=True)),
        rows_tested=sum(split.test.n for split in folds.splits),
        rows_judged=errors.sizes.count,
        unfinished=sum(not choice.complete for choice in selected.values()),
        spread_follows=tuple(curve.column for curve in spread),
        horizon=folds.horizon,
        naive=naive,
        **measures,
    )
    shown = predictors.predict(context.subsample)[1].compared
    return Validated(summary, folds, models[fits.final_name], predictors, (shown.prediction, shown.actual), tested)


def _periods_from_fit(context: Context, future: Future | None) -> int:
    """Return how many periods a forecast lies after the last fitted one, or 1 if lags of the response anchor it."""
    if future is None or context.data.timeline is None or shortest_lag(context.data):
        return 1
    last_fitted = context.data.timeline.series.periods(context.data.key_labels["time"].times[-1:])[0]
    return int(future.periods.max() - last_fitted)


def _with_final_sigma(context: Context, fits: Fits, predictors: FoldPredictors, shares: Floats) -> FoldPredictors:
    """Return the folds' models with the final model's sigma, to which the intervals' multiplier will be applied.

    A quiet early stretch has a small sigma of its own, which would make later errors, and so the multiplier, huge.
    But the errors of a wandering series grow with the root of its length, and a forecast must hold at its far end too.
    So a fold may keep a smaller sigma, down to the final one times the root of its entry in `shares`.
    """
    sigma, equations = with_intervals(context, fits.final, np.nan).equations.sigmas[0], predictors.models.equations
    equations = replace(equations, sigmas=np.fmin(np.fmax(equations.sigmas, sigma * np.sqrt(shares)), sigma))
    return replace(predictors, models=replace(predictors.models, equations=equations))


def _score_rows(context: Context, predictors: FoldPredictors, real: bool) -> tuple[StandardisedErrors, dict[str, Any]]:
    """Return the standardised out-of-fold errors, and measures such as the AUC or median error by name, in one pass.

    `real` is False for a perfect fit, whose errors are only rounding and so count as zero.
    """
    errors = StandardisedErrors(context.n, len(predictors.models.equations.coefficients))
    measures = predictors.models.family.validation_measures(context.n)
    for folds, standardised, compared in context.data.map(partial(_score, predictors), "Validating"):
        errors.add(folds, standardised * real)
        for each in measures:
            each.add(compared if real else replace(compared, prediction=compared.actual))
    return errors, results_of(measures)


def _score(predictors: FoldPredictors, rows: Rows) -> tuple[Ints, Floats, Compared]:
    folds, predicted = predictors.predict(rows)
    return folds, predicted.standardised_errors, predicted.compared
