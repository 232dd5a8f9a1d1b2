"""The final terms fitted on the subsample, which is the input of the cross-check and the assumption tests."""

from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.data.rows import Rows
from reportgen.models.autocorrelation import series_of
from reportgen.models.covariance import Covariance, Errors, covariance_of_rows
from reportgen.models.covariance.hc3 import RareLevelCovariance
from reportgen.models.covariance.survey import SurveyCovariance
from reportgen.models.fit import Fit, UnpenalisedFit, WorkingModel
from reportgen.models.glm.cases import Cases
from reportgen.models.glm.fit import GlmModel
from reportgen.models.influence import influence
from reportgen.numerics.least_squares import Solution
from reportgen.stages.context import Context
from reportgen.stages.diagnose.unusual_rows import InfluenceSummary
from reportgen.stages.diagnose.within import Within
from reportgen.terms import Term


@dataclass(frozen=True)
class SubsampleFit:
    """The final terms fitted on at most 10,000 rows in memory, for the cross-check and the assumption tests."""

    weighted: Floats  # [X y], less any absorbed effects
    within: Within
    rows: Rows  # their indices and keys alone
    model: WorkingModel
    errors: Errors  # of the estimates
    compared_errors: Errors  # the nearest that statsmodels has
    std_errors: Floats  # by `compared_errors`
    std_residuals: Floats
    largest_leverage: float
    sampled: bool
    straight: dict[int, Term]  # by column of `weighted`: numeric terms that no power or product bends
    normal_equations: float  # how far the reported fit is from satisfying these, relatively, on all the rows
    cases: Cases | None  # for a likelihood family: the rows, unweighted
    sampling_weights: Floats
    separated: bool
    durbin_watson: float  # of all the rows

    @property
    def solution(self) -> Solution:
        return self.model.solution


def fit_subsample(context: Context, final: Fit, summary: InfluenceSummary | None) -> SubsampleFit | None:
    """Return the final terms fitted on the subsample, or None where it cannot support an unpenalised fit."""
    if (fit := final.unpenalised) is None or summary is None:
        return None
    rows, sampled = context.subsample, context.subsample.count < context.n
    model = fit.working.refitted(rows) if sampled else fit.working
    if sampled and fit.sample.absorbed and model.df_residual < 2:
        return None  # among so many levels, the effects fit a subsample exactly
    working, compared = model.rows(rows), Errors("cr1") if context.errors.name == "cr2" else context.errors
    covariance = covariance_of_rows(model, compared, rows, working)
    separated = _is_separated(model)
    if final.penalty or separated or not _statsmodels_has(covariance):
        covariance = covariance_of_rows(model, compared := Errors("classical"), rows, working)
    measures = influence(working, model)
    return SubsampleFit(
        weighted=model.matrix(rows),
        within=Within.of(model, rows),
        rows=Rows(rows.indices, {}, rows.keys),
        model=model,
        errors=context.errors,
        compared_errors=compared,
        std_errors=covariance.std_errors(np.eye(context.design.width)[model.solution.columns]),
        std_residuals=measures.std_residual,
        largest_leverage=float(measures.leverage.max()),
        sampled=sampled,
        straight=_straight_terms(fit, model.solution.columns),
        normal_equations=np.nan if _is_separated(fit.working) else _departure(fit, summary),
        cases=model.cases(rows) if isinstance(model, GlmModel) else None,
        sampling_weights=context.design.sampling_weights(rows.values),
        separated=separated,
        durbin_watson=series_of(context.data, summary.stretch)[0].durbin_watson if fit.deviance else np.nan,
    )


def _is_separated(model: WorkingModel) -> bool:
    return isinstance(model, GlmModel) and model.separated


def _statsmodels_has(covariance: Covariance) -> bool:
    """Return whether statsmodels can reproduce these standard errors.

    It has no survey designs, no rule for rare levels or for what one cluster determines, does not know the leverage of
    fixed effects, and would magnify a perfect fit's rounding.
    """
    if covariance.name == "hc3" and covariance.model.parameters > covariance.model.solution.rank:
        return False
    special = covariance.unseen.size or isinstance(covariance, RareLevelCovariance | SurveyCovariance)
    return not special and covariance.model.solution.rss > 0


def _straight_terms(fit: UnpenalisedFit, columns: Ints) -> dict[int, Term]:
    """Return the numeric terms that enter the fit only linearly, by their index among `columns`."""
    design = fit.design
    bent = design.needs[fit.terms].any(axis=0) | design.compound
    return {
        index: design.terms[term]
        for index, term in enumerate(design.owner[columns])
        if term >= 0
        and not bent[term]
        and design.widths[term] == 1
        and not design.columns[design.terms[term].columns[0]].levels
    }


def _departure(fit: UnpenalisedFit, summary: InfluenceSummary) -> float:
    """Return how far a fit is from solving the normal equations, relative to the length of its residuals.

    At the least-squares solution Q'e is zero, and e'e is the sum of squares that the R factor gave.
    """
    length = np.sqrt(fit.working.solution.rss)
    departure = max(np.linalg.norm(summary.gradient), abs(np.sqrt(summary.squares) - length))
    return float(departure / (length + 1e-5 * fit.response_size))
