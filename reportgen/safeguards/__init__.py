"""Safeguards: patches that guard against common mistakes in a model. This module tries them, and runs the analysis.

Each safeguard has a file, which says where it applies, what its patch is, and when it matters (see `base.Safeguard`).
"""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from reportgen.data.dataset import Dataset
from reportgen.data.engines import Engine
from reportgen.data.file import DataFile
from reportgen.disclosure import disclose
from reportgen.errors import ReportgenError, SpecError
from reportgen.pipeline import AnalysisRun, Fitted, conclude, fit
from reportgen.progress import announce
from reportgen.results.analysis import Analysis, plain
from reportgen.results.answer import Check
from reportgen.results.findings import Finding
from reportgen.results.safeguards import SafeguardTrial
from reportgen.safeguards.base import Proposal, Safeguard
from reportgen.safeguards.checks import as_check
from reportgen.safeguards.copies import with_copies_together
from reportgen.safeguards.curves import CURVES
from reportgen.safeguards.gaps import GAPS
from reportgen.safeguards.mean import check_the_mean
from reportgen.safeguards.overlap import check_overlap
from reportgen.safeguards.repeats import REPEATS
from reportgen.safeguards.staggered import find_rollout, with_rollout
from reportgen.safeguards.trends import TRENDS
from reportgen.safeguards.trial import NotTriedError, Trial
from reportgen.safeguards.unused import FileColumns
from reportgen.spec.models import Spec
from reportgen.spec.patches import difference
from reportgen.spec.resolved import resolved_keys

SAFEGUARDS: tuple[Safeguard, ...] = (REPEATS, TRENDS, CURVES, GAPS)  # in the order in which they are tried
_UNSUPPORTED = "These data cannot support that model."


def analyse_with_safeguards(spec: Spec, data: Dataset, file: DataFile, engine: Engine) -> tuple[Spec, AnalysisRun]:
    """Analyse the data that `spec` loaded. Return the resolved spec as listed, and the outcome of the reported model.

    The first is what an output folder stores. `safeguard_patch` in the results turns it into the outcome's own spec.
    """
    rollout = find_rollout(data)
    is_staggered = bool(rollout and rollout.is_staggered)
    if not is_staggered:  # with one start the model stays as listed, and gains an event study
        data = with_rollout(data, rollout)
    data = with_copies_together(data)
    fitted = fit(data, data.formula)
    listed, stored = Trial.of(data, fitted, FileColumns(spec, file, engine), data), fitted.context.resolved_spec
    if not spec.safeguards:
        return stored, conclude(fitted)
    announce("Trying the safeguards")
    search = _Search(listed, fitted)
    if is_staggered:  # it changes the estimator and no key of the spec, and always matters
        search.apply("staggered", with_rollout(data.patched(listed.decided), rollout), SafeguardTrial("applied"))
    elif spec.safeguards != "auto" and "staggered" in spec.safeguards:
        search.findings.append(Finding("safeguard_idle", "note", {"name": "staggered"}))
    for safeguard in SAFEGUARDS:
        if spec.tries(safeguard.name):
            search.consider(safeguard)
    return stored, _report(search, listed, stored)


def _report(search: "_Search", listed: Trial, stored: Spec) -> AnalysisRun:
    """Conclude the analysis of the model that the search ended with, and add the safeguards' records and checks."""
    outcome = conclude(search.fitted)
    applied = tuple(name for name, record in search.records.items() if record.outcome == "applied")
    exact = search.with_checks(outcome.exact)
    if stored.safeguards == "auto":
        exact = _with_mean_and_overlap(exact, search.model)
    if applied:
        patch = plain(difference(resolved_keys(stored), resolved_keys(outcome.spec)))
        if "columns" in patch:  # their order would depend on which of them the spec had options for
            patch["columns"] = dict(sorted(patch["columns"].items()))
        checks = (*exact.checks, as_check("listed", None, exact, listed))
        exact = replace(exact, checks=checks, safeguards=applied, safeguard_patch=patch)
    if exact.safeguard_trials:
        outcome = replace(outcome, draft=disclose(exact, outcome.facts, stored.report))
    return replace(outcome, exact=exact)


