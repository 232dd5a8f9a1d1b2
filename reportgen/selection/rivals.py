"""Rivals: the models that score about as well as the chosen one, found by a local search around it."""

import numpy as np

from reportgen.arrays import Mask
from reportgen.resampling.samples import Sample
from reportgen.results.thresholds import ABOUT_AS_GOOD
from reportgen.selection.criteria import Criterion
from reportgen.selection.scoreboard import Scoreboard, batch_size
from reportgen.selection.search import Scope

MOST_RIVALS = 9


def nearby_rivals(
    sample: Sample, scope: Scope, criterion: Criterion, chosen: Mask, largest_rank: int, neighbours: int
) -> Mask:
    """Return a row of terms for each rival, best first, among the models a few additions, drops or swaps away."""
    scores: dict[bytes, float] = {}

    def explore(models: list[Mask]) -> None:
        size = batch_size(sample, criterion)
        for start in range(0, len(models), size):
            included = np.array(models[start : start + size])
            board = Scoreboard([sample] * len(included), scope, criterion, included)
            now = board.now()
            scores.setdefault(included[0].tobytes(), float(now.score[0, 0]))
            for adding, candidates in ((True, scope.addable(included)), (False, scope.droppable(included))):
                moved = board.try_moves(candidates, adding, within=ABOUT_AS_GOOD)
                if adding:
                    candidates &= (moved.rank > now.rank) & (moved.rank <= largest_rank)
                for model, term in zip(*np.nonzero(candidates), strict=True):
                    scores.setdefault(_toggled(included[model], term).tobytes(), float(moved.score[model, term]))

    def gap(model: bytes) -> float:
        """Return the model's score less the chosen one's, rounded so that ties keep their order on any machine."""
        return round(scores[model] - scores[chosen.tobytes()], 5)

    def best() -> list[Mask]:
        close = [model for model in scores if gap(model) <= ABOUT_AS_GOOD and model != chosen.tobytes()]
        return [np.frombuffer(model, dtype=bool) for model in sorted(close, key=gap)[:MOST_RIVALS]]

    explore([chosen])
    smaller = [_toggled(chosen, term) for term in np.flatnonzero(scope.droppable(chosen))]
    explore(sorted(smaller, key=lambda model: gap(model.tobytes()))[:neighbours])
    explore(best()[:neighbours])
    return np.array(best(), dtype=bool).reshape(-1, len(chosen))


def _toggled(terms: Mask, term: np.integer) -> Mask:
    toggled = terms.copy()
    toggled[term] ^= True
    return toggled
