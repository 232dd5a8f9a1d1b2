"""Runs a spec's analyses, and relates the further ones to the primary: their rounding, checks and p-values."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from reportgen.audit.manifest import ANALYSES
from reportgen.audit.slugs import slugs
from reportgen.data.dataset import Dataset
from reportgen.disclosure import disclose, disclose_figure_data, disclose_predictor
from reportgen.errors import ReportgenError, SpecError
from reportgen.goals import GOALS
from reportgen.numerics.multiplicity import holm
from reportgen.pipeline import AnalysisRun
from reportgen.results.analysis import Analysis, plain
from reportgen.results.answer import Check, Effect, Estimate
from reportgen.results.models import Layout
from reportgen.spec.models import Spec
from reportgen.spec.patches import difference
from reportgen.spec.resolved import resolved_keys
from reportgen.stages.refit.other_models import judge_other_model, judge_validated_error, stated_effects

Results = Mapping[str, Any]  # the content of a results.json


@contextmanager
def naming_analysis(name: str | None) -> Iterator[None]:
    """Prefix "In the analysis 'NAME':" to any ReportgenError raised inside, unless `name` is None.

    A SpecError is left alone, since it has the name already.
    """
    try:
        yield
    except ReportgenError as error:
        if name is not None and not isinstance(error, SpecError):
            error.args = (f"In the analysis '{name}': {error}",)
        raise


class Neighbours:
    """A record of which data rows each of a report's analyses has used so far, kept to protect privacy.

    Two fits that differ by only a few rows would reveal those rows, and so the later one's numbers are rounded.
    """

    def __init__(self) -> None:
        self._earlier: list[tuple[Analysis, np.ndarray]] = []

    def disclosed(self, outcome: AnalysisRun, data: Dataset) -> AnalysisRun:
        """Return an analysis's outcome, rounded for privacy if it used nearly the same rows as an earlier analysis.

        Its own rows are recorded too, for comparison with later analyses.
        """
        own, rows, apart = outcome.exact, np.packbits(np.bincount(data.used_in_file()).astype(bool)), []
        for other, other_rows in self._earlier:
            # The sizes also allow for the rows that a fit sets aside, and are all that two files can be compared by.
            count = abs(own.rows.used - other.rows.used)
            if own.reading.sha256 == other.reading.sha256:
                count = max(count, _rows_in_only_one(rows, other_rows))
            apart.append((count, own.layout.response.column == other.layout.response.column))
        self._earlier.append((own, rows))
        if not any(count for count, _ in apart):
            return outcome
        facts, report = replace(outcome.facts, other_analyses=tuple(apart)), outcome.spec.report
        draft = disclose(own, facts, report)
        if draft.privacy == outcome.draft.privacy:
            return replace(outcome, facts=facts, draft=draft)
        predictor = disclose_predictor(outcome.exact_predictor, draft, facts, report)
        figure_data = disclose_figure_data(outcome.rows, draft, facts, report)
        return replace(outcome, facts=facts, draft=draft, rows=figure_data, predictor=predictor)


def _rows_in_only_one(first: np.ndarray, second: np.ndarray) -> int:
    """Return the size of the symmetric difference of two sets of rows, each given as packed bits."""
    size = max(len(first), len(second))
    return int(np.unpackbits(np.pad(first, (0, size - len(first))) ^ np.pad(second, (0, size - len(second)))).sum())


def with_further_checks(primary: AnalysisRun, further: Mapping[str, AnalysisRun]) -> AnalysisRun:
    """Return the main analysis's outcome, with comparable entries of `analyses` added as sensitivity checks.

    An entry is comparable if it has the same goal, response, predictor of interest (focus) and scale of effects.
    """
    checks = [
        _as_check(name, primary.exact, each.draft, primary.spec)  # from the draft, which is already rounded
        for name, each in further.items()
        if _question(each) == _question(primary)
    ]
    if not checks:
        return primary
    exact = replace(primary.exact, checks=(*primary.exact.checks, *checks))
    return replace(primary, exact=exact, draft=disclose(exact, primary.facts, primary.spec.report))


def _question(outcome: AnalysisRun) -> tuple[object, ...]:
    """Return what an analysis estimates and in which units. Two that agree in this can share a table of checks."""
    spec, layout = outcome.spec, outcome.exact.layout
    # Both models of a yes or no give differences in probability.
    kind = layout.family if layout.family in ("gaussian", "poisson") else "probability"
    of_effects = (layout.focus, spec.measure, spec.exposure, spec.confidence) * (GOALS[spec.goal].answer == "effects")
    return spec.goal, layout.response.column, layout.response.transform, spec.event, kind, of_effects


def _as_check(name: str, primary: Analysis, other: Analysis, spec: Spec) -> Check:
    """Return the sensitivity check that compares the further analysis `other` with the primary one."""
    check, goal = Check("analysis", name, other.rows.used, other.final_model.r2), GOALS[spec.goal]
    if goal.answer == "error":
        return _judge_error(check, primary, other)
    stated = stated_effects(primary, goal)
    values = [_same_comparison(effect, other) for effect in stated.values()]
    return judge_other_model(check, goal, stated, values, spec.confidence)


def _judge_error(check: Check, primary: Analysis, other: Analysis) -> Check:
    """Return the check with the other analysis's validated error, and the verdict on its ratio to the primary's."""
    if not (primary.validation and other.validation and primary.validation.in_units.final):
        return replace(check, verdict="unknown")
    error = other.validation.in_units.final
    # On n rows, a root mean square has a relative variance of 1 / (2n).
    by_chance = 2 * math.sqrt(abs(1 / other.validation.rows_tested - 1 / primary.validation.rows_tested) / 2)
    verdict = judge_validated_error(error, primary.validation, by_chance)
    return replace(check, error=error, deviance=other.validation.deviance.final, verdict=verdict)


def _same_comparison(effect: Effect, other: Analysis) -> Estimate | None:
    """Return another analysis's estimate of this comparison, or None if it makes no such comparison."""
    wanted = effect.comparison
    for each in other.answer.effects:
        found, value = each.comparison, each.value
        if (found.kind, found.name, found.start, found.end) != (wanted.kind, wanted.name, wanted.start, wanted.end):
            continue
        if found.kind != "step" or found.step == wanted.step:
            return value
        return _for_another_step(value, wanted.step / found.step, other.layout)  # other rows can call for another one
    return None


