"""The estimator for logistic and Poisson regression. Samples are reduced unweighted, to give ranks and correlations.

Every fit, and every search of all the rows or of a fold, is on the exact likelihood. Only the bootstrap approximates.
"""

import math
from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.rows import Rows
from reportgen.design.matrix import Design
from reportgen.families import Family
from reportgen.models.aliasing import rows_of_leverage_one
from reportgen.models.fit import Fit, LinearPredictor, PenalisedFit, Penalty, PenaltyKind
from reportgen.models.glm.candidates import ExactCandidates
from reportgen.models.glm.fit import GlmFit, GlmModel
from reportgen.models.glm.irls import ROUGH
from reportgen.models.glm.likelihood import Likelihood
from reportgen.models.glm.penalised import penalised_paths
from reportgen.models.glm.resamples import OWN_QUADRATIC, SHARED_QUADRATIC, Quadratics, is_resampled
from reportgen.models.moves import TermColumns
from reportgen.models.penalised import Standardised
from reportgen.models.searching import Broadcast, Candidates
from reportgen.models.updating import UpdatedCandidates
from reportgen.numerics.least_squares import centred, solve
from reportgen.numerics.tails import log_chi_square
from reportgen.resampling.plan import ResampleMethod
from reportgen.resampling.population import Population
from reportgen.resampling.samples import Sample

# How far the linear predictors may move along a path of penalties before the deviance is expanded afresh.
_PATH_MOVE, _RESAMPLE_PATH_MOVE = 0.01, 0.15
_CONVERGED_MOVE = 1e-6  # for a fit at one penalty, whose error is about the square of that


