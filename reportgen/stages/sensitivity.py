"""Does the answer survive? The answer under each check, judged by a fixed rule."""

import math
from dataclasses import replace

import numpy as np

from reportgen.models.fit import Fit, UnpenalisedFit
from reportgen.numerics.ties import descending_key
from reportgen.resampling.budget import check_limit
from reportgen.results.answer import Check, Effect, Estimate, Rechecked, Verdict
from reportgen.results.thresholds import ERROR_MOVES, ESTIMATE_MOVES, PREDICTIONS_MOVE
from reportgen.stages.answer import Stated, estimates
from reportgen.stages.context import Context
from reportgen.stages.fit import Fits
from reportgen.stages.infer import Covariances
from reportgen.stages.validate import Validated
from reportgen.stages.variants import Variant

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
    fit = variant.fit
    assert isinstance(fit, UnpenalisedFit)
    covariance = covariances[fit, variant.errors or context.errors]
    places = [  # a column that was dropped has no answer to repeat
        place
        for place, contrast in enumerate(stated.contrasts)
        if variant.dropped is None or not (variant.dropped & contrast.terms).any()
    ]
    values = estimates(context, [stated.contrasts[place] for place in places], fit, covariance)
    effects = stated.answer.effects
    rechecked = [_recheck(context, place, effects[place], now) for place, now in zip(places, values, strict=True)]
    verdict = max((each.verdict for each in rechecked), key=_VERDICTS.index, default=_VERDICTS[0])
    moved = [each for each in rechecked if each.verdict != "holds"]
    if not context.goal.has_focus:
        moved.sort(key=lambda each: (each.verdict != "changes", descending_key(np.nan_to_num(abs(each.shift)))))
        rechecked = moved[:_MOST_LISTED]
    return replace(check, verdict=verdict, effects=tuple(rechecked), moved=len(moved))


def _recheck(context: Context, place: int, effect: Effect, now: Estimate | None) -> Rechecked:
    before = effect.value
    shift = (now.estimate - before.estimate) / (before.std_error or np.nan) if now else np.nan
    # Among hundreds of terms some interval always comes to include zero, so only the leading ones are judged on that.
    flips = (effect.leading or context.goal.has_focus) and (now.direction if now else 0) != before.direction
    return Rechecked(place, now, shift, "changes" if flips else "moves" if abs(shift) > ESTIMATE_MOVES else "holds")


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
    shift = context.estimator.distance(fits.final.coefficients, variant.fit.coefficients, context.sample) / modelled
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
