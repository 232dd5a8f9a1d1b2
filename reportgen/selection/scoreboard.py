"""The scoring of a search's candidate models by a criterion."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.models.searching import Scores
from reportgen.resampling.samples import Sample
from reportgen.selection.criteria import TIE, Criterion
from reportgen.selection.search import Scope


@dataclass(frozen=True)
class CriterionScores:
    """The fit and the criterion's score of candidate models, with a row for each sample and a column for each move."""

    deviance: Floats
    rank: Ints
    cv_error: Floats
    score: Floats  # smaller is better


def batch_size(sample: Sample, criterion: Criterion) -> int:
    """Return how many samples to search together: enough to keep threads inside numpy, and few enough for the cache."""
    copies = 2 * (1 + sample.population.grouping.folds) if criterion.held_out else 1
    return max(1, min(64, 800_000 // (copies * sample.cells)))


class Scoreboard:
    """The current models of a stepwise search on several samples, with their moves scored by a criterion like AIC."""

    def __init__(
        self, samples: Sequence[Sample], scope: Scope, criterion: Criterion, included: Mask, reported: bool = True
    ) -> None:
        self.criterion, self.estimator = criterion, scope.estimator
        self.n = np.array([[sample.n] for sample in samples])
        self.candidates = scope.estimator.candidates(samples, included, criterion.held_out, reported)

    @property
    def included(self) -> Mask:
        return self.candidates.included

    def now(self) -> CriterionScores:
        return self._scored(self.candidates.now())

    def try_moves(
        self, wanted: Mask, adding: bool, needs: Mask | None = None, within: float = 0, by_test: bool = False
    ) -> CriterionScores:
        """Return the criterion, such as AIC, of each model after adding, or dropping, each term marked in `wanted`.

        A score is exact if it could come `within` so much of the best, by the criterion or, if `by_test`, by the log
        p-value of the move. Others may be only lower bounds.
        """
        scores = self.candidates.try_moves(wanted, adding, needs)
        # The most promising candidates are refitted first, since their exact scores may rule out the others.
        for most in (1, 3, wanted.shape[1]) if np.any(scores.is_bound) else ():
            now, moved = self.now(), self._scored(scores)
            score, to_beat = moved.score, now.score
            if by_test:
                score, to_beat = self.log_p(now, moved, wanted, adding) * (1 if adding else -1), now.score + np.inf
            score, is_bound = np.where(wanted, score, np.inf), wanted & scores.is_bound
            unsettled = is_bound & _could_win(score, is_bound, to_beat, TIE * self.n, within)
            if not unsettled.any():
                break
            unsettled &= np.where(unsettled, score, np.inf).argsort(kind="stable").argsort() < most
            exact = self.candidates.try_moves(unsettled, adding, needs, exact=True)
            deviance = np.where(unsettled, exact.deviance, scores.deviance)
            scores = replace(scores, deviance=deviance, is_bound=scores.is_bound & ~unsettled)
        return self._scored(scores)

    def move(self, terms: Ints, adding: bool) -> None:
        self.candidates.move(terms, adding)

    def log_p(self, now: CriterionScores, moved: CriterionScores, wanted: Mask, adding: bool) -> Floats:
        """Return the log p-value of the F or likelihood-ratio test for adding, or dropping, each wanted term."""
        small, large = (now, moved) if adding else (moved, now)
        df_term = (large.rank - small.rank) * wanted
        return self.estimator.log_p(small.deviance, large.deviance, df_term, self.n - large.rank)

    def _scored(self, scores: Scores) -> CriterionScores:
        if self.criterion.held_out:
            misfit = self.estimator.misfit(scores.cv_error * self.n, self.n)
        else:
            misfit = self.estimator.misfit(scores.deviance, self.n)
        # A penalty counts sigma beside the rank.
        score = misfit + self.criterion.penalties(scores.rank + self.estimator.scale_parameters - 1, self.n)
        return CriterionScores(scores.deviance, scores.rank, scores.cv_error, score)


def _could_win(score: Floats, is_bound: Mask, to_beat: Floats, tie: Floats, within: float) -> Mask:
    """Return which candidates could come `within` so much of the best exact score, given lower bounds on theirs.

    A tie goes to the term that is listed first, so a later one that can at best equal the leader cannot win.
    """
    exact = np.where(is_bound, np.inf, score)
    best = np.minimum(exact.min(axis=1, keepdims=True), to_beat)
    follows_leader = np.logical_or.accumulate(exact <= best, axis=1) & (within == 0)
    return np.asarray(np.where(follows_leader, score < best, score - tie <= best + within))
