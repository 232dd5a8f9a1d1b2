"""The rules that decide the findings. Each reads the finished analysis; templates/findings.html words its code."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from reportgen.goals import GOALS, Goal
from reportgen.results.analysis import Analysis
from reportgen.results.answer import Verdict
from reportgen.results.data import TOO_EARLY
from reportgen.results.findings import SEVERITIES, Finding
from reportgen.results.models import Model
from reportgen.results.selection import Validation
from reportgen.results.thresholds import FEW_LARGE_MISSES, FEWEST_CR1_CLUSTERS, LEAST_GAIN, ROWS_FOR_NORMALITY
from reportgen.spec.models import Spec
from reportgen.stages.findings.holdout import holdout_findings
from reportgen.stages.findings.likelihood import (
    beats_chance,
    beats_the_mean,
    few_events,
    influence_is_only_large_counts,
    influence_is_only_overdispersion,
    overdispersion,
)

_BARELY_MOVES = 0.25  # standard errors of the focus's estimate
_MOVED = ("moves", "changes")


@dataclass(frozen=True)
class Evidence:
    """The finished results and their spec, which each rule for a finding reads."""

    results: Analysis
    spec: Spec

    @property
    def final(self) -> Model:
        return self.results.final_model

    @property
    def goal(self) -> Goal:
        return GOALS[self.spec.goal]

    @property
    def is_amount(self) -> bool:
        """Whether the response is continuous, and so neither binary nor a count."""
        return self.results.layout.family == "gaussian"

    def by_goal(self, code: str, **details: Any) -> Iterator[Finding]:
        """Yield the warning or note `code`, with the severity that the analysis's goal gives it, or nothing if none."""
        if severity := self.goal.severities[code]:
            yield Finding(code, severity, details)


def find(analysis: Analysis, spec: Spec) -> tuple[Finding, ...]:
    """Return the data's own findings and those of every rule, the most severe first."""
    evidence = Evidence(analysis, spec)
    findings = [*analysis.findings, *(finding for rule in RULES for finding in rule(evidence))]
    return tuple(sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)))


def _worth(e: Evidence) -> Iterator[Finding]:
    """Yield the findings that the model fits suspiciously well, has no terms, or is no better than the mean."""
    validation, widest = e.results.validation, e.results.models.full or e.final
    if e.final.r2 > 0.9999 and not widest.separated:
        yield Finding("perfect_fit", "serious" if e.final.r2 > 1 - 1e-9 else "caution")
    if not e.final.terms:
        yield Finding("nothing_selected", "serious")
    elif (naive := validation and validation.naive) and naive.best != "average" and naive.error_reduction < LEAST_GAIN:
        yield Finding("no_better_than_naive", "serious")
    elif e.goal.answer == "error" and validation and not _gains_enough(e, validation):
        yield Finding("no_better_than_mean", "serious")
    elif (
        (test := widest.f_test)
        and test.p_value > 0.05
        and not (_has_a_clear_coefficient(widest) or beats_chance(widest))
    ):
        yield from e.by_goal("no_better_than_chance", p_value=test.p_value)


def _has_a_clear_coefficient(model: Model) -> bool:
    """Return whether some slope is significant under CR2 errors, with Bonferroni's correction.

    On a few clusters, a joint test can miss what a single coefficient shows.
    """
    p_values = [each.p_value for each in model.coefficients.values() if each.term]
    return model.standard_errors == "cr2" and any(p_value * len(p_values) < 0.05 for p_value in p_values)


def _gains_enough(e: Evidence, validation: Validation) -> bool:
    """Return whether the model predicts better than the mean, by enough to be of use."""
    return not validation.error_reduction < LEAST_GAIN if e.is_amount else beats_the_mean(validation)


def _overdispersion(e: Evidence) -> Iterator[Finding]:
    yield from overdispersion(e.results, e.final, estimates_matter=e.goal.answer == "effects")


def _validation(e: Evidence) -> Iterator[Finding]:
    """Yield the findings that a prediction was not validated, has short intervals, or has a few large misses."""
    validation, level = e.results.validation, e.spec.confidence
    if e.goal.answer != "error":
        return
    if validation is None:
        yield Finding("not_validated", "serious")
    elif validation.rows_judged and not validation.probabilities:
        chance = math.sqrt(level * (1 - level) / validation.rows_judged)
        if validation.coverage < level - max(0.02, 2 * chance):
            yield Finding("low_coverage", "caution")
        # Counts vary most where they are expected to be large, so a few misses always stand out.
        if e.is_amount and validation.worst_share > FEW_LARGE_MISSES and e.final.n >= 30 and e.final.r2 < 1:
            yield Finding("few_large_misses", "caution", {"rows": math.ceil(validation.rows_tested / 100)})


def _holdout(e: Evidence) -> Iterator[Finding]:
    if e.results.holdout:
        yield from holdout_findings(e.results.holdout, e.results.validation, e.spec.confidence)


