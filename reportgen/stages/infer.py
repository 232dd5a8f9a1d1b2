"""Standard errors for several fits in one pass, and each fit's tables."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial, reduce

import numpy as np
from scipy import special

from reportgen.arrays import Floats, Ints
from reportgen.data.rows import Rows, Values
from reportgen.linear.collinearity import variance_inflation
from reportgen.linear.covariance import Covariance, classical
from reportgen.linear.design import Design
from reportgen.linear.factor import Solution, back_solve, norms, triangle
from reportgen.linear.origin import as_listed
from reportgen.linear.sandwich import Scores, join, sandwich, scores
from reportgen.results.models import Coefficient, FTest, Model
from reportgen.selection.criteria import fit_measures
from reportgen.stages.fit import Fit, relations
from reportgen.stages.study import Study, slices, take, within

Covariances = Mapping[Fit, Covariance]


def estimate_covariances(study: Study, fits: Iterable[Fit | None]) -> Covariances:
    solved = {fit: fit.least_squares for fit in fits if fit and fit.least_squares and not fit.penalised}
    found = {fit: classical(solution, fit.n) for fit, solution in solved.items() if fit.errors == "classical"}
    robust = {fit: solution for fit, solution in solved.items() if fit not in found}
    if not robust:
        return found
    models = [(solution, fit.rows.omitted) for fit, solution in robust.items()]
    blocks = study.data.map(partial(_block_scores, study.design, models), "Robust errors")
    totals = reduce(lambda so_far, block: list(map(join, so_far, block)), blocks)
    for (fit, solution), total in zip(robust.items(), totals, strict=True):
        extra = [_scores(study.design, solution, *fit.rows.added)] if fit.rows.added else []
        found[fit] = sandwich(reduce(join, extra, total), solution, fit.n)
    return found


def _scores(design: Design, solution: Solution, values: Values, clusters: Ints | None) -> Scores:
    return scores(design.weighted_matrix(values, solution.columns), solution, clusters)


def _block_scores(design: Design, models: list[tuple[Solution, Ints]], rows: Rows) -> list[Scores]:
    def of(solution: Solution, omitted: Ints) -> Iterator[Scores]:
        for at in slices(np.delete(np.arange(rows.count), within(rows, omitted)), solution.rank):
            yield _scores(design, solution, take(rows.values, at), None if rows.clusters is None else rows.clusters[at])

    return [reduce(join, of(*model)) for model in models]


def intervals(estimates: Floats, std_errors: Floats, covariance: Covariance, level: float) -> tuple[Floats, ...]:
    """The t statistics, p-values and interval ends."""
    statistics = estimates / np.where(std_errors > 0, std_errors, np.nan)
    margins = covariance.t_multiplier(level) * std_errors
    return statistics, 2 * special.stdtr(covariance.df, -np.abs(statistics)), estimates - margins, estimates + margins


def describe_model(study: Study, fit: Fit, covariances: Covariances) -> Model:
    design, solution, used = study.design, fit.least_squares, np.flatnonzero(fit.coefficients)
    estimates = design.listed_coefficients @ fit.coefficients
    owners = [None, *(design.terms[term].name for term in design.owner[1:])]
    inflation = variance_inflation(as_listed(design, solution).solution, design.owner) if solution else {}
    model = Model(
        terms=design.term_names(fit.terms),
        aliased=(),
        relations={},
        n=fit.n,
        k=len(used),
        penalty=fit.choice.penalty,
        standard_errors=None,
        coefficients={design.names[at]: Coefficient(owners[at], estimates[at]) for at in np.union1d([0], used)},
        f_test=None,
        term_tests={},
        vif={design.terms[term].name: value for term, value in inflation.items()},
        r2=fit.r2,
    )
    if solution is None or fit.penalised:
        return model

    covariance, terms = covariances[fit], design.owner[solution.columns]
    listed = as_listed(design, solution)
    std_errors = covariance.std_errors(listed.weights)
    tests = intervals(listed.solution.coefficients, std_errors, covariance, study.spec.confidence)
    table = np.column_stack([listed.solution.coefficients, std_errors, *tests]).tolist()
    several = {design.terms[term].name: terms == term for term in np.flatnonzero(np.bincount(terms[1:]) > 1)}
    measures = fit_measures(fit.rss, fit.tss, solution.rank, fit.n, fit.rows.whole.log_weights)
    return replace(
        model,
        aliased=tuple(design.names[column] for column in solution.aliased),
        relations=relations(study, solution),
        k=solution.rank,
        standard_errors=covariance.errors,
        coefficients={
            design.names[at]: Coefficient(owners[at], *row) for at, row in zip(solution.columns, table, strict=True)
        },
        f_test=f_test(solution, covariance, np.eye(solution.rank)[1:]),
        term_tests={
            name: test for name, own in several.items() if (test := f_test(solution, covariance, listed.weights[own]))
        },
        sigma=float(np.sqrt(fit.rss / (fit.n - solution.rank))),
        adj_r2=measures["adj_r2"],
        aic=measures["aic"],
        aicc=measures["aicc"],
        bic=measures["bic"],
        aic_rss=measures["aic_rss"],
        bic_rss=measures["bic_rss"],
    )


def wald(estimates: Floats, root: Floats) -> float:
    """b' V^-1 b, where V = root root'. NaN where V is singular, as it is with more coefficients than clusters."""
    upper = triangle(root.T)
    if len(upper) < len(estimates) or (np.abs(upper.diagonal()) <= 1e-12 * norms(upper)).any():
        return np.nan
    return float((back_solve(upper, estimates, transposed=True) ** 2).sum())


def f_test(solution: Solution, covariance: Covariance, hypothesis: Floats) -> FTest | None:
    """With classical errors this is the F-test between the nested models."""
    df = len(hypothesis)
    if not df or covariance.undefined(hypothesis).any():
        return None
    statistic = wald(hypothesis @ solution.coefficients, hypothesis @ covariance.root) / df
    if np.isnan(statistic) or (covariance.errors == "cluster" and df > covariance.df):
        return None
    return FTest(statistic, df, covariance.df, float(special.fdtrc(df, covariance.df, statistic)))
