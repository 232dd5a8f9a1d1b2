"""The verdicts of the sensitivity checks: whether the answer holds, moves or changes in each, by a fixed rule."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from reportgen.families import informative_count
from reportgen.goals import Goal
from reportgen.models.fit import UnpenalisedFit
from reportgen.numerics.ties import descending_key
from reportgen.results.answer import VERDICTS, Check, CheckedEffect, CheckName, Effect, Estimate, Verdict
from reportgen.results.thresholds import ESTIMATE_MOVES
from reportgen.stages.answer.effects import StatedAnswer, judged_together
from reportgen.stages.answer.estimates import estimates
from reportgen.stages.context import Context
from reportgen.stages.fit.inference import Covariances
from reportgen.stages.fit.models import Fits
from reportgen.stages.refit.prediction_verdicts import judge_prediction
from reportgen.stages.refit.variants import Variant
from reportgen.stages.validate.validation import Validated

_MOST_LISTED = 12
# With normal errors, dropping the five most influential of n rows moves some estimate by this times ln(n) / sqrt(n)
# standard errors in under 5% of data sets: 1.8 of 50 rows, 1.5 of 100 and 0.7 of 1,000.
_TOP_FIVE_BY_CHANCE = 3.25
_FEWEST_EVENTS = 8  # for a yes or no, or a count, n is the events. Below this the formula turns down
_LEAST_TOP_FIVE_SHIFT = 0.7  # on more rows, a shift can be beyond chance and still too small to matter


def check_answer(
    context: Context,
    fits: Fits,
    variants: list[Variant],
    stated: StatedAnswer,
    covariances: Covariances,
    validated: Validated | None,
) -> tuple[Check, ...]:
    """Return each sensitivity check with its verdict: whether the effects, or the prediction error, hold up in it."""

    checks: list[Check] = []
    for variant in variants:
        choice, selected, names = variant.reselected or fits.choice, fits.selected.terms, context.design.term_names
        check = Check(
            variant.name,
            variant.subject,
            variant.fit.n,
            variant.fit.r2,
            gains=names(choice.terms & ~selected),
            loses=names(selected & ~choice.terms),
            finished=choice.complete,
        )
        if context.goal.answer == "error":
            checks.append(judge_prediction(check, context, fits, variant, validated))
            continue
        # Where the influential rows moved the answer, the five most influential get no allowance for chance either.
        if variant.name == "top_five" and any(each.name == "influential" and each.moved for each in checks):
            variant = replace(variant, name="influential")
        checks.append(_judge_effects(check, context, variant, stated, covariances))
    return tuple(checks)


def with_effects(check: Check, rechecked: list[CheckedEffect], goal: Goal, if_none: Verdict) -> Check:
    """Return the check with the worst of these effects' verdicts, or with `if_none` where there are no effects.

    It lists each effect of a focus. With no focus it lists only those that moved, the furthest first.
    """
    verdict = max((each.verdict for each in rechecked), key=VERDICTS.index, default=if_none)
    moved = [each for each in rechecked if each.verdict in ("moves", "changes")]
    moved.sort(key=lambda each: (each.verdict != "changes", descending_key(np.nan_to_num(abs(each.shift)))))
    listed = rechecked if goal.has_focus else moved[:_MOST_LISTED]
    return replace(check, verdict=verdict, effects=tuple(listed), moved=len(moved))


def _judge_effects(
    check: Check, context: Context, variant: Variant, stated: StatedAnswer, covariances: Covariances
) -> Check:
    fit = variant.fit
    assert isinstance(fit, UnpenalisedFit)
    covariance = covariances[fit, variant.errors or context.errors]
    indices = [  # a column that was dropped has no answer to repeat
        index
        for index, contrast in enumerate(stated.contrasts)
        if variant.dropped is None or not (variant.dropped & contrast.terms).any()
    ]
    values = estimates(context, [stated.contrasts[index] for index in indices], fit, covariance)
    effects, has_focus = stated.answer.effects, context.formula.focus is not None
    if not has_focus:
        values = [value for value, _ in judged_together(context, [effects[index] for index in indices], values)]
    cut, rechecked = _shift_that_counts(context, variant, effects), []
    for index, now in zip(indices, values, strict=True):
        # Among hundreds of terms some interval always comes to include zero, so only the leading ones can change.
        on_page_one = effects[index].leading or has_focus
        rechecked.append(
            CheckedEffect(index, now, *_recheck(variant.name, effects[index].value, now, cut, on_page_one))
        )
    return with_effects(check, rechecked, context.goal, if_none="unknown" if has_focus and not effects else "holds")


def _shift_that_counts(context: Context, variant: Variant, effects: tuple[Effect, ...]) -> float:
    """Return the shift, in standard errors, beyond which a check counts as moving an estimate.

    Changing the rows moves some estimate by chance, and a check is judged against that.
    """
    if variant.name == "top_five":
        # An error from a few clusters can itself be small by chance.
        least = ESTIMATE_MOVES if "cluster" in context.data.key_counts else _LEAST_TOP_FIVE_SHIFT
        events = informative_count(context.design.family, context.n, context.sample.mean_response)
        evenness = context.data.sampling.evenness if context.data.sampling else 1  # heavy rows pull harder
        n = min(context.n, max(events * evenness, _FEWEST_EVENTS))
        return max(least, _TOP_FIVE_BY_CHANCE * math.log(n) / math.sqrt(n))
    if variant.name in ("all_rows", "imputed", "complete_rows"):
        # The variance of the difference is the difference of the variances (Hausman). Imputed rows add less to it.
        fewer, more = sorted([context.n, variant.fit.n])
        df = max(context.data.key_counts.get("cluster", fewer) - 1, 1)  # the error that it is measured in varies too
        by_chance = -special.stdtrit(df, 0.025 / max(len(effects), 1)) * math.sqrt(1 - fewer / more)
        return max(ESTIMATE_MOVES, float(by_chance))
    return ESTIMATE_MOVES


def _recheck(
    name: CheckName, before: Estimate, now: Estimate | None, cut: float, stated: bool
) -> tuple[float, Verdict]:
    """Return how many standard errors an estimate moves in a sensitivity check, and the verdict on that.

    A shift of over `cut` counts as a move. Only an estimate that is `stated` on the report's first page can get the
    verdict "changes" or "unknown".
    """
    if math.isnan(before.std_error):
        return np.nan, "unknown" if stated else "holds"
    if now is None:
        return np.nan, _verdict_if_dropped(before, cut) if stated else "holds"
    unit = _unit_of_shift(name, before, now)
    if name == "complete_rows":  # its cut is in the errors of the fit on fewer rows
        unit = float(np.fmax(unit, now.std_error))
    shift = (now.estimate - before.estimate) / (unit or np.nan)
    # Other errors leave the estimate where it is, and move the ends of its interval.
    moves = abs((now.ci_low - before.ci_low) / (unit or np.nan) if name == "robust" else shift) > cut
    if stated and math.isnan(now.std_error):
        return shift, "moves" if moves else "unknown"
    if stated and now.direction != before.direction and (moves or not unit):
        return shift, "changes"
    return shift, "moves" if moves and name != "robust" else "holds"


def _unit_of_shift(name: CheckName, before: Estimate, now: Estimate) -> float:
    """Return the standard error by which to divide an estimate's change from `before` to `now` in a sensitivity check.

    A row swells a robust error by just its own pull, and so could never move the estimate past that error. So the error
    without the rows counts too. Dropping the five most influential always shrinks it, but not by half.
    """
    without_rows = {"influential": now.std_error, "top_five": 2 * now.std_error}.get(name)
    return float(np.fmin(before.std_error, without_rows or np.nan))


def _verdict_if_dropped(before: Estimate, cut: float) -> Verdict:
    """Return the verdict on an estimate that a check's model lacks: "changes" only if it was well clear of zero.

    A search drops a barely clear term as readily as an interval crosses zero.
    """
    if not before.direction:
        return "holds"
    return "changes" if min(abs(before.ci_low), abs(before.ci_high)) > cut * before.std_error else "moves"