def _forecast(e: Evidence) -> Iterator[Finding]:
    if forecast := e.results.forecast:
        if any(math.isnan(row.prediction) for row in forecast.rows):
            yield Finding("forecast_gaps", "caution")
        if forecast.periods_untested:
            yield Finding("forecast_untested", "caution")
        if forecast.outside_range:
            yield Finding("forecast_outside_range", "caution")


def _unusual_rows(e: Evidence) -> Iterator[Finding]:
    """Yield the findings that the answer depends on a few rows: influential ones, or ones that were left out."""
    diagnostics, verdicts = e.results.diagnostics, {check.name: check.verdict for check in e.results.checks}
    if diagnostics and diagnostics.influential:
        yield from _influential(e, verdicts.get("influential"))
    elif verdicts.get("top_five") in _MOVED and e.final.n >= 30:  # of fewer, any five rows matter
        yield Finding("top_five", "caution")
    if verdicts.get("put_back") in _MOVED:
        yield Finding("exclusions_matter", "caution")
    if verdicts.get("all_rows") in _MOVED:
        yield Finding("lost_rows_matter", "caution")
    if diagnostics and diagnostics.lone:
        yield Finding("lone_rows", "note")


def _influential(e: Evidence, verdict: Verdict | None) -> Iterator[Finding]:
    """Yield the finding on influential rows. `verdict` is that of the refit without them, where there is one."""
    cut = e.spec.thresholds.cooks_distance
    if verdict != "changes" and influence_is_only_large_counts(e.results, cut):
        return
    if verdict not in ("holds", "unknown"):
        yield Finding("influential", "serious")
    elif not influence_is_only_overdispersion(e.results, cut):
        effects = [each for check in e.results.checks if check.name == "influential" for each in check.effects]
        barely_moves = e.results.layout.focus and effects and all(abs(each.shift) < _BARELY_MOVES for each in effects)
        yield Finding("influential", "note" if barely_moves and verdict == "holds" else "caution")


def _collinearity(e: Evidence) -> Iterator[Finding]:
    """Yield the findings on terms with high VIFs, and on columns that are exact combinations of others."""
    terms = e.results.collinearity.terms
    real = [term.term for term in terms if not (term.centre or term.structural)]
    if e.results.layout.focus in real:
        yield Finding("collinear_focus", "caution")
    if real:
        yield from e.by_goal("collinear", terms=real)
    if columns := list(dict.fromkeys(column for term in terms for column in term.centre)):
        yield Finding("uncentred", "note", {"columns": columns})
    collinear_with_effects = e.results.absorption.swallowed if e.results.absorption else ()
    if collinear_with_effects:
        yield Finding("swallowed", "note", {"columns": list(collinear_with_effects)})
    if aliased := [name for name in (e.results.models.full or e.final).aliased if name not in collinear_with_effects]:
        constant = [name for name in aliased if _has_one_value(e, name)]
        behind = list(dict.fromkeys(e.results.layout.coefficients[name][0].column for name in constant))
        yield from e.by_goal("aliased", columns=aliased, constant=constant, constant_columns=behind)


def _has_one_value(e: Evidence, coefficient: str) -> bool:
    """Return whether a coefficient belongs to a single data column that is the same in all the used rows."""
    first, *others = (e.results.columns[piece.column] for piece in e.results.layout.coefficients[coefficient])
    return not others and (len(first.levels) == 1 if first.levels else first.minimum == first.maximum)


def _assumptions(e: Evidence) -> Iterator[Finding]:
    if (tests := e.results.assumptions) is None:
        return
    if (tests.linearity and tests.linearity.failed) or tests.curved:
        yield Finding("curved", "note", {"checked": True}) if _holds_with_curves(e) else Finding("curved", "caution")
    if tests.constant_variance and tests.constant_variance.failed:
        allowed_for = e.goal.answer == "effects" and e.final.standard_errors != "classical"
        if e.goal.answer == "error" and e.results.validation:
            allowed_for = bool(e.results.validation.spread_follows)
        yield Finding("uneven_spread", "note" if allowed_for else "caution")
    if tests.normality and tests.normality.failed:
        yield Finding("not_normal", "caution" if e.final.n < ROWS_FOR_NORMALITY else "note")


def _holds_with_curves(e: Evidence) -> bool:
    """Return whether the safeguard `curves` tried a spline for each missed bend, and the answer hardly moved."""
    trial, bends = e.results.safeguard_trials.get("curves"), e.results.assumptions and e.results.assumptions.curved
    if not (trial and bends and trial.outcome == "not_needed"):
        return False
    holds = any(check.subject == "curves" and check.verdict == "holds" for check in e.results.checks)
    return holds and {bend.suggestion for bend in bends} <= {f"spline({name})" for name in trial.columns}


