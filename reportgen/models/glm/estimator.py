"""Maximum likelihood as an estimator. Samples are reduced unweighted, so ranks and correlations are as for any model.

A whole sample is searched on the exact likelihood. A fold or a resample is searched on the quadratic about its own
full model or, where the rows or columns are too many for that, about that of all the rows.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.rows import Rows
from reportgen.design.matrix import Design
from reportgen.families import Family
from reportgen.models.aliasing import rows_of_leverage_one
from reportgen.models.estimator import Broadcast, Candidates
from reportgen.models.fit import Fit, LinearPredictor, PenalisedFit, Penalty, PenaltyKind
from reportgen.models.glm.candidates import ExactCandidates, JoinedCandidates
from reportgen.models.glm.fit import GlmFit, GlmModel
from reportgen.models.glm.irls import REPORTED, ROUGH
from reportgen.models.glm.likelihood import Likelihood
from reportgen.models.glm.own_quadratics import own_quadratics
from reportgen.models.glm.penalised import PenalisedLikelihood
from reportgen.models.glm.quadratic import GroupedExpansions
from reportgen.models.penalised import Standardised
from reportgen.models.updating import UpdatedCandidates
from reportgen.numerics.least_squares import solve
from reportgen.numerics.tails import log_chi_square
from reportgen.resampling.population import Population
from reportgen.resampling.samples import Sample, reduce_row_by_row

# How many penalties of a path share one quadratic: in a fold, and in a bootstrap resample.
_STRIDE, _RESAMPLE_STRIDE = 10, 100
# A separated fold or resample is searched exactly up to this much work, and past it on the quadratic about Firth's fit.
_EXACT_REPEAT_WORK = 3e8
# Likewise a sample has a quadratic of its own up to this much, and past it takes that of all the rows.
_OWN_QUADRATIC_WORK = 3e8


class Glm:
    scale_parameters = 0

    def __init__(self, design: Design, family: Family, population: Population) -> None:
        self.design, self.family, self.default_errors = design, family, family.default_errors
        self._likelihood = Likelihood(design, family, self._reduce(population, None))
        self._grouped = GroupedExpansions(self._likelihood)

    @property
    def fold_fit_work(self) -> float:
        likelihood = self._likelihood
        return 3 * likelihood.work_of_a_pass(likelihood.whole, self.design.width) if likelihood.is_held else 0.0

    @cached_property
    def overdispersion(self) -> float:
        likelihood = self._likelihood
        if self.family.name != "poisson" or not self._has_full_model(likelihood.whole):
            return 1.0
        return likelihood.overdispersion(likelihood.all_terms, likelihood.whole, likelihood.full)

    def row_matrix(self, rows: Rows) -> Floats:
        return self.design.weighted_matrix(rows)

    def reduce(self, population: Population, whole: Sample | None = None) -> Sample:
        if population is self._likelihood.whole.population:
            return self._likelihood.whole
        return self._reduce(population, whole)

    def _reduce(self, population: Population, whole: Sample | None) -> Sample:
        # Not `row_matrix`, which would take this estimator along to wherever the rows are.
        return reduce_row_by_row(population, self.design.weighted_matrix, self.design.width, whole)

    def lone_rows(self, sample: Sample) -> Ints:
        return rows_of_leverage_one(self, sample)

    def fit(self, terms: Mask, sample: Sample, penalty: Penalty | None = None) -> Fit | None:
        if sample.n < 2:
            return None
        null = self._likelihood.estimate(np.zeros_like(terms), sample).deviance
        plain = self._unpenalised(terms, sample, null)
        if penalty is None:
            return plain
        coefficients = self._penalised(terms, sample).fit(penalty, self._likelihood.null_coefficients, REPORTED)
        deviance = float(self._likelihood.deviances(coefficients[None], sample)[0])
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

    def _penalised(self, terms: Mask, sample: Sample) -> PenalisedLikelihood:
        return PenalisedLikelihood(self._likelihood.surface(terms, sample), sample, self.design.columns_of(terms))

    def _on_groups(self, sample: Sample) -> bool:
        return not (self._likelihood.is_held or sample.is_whole)

    @cached_property
    def _full_model_is_finite(self) -> bool:
        return self._has_full_model(self._likelihood.whole) and not self._likelihood.full.separated

    def _grouped_quadratic(self, columns: Ints, sample: Sample) -> Standardised:
        return Standardised(self._grouped.r_factor(sample), columns, like=Standardised(sample.r_factor, columns))

    def predictor(self, terms: Mask, penalty: Penalty | None, train: Sample, target: Sample) -> LinearPredictor:
        columns = self.design.columns_of(terms)
        if penalty and self._on_groups(train):
            return LinearPredictor.of_coefficients(self._grouped_quadratic(columns, train).coefficients(penalty))
        if penalty:
            start = self._likelihood.null_coefficients
            return LinearPredictor.of_coefficients(self._penalised(terms, train).fit(penalty, start, ROUGH))
        if self._on_groups(train):
            solution = solve(self._grouped.r_factor(train, terms), columns)
        else:
            found = self._likelihood.estimate(terms, train, ROUGH)
            solution = replace(found.basis, coefficients=found.coefficients[found.basis.columns])
        return LinearPredictor(*solution.completed(solution.coefficients, target.r_factor))

    def penalty_path(self, kind: PenaltyKind, sizes: Floats, columns: Ints, sample: Sample) -> Floats:
        if self._on_groups(sample):
            quadratic = self._grouped_quadratic(columns, sample)
            return quadratic.original(quadratic.path(kind, sizes))
        stride = _RESAMPLE_STRIDE if sample.quick_reducer else _STRIDE
        penalised = self._penalised(self.design.terms_of(columns), sample)
        start = self._likelihood.null_coefficients
        if sample.quick_reducer and self._full_model_is_finite:
            start = self._likelihood.shrunk(self._likelihood.start_near(self._likelihood.all_terms))
        return penalised.path(kind, sizes, start, stride)

    def path_work(self, sample: Sample) -> float:
        of_a_step = 2e5 + sample.cells * (20 + 1.5 * len(sample.r_factor))
        if not self._likelihood.is_held:
            return 3 * of_a_step
        return 4 * (of_a_step + self._likelihood.work_of_a_pass(sample, self.design.width))

    def largest_penalty(self, columns: Ints, sample: Sample) -> float:
        scale = Standardised(sample.r_factor, columns)
        if self.design.exposure is None:  # the intercept's residuals are then those of least squares
            return scale.largest_useful_penalty
        surface = self._likelihood.surface(self.design.terms_of(columns), sample)
        about_null = surface.r_factor(surface.expand(self._likelihood.null_coefficients))
        return Standardised(about_null, columns, like=scale).largest_useful_penalty

    def loss(self, coefficients: Floats, sample: Sample) -> Floats:
        if self._on_groups(sample):
            return self._grouped.deviances(coefficients, sample)
        return self._likelihood.deviances(np.atleast_2d(coefficients), sample).reshape(coefficients.shape[:-1])

    def distance(self, first: Floats, second: Floats, sample: Sample) -> float:
        visit = partial(_squared_difference, self.design, self.family, np.column_stack([first, second]))
        return math.sqrt(sum(sample.population.map(visit, "Comparing")) / sample.n)

    def candidates(self, samples: Sequence[Sample], included: Mask, cross_validate: bool, reported: bool) -> Candidates:
        quadratics = {} if cross_validate else self._quadratics(samples)
        exact = [
            place
            for place, sample in enumerate(samples)
            if (self._needs_exact_folds(sample) if cross_validate else quadratics[sample] is None)
        ]
        parts: list[tuple[Candidates, list[int]]] = [
            (ExactCandidates(self._likelihood, samples[place], included[place], cross_validate), [place])
            for place in exact
        ]
        if rest := [place for place in range(len(samples)) if place not in exact]:

            def aim(sample: Sample) -> Floats:
                quadratic = quadratics.get(sample)
                return self._grouped.r_factor(sample) if quadratic is None else quadratic

            part = UpdatedCandidates(
                self.design, [samples[at] for at in rest], aim, included[rest], cross_validate, reported
            )
            part.excess = self._grouped.excess if cross_validate else 0.0
            part.work += len(rest) * self._work_of_a_quadratic
            parts.append((part, rest))
        return parts[0][0] if len(parts) == 1 else JoinedCandidates(parts)

    def repeat_work(self, work: float, sample: Sample) -> float:
        on_quadratics = self._has_full_model(sample) and (self._full_model_is_finite or self._exact_is_costly)
        if not (sample.is_whole and on_quadratics):
            return work
        return min(work, self._work_of_a_quadratic + sample.cells * self.design.width)

    @cached_property
    def _work_of_a_quadratic(self) -> float:
        """Of a sample's own. It is zero where a sum over the groups takes its place."""
        likelihood = self._likelihood
        passes = 0 if not likelihood.is_held else 4 if self._full_model_is_finite else 40
        work = passes * likelihood.work_of_a_pass(likelihood.whole, self.design.width)
        return work if work <= _OWN_QUADRATIC_WORK else 0.0

    @cached_property
    def _exact_is_costly(self) -> bool:
        likelihood = self._likelihood
        passes = 5 * len(self.design.terms) ** 2
        return passes * likelihood.work_of_a_pass(likelihood.whole, self.design.width) > _EXACT_REPEAT_WORK

    def _has_full_model(self, sample: Sample) -> bool:
        return self.design.width < sample.distinct_rows

    def _needs_exact_folds(self, sample: Sample) -> bool:
        """Inner folds take their quadratic from the full model on all the rows, if that has a finite maximum."""
        finite = self._has_full_model(sample) and self._full_model_is_finite
        return self._likelihood.is_held and (sample.is_whole or not finite)

    def _quadratics(self, samples: Sequence[Sample]) -> dict[Sample, Floats | None]:
        """None where a sample is searched on the exact likelihood."""
        found: dict[Sample, Floats | None] = dict.fromkeys(samples)
        wanted = [sample for sample in found if not sample.is_whole and self._has_full_model(sample)]
        if self._work_of_a_quadratic:
            return found | own_quadratics(self._likelihood, wanted, by_firth=self._exact_is_costly)
        return found | {sample: self._grouped.r_factor(sample) for sample in wanted}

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


def _squared_difference(design: Design, family: Family, coefficients: Floats, rows: Rows) -> float:
    total = 0.0
    for part in rows.in_slices(design.width):
        means = family.mean(
            design.matrix(part.values, response=False) @ coefficients + design.offset(part.values)[:, None]
        )
        total += float(np.sum((means[:, 0] - means[:, 1]) ** 2))
    return total
