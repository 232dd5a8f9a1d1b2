"""What is put to statsmodels: small enough to send to another process."""

from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.linear.covariance import Errors, classical
from reportgen.linear.factor import Solution, solve, triangle
from reportgen.linear.sandwich import sandwich, scores
from reportgen.stages.diagnose import Survey
from reportgen.stages.fit import Fit
from reportgen.stages.infer import Covariances
from reportgen.stages.study import Study
from reportgen.terms import Term


@dataclass(frozen=True)
class Case:
    """The excerpt's rows and our own results on them, as plain arrays."""

    weighted: Floats
    clusters: Ints | None
    solution: Solution
    std_errors: Floats
    errors: Errors
    sampled: bool
    transformed: bool
    straight: dict[int, Term]  # by column of `weighted`: numeric terms that no power or product bends
    normal_equations: float  # the relative departure from them, on all the rows


def prepare_case(study: Study, final: Fit, covariances: Covariances, survey: Survey | None) -> Case | None:
    if (solution := final.least_squares) is None or survey is None:
        return None
    size = np.sqrt(solution.rss) + 1e-5 * np.linalg.norm(study.rows.whole.factor[:, -1])
    gradient = np.linalg.norm(survey.products[:-1] @ solution.inverse_root)
    departure = float(max(gradient, abs(np.sqrt(survey.products[-1]) - np.sqrt(solution.rss))) / size)
    design, excerpt, columns = study.design, study.excerpt, solution.columns
    weighted, n = design.weighted_matrix(excerpt.values, columns), len(excerpt.places)
    if n < study.n:
        solution = solve(triangle(weighted), np.arange(len(columns)))
        weighted, columns = weighted[:, np.append(solution.columns, -1)], columns[solution.columns]
    covariance = covariances.get(final) if n == study.n else None
    if covariance is None and final.errors != "classical":
        covariance = sandwich(scores(weighted, solution, excerpt.clusters), solution, n)
    # statsmodels has no rule for what one row or cluster determines, and HC3 would magnify a perfect fit's rounding.
    if covariance is None or covariance.lone.size or solution.rss == 0:
        covariance = classical(solution, n)
    bent = np.logical_or(design.needs[final.terms].any(axis=0), design.needs.any(axis=1))
    straight = {
        place: design.terms[term]
        for place, term in enumerate(design.owner[columns])
        if term >= 0 and not bent[term] and not design.columns[design.terms[term].columns[0]].levels
    }
    std_errors, transformed = covariance.std_errors(np.eye(solution.rank)), bool(design.response.transform)
    return Case(
        weighted,
        excerpt.clusters,
        solution,
        std_errors,
        covariance.errors,
        n < study.n,
        transformed,
        straight,
        departure,
    )
