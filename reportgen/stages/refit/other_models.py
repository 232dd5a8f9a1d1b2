"""The verdicts of the checks by another model altogether: a further analysis, or the trial of a safeguard."""

import math
from collections.abc import Mapping, Sequence

from scipy import special

from reportgen.goals import Goal
from reportgen.results.analysis import Analysis
from reportgen.results.answer import Check, CheckedEffect, Effect, Estimate, Verdict
from reportgen.results.selection import Validation
from reportgen.results.thresholds import ERROR_MOVES, ESTIMATE_MOVES
from reportgen.stages.refit.prediction_verdicts import judge_size
from reportgen.stages.refit.verdicts import with_effects


def stated_effects(reported: Analysis, goal: Goal) -> dict[int, Effect]:
    """Return the effects that page one states, by their index among all the reported effects."""
    return {at: each for at, each in enumerate(reported.answer.effects) if goal.has_focus or each.leading}


def judge_other_model(
    check: Check, goal: Goal, stated: Mapping[int, Effect], values: Sequence[Estimate | None], confidence: float
) -> Check:
    """Return the check with its verdict, given the other model's estimate of each stated effect, or None for none.

    An explanation is judged by the effects that both models have. If they share none, the verdict is "unknown".
    """
    rechecked = [
        _recheck(at, effect.value, now, confidence)
        for (at, effect), now in zip(stated.items(), values, strict=True)
        if now or goal.has_focus
    ]
    return with_effects(check, rechecked, goal, if_none="unknown" if stated or goal.has_focus else "holds")


def _recheck(at: int, before: Estimate, now: Estimate | None, confidence: float) -> CheckedEffect:
    """Return how many standard errors the reported effect at this index moves in the other model, with the verdict."""
    if now is None or not (before.std_error > 0 and now.std_error > 0):
        return CheckedEffect(at, now, math.nan, "unknown")
    shift, ratio = (now.estimate - before.estimate) / before.std_error, now.std_error / before.std_error
    multiplier = special.ndtri((1 + confidence) / 2)
    # Where one analysis has some of the other's rows, their difference has the difference of their variances (Hausman).
    moves = abs(shift) > max(ESTIMATE_MOVES, multiplier * math.sqrt(abs(ratio**2 - 1)))
    # Other errors leave the estimate in place, and move the ends of its interval.
    has_other_interval = abs(shift) < 1e-6 and multiplier * abs(ratio - 1) > ESTIMATE_MOVES
    if now.direction != before.direction and (moves or has_other_interval):
        return CheckedEffect(at, now, shift, "changes")
    return CheckedEffect(at, now, shift, "moves" if moves else "holds")


def judge_validated_error(error: float, reported: Validation, by_chance: float = 0.0) -> Verdict:
    """Return the verdict on another model's validated error, by its ratio to the reported one.

    `by_chance` is the relative difference that other rows alone could make.
    """
    return judge_size(abs(error / (reported.in_units.final or math.nan) - 1) / max(ERROR_MOVES, by_chance))
