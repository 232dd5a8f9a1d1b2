"""The final terms fitted on the subsample, as plain arrays: what the cross-check and the assumption tests are given.

Both use statsmodels, the slowest import, so the command sends this to a second process.
"""

from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.models.covariance import covariance_of_rows
from reportgen.models.fit import Fit, UnpenalisedFit
from reportgen.models.influence import influence
from reportgen.numerics.least_squares import Solution
from reportgen.stages.context import Context
from reportgen.stages.diagnose import InfluenceSummary
from reportgen.stages.infer import Covariances
from reportgen.terms import Term


@dataclass(frozen=True)
class SubsampleFit:
    weighted: Floats  # [X y]
    clusters: Ints | None
    solution: Solution
    std_errors: Floats
    errors: str
    std_residuals: Floats
    largest_leverage: float
    sampled: bool
    transformed: bool
    straight: dict[int, Term]  # by column of `weighted`: numeric terms that no power or product bends
    normal_equations: float  # the reported fit's relative departure from them, on all the rows


def fit_subsample(
    context: Context, final: Fit, covariances: Covariances, summary: InfluenceSummary | None
) -> SubsampleFit | None:
    if (fit := final.unpenalised) is None or summary is None:
        return None
    rows, sampled = context.subsample, context.subsample.count < context.n
    model = fit.working.refitted(rows) if sampled else fit.working
    errors = "classical" if final.penalty else context.errors
    covariance = (None if sampled else covariances.get((fit, errors))) or covariance_of_rows(model, errors, rows)
    # statsmodels has no rule for what one row or cluster determines, and HC3 would magnify a perfect fit's rounding.
    if covariance.unseen.size or model.solution.rss == 0:
        covariance = covariance_of_rows(model, "classical", rows)
    measures = influence(model.rows(rows), model)
    return SubsampleFit(
        weighted=model.matrix(rows),
        clusters=rows.keys.get("cluster"),
        solution=model.solution,
        std_errors=covariance.std_errors(np.eye(context.design.width)[model.solution.columns]),
        errors=covariance.name,
        std_residuals=measures.std_residual,
        largest_leverage=float(measures.leverage.max()),
        sampled=sampled,
        transformed=bool(context.design.response.transform),
        straight=_straight_terms(fit, model.solution.columns),
        normal_equations=_departure(fit, summary),
    )


def _straight_terms(fit: UnpenalisedFit, columns: Ints) -> dict[int, Term]:
    design = fit.design
    bent = design.needs[fit.terms].any(axis=0) | design.compound
    return {
        place: design.terms[term]
        for place, term in enumerate(design.owner[columns])
        if term >= 0 and not bent[term] and not design.columns[design.terms[term].columns[0]].levels
    }


def _departure(fit: UnpenalisedFit, summary: InfluenceSummary) -> float:
    """At the least-squares solution Q'e is zero, and e'e is the sum of squares that the R factor gave."""
    length = np.sqrt(fit.working.solution.rss)
    departure = max(np.linalg.norm(summary.gradient), abs(np.sqrt(summary.squares) - length))
    return float(departure / (length + 1e-5 * fit.response_size))
