"""The exact search, as a strategy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.data.engines import usable_cores
from reportgen.models.least_squares import LeastSquares
from reportgen.models.updating import fold_factors
from reportgen.numerics.least_squares import rounding_floor, total_weight
from reportgen.resampling.samples import Sample
from reportgen.results.thresholds import ABOUT_AS_GOOD
from reportgen.selection.criteria import Criterion
from reportgen.selection.rivals import MOST_RIVALS
from reportgen.selection.search import Choice, Purpose, Scope

# The search gives up after so much work by its own count, of which one core does about 7e9 in a second.
LIMITS: dict[Purpose, int] = {"report": 1_400_000_000_000, "validate": 140_000_000_000, "check": 14_000_000_000}


@dataclass(frozen=True)
class BestSubset:
    """The search that finds the best of all subsets of the terms, by branch and bound."""

    criterion: Criterion

    def batch_size(self, sample: Sample) -> int:
        return 1

    def choose(self, samples: Sequence[Sample], scope: Scope, purpose: Purpose) -> list[Choice]:
        return [self._choose(sample, scope, purpose) for sample in samples]

    def _choose(self, sample: Sample, scope: Scope, purpose: Purpose) -> Choice:
        from reportgen.selection import exact  # numba is slow to import

        design, n, main = scope.design, sample.n, purpose == "report"
        largest_rank = scope.largest_rank(n, spare_rows=1) - sample.absorbed
        space = exact.ModelSet(design.owner, design.needs, scope.pool, scope.forced, largest_rank)
        assert isinstance(scope.estimator, LeastSquares)  # its bounds hold for nothing else
        r_factor = scope.estimator.aimed(sample)
        floor = rounding_floor(r_factor[:, -1])
        budget = LIMITS[purpose]
        count, threads = (1 + MOST_RIVALS, usable_cores()) if main else (1, 1)
        if self.criterion.held_out:
            pairs = fold_factors(sample, scope.estimator.aimed)
            folds = np.zeros((2, len(pairs), max(len(each) for pair in pairs for each in pair), r_factor.shape[1]))
            for index, (train, test) in enumerate(pairs):
                folds[0, index, : len(train)], folds[1, index, : len(test)] = train, test
            margin, floor = float(np.expm1(ABOUT_AS_GOOD / n)), floor / total_weight(r_factor)
            found = exact.search_by_folds(
                folds[0], folds[1], space, floor, budget=budget, count=count, margin=margin, threads=threads
            )
        else:
            penalty = self.criterion.penalties(np.arange(design.width + 1) + sample.absorbed, n)
            found = exact.search_by_penalty(
                r_factor, space, n, penalty, floor, budget=budget, count=count, margin=ABOUT_AS_GOOD, threads=threads
            )
        return Choice(found.subsets[0], rivals=found.subsets[1:], complete=found.complete)
