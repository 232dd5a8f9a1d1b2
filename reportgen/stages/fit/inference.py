"""A fitted model's table for the results: its coefficients, standard errors, tests and measures of fit."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from reportgen.design.matrix import INTERCEPT
from reportgen.families import FAMILIES
from reportgen.models.aliasing import named_relations
from reportgen.models.collinearity import variance_inflation
from reportgen.models.covariance import Covariance, FitAndErrors
from reportgen.models.fit import Fit, UnpenalisedFit
from reportgen.results.models import Coefficient, Model
from reportgen.stages.context import Context
from reportgen.stages.fit.joint_tests import joint_test, wald_test

Covariances = Mapping[FitAndErrors, Covariance]


def describe_model(context: Context, fit: Fit, found: Covariances) -> Model:
    """Return a fit as results.json holds it. A penalised fit has estimates, but no standard errors or tests."""
    model = _estimates_alone(fit)
    if isinstance(fit, UnpenalisedFit):
        model = _with_inference(model, context, fit, found[fit, context.errors])
    return _without_intercept(model) if fit.sample.absorbed else model


def _without_intercept(model: Model) -> Model:
    """Return the model without its intercept, which the fixed effects replace."""

    def others(values: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in values.items() if name != INTERCEPT}

    relations = {name: others(relation) for name, relation in model.relations.items()}
    return replace(model, coefficients=others(model.coefficients), relations=relations)


def _estimates_alone(fit: Fit) -> Model:
    design, used = fit.design, np.flatnonzero(fit.coefficients)
    estimates = design.listed_coefficients @ fit.coefficients
    inflation = variance_inflation(fit.unpenalised) if fit.unpenalised else {}
    return Model(
        terms=design.term_names(fit.terms),
        aliased=(),
        relations={},
        n=fit.n,
        k=len(used),
        penalty=fit.penalty.size if fit.penalty else None,
        standard_errors=None,
        coefficients={design.names[at]: Coefficient(_term(fit, at), estimates[at]) for at in np.union1d([0], used)},
        f_test=None,
        term_tests={},
        vif={design.terms[term].name: value for term, value in inflation.items()},
        r2=fit.r2,
        deviance=fit.deviance if design.family in FAMILIES else np.nan,
    )


def _term(fit: Fit, column: int) -> str | None:
    return fit.design.terms[fit.design.owner[column]].name if column else None


def _with_inference(model: Model, context: Context, fit: UnpenalisedFit, covariance: Covariance) -> Model:
    design, owners = fit.design, fit.design.owner[fit.columns]
    estimates, weights = fit.listed.solution.coefficients, fit.spread(fit.listed.weights)
    table = np.column_stack([estimates, *vars(covariance.infer(estimates, weights, context.spec.confidence)).values()])
    several = {design.terms[term].name: owners == term for term in np.flatnonzero(np.bincount(owners[1:]) > 1)}
    tests = {name: covariance.f_test(estimates[own], weights[own]) for name, own in several.items()}
    # A model of one term has one hypothesis, which the analysis of variance tests too.
    is_one_term = fit.terms.sum() == 1
    overall = (
        joint_test(context, fit, covariance, fit.terms)
        if is_one_term
        else wald_test(fit, covariance, fit.hypothesis(fit.terms))
    )
    measures: dict[str, Any] = context.estimator.measures(fit.deviance, fit.rank, fit.sample) | fit.own_measures
    return replace(
        model,
        aliased=tuple(design.names[column] for column in fit.aliased),
        relations=named_relations(design, fit.listed.solution),
        k=fit.rank,
        standard_errors=covariance.name,
        coefficients={
            design.names[at]: Coefficient(_term(fit, at), *row)
            for at, row in zip(fit.columns, table.tolist(), strict=True)
        },
        f_test=overall,
        term_tests={name: test for name, test in tests.items() if test},
        **measures,
    )
