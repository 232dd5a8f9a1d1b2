"""Turns the trial of another model into a sensitivity check of the reported one."""

import math
from collections.abc import Sequence
from dataclasses import replace

from scipy import special

from reportgen.analyses import judge_shift, judge_validated_error
from reportgen.results.analysis import Analysis
from reportgen.results.answer import VERDICTS, Check, CheckedEffect, CheckName, Estimate
from reportgen.safeguards.trial import Trial


def as_check(
    name: CheckName, subject: str | None, reported: Analysis, trial: Trial, values: Sequence[Estimate | None] = ()
) -> Check:
    """Return the check of the reported answer by a trial's error, or by its estimates, which `values` may replace."""
    check = Check(name, subject, trial.fit.n, trial.fit.r2, "holds", (), 0, math.nan, math.nan, math.nan, (), (), True)
    if trial.context.goal.answer == "error":
        if not (reported.validation and (held := trial.held_out)):
            return replace(check, verdict="unknown")
        check = replace(check, error=held.rmse_in_units, deviance=held.deviance)
        return replace(check, verdict=judge_validated_error(check.error, reported.validation))
    has_focus = trial.context.goal.has_focus
    effects = {at: each for at, each in enumerate(reported.answer.effects) if has_focus or each.leading}
    values = values or trial.estimates([each.comparison for each in effects.values()])
    rechecked = [
        _recheck(at, each.value, now, trial.spec.confidence)
        for (at, each), now in zip(effects.items(), values, strict=True)
        if now or has_focus
    ]
    moved = [each for each in rechecked if each.verdict in ("moves", "changes")]
    verdict = max((each.verdict for each in rechecked), key=VERDICTS.index, default=VERDICTS[has_focus])
    return replace(check, verdict=verdict, effects=tuple(rechecked if has_focus else moved), moved=len(moved))


def _recheck(at: int, before: Estimate, now: Estimate | None, confidence: float) -> CheckedEffect:
    """Return an effect as a trial estimates it. Other errors leave the estimate in place, and move the interval."""
    found = judge_shift(at, before, now, confidence)
    if now and found.verdict == "holds" and now.direction != before.direction:
        is_other_interval = abs(now.std_error / before.std_error - 1) * special.ndtri((1 + confidence) / 2) > 1
        return replace(found, verdict="changes") if is_other_interval and abs(found.shift) < 1e-6 else found
    return found