class Glm:
    """Logistic or Poisson regression by maximum likelihood, with searches and penalties."""

    scale_parameters = 0

    def __init__(self, design: Design, family: Family, population: Population) -> None:
        self.design, self.family, self.default_errors = design, family, family.default_errors
        self._likelihood = Likelihood(design, family, self._reduce(population))
        self._quadratics = Quadratics(self._likelihood)

    @cached_property
    def overdispersion(self) -> float:
        likelihood = self._likelihood
        if self.family.name != "poisson" or not likelihood.has_full_model:
            return 1.0
        return likelihood.overdispersion(likelihood.all_terms, likelihood.whole, likelihood.full)

    def reduce(self, population: Population) -> Sample:
        if population is self._likelihood.whole.population:
            return self._likelihood.whole
        return self._reduce(population)

    def _reduce(self, population: Population) -> Sample:
        return Sample.of_all(population, population.reduce(self.design.weighted_matrix, self.design.width))

    def singleton_rows(self, sample: Sample) -> Ints:
        return rows_of_leverage_one(self.design, sample)

    def fit(self, terms: Mask, sample: Sample, penalty: Penalty | None = None) -> Fit | None:
        if sample.n < 2:
            return None
        null = self._likelihood.estimate(np.zeros_like(terms), sample).deviance
        plain = self._unpenalised(terms, sample, null)
        if penalty is None:
            return plain
        (coefficients,) = self._penalised(terms[None], [penalty], [sample])
        deviance = float(self.loss(coefficients, sample))
        return PenalisedFit(self.design, terms, sample, coefficients, deviance, null, penalty, plain)

    def _unpenalised(self, terms: Mask, sample: Sample, null_deviance: float) -> GlmFit | None:
        if solve(sample.r_factor, self.design.columns_of(terms)).rank >= sample.n:
            return None
        found = self._likelihood.estimate(terms, sample)
        df_residual, scale = sample.n - found.basis.rank, self._likelihood.overdispersion(terms, sample, found)
        return GlmFit(
            design=self.design,
            terms=terms,
            sample=sample,
            coefficients=found.coefficients,
            deviance=found.deviance,
            null_deviance=null_deviance,
            penalty=None,
            working=GlmModel(self.design, found.solution, df_residual, self.family, found.separated, scale),
            likelihood=self._likelihood,
        )

    def _penalised(self, terms: Mask, penalties: Sequence[Penalty], samples: Sequence[Sample]) -> Floats:
        """Return a row of coefficients for each sample, with its row of terms and its penalty, all of one kind."""
        sizes = np.array([[each.size] for each in penalties])
        columns = TermColumns(self.design.owner, terms.shape[1]).inside(terms)
        return penalised_paths(self._likelihood, samples, columns, penalties[0].kind, sizes, _CONVERGED_MOVE)[:, 0]

    def predictors(
        self, terms: Mask, penalties: Sequence[Penalty | None], trains: Sequence[Sample], target: Sample
    ) -> list[LinearPredictor]:
        likelihood = self._likelihood
        if given := [penalty for penalty in penalties if penalty]:
            return list(map(LinearPredictor.of_coefficients, self._penalised(terms, given, trains)))
        if list(trains) == [likelihood.whole]:
            found = likelihood.estimate(terms[0], likelihood.whole).coefficients[None]
        else:
            nearby = likelihood.quadratics_near(terms, trains)
            found = likelihood.estimate_each(trains, np.arange(len(trains)), terms, nearby, ROUGH)
        bases = (solve(train.r_factor, self.design.columns_of(own)) for own, train in zip(terms, trains, strict=True))
        return [
            LinearPredictor(*basis.completed(coefficients[basis.columns], target.r_factor))
            for basis, coefficients in zip(bases, found, strict=True)
        ]

    def penalty_paths(self, kind: PenaltyKind, sizes: Floats, columns: Ints, samples: Sequence[Sample]) -> Floats:
        used = np.tile(np.isin(np.arange(self.design.width), columns), (len(samples), 1))
        move = _RESAMPLE_PATH_MOVE if is_resampled(samples[0]) else _PATH_MOVE
        return penalised_paths(self._likelihood, samples, used, kind, sizes, move)

    def largest_penalty(self, columns: Ints, sample: Sample) -> float:
        scale = Standardised(sample.r_factor, columns)
        if self.design.exposure is None:  # the intercept's residuals are then those of least squares
            return scale.largest_useful_penalty
        (about_null,), _ = self._likelihood.quadratics([sample], self._likelihood.null_coefficients[None])
        working = centred(about_null)[1]
        scores = working[:, -1] @ working[:, scale.columns] / scale.spreads
        return float(np.abs(scores).max(initial=0)) / sample.total_weight

    def loss(self, coefficients: Floats, sample: Sample) -> Floats:
        return self._likelihood.deviances(np.atleast_2d(coefficients), sample).reshape(coefficients.shape[:-1])

    def distance(self, first: Floats, second: Floats, sample: Sample) -> float:
        visit = partial(_divergence, self.design, self.family, np.column_stack([first, second]))
        return math.sqrt(sum(sample.population.map(visit, "Comparing")) / sample.n)

    def candidates(self, samples: Sequence[Sample], included: Mask, cross_validate: bool, reported: bool) -> Candidates:
        resampled = is_resampled(samples[0])
        if not resampled or (method := self.resample_method(starts_full=bool(included.all()))) == "exact":
            return ExactCandidates(self._likelihood, samples, included, cross_validate, resampled)
        quadratics = self._quadratics
        aim = quadratics.shared if cross_validate or method == "factor" else quadratics.own(samples).__getitem__
        return UpdatedCandidates(self.design, samples, aim, included, cross_validate, reported)

    def resample_method(self, starts_full: bool) -> ResampleMethod:
        """Return how selection scores GLMs on a bootstrap resample: by a quadratic approximation, or "exact" refits.

        "factor" shares one quadratic among the resamples, and "quadratic" gives each its own. `starts_full` says that
        the search starts from the full model. One that starts far from it needs a quadratic that holds further out.
        """
        if self._quadratics.largest_variance <= SHARED_QUADRATIC:
            return "factor"
        return "quadratic" if starts_full and self._quadratics.largest_variance <= OWN_QUADRATIC else "exact"

    def misfit(self, deviance: Broadcast, n: Broadcast) -> Floats:
        return np.asarray(deviance / self.overdispersion)

    def log_p(self, small: Broadcast, large: Broadcast, df_term: Broadcast, df_residual: Broadcast) -> Floats:
        return log_chi_square((small - large) / self.overdispersion, df_term)

    def measures(self, deviance: float, rank: int, sample: Sample) -> dict[str, float]:
        n, k = sample.n, rank
        minus_2_log_likelihood = deviance + float(self._likelihood.totals(sample)[2])
        aic = minus_2_log_likelihood + 2 * k
        return {
            "deviance": deviance,
            "aic": aic,
            "aicc": aic + 2 * k * (k + 1) / (n - k - 1) if n - k > 1 else np.nan,
            "bic": minus_2_log_likelihood + k * math.log(n),
        }


def _divergence(design: Design, family: Family, coefficients: Floats, rows: Rows) -> float:
    """Return the deviance that the second model would add if the first were true: twice Kullback and Leibler's."""
    total = 0.0
    for part in rows.in_slices(design.width):
        first, second = (design.matrix(part.values, response=False) @ coefficients).T + design.offset(part.values)
        means = family.mean(first)
        total += max(0.0, float(np.sum(family.deviances(means, second) - family.deviances(means, first))))
    return total
