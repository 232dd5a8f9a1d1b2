"""Does the answer survive? The answer under each check, judged by a fixed rule."""

import math
from dataclasses import replace

import numpy as np

from reportgen.arrays import Floats
from reportgen.linear.factor import squared_error, total_weight
from reportgen.results.answer import Answer, Check, Rechecked, Verdict
from reportgen.selection.effort import check_limit
from reportgen.stages.answer import estimate
from reportgen.stages.contrasts import Contrast
from reportgen.stages.fit import Fit, Fits
from reportgen.stages.infer import Covariances
from reportgen.stages.refit import Variant
from reportgen.stages.study import Study
from reportgen.stages.validate import Validated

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
    study: Study,
    fits: Fits,
    variants: list[Variant],
    answer: tuple[Answer, list[Contrast]],
    covariances: Covariances,
    validated: Validated | None,
) -> tuple[Check, ...]:
    def judge(variant: Variant) -> Check:
        names, selected = study.design.term_names, fits.selected.terms
        choice = variant.reselected or fits.selected.choice
        gains, loses = names(choice.terms & ~selected), names(selected & ~choice.terms)
        check = Check(
            variant.name, variant.subject, variant.fit.n, variant.fit.r2, "holds", (), 0, np.nan, np.nan, gains, loses,
            choice.complete,
        )  # fmt: skip
        if study.spec.goal == "prediction":
            return _judge_prediction(check, study, fits, variant, validated)
        return _judge_effects(check, study, variant, *answer, covariances)

    return tuple(map(judge, variants))


def _judge_effects(
    check: Check, study: Study, variant: Variant, answer: Answer, contrasts: list[Contrast], covariances: Covariances
) -> Check:
    rechecked = []
    for place, (effect, contrast) in enumerate(zip(answer.effects, contrasts, strict=True)):
        if variant.dropped is not None and (variant.dropped & contrast.terms).any():
            continue  # the term that the check leaves out has no answer to repeat
        before, now = effect.value, estimate(study, contrast, variant.fit, covariances[variant.fit])
        shift = (now.estimate - before.estimate) / (before.std_error or np.nan) if now else np.nan
        leading = effect.leading or study.spec.goal == "effect"
        flips = leading and (now.direction if now else 0) != before.direction
        rechecked.append(
            Rechecked(place, now, shift, "changes" if flips else "moves" if abs(shift) > MOVES else "holds")
        )
    verdict = max((each.verdict for each in rechecked), key=_VERDICTS.index, default=_VERDICTS[0])
    moved = [each for each in rechecked if each.verdict != "holds"]
    if study.spec.goal == "explanation":
        moved.sort(key=lambda each: (each.verdict != "changes", -np.float32(np.nan_to_num(abs(each.shift)))))
        rechecked = moved[:_MOST_LISTED]
    return replace(check, verdict=verdict, effects=tuple(rechecked), moved=len(moved))


def _judge_prediction(check: Check, study: Study, fits: Fits, variant: Variant, validated: Validated | None) -> Check:
    factor = study.rows.whole.factor
    moved = np.linalg.norm(factor[:, :-1] @ (variant.fit.coefficients - fits.final.coefficients))
    if validated:
        modelled, before = validated.summary.rmse, validated.summary.in_units.final
        error = _out_of_fold_error(fits, variant, validated)
    else:
        modelled = before = _fitted_error(factor, fits.final)
        error = _fitted_error(factor, variant.fit)
    if not (fits.final.rss and modelled and before):  # errors that are only rounding cannot be compared
        return replace(check, error=0.0) if variant.fit.rss == 0 else replace(check, error=error, verdict="changes")
    shift = float(moved) / math.sqrt(total_weight(factor)) / modelled
    size = np.fmax(abs(error / before - 1) / ERROR_MOVES, shift / PREDICTIONS_MOVE)
    return replace(check, verdict=_VERDICTS[int(size > 1) + int(size > 2)], error=error, shift=shift)


def _fitted_error(factor: Floats, fit: Fit) -> float:
    return math.sqrt(squared_error(factor, fit.coefficients) / total_weight(factor))


def _out_of_fold_error(fits: Fits, variant: Variant, validated: Validated) -> float:
    """Each fold keeps the model that was chosen without it, unless the check is another way to choose."""
    folds, choices = validated.folds, validated.final
    if variant.name in ("full", "selected"):
        return float(getattr(validated.summary.in_units, variant.name))
    if variant.selector:
        choices = folds.select(variant.selector, 3 * check_limit(fits.selected.choice) / folds.fold_count)
    elif variant.dropped is not None:
        choices = {fold: replace(choice, terms=choice.terms & ~variant.dropped) for fold, choice in choices.items()}
    return folds.held_out(choices, variant.fit.rows).rmse_in_units
