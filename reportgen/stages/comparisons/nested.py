"""The spec's `nested_models`: a sequence of models, each of which adds its terms to those before it."""

from collections.abc import Sequence

from reportgen.models.fit import UnpenalisedFit
from reportgen.results.answer import Comparison
from reportgen.results.comparisons import NestedModel
from reportgen.results.models import Layout
from reportgen.stages.answer.contrasts import Averages
from reportgen.stages.answer.estimates import estimates
from reportgen.stages.assemble import layout_of
from reportgen.stages.comparisons.further import covariances_of, restated, with_terms
from reportgen.stages.context import Context
from reportgen.stages.fit.inference import describe_model
from reportgen.terms import Term


def fit_nested_models(
    context: Context, compared: Sequence[Comparison]
) -> tuple[dict[str, NestedModel], Layout | None, dict[str, UnpenalisedFit]]:
    """Return the nested models' tables, their own layout (their terms need not be predictors), and their fits."""
    entries = dict(context.formula.nested)
    if not entries:
        return {}, None, {}
    wider = with_terms(context, context.data, context.formula.nested[-1][1])
    fits = [_fit(wider, name, terms) for name, terms in entries.items()]
    averages, models = Averages(wider), {}
    for name, fit, covariance in zip(entries, fits, covariances_of(fits, context.errors), strict=True):
        model = describe_model(wider, fit, {(fit, wider.errors): covariance})
        effects = estimates(wider, [restated(averages, fit, each) for each in compared], fit, covariance)
        models[name] = NestedModel(
            model.n, model.terms, model.r2, model.within_r2, model.aic, model.coefficients, tuple(effects)
        )
    return models, layout_of(wider), dict(zip(entries, fits, strict=True))


def _fit(context: Context, name: str, terms: Sequence[Term]) -> UnpenalisedFit:
    fit = context.estimator.fit(context.design.mask(terms), context.sample)
    if not isinstance(fit, UnpenalisedFit):
        problem = f"this model needs more parameters than {context.n:,} rows can estimate. List fewer terms."
        raise context.spec.origin.error(("nested_models", name), problem)
    return fit
