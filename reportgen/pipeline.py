"""The analysis from start to finish: each stage is called in order, and the results are then disclosed."""

from dataclasses import dataclass, replace

from reportgen.data.dataset import Dataset
from reportgen.data.future import read_future
from reportgen.disclosure import disclose, disclose_columns, disclose_figure_data, disclose_predictor
from reportgen.models.fit import Fit
from reportgen.numerics.second_fit import FitRequest, SecondFit
from reportgen.progress import announce
from reportgen.results.analysis import FORMAT, Analysis
from reportgen.results.predictor import Predictor
from reportgen.results.privacy import KeyPath, RowFacts
from reportgen.results.rows import RowData
from reportgen.results.serial import SerialCorrelation
from reportgen.spec.models import Spec
from reportgen.stages import assemble
from reportgen.stages.absorb import describe_absorption, level_effects
from reportgen.stages.answer.effects import state_answer
from reportgen.stages.collinearity import measure_collinearity
from reportgen.stages.comparisons import with_comparisons
from reportgen.stages.context import Context
from reportgen.stages.diagnose.assumptions import assess
from reportgen.stages.diagnose.cross_check import cross_check, request_second_fit
from reportgen.stages.diagnose.observations import list_observations
from reportgen.stages.diagnose.residuals import residuals_in_order, summarise_residuals
from reportgen.stages.diagnose.subsample_fit import SubsampleFit, fit_subsample
from reportgen.stages.diagnose.unusual_rows import diagnose, most_leveraged_rows
from reportgen.stages.event_study import study_events
from reportgen.stages.findings.rules import find
from reportgen.stages.fit.models import Fits, fit_models
from reportgen.stages.fit.separation import find_separation
from reportgen.stages.fit.serial_correlation import allow_for_serial_correlation
from reportgen.stages.fit.singletons import reduce_without_singletons
from reportgen.stages.impute import Imputed, check_missing_values, describe_missing_values, impute_missing_values
from reportgen.stages.refit.variants import Variant, estimate_covariances, fit_variants, without_influential
from reportgen.stages.refit.verdicts import check_answer
from reportgen.stages.row_facts import gather_row_facts
from reportgen.stages.select import describe_selection, select
from reportgen.stages.validate.forecast import forecast
from reportgen.stages.validate.holdout import score_holdout
from reportgen.stages.validate.predictor import build_predictor, final_row_predictor
from reportgen.stages.validate.stability import measure_stability
from reportgen.stages.validate.validation import validate
from reportgen.terms import Formula


@dataclass(frozen=True)
class AnalysisRun:
    """Everything that `analyse` finds, short of the cross-check, whose second fit may run in another process."""

    spec: Spec
    exact: Analysis  # with the data's findings alone, and no assumption tests; never to be written out
    facts: RowFacts
    draft: Analysis  # `exact` as it may be handed over: enough to draw the figures
    rows: RowData
    predictor: Predictor  # as it may be handed over
    exact_predictor: Predictor  # never to be written out
    subsample_fit: SubsampleFit | None

    @property
    def second_fit_request(self) -> FitRequest | None:
        return request_second_fit(self.subsample_fit) if self.subsample_fit else None

    def finish(self, second_fit: SecondFit | None) -> Analysis:
        """Return the publishable results, with the cross-check, assumption tests and findings added."""
        fit = self.subsample_fit
        assumptions = assess(fit, cross_check(fit, second_fit)) if fit and second_fit else None
        exact = replace(self.exact, assumptions=assumptions)
        return disclose(replace(exact, findings=find(exact, self.spec)), self.facts, self.spec.report)


@dataclass(frozen=True)
class Fitted:
    """The first half of an analysis, which ends with the final model's fit."""

    context: Context
    serial_correlation: SerialCorrelation | None
    imputed: Imputed
    fits: Fits


def analyse(data: Dataset, formula: Formula) -> AnalysisRun:
    """Run every stage on the data, with no safeguard."""
    return conclude(fit(data, formula))


def fit(data: Dataset, formula: Formula) -> Fitted:
    """Run the first half of an analysis, from the loaded data to the fitted models.

    It drops singleton rows, allows for serial correlation, imputes missing values, selects the terms and fits them.
    """
    announce("Fitting")
    context, serial_correlation = allow_for_serial_correlation(reduce_without_singletons(data, formula))
    context, imputed = impute_missing_values(context)
    announce("Choosing the terms")
    return Fitted(context, serial_correlation, imputed, fit_models(context, select(context)))


