"""Does the answer survive? The answer under each check, judged by a fixed rule."""

import math
from dataclasses import replace

import numpy as np

from reportgen.models.fit import Fit, UnpenalisedFit
from reportgen.numerics.ties import descending_key
from reportgen.resampling.budget import check_limit
from reportgen.results.answer import Check, Effect, Estimate, Rechecked, Verdict
from reportgen.stages.answer import Stated, estimate
from reportgen.stages.context import Context
from reportgen.stages.fit import Fits
from reportgen.stages.infer import Covariances
from reportgen.stages.validate import Validated
from reportgen.stages.variants import Variant

# An estimate moves if it shifts by more than this many standard errors. It changes if its interval comes to include
# zero, or to exclude it; among hundreds of terms some always do, so that is judged for the leading ones alone.
MOVES = 1.0
# A prediction moves if its error, or the predictions themselves, shift by more than these shares of the error.
# It changes at twice as much.
ERROR_MOVES = 0.1
PREDICTIONS_MOVE = 0.3

_VERDICTS: tuple[Verdict, ...] = ("holds", "moves", "changes")
_MOST_LISTED = 12


def check_answer(
    context: Context,
    fits: Fits,
    variants: list[Variant],
    stated: Stated,
    covariances: Covariances,
    validated: Validated | None,
) -> tuple[Check, ...]:
    def judge(variant: Variant) -> Check:
        check = _unjudged(context, fits, variant)
        if context.goal.answer == "error":
            return _judge_prediction(check, context, fits, variant, validated)
        return _judge_effects(check, context, variant, stated, covariances)

    return tuple(map(judge, variants))


def _unjudged(context: Context, fits: Fits, variant: Variant) -> Check:
    choice, selected = variant.reselected or fits.choice, fits.selected.terms
    return Check(
        name=variant.name,
        subject=variant.subject,
        n=variant.fit.n,
        r2=variant.fit.r2,
        verdict="holds",
        effects=(),
        moved=0,
        error=np.nan,
        shift=np.nan,
        gains=context.design.term_names(choice.terms & ~selected),
        loses=context.design.term_names(selected & ~choice.terms),
        finished=choice.complete,
    )


def _judge_effects(check: Check, context: Context, variant: Variant, stated: Stated, covariances: Covariances) -> Check:
    fit, rechecked = variant.fit, []
    assert isinstance(fit, UnpenalisedFit)
    covariance = covariances[fit, variant.errors or context.errors]
    for place, (effect, contrast) in enumerate(zip(stated.answer.effects, stated.contrasts, strict=True)):
        if variant.dropped is None or not (variant.dropped & contrast.terms).any():  # else it has no answer to repeat
            rechecked.append(_recheck(context, place, effect, estimate(context, contrast, fit, covariance)))
    verdict = max((each.verdict for each in rechecked), key=_VERDICTS.index, default=_VERDICTS[0])
    moved = [each for each in rechecked if each.verdict != "holds"]
    if not context.goal.has_focus:
        moved.sort(key=lambda each: (each.verdict != "changes", descending_key(np.nan_to_num(abs(each.shift)))))
        rechecked = moved[:_MOST_LISTED]
    return replace(check, verdict=verdict, effects=tuple(rechecked), moved=len(moved))


def _recheck(context: Context, place: int, effect: Effect, now: Estimate | None) -> Rechecked:
    before = effect.value
    shift = (now.estimate - before.estimate) / (before.std_error or np.nan) if now else np.nan
    flips = (effect.leading or context.goal.has_focus) and (now.direction if now else 0) != before.direction
    return Rechecked(place, now, shift, "changes" if flips else "moves" if abs(shift) > MOVES else "holds")


def _judge_prediction(
    check: Check, context: Context, fits: Fits, variant: Variant, validated: Validated | None
) -> Check:
    if validated:
        modelled, before = validated.summary.rmse, validated.summary.in_units.final
        error = _out_of_fold_error(fits, variant, validated)
    else:
        modelled = before = _fitted_error(context, fits.final)
        error = _fitted_error(context, variant.fit)
    if not (fits.final.deviance and modelled and before):  # errors that are only rounding cannot be compared
        return replace(check, error=error, verdict="changes") if variant.fit.deviance else replace(check, error=0.0)
    shift = fits.final.distance(variant.fit) / modelled
    size = np.fmax(abs(error / before - 1) / ERROR_MOVES, shift / PREDICTIONS_MOVE)
    return replace(check, verdict=_VERDICTS[int(size > 1) + int(size > 2)], error=error, shift=shift)


def _fitted_error(context: Context, fit: Fit) -> float:
    return math.sqrt(context.estimator.loss(fit.coefficients, context.sample) / context.sample.total_weight)


def _out_of_fold_error(fits: Fits, variant: Variant, validated: Validated) -> float:
    """Each fold keeps the model that was chosen without it, unless the check is another way to choose."""
    folds, choices = validated.folds, validated.final
    if variant.name in ("full", "selected"):
        return float(getattr(validated.summary.in_units, variant.name))
    if variant.selector:
        choices = folds.select(variant.selector, 3 * check_limit(fits.choice.work) / len(folds.splits))
    elif variant.dropped is not None:
        choices = {fold: replace(choice, terms=choice.terms & ~variant.dropped) for fold, choice in choices.items()}
    return folds.held_out(choices, variant.fit.sample).rmse_in_units
