"""Turns the trial of another model into a sensitivity check of the reported one."""

from collections.abc import Sequence
from dataclasses import replace

from reportgen.results.analysis import Analysis
from reportgen.results.answer import Check, CheckName, Estimate
from reportgen.safeguards.trial import Trial
from reportgen.stages.refit.other_models import judge_other_model, judge_validated_error, stated_effects


def as_check(
    name: CheckName, subject: str | None, reported: Analysis, trial: Trial, values: Sequence[Estimate | None] = ()
) -> Check:
    """Return the check of the reported answer by a trial's error, or by its estimates, which `values` may replace."""
    check, goal = Check(name, subject, trial.fit.n, trial.fit.r2), trial.context.goal
    if goal.answer == "error":
        if not (reported.validation and (held := trial.held_out)):
            return replace(check, verdict="unknown")
        check = replace(check, error=held.rmse_in_units, deviance=held.deviance)
        return replace(check, verdict=judge_validated_error(check.error, reported.validation))
    stated = stated_effects(reported, goal)
    values = values or trial.estimates([each.comparison for each in stated.values()])
    return judge_other_model(check, goal, stated, values, trial.spec.confidence)