def _removed_rows(e: Evidence) -> Iterator[Finding]:
    """Yield the findings that over a tenth of the rows lack a value, or that some were excluded or set aside."""
    read = e.results.rows.read
    removals = (each for each in e.results.rows.removed if each.kind == "missing" and each.reason != TOO_EARLY)
    if (missing := sum(each.count for each in removals)) > 0.1 * read:
        yield Finding("rows_missing", "caution", {"count": missing, "share": missing / read})
    if excluded := e.results.rows.count_removed("rule", "ids"):
        yield Finding("narrowed_scope", "note", {"count": excluded})
    if singletons := e.results.rows.count_removed("singleton"):
        yield Finding("singletons", "note", {"count": singletons})


def _gaps(e: Evidence) -> Iterator[Finding]:
    """Yield the findings that values were imputed, and that the answer depends on how missing values are handled."""
    for check in e.results.checks:
        if check.name in ("imputed", "complete_rows") and check.verdict in _MOVED:
            yield Finding("gaps_matter", "serious" if check.name == "imputed" else "caution", {"check": check.name})
    if e.results.gaps and e.results.gaps.imputed:
        yield Finding("imputed", "note")


def _few_rows(e: Evidence) -> Iterator[Finding]:
    """Yield the finding that there are too few rows, or events, for the number of parameters."""
    per_parameter = e.results.size.rows_per_parameter
    if e.results.models.full is None:
        yield from e.by_goal("no_full_model")
    elif events := list(few_events(e.results)):
        yield from events
    elif per_parameter < 10:
        yield Finding("few_rows", "caution" if per_parameter < 5 else "note")


def _rare_references(e: Evidence) -> Iterator[Finding]:
    """Yield a finding for each predictor on page one whose levels are compared with one of under five rows."""
    compared = {effect.comparison.name for effect in e.results.answer.effects if effect.leading}
    for column in e.results.columns.values():
        if column.name in compared and column.reference:
            count = column.counts[column.levels.index(column.reference)]
            if count < 5 and max(column.counts) > 4 * count:
                yield Finding("rare_reference", "caution", {"column": column.name, "count": count})


def _intervals(e: Evidence) -> Iterator[Finding]:
    """Yield the findings that the standard errors do not suit the clusters or the serial correlation."""
    clusters, serial = e.results.size.clusters, e.results.serial_correlation
    without_error = [name for name, each in e.final.coefficients.items() if each.term and math.isnan(each.std_error)]
    if clusters and without_error and not e.final.penalty:
        yield from e.by_goal("lone_clusters", coefficients=without_error)
    if clusters and clusters < FEWEST_CR1_CLUSTERS and e.final.standard_errors == "cr1":
        yield Finding("few_clusters", "caution", {"wanted": FEWEST_CR1_CLUSTERS})
    if serial and serial.runs:
        yield Finding("serial_runs", "note")
    dependent = clusters or (serial and serial.dependent)
    if dependent and e.goal.answer == "effects" and e.final.standard_errors in ("classical", "hc3"):
        yield Finding("dependence_ignored", "caution")


def _event_study(e: Evidence) -> Iterator[Finding]:
    """Yield the findings that the adopters moved apart before the policy, or that only one cluster adopted it."""
    if study := e.results.event_study:
        # One sound study in twenty fails at 5%, which is too many to caution.
        if study.pre_trend_p_value < 0.05:
            yield Finding("pre_trend", "caution" if study.pre_trend_p_value < 0.01 else "note")
        if study.is_answer and study.treated_groups == 1:
            yield Finding("one_adopter", "serious")


def _selection(e: Evidence) -> Iterator[Finding]:
    """Yield the findings that selection makes the intervals too narrow, or that resamples choose other terms."""
    stability, chosen = e.results.stability, e.results.final == "selected" and e.spec.strategy != "none"
    if chosen and e.final.terms:
        yield from e.by_goal("optimistic")
    if stability and chosen and stability.selected_share < 0.5:
        yield from e.by_goal("unstable")
    if stability and stability.resamples and stability.inclusion is None:
        yield from e.by_goal("too_few_to_resample") if chosen else [Finding("too_few_to_resample", "note")]


def _resampling(e: Evidence) -> Iterator[Finding]:
    """Yield the finding that fewer folds or resamples were run than the spec asks for."""
    stability, validation = e.results.stability, e.results.validation
    fewer_resamples = stability and stability.resamples < stability.requested
    if fewer_resamples or (validation and validation.folds < validation.folds_requested):
        yield Finding("resampling_cut", "note")


RULES: tuple[Callable[[Evidence], Iterator[Finding]], ...] = (
    _worth,
    _overdispersion,
    _validation,
    _holdout,
    _forecast,
    _event_study,
    _unusual_rows,
    _collinearity,
    _assumptions,
    _gaps,
    _removed_rows,
    _few_rows,
    _rare_references,
    _intervals,
    _selection,
    _resampling,
)
