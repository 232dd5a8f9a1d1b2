"""Weighted least squares, on a sample's R factor alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.design.matrix import Design
from reportgen.models.aliasing import rows_of_leverage_one
from reportgen.models.fit import (
    Fit,
    LinearPredictor,
    PenalisedFit,
    Penalty,
    PenaltyKind,
    UnpenalisedFit,
    WorkingModel,
)
from reportgen.models.penalised import Standardised
from reportgen.models.searching import Broadcast, Candidates
from reportgen.models.updating import UpdatedCandidates
from reportgen.numerics.least_squares import Solution, rounding_floor, solve, squared_error
from reportgen.numerics.tails import log_f_test
from reportgen.resampling.plan import ResampleMethod
from reportgen.resampling.population import Population
from reportgen.resampling.samples import Sample
from reportgen.resampling.threads import map_in_threads

_WIDE = 100  # columns, from which a fit spends its time outside Python


@dataclass(frozen=True)
class LeastSquares:
    """The estimator for weighted least squares, with searches and penalties."""

    design: Design
    target: int = -1  # the column that a search predicts: the response or, for double selection, one of the focus

    @property
    def default_errors(self) -> str:
        return "hc3"

    @property
    def scale_parameters(self) -> int:
        return 1

    @property
    def overdispersion(self) -> float:
        return 1.0

    def reduce(self, population: Population) -> Sample:
        return Sample.of_all(population, population.reduce(self.design.weighted_matrix, self.design.width))

    def singleton_rows(self, sample: Sample) -> Ints:
        return rows_of_leverage_one(self.design, sample)

    def aimed(self, sample: Sample) -> Floats:
        """Return the R factor of the sample's [X y], with y swapped for column `target` if that is the response."""
        if self.target == -1:
            return sample.r_factor
        swapped = sample.r_factor.copy()
        swapped[:, [self.target, -1]] = swapped[:, [-1, self.target]]
        return swapped

    def fit(self, terms: Mask, sample: Sample, penalty: Penalty | None = None) -> Fit | None:
        if sample.n < 2:
            return None
        design, columns, total = self.design, self.design.columns_of(terms), self._total_squares(sample)
        solution, plain = solve(sample.r_factor, columns), None
        if solution.rank + sample.absorbed < sample.n:
            working = self._working_model(solution, sample)
            plain = UnpenalisedFit(
                design, terms, sample, solution.spread(design.width), solution.rss, total, None, working
            )
        if penalty is None:
            return plain
        coefficients = Standardised(sample.r_factor, columns).coefficients(penalty)
        return PenalisedFit(
            design, terms, sample, coefficients, float(self.loss(coefficients, sample)), total, penalty, plain
        )

    def predictors(
        self, terms: Mask, penalties: Sequence[Penalty | None], trains: Sequence[Sample], target: Sample
    ) -> list[LinearPredictor]:
        def fit(at: int) -> LinearPredictor:
            return self._predictor(terms[at], penalties[at], trains[at], target)

        each = range(len(trains))
        return map_in_threads(fit, each, "Validating") if self.design.width > _WIDE else list(map(fit, each))

    def _predictor(self, terms: Mask, penalty: Penalty | None, train: Sample, target: Sample) -> LinearPredictor:
        columns = self.design.columns_of(terms)
        if penalty:
            return LinearPredictor.of_coefficients(Standardised(train.r_factor, columns).coefficients(penalty))
        solution = solve(train.r_factor, columns)
        both = np.column_stack([solution.coefficients, solution.r_inverse])
        columns, both = solution.completed(both, target.r_factor)
        sigma = math.sqrt(solution.rss / ((train.n - solution.rank) or np.nan))
        return LinearPredictor(columns, both[:, 0], both[:, 1:], sigma)

    def penalty_paths(self, kind: PenaltyKind, sizes: Floats, columns: Ints, samples: Sequence[Sample]) -> Floats:
        problems = (Standardised(sample.r_factor, columns) for sample in samples)
        return np.array([each.original(each.path(kind, own)) for each, own in zip(problems, sizes, strict=True)])

    def largest_penalty(self, columns: Ints, sample: Sample) -> float:
        return Standardised(sample.r_factor, columns).largest_useful_penalty

    def distance(self, first: Floats, second: Floats, sample: Sample) -> float:
        return float(np.linalg.norm(sample.r_factor[:, :-1] @ (second - first)) / np.sqrt(sample.total_weight))

    def loss(self, coefficients: Floats, sample: Sample) -> Floats:
        squares = squared_error(sample.r_factor, coefficients)
        return np.where(squares > rounding_floor(sample.r_factor[:, -1]), squares, 0)

    def candidates(self, samples: Sequence[Sample], included: Mask, cross_validate: bool, reported: bool) -> Candidates:
        return UpdatedCandidates(self.design, samples, self.aimed, included, cross_validate, reported)

    def resample_method(self, starts_full: bool) -> ResampleMethod:
        return "factor"

    def misfit(self, deviance: Broadcast, n: Broadcast) -> Floats:
        return np.asarray(n * np.log(deviance))

    def log_p(self, small: Broadcast, large: Broadcast, df_term: Broadcast, df_residual: Broadcast) -> Floats:
        return log_f_test(small, large, df_term, df_residual)

    def measures(self, deviance: float, rank: int, sample: Sample) -> dict[str, float]:
        """Return adjusted R², sigma and the information criteria. `aic` and `bic` count sigma, as R's do."""
        n, k, total = sample.n, rank, self._total_squares(sample)
        rss = deviance if deviance > rounding_floor(sample.r_factor[:, -1]) else 0.0
        misfit = n * math.log(rss / n) if rss else np.nan
        minus_2_log_likelihood = misfit + n * (1 + math.log(2 * math.pi)) - sample.log_weights
        aic = minus_2_log_likelihood + 2 * (k + 1)
        return {
            "adj_r2": 1 - rss / (n - k) / (total / (n - 1)) if total and n > k else np.nan,
            "sigma": math.sqrt(rss / (n - k)) if n > k else np.nan,
            "aic": aic,
            "aicc": aic + 2 * (k + 1) * (k + 2) / (n - k - 2) if n - k > 2 else np.nan,
            "bic": minus_2_log_likelihood + (k + 1) * math.log(n),
            "aic_rss": misfit + 2 * k,
            "bic_rss": misfit + k * math.log(n),
        }

    def _working_model(self, solution: Solution, sample: Sample) -> WorkingModel:
        return WorkingModel(self.design, solution, sample.n - solution.rank)

    def _total_squares(self, sample: Sample) -> float:
        return sample.total_squares
