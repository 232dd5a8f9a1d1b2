"""Backward, forward and stepwise selection. Many samples take their steps together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from reportgen.arrays import Floats, Mask
from reportgen.resampling.samples import Sample
from reportgen.selection.criteria import TIE, Criterion
from reportgen.selection.scoreboard import CriterionScores, Scoreboard, batch_size
from reportgen.selection.search import Choice, Purpose, Scope, TermMove

# Adding stops this many rows short of a saturated model.
SPARE_ROWS = 3


@dataclass(frozen=True)
class Greedy:
    """A backward, forward or stepwise search, which makes the best single move until none improves the model."""

    adds: bool
    drops: bool
    criterion: Criterion
    p_enter: float
    p_remove: float
    drop_all_at_once: bool

    def batch_size(self, sample: Sample) -> int:
        return batch_size(sample, self.criterion)

    def choose(self, samples: Sequence[Sample], scope: Scope, purpose: Purpose) -> list[Choice]:
        walk = _Walk(self, samples, scope, record=purpose == "report")
        live = np.ones(len(samples), dtype=bool)
        while live.any():
            added = walk.add_step(live) if self.adds else np.False_
            live = added | (walk.drop_step(live) if self.drops else np.zeros_like(live))
        return [
            Choice(terms.copy(), tuple(moves)) for terms, moves in zip(walk.board.included, walk.moves, strict=True)
        ]


class _Walk:
    """The state of a greedy search on several samples: each one's present model, and the moves that led to it."""

    def __init__(self, rules: Greedy, samples: Sequence[Sample], scope: Scope, record: bool) -> None:
        self.rules, self.scope, self.record = rules, scope, record
        start = np.tile(scope.forced if rules.adds else scope.pool, (len(samples), 1))
        self.board = Scoreboard(samples, scope, rules.criterion, start, reported=record)
        self.largest_rank = np.array([[scope.largest_rank(sample.n, SPARE_ROWS)] for sample in samples])
        self.moves: list[list[TermMove]] = [[] for _ in samples]
        self.visited = [{terms.tobytes()} for terms in start]

    def add_step(self, live: Mask) -> Mask:
        """Add the best term, if any helps, to each `live` sample's model, and return a mask of those changed."""
        included, needs = self.board.included, self.scope.design.needs
        single = self.scope.addable(included)
        chosen, log_p = self._best_addition(single & live[:, None])
        # Where no single term helps, a term may together with those that it contains, as x^2 with x for a U shape.
        stuck = live & ~chosen.any(axis=1)
        if (together := self.scope.pool & ~included & ~single & stuck[:, None]).any():
            largest, joint_log_p = self._best_addition(together, needs)
            chosen |= (largest | largest @ needs) & ~included
            log_p = np.where(stuck[:, None], (joint_log_p * largest).sum(axis=1, keepdims=True), log_p)
        return self._take(chosen, log_p, adding=True)

    def _best_addition(self, candidates: Mask, needs: Mask | None = None) -> tuple[Mask, Floats]:
        """Return a mask of each sample's best addition, if any helps, and every candidate's log p-value."""
        now = self.board.now()
        moved = self.board.try_moves(candidates, adding=True, needs=needs, by_test=self.rules.criterion.by_test)
        candidates = candidates & (moved.rank > now.rank) & (moved.rank <= self.largest_rank)
        log_p = self._log_p(now, moved, candidates, adding=True)
        if self.rules.criterion.by_test:
            chosen = _first_best(log_p, candidates & (log_p < np.log(self.rules.p_enter)), _tie_in(log_p))
        else:
            chosen = self._improving(now.score, moved.score, candidates)
        return chosen, log_p

    def drop_step(self, live: Mask) -> Mask:
        """Drop the worst term, if that helps, from each `live` sample's model, and return a mask of those changed."""
        candidates = self.scope.droppable(self.board.included) & live[:, None]
        within = np.inf if self.rules.drop_all_at_once else 0  # every p-value then decides something
        now = self.board.now()
        moved = self.board.try_moves(candidates, adding=False, within=within, by_test=self.rules.criterion.by_test)
        log_p = self._log_p(now, moved, candidates, adding=False)
        if self.rules.criterion.by_test:
            over = candidates & (log_p > np.log(self.rules.p_remove))
            chosen = over if self.rules.drop_all_at_once else _first_best(-log_p, over, _tie_in(log_p))
        else:
            chosen = self._improving(now.score, moved.score, candidates)
        # Terms that add no rank go before any other, the last listed first.
        if (redundant := candidates & (moved.rank == now.rank)).any():
            chosen = np.where(redundant.any(axis=1, keepdims=True), _first(redundant[:, ::-1])[:, ::-1], chosen)
            log_p = np.where(redundant, np.nan, log_p)
        return self._take(chosen, log_p, adding=False)

    def _log_p(self, now: CriterionScores, moved: CriterionScores, candidates: Mask, adding: bool) -> Floats:
        """Return each move's log p-value, or zeros where tests neither decide the search nor are recorded."""
        if self.record or self.rules.criterion.by_test:
            return self.board.log_p(now, moved, candidates, adding)
        return np.zeros(candidates.shape)

    def _improving(self, now: Floats, moved: Floats, candidates: Mask) -> Mask:
        tie = TIE * self.board.n
        return _first_best(moved, candidates & (moved < now - tie), tie)

    def _take(self, chosen: Mask, log_p: Floats, adding: bool) -> Mask:
        """Make the chosen moves, in listed order, and return the samples that moved."""
        if self.rules.adds and self.rules.drops:
            self._forbid_revisits(chosen)
        moved = chosen.any(axis=1)
        action: Literal["add", "drop"] = "add" if adding else "drop"
        while chosen.any():
            terms = np.where(chosen.any(axis=1), chosen.argmax(axis=1), -1)
            chosen &= ~_first(chosen)
            self.board.move(terms, adding)
            if self.record:
                now = self.board.now()
                for sample in np.flatnonzero(terms >= 0):
                    after = float(now.deviance[sample, 0]), int(now.rank[sample, 0]), float(now.cv_error[sample, 0])
                    term = int(terms[sample])
                    self.moves[sample].append(TermMove(action, term, math.exp(log_p[sample, term]), *after))
        return np.asarray(moved)

    def _forbid_revisits(self, chosen: Mask) -> None:
        """Cancel, in `chosen`, any move back to a model that the sample has visited, so that a search cannot cycle."""
        after = self.board.included ^ chosen
        for sample in np.flatnonzero(chosen.any(axis=1)):
            model = after[sample].tobytes()
            chosen[sample] &= model not in self.visited[sample]
            self.visited[sample].add(model)


def _tie_in(log_p: Floats) -> Floats:
    """Return the difference within which these log p-values count as tied."""
    return TIE * np.maximum(1, np.abs(log_p))


def _first_best(scores: Floats, candidates: Mask, tie: Floats) -> Mask:
    """Return a mask of the first candidate in each row among those that tie for the smallest score."""
    best = np.where(candidates, scores, np.inf).min(axis=1, keepdims=True)
    return _first(candidates & (scores <= best + tie))


def _first(mask: Mask) -> Mask:
    """Return the mask with only the first true value of each row kept."""
    first, at = np.zeros_like(mask), (np.arange(len(mask)), mask.argmax(axis=1))
    first[at] = mask[at]
    return first
