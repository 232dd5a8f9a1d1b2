"""The stages, in order."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from reportgen.data.dataset import Dataset
from reportgen.disclosure import disclose, disclose_columns, disclose_figure_data, disclose_predictor
from reportgen.results.analysis import FORMAT, Analysis
from reportgen.results.diagnostics import Assumptions
from reportgen.results.findings import Finding
from reportgen.results.predictor import Predictor
from reportgen.results.rows import RowData
from reportgen.spec.models import Spec
from reportgen.stages import assemble
from reportgen.stages.answer import state_answer
from reportgen.stages.diagnose import diagnose
from reportgen.stages.findings import find
from reportgen.stages.fit import fit_models
from reportgen.stages.infer import estimate_covariances
from reportgen.stages.predictor import build_predictor
from reportgen.stages.refit import refit
from reportgen.stages.residuals import summarise_residuals
from reportgen.stages.second_opinion import Case, prepare_case
from reportgen.stages.select import describe_selection, select
from reportgen.stages.singletons import study_without_singletons
from reportgen.stages.stability import measure_stability
from reportgen.stages.study import Study
from reportgen.stages.survive import check_answer
from reportgen.stages.validate import validate
from reportgen.stages.vif import measure_collinearity


@dataclass(frozen=True)
class Outcome:
    exact: Analysis  # all but the assumption tests and the findings; never to be written out
    rows: RowData
    predictor: Predictor
    opinion: Callable[[], Assumptions | None]  # waits for statsmodels
    spec: Spec
    data_findings: tuple[Finding, ...]

    @cached_property
    def draft(self) -> Analysis:
        """As it may be handed over: enough to draw the figures."""
        return disclose(self.exact, self.spec.report)

    def finish(self) -> Analysis:
        assumptions = self.opinion()
        findings = find(replace(self.exact, assumptions=assumptions), self.spec, self.data_findings)
        return replace(self.draft, assumptions=assumptions, findings=findings)


def analyse(data: Dataset, ask: Callable[[Case | None], Callable[[], Assumptions | None]]) -> Outcome:
    """`ask` starts statsmodels on its second opinion, and returns the way to wait for it."""
    study = study_without_singletons(data)
    data = study.data
    choice = select(study)
    fits = fit_models(study, choice)
    survey, diagnostics = diagnose(study, fits.final)
    collinearity, correlations = measure_collinearity(study, fits.final)
    variants = refit(study, fits, survey, collinearity)
    covariances = estimate_covariances(study, [fits.full, fits.selected, *(variant.fit for variant in variants)])
    opinion = ask(prepare_case(study, fits.final, covariances, survey))
    validated = validate(study, fits)
    answer = state_answer(_with_disclosed_ranges(study), fits.final, covariances)

    exact = Analysis(
        format=FORMAT,
        goal=data.spec.goal,
        reading=data.reading,
        rows=data.rows,
        size=assemble.size_of(study),
        columns=dict(data.columns),
        layout=assemble.layout_of(study),
        final=fits.final_name,
        models=assemble.models_of(study, fits, variants, covariances),
        selection=describe_selection(study, choice),
        diagnostics=diagnostics,
        refit=assemble.refit_of(study, variants, diagnostics),
        collinearity=collinearity,
        validation=validated.summary if validated else None,
        stability=measure_stability(study, fits),
        answer=answer[0],
        checks=check_answer(study, fits, variants, answer, covariances, validated),
    )

    residuals = summarise_residuals(study, fits.final, survey)
    rows = RowData(assemble.observations_of(survey), residuals, validated.points if validated else None, correlations)
    predictor = disclose_predictor(build_predictor(study, fits, survey, validated), data.spec.report)
    rows = disclose_figure_data(rows, diagnostics, data.spec.report)
    return Outcome(exact, rows, predictor, opinion, data.spec, data.findings)


def _with_disclosed_ranges(study: Study) -> Study:
    """A fitted value at a column's true extreme would give it away, so curves must be computed at the rounded one."""
    columns = disclose_columns(dict(study.design.columns), study.spec.report)
    return replace(study, design=replace(study.design, columns=columns))
