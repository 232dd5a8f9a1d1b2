"""A criterion's view of a workspace: one model for each sample, with its folds behind it where they are needed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.linear.factor import rounding_floor, total_weight
from reportgen.selection.criteria import Criterion, log_p_value
from reportgen.selection.samples import Sample
from reportgen.selection.search import Scope
from reportgen.selection.workspace import Outcome, Workspace


@dataclass(frozen=True)
class Scored:
    """By sample and term. The present models have one column, which broadcasts."""

    rss: Floats
    rank: Ints
    cv_mse: Floats
    score: Floats


def fold_factors(sample: Sample, scope: Scope) -> list[tuple[Floats, Floats]]:
    """Each fold's training and test factor, scaled so that the test errors add up to cv_mse."""
    folds = sample.folds()
    return [
        (scope.aimed(fold.train.factor), scope.aimed(fold.test) / np.sqrt(len(folds) * total_weight(fold.test)))
        for fold in folds
    ]


def batch_size(sample: Sample, criterion: Criterion) -> int:
    """Enough that threads spend their time inside numpy, and few enough to stay in the processor's cache."""
    copies = 2 * (2 + int(sample.fold_of.max())) if criterion.held_out else 1
    return max(1, min(64, 800_000 // (copies * sample.factor.size)))


class Scoreboard:
    def __init__(self, samples: Sequence[Sample], scope: Scope, criterion: Criterion, included: Mask) -> None:
        self.criterion = criterion
        self.n = np.array([[sample.n] for sample in samples])
        wholes = [(scope.aimed(sample.factor), sample.factor[:0]) for sample in samples]
        folds_of = {sample: fold_factors(sample, scope) if criterion.held_out else [] for sample in set(samples)}
        self.copies = 1 + max(map(len, folds_of.values()))
        # The whole sample comes first. It has no held-out rows, so it also pads where a resample lacks a fold.
        pairs = [
            pair
            for sample, whole in zip(samples, wholes, strict=True)
            for pair in [whole] * (self.copies - len(folds_of[sample])) + folds_of[sample]
        ]
        self.floor = np.array([[rounding_floor(factor[:, -1])] for factor, _ in wholes])
        self.weight = np.array([[total_weight(factor)] for factor, _ in wholes])
        trains, tests = zip(*pairs, strict=True)
        self.space = Workspace(trains, tests, scope.design.owner, np.repeat(included, self.copies, axis=0))

    @property
    def included(self) -> Mask:
        return self.space.included[:: self.copies]

    def now(self) -> Scored:
        return self._scored(self.space.now())

    def try_moves(self, candidates: Mask, adding: bool, needs: Mask | None = None) -> Scored:
        return self._scored(self.space.try_moves(np.flatnonzero(candidates.any(axis=0)), adding, needs))

    def move(self, terms: Ints, adding: bool) -> None:
        self.space.move(np.repeat(terms, self.copies), adding)

    def log_p(self, now: Scored, moved: Scored, candidates: Mask, adding: bool) -> Floats:
        small, large = (now, moved) if adding else (moved, now)
        return log_p_value(small.rss, large.rss, (large.rank - small.rank) * candidates, self.n - large.rank)

    def _scored(self, outcome: Outcome) -> Scored:
        shape = (len(self.n), self.copies, -1)
        rss, rank = np.maximum(outcome.rss.reshape(shape)[:, 0], self.floor), outcome.rank.reshape(shape)[:, 0]
        cv_mse = np.maximum(outcome.held_out.reshape(shape).sum(axis=1), self.floor / self.weight)
        error = cv_mse if self.criterion.held_out else rss
        return Scored(rss, rank, cv_mse, self.n * np.log(error) + self.criterion.penalties(rank, self.n))
