"""The tables that clients ask for: the focus's arms, the levels of `by`, nested models and the analysis of variance."""

from dataclasses import replace

from reportgen.models.fit import Fit, UnpenalisedFit
from reportgen.prediction.rows import RowPredictor
from reportgen.results.analysis import Analysis
from reportgen.results.privacy import KeyPath
from reportgen.stages.answer.contrasts import Averages
from reportgen.stages.comparisons.anova import analyse_variance
from reportgen.stages.comparisons.arms import adjusted_means, arms_of, compare_pairs, describe_arms
from reportgen.stages.comparisons.level_effects import effects_by_level
from reportgen.stages.comparisons.level_errors import errors_by_level, holdout_by_level
from reportgen.stages.comparisons.nested import fit_nested_models
from reportgen.stages.context import Context
from reportgen.stages.fit.inference import Covariances
from reportgen.stages.validate.validation import Validated


def with_comparisons(
    analysis: Analysis,
    context: Context,
    final: Fit,
    covariances: Covariances,
    validated: Validated | None,
    predictor: RowPredictor,
) -> tuple[Analysis, dict[KeyPath, Fit]]:
    """Return the results with the tables by treatment arm, by subgroup, of nested models and of ANOVA added.

    The second value holds the nested models' fits, keyed by their path in results.json, for disclosure control.
    """
    compared = [effect.comparison for effect in analysis.answer.effects] if context.formula.focus else []
    nested_models, nested_layout, nested = fit_nested_models(context, compared)
    fits: dict[KeyPath, Fit] = {("nested_models", name): fit for name, fit in nested.items()}
    analysis = replace(
        analysis,
        nested_models=nested_models,
        nested_layout=nested_layout,
        holdout_by=holdout_by_level(context, predictor),
    )
    if context.formula.focus:
        by, by_tests = effects_by_level(context, final, compared)
        analysis = replace(analysis, by=by, by_tests=by_tests)
    else:
        analysis = replace(analysis, by=errors_by_level(context, validated))
    if not isinstance(final, UnpenalisedFit):
        return analysis, fits
    covariance = covariances[final, context.errors]
    analysis = replace(analysis, anova=analyse_variance(context, final, covariance))
    if (arms := arms_of(context)) is None:
        return analysis, fits
    averages = Averages(context)
    analysis = replace(
        analysis,
        arms=describe_arms(context, arms),
        adjusted_means=adjusted_means(averages, arms, final, covariance),
        pairs=compare_pairs(averages, arms, final, covariance, analysis.answer),
    )
    return analysis, fits
