"""A criterion's view of a search's candidates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.models.estimator import Scores
from reportgen.resampling.samples import Sample
from reportgen.selection.criteria import Criterion
from reportgen.selection.search import Scope


@dataclass(frozen=True)
class Scored:
    deviance: Floats
    rank: Ints
    cv_error: Floats
    score: Floats  # smaller is better


def batch_size(sample: Sample, criterion: Criterion) -> int:
    """Enough that threads spend their time inside numpy, and few enough to stay in the processor's cache."""
    copies = 2 * (1 + sample.population.grouping.folds) if criterion.held_out else 1
    return max(1, min(64, 800_000 // (copies * sample.cells)))


class Scoreboard:
    def __init__(
        self, samples: Sequence[Sample], scope: Scope, criterion: Criterion, included: Mask, reported: bool = True
    ) -> None:
        self.criterion, self.estimator = criterion, scope.estimator
        self.n = np.array([[sample.n] for sample in samples])
        self.candidates = scope.estimator.candidates(samples, included, criterion.held_out, reported)

    @property
    def included(self) -> Mask:
        return self.candidates.included

    def now(self) -> Scored:
        return self._scored(self.candidates.now())

    def try_moves(
        self, wanted: Mask, adding: bool, needs: Mask | None = None, within: float = 0, tolerance: float = 0
    ) -> Scored:
        """Exact, to this tolerance, for every candidate that could come within so much of the best model in sight."""
        rough = self.candidates.try_moves(wanted, adding, needs)
        is_rough = np.maximum(rough.slack_below, rough.slack_above) > tolerance
        if not is_rough.any():
            return self._scored(rough)
        score = self._scored(rough).score
        at_worst = np.where(wanted, score + rough.slack_above, np.inf)
        best = np.minimum(at_worst.min(axis=1, keepdims=True), self.now().score)
        could_matter = self.criterion.by_test | (score - rough.slack_below <= best + within)
        unsettled = wanted & could_matter & is_rough
        exact = self.candidates.try_moves(unsettled, adding, needs, exact=True)
        return self._scored(replace(rough, deviance=np.where(unsettled, exact.deviance, rough.deviance)))

    def move(self, terms: Ints, adding: bool) -> None:
        self.candidates.move(terms, adding)

    def log_p(self, now: Scored, moved: Scored, wanted: Mask, adding: bool) -> Floats:
        small, large = (now, moved) if adding else (moved, now)
        df_term = (large.rank - small.rank) * wanted
        return self.estimator.log_p(small.deviance, large.deviance, df_term, self.n - large.rank)

    def _scored(self, scores: Scores) -> Scored:
        if self.criterion.held_out:
            misfit = self.estimator.misfit(scores.cv_error * self.n, self.n)
        else:
            misfit = self.estimator.misfit(scores.deviance, self.n)
        # A penalty counts sigma beside the rank.
        score = misfit + self.criterion.penalties(scores.rank + self.estimator.scale_parameters - 1, self.n)
        return Scored(scores.deviance, scores.rank, scores.cv_error, score)