def conclude(fitted: Fitted) -> AnalysisRun:
    """Run the remaining stages, and return the results, the figures' data and the model for `predict`."""
    context, serial_correlation, imputed, fits = fitted.context, fitted.serial_correlation, fitted.imputed, fitted.fits
    data, spec = context.data, context.spec
    future = read_future(data)
    announce("Checking the model")
    influence, diagnostics = diagnose(context, fits.final)
    collinearity, correlations = measure_collinearity(context, fits.final)
    missing_value_check = check_missing_values(context, fits.final, imputed)
    variants = [*missing_value_check.variants, *fit_variants(context, fits, influence, collinearity)]
    covariances = estimate_covariances(context, fits, variants)
    announce("Validating")
    validated = validate(context, fits, future)
    row_predictor = final_row_predictor(context, fits, validated)
    holdout = score_holdout(context, row_predictor, validated.summary.horizon if validated else None)
    predictor = build_predictor(context, fits.final, row_predictor, influence, validated)
    coming, past = forecast(context, future, predictor, validated)
    announce("Estimating the answer, and checking it")
    stated = state_answer(with_disclosed_ranges(context), fits.final, covariances)

    exact = Analysis(
        format=FORMAT,
        goal=spec.goal,
        reading=data.reading,
        rows=data.rows,
        size=assemble.size_of(context, fits),
        columns=dict(data.columns),
        layout=assemble.layout_of(context),
        final=fits.final_name,
        models=assemble.models_of(context, fits, variants, covariances),
        selection=describe_selection(context, fits.choice),
        diagnostics=diagnostics,
        refit=assemble.refit_of(context, variants, diagnostics),
        collinearity=collinearity,
        validation=validated.summary if validated else None,
        holdout=holdout.summary if holdout else None,
        forecast=coming,
        stability=measure_stability(context, fits),
        answer=stated.answer,
        checks=check_answer(context, fits, variants, stated, covariances, validated),
        absorption=describe_absorption(data, fits.final),
        survey=data.sampling.design if data.sampling else None,
        event_study=study_events(context, fits.final),
        serial_correlation=serial_correlation,
        gaps=describe_missing_values(context, imputed, missing_value_check),
        findings=(*data.findings, *find_separation(fits.final)),
    )
    exact, further = with_comparisons(exact, context, fits.final, covariances, validated, row_predictor)
    leveraged = most_leveraged_rows(context, fits.final, influence, diagnostics)
    facts = gather_row_facts(context, _published_fits(fits, variants) | further, fits.final, validated, leveraged)
    draft = disclose(exact, facts, spec.report)
    rows = RowData(
        observations=list_observations(context, influence, row_predictor),
        residuals=summarise_residuals(context, fits.final, influence),
        out_of_fold=validated.points if validated else None,
        holdout=holdout.points if holdout else None,
        correlations=correlations,
        past=past,
        in_order=residuals_in_order(context, fits.final, serial_correlation),
        level_effects=level_effects(data, fits.final),
    )
    return AnalysisRun(
        spec=context.resolved_spec,
        exact=exact,
        facts=facts,
        draft=draft,
        rows=disclose_figure_data(rows, draft, facts, spec.report),
        predictor=disclose_predictor(predictor, draft, facts, spec.report),
        exact_predictor=predictor,
        subsample_fit=fit_subsample(context, fits.final, influence),
    )


def _published_fits(fits: Fits, variants: list[Variant]) -> dict[KeyPath, Fit]:
    """Return the fits whose numbers go into results.json, by their path there, such as ("models", "full").

    They are the full, selected and refitted models, and each sensitivity check not fitted on the final model's sample.
    """
    refit = without_influential(variants)
    models = {"full": fits.full, "selected": fits.selected, "refit": refit.fit if refit else None}
    checks = {str(at): each.fit for at, each in enumerate(variants) if each.fit.sample is not fits.final.sample}
    return {
        (key, name): fit for key, own in (("models", models), ("checks", checks)) for name, fit in own.items() if fit
    }


def with_disclosed_ranges(context: Context) -> Context:
    """Return the context with each column's range rounded: a curve drawn to a true extreme would reveal it."""
    columns = disclose_columns(dict(context.design.columns), context.spec.report)
    return replace(context, design=replace(context.design, columns=columns))