def _for_another_step(value: Estimate, factor: float, layout: Layout) -> Estimate | None:
    """Return the estimate for an increase that is `factor` times as large, or None if it is not in proportion.

    It is in proportion on a straight line in the response or in its log, except as a ratio of plain means.
    """
    is_log = layout.response.transform == "log"
    if layout.family != "gaussian" or not (is_log or (layout.response.transform is None and value.measure != "ratio")):
        return None
    scaled = {key: factor * getattr(value, key) for key in ("estimate", "ci_low", "ci_high", "std_error")}
    for shown, key in (("shown", "estimate"), ("shown_low", "ci_low"), ("shown_high", "ci_high")):
        if is_log and value.measure != "standardised":
            ratio = math.exp(min(scaled[key], 700))
            scaled[shown] = ratio if value.measure == "ratio" else 100 * (ratio - 1)
        else:
            scaled[shown] = factor * getattr(value, shown)
    return replace(value, **scaled)


def answer_of(results: Results) -> dict[str, Any]:
    """Return an analysis's headline numbers: `n`, and its validated RMSE or its effect's estimate, CI and p-value.

    A predictor with several contrasts has no one estimate, and gets their joint p-value.
    """
    answer = {"n": results["rows"]["used"]}
    if GOALS[results["goal"]].answer == "error":
        return answer | {"rmse": results["validation"] and results["validation"]["rmse"]}
    effects = results["answer"]["effects"] if GOALS[results["goal"]].has_focus else []
    value = effects[0]["value"] if len(effects) == 1 else {"p_value": effects[0]["whole_p_value"] if effects else None}
    return answer | {key: value.get(key) for key in ("estimate", "ci_low", "ci_high", "p_value")}


def summarise_further(primary: Results, further: Mapping[str, Results]) -> dict[str, Any]:
    """Return the `analyses` section of results.json: each further analysis's folder and headline numbers, by name.

    Those whose response differs from the primary analysis's get p-values that are Holm-adjusted among themselves.
    """
    folders = slugs(further)
    answers = {name: {"folder": f"{ANALYSES}/{folders[name]}", **answer_of(each)} for name, each in further.items()}
    tested = [name for name, answer in answers.items() if "p_value" in answer]
    response = primary["layout"]["response"]["column"]
    p_values = [
        answers[name]["p_value"] if further[name]["layout"]["response"]["column"] != response else None
        for name in tested
    ]
    for name, adjusted in zip(tested, holm(np.array(p_values, float)).tolist(), strict=True):
        answers[name]["holm_p_value"] = plain(adjusted)
    return answers


def changes(primary: Spec, further: Spec) -> dict[str, Any]:
    """Return the spec keys in which `further` differs from `primary`, as a nested mapping such as {"response": "y"}.

    Keys that merely follow from that change are left out. The specs are compared with their defaults filled in, so that
    the stored spec gives the same.
    """
    patch = difference(resolved_keys(primary), resolved_keys(further))
    data = patch.pop("data", {})
    if "path" in data or "sha256" in data:
        data = {key: value for key, value in data.items() if key in ("only", "exclude")} | {"path": further.data.path}
    elif "only" in data and not data.get("exclude"):  # the narrower rows lack what the rules list
        data.pop("exclude", None)
    chosen = {
        key: value for key, value in data.items() if key not in ("decimal", "thousands", "one_value") and value != []
    }
    decided = {"columns", "final", "question", "title", "lags", "standard_errors", "serial_correlation"}
    decided |= {"family", "event"} if "response" in patch else set()
    decided |= {"strategy", "criterion"} if patch.keys() & {"goal", "randomised"} else set()
    voided = {
        key for key, value in patch.items() if value is None and key in ("focus", "randomised", "criterion", "keep")
    }
    main = {key: value for key, value in patch.items() if key not in decided | voided} | (
        {"data": chosen} if chosen else {}
    )
    return main or {key: value for key, value in patch.items() if key not in ("title", "question")}