def _with_mean_and_overlap(results: Analysis, model: Trial) -> Analysis:
    """Return the results with the two checks that never become the answer."""
    if finding := check_overlap(model):
        results = replace(results, findings=(*results.findings, finding))
    with suppress(ReportgenError):
        if check := check_the_mean(model, results):
            records = results.safeguard_trials | {"mean": SafeguardTrial("matters" if check.moved else "not_needed")}
            results = replace(results, checks=(*results.checks, check), safeguard_trials=records)
    return results


@dataclass
class _Search:
    """The model so far, and what came of the safeguards that have been considered."""

    model: Trial
    fitted: Fitted
    records: dict[str, SafeguardTrial] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    # The safeguards that were tried and not applied: each with its proposal, the model that it patched, and its trial.
    unapplied: dict[str, tuple[Proposal, Trial, Trial]] = field(default_factory=dict)

    def consider(self, safeguard: Safeguard) -> None:
        """Try a safeguard. One that cannot be tried is recorded with the reason, unless the spec lists it by name."""
        is_listed = self.model.listed.spec.safeguards != "auto"
        try:
            self._try(safeguard, is_listed)
        except ReportgenError as error:
            problems = error.problems if isinstance(error, SpecError) else ()
            reason = " ".join(text[:1].upper() + text[1:] for _, text in problems) or str(error)
            if is_listed:
                problem = f"{safeguard.name} cannot be applied. {reason} To do without it, take it off this list."
                raise self.model.spec.origin.error(("safeguards",), problem) from None
            if not isinstance(error, NotTriedError):  # it could quote a cell, or advise on keys that nobody wrote
                reason = _UNSUPPORTED
            self.records.setdefault(safeguard.name, SafeguardTrial("not_tried", reason=reason))
        if is_listed and safeguard.name not in self.records:
            self.findings.append(Finding("safeguard_idle", "note", {"name": safeguard.name}))

    def _try(self, safeguard: Safeguard, is_listed: bool) -> None:
        model, name = self.model, safeguard.name
        are_fixed = model.spec.strategy == "none" or model.spec.goal == "explanation"
        for proposal in safeguard.propose(model):
            if isinstance(proposal, Finding):
                self.findings.append(proposal)
                continue
            after = model.patched(proposal.patch)
            about = safeguard.describe(proposal.about, after)
            matters = is_listed or safeguard.matters(model.on_rows_of(after), after)
            if matters and (is_listed or not (are_fixed and safeguard.adds_terms)):
                self.apply(name, after.data, about)
                return
            if not matters and safeguard.adds_terms and after.has_the_fit_of(model):
                continue  # the terms are aliased, as with fixed effects, so the trial checks nothing
            if name not in self.records:
                self.records[name] = replace(about, outcome="matters" if matters else "not_needed")
                self.unapplied[name] = proposal, model, after

    def apply(self, name: str, data: Dataset, about: SafeguardTrial) -> None:
        """Make the model of these data the model so far."""
        self.fitted = fit(data, data.formula)
        self.model = Trial.of(data, self.fitted, self.model.file, self.model.listed)
        self.records[name] = replace(about, outcome="applied")
        self.unapplied.pop(name, None)

    def with_checks(self, reported: Analysis) -> Analysis:
        """Return the results with the records and findings, and a check for each safeguard that was not applied."""
        checks: list[Check] = []
        for name, (proposal, model, trial) in self.unapplied.items():
            with suppress(ReportgenError):
                if model is not self.model:  # a check differs from the reported model in one thing only
                    safeguard = next(each for each in SAFEGUARDS if each.name == name)
                    again = (each for each in safeguard.propose(self.model) if isinstance(each, Proposal))
                    trial = self.model.patched(next(again, proposal).patch)
                checks.append(as_check("safeguard", name, reported, trial))
        for check in checks:
            if self.records[str(check.subject)].outcome == "matters":
                is_grave = self.model.spec.goal != "explanation" or check.verdict != "holds"
                self.findings.append(Finding("safeguard", "caution" if is_grave else "note", {"name": check.subject}))
        for name in self.unapplied.keys() - {check.subject for check in checks}:
            self.records[name] = SafeguardTrial("not_tried", reason=_UNSUPPORTED)
        findings = (*reported.findings, *self.findings)
        return replace(reported, checks=(*reported.checks, *checks), findings=findings, safeguard_trials=self.records)
