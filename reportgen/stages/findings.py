"""What qualifies the answer. Each rule reads the finished analysis, and templates/findings.html words its code."""

import math
from collections.abc import Callable, Iterator

from reportgen.results.analysis import Analysis
from reportgen.results.findings import SEVERITIES, Finding, Severity
from reportgen.results.models import Model
from reportgen.spec.models import Spec

Rule = Callable[[Analysis, Model, Spec], Iterator[Finding]]

FEWEST_CLUSTERS = 20


def find(analysis: Analysis, spec: Spec, from_data: tuple[Finding, ...]) -> tuple[Finding, ...]:
    final = getattr(analysis.models, analysis.final)
    findings = [*from_data, *(finding for rule in RULES for finding in rule(analysis, final, spec))]
    return tuple(sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)))


def _worth(analysis: Analysis, final: Model, spec: Spec) -> Iterator[Finding]:
    validation = analysis.validation
    if final.r2 > 0.9999:
        yield Finding("perfect_fit", "serious" if final.r2 > 1 - 1e-9 else "caution")
    if not final.terms:
        yield Finding("nothing_selected", "serious")
    elif spec.goal == "prediction" and validation and validation.error_reduction < 0.02:
        yield Finding("no_better_than_mean", "serious")
    elif spec.goal == "explanation" and (test := (analysis.models.full or final).f_test) and test.p_value > 0.05:
        yield Finding("no_better_than_chance", "serious", {"p_value": test.p_value})
    if spec.goal == "prediction" and validation is None:
        yield Finding("not_validated", "serious")
    if spec.goal == "prediction" and validation and validation.rows_judged:
        chance = math.sqrt(spec.confidence * (1 - spec.confidence) / validation.rows_judged)
        if validation.coverage < spec.confidence - max(0.02, 2 * chance):
            yield Finding("low_coverage", "caution")
        if validation.worst_share > 0.5 and final.n >= 30 and final.r2 < 1:
            yield Finding("few_large_misses", "caution", {"rows": math.ceil(final.n / 100)})


def _rows(analysis: Analysis, final: Model, spec: Spec) -> Iterator[Finding]:
    rows, size = analysis.rows, analysis.size
    missing = sum(removal.count for removal in rows.removed if removal.kind == "missing")
    if missing > 0.1 * rows.read:
        yield Finding("rows_missing", "caution", {"count": missing, "share": missing / rows.read})
    if excluded := sum(removal.count for removal in rows.removed if removal.kind in ("rule", "ids")):
        yield Finding("narrowed_scope", "note", {"count": excluded})
    if singletons := sum(removal.count for removal in rows.removed if removal.kind == "singleton"):
        yield Finding("singletons", "note", {"count": singletons})
    if analysis.models.full is None:
        yield Finding("no_full_model", "caution" if spec.goal == "prediction" else "serious")
    elif size.rows_per_parameter < 10:
        yield Finding("few_rows", "caution" if size.rows_per_parameter < 5 else "note")
    compared = {effect.comparison.name for effect in analysis.answer.effects if effect.leading}
    for column in analysis.columns.values():
        count = column.counts[column.levels.index(column.reference)] if column.reference else 0
        if column.name in compared and 0 < count < 5 and max(column.counts) > 4 * count:
            yield Finding("rare_reference", "caution", {"column": column.name, "count": count})
    if (
        size.clusters
        and (names := [name for name, each in final.coefficients.items() if each.term and math.isnan(each.std_error)])
        and not final.penalty
    ):
        yield Finding("lone_clusters", "note" if spec.goal == "prediction" else "caution", {"coefficients": names})
    if size.clusters and size.clusters < FEWEST_CLUSTERS:
        yield Finding("few_clusters", "caution", {"wanted": FEWEST_CLUSTERS})


def _unusual_rows(analysis: Analysis, final: Model, spec: Spec) -> Iterator[Finding]:
    diagnostics, verdicts = analysis.diagnostics, {check.name: check.verdict for check in analysis.checks}
    if diagnostics and diagnostics.influential:
        yield Finding("influential", "caution" if verdicts.get("influential") == "holds" else "serious")
    elif verdicts.get("top_five", "holds") != "holds" and final.n >= 30:  # of fewer, any five rows matter
        yield Finding("top_five", "caution")
    if verdicts.get("put_back", "holds") != "holds":
        yield Finding("exclusions_matter", "caution")
    if diagnostics and diagnostics.lone:
        yield Finding("lone_rows", "note")


def _collinearity(analysis: Analysis, final: Model, spec: Spec) -> Iterator[Finding]:
    terms = analysis.collinearity.terms
    real = [term.term for term in terms if not (term.centre or term.structural)]
    if spec.goal == "effect":
        if analysis.layout.focus in real:
            yield Finding("collinear_focus", "caution")
    elif real:
        yield Finding("collinear", "caution" if spec.goal == "explanation" else "note", {"terms": real})
    if columns := list(dict.fromkeys(column for term in terms for column in term.centre)):
        yield Finding("uncentred", "note", {"columns": columns})
    if aliased := (analysis.models.full or final).aliased:
        yield Finding("aliased", "caution" if spec.goal == "explanation" else "note", {"columns": list(aliased)})


def _assumptions(analysis: Analysis, final: Model, spec: Spec) -> Iterator[Finding]:
    if (tests := analysis.assumptions) is None:
        return
    predicting = spec.goal == "prediction"
    if (tests.linearity and tests.linearity.failed) or tests.curved:
        yield Finding("curved", "caution")
    if tests.constant_variance and tests.constant_variance.failed:
        yield Finding("uneven_spread", "caution" if predicting or final.standard_errors == "classical" else "note")
    if tests.normality and tests.normality.failed:
        yield Finding("not_normal", "caution" if final.n < 100 else "note")


def _selection(analysis: Analysis, final: Model, spec: Spec) -> Iterator[Finding]:
    stability, validation = analysis.stability, analysis.validation
    chosen = analysis.final == "selected" and spec.strategy != "none"
    severity: Severity = "caution" if chosen and spec.goal == "explanation" else "note"
    if chosen and spec.goal == "explanation" and final.terms:
        yield Finding("optimistic", "caution")
    if stability and chosen and spec.goal != "effect" and stability.selected_share < 0.5:
        yield Finding("unstable", severity)
    if stability and stability.resamples and stability.inclusion is None:
        yield Finding("too_few_to_resample", severity)
    if (stability and stability.resamples < stability.requested) or (
        validation and validation.folds < validation.folds_requested
    ):
        yield Finding("resampling_cut", "note")


RULES: tuple[Rule, ...] = (_worth, _unusual_rows, _collinearity, _assumptions, _rows, _selection)
