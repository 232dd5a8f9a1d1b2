"""Searches in which a few terms have most of the columns, as a factor of many levels does.

Such a term is never moved column by column. For each set of them that the search meets, they are projected out of the
other columns once (Frisch, Waugh and Lovell), and the narrow terms move in the small problem that is left.
"""

from collections.abc import Callable, Sequence

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.models.moves import ModelUpdater, Trial
from reportgen.numerics.least_squares import back_solve, eliminate, norms, qr_r

# Makes an updater from training and test R factors, each column's term, and each model's terms.
MakeUpdater = Callable[[Sequence[Floats], Sequence[Floats], Ints, Mask], ModelUpdater]

_LEAST_WIDTH = 24
_MOST_TERMS = 4


def wide_terms(widths: Ints) -> Mask:
    """Return a mask of the few terms with so many design columns that a search is quicker with them projected out.

    `widths` has each term's number of columns. A factor of 200 levels would be such a term.
    """
    order = np.argsort(-widths, kind="stable")[: min(_MOST_TERMS, int((widths >= _LEAST_WIDTH).sum()))]
    # A move updates every column, and first makes each term's own columns orthogonal.
    work = [
        2**count * (2 + rest.sum()) * (2 + rest.sum() + (rest**2).sum())
        for count, rest in ((count, np.delete(widths, order[:count])) for count in range(len(order) + 1))
    ]
    return np.isin(np.arange(len(widths)), order[: int(np.argmin(work))])


class WideTerms:
    """Least-squares models for a stepwise search in which a few "wide" terms have most of the design's columns.

    It keeps a small `ModelUpdater` for each subset of those terms, and adds or drops the other terms in all of them.
    """

    def __init__(
        self,
        trains: Sequence[Floats],
        tests: Sequence[Floats],
        owner: Ints,
        included: Mask,
        wide: Mask,
        make_updater: MakeUpdater,
    ) -> None:
        self.included, self._owner, self._wide, self._make_updater = included.copy(), owner, wide, make_updater
        self._pairs = list(zip(trains, tests, strict=True))
        self._narrow = np.flatnonzero(~wide)
        self._index = np.append(np.where(wide, -1, np.cumsum(~wide) - 1), -1)  # among the narrow terms; -1 stays -1
        self._updaters: dict[bytes, tuple[ModelUpdater, Ints]] = {}

    def now(self) -> Trial:
        return self._by_model(self.included, lambda updater: updater.now())

    def try_moves(self, terms: Ints, adding: bool, needs: Mask | None = None) -> Trial:
        trial = self.now().for_terms(len(self._wide))
        moved = terms[:, None] == np.arange(len(self._wide))
        if needs is not None:
            moved |= needs[terms]
        plain = ~(moved & self._wide).any(axis=1)
        if plain.any():
            indices = self._index[terms[plain]]
            narrow_needs = None if needs is None else needs[np.ix_(self._narrow, self._narrow)]
            found = self._by_model(self.included, lambda updater: updater.try_moves(indices, adding, narrow_needs))
            _put(trial, np.s_[:, terms[plain]], found, np.s_[:, indices])
        for term, together in zip(terms[~plain], moved[~plain], strict=True):
            _put(trial, np.s_[:, term], self._with_wide(together, adding), np.s_[:])
        return trial

    def move(self, terms: Ints, adding: bool) -> None:
        self.included[terms >= 0, terms[terms >= 0]] = adding
        if (self._index[terms] >= 0).any():
            for updater, _ in self._updaters.values():
                updater.move(self._index[terms], adding)

    def _with_wide(self, moved: Mask, adding: bool) -> Trial:
        """Return each model's RSS, rank and held-out error with all the `moved` terms added, or dropped, at once.

        Some of them are wide terms, which have many columns and are projected out.
        """
        included, narrow = np.where(moved, adding, self.included), moved[self._narrow]
        if not narrow.any():
            return self._by_model(included, lambda updater: updater.now())
        first, together = np.flatnonzero(narrow)[:1], np.outer(narrow, narrow) & ~np.eye(len(narrow), dtype=bool)
        found = self._by_model(included, lambda updater: updater.try_moves(first, adding, together))
        return Trial(found.rss[:, first[0]], found.rank[:, first[0]], found.held_out[:, first[0]])

    def _by_model(self, included: Mask, ask: Callable[[ModelUpdater], Trial]) -> Trial:
        """Return each model's scores, by calling `ask` on the updater for the many-column terms in that model."""
        sets = included & self._wide
        trial = None
        for terms in {each.tobytes(): each for each in sets}.values():
            updater, further_rank = self._updater_of(terms)
            found = ask(updater)
            found = Trial(found.rss, (found.rank.T + further_rank).T, found.held_out)
            if trial is None:
                trial = found
            else:
                models = (sets == terms).all(axis=1)
                _put(trial, models, found, models)
        assert trial is not None
        return trial

    def _updater_of(self, terms: Mask) -> tuple[ModelUpdater, Ints]:
        """Return the updater with these many-column terms projected out, and the rank that they add to each model."""
        if terms.tobytes() not in self._updaters:
            inside = np.flatnonzero(np.append(terms, True)[self._owner])
            others = np.flatnonzero(np.append(~self._wide, False)[self._owner])
            columns = np.concatenate([inside, others, [-1]])
            projected = [_project(train[:, columns], test[:, columns], len(inside)) for train, test in self._pairs]
            trains, tests, ranks = zip(*projected, strict=True)
            owner = np.append(-1, self._index[self._owner[others]])
            updater = self._make_updater(trains, tests, owner, self.included[:, self._narrow])
            self._updaters[terms.tobytes()] = updater, np.array(ranks) - 1
        return self._updaters[terms.tobytes()]


def _project(train: Floats, test: Floats, count: int) -> tuple[Floats, Floats, int]:
    """Project out the first `count` columns. Return the training and test R factors that remain, and the rank removed.

    A single column stands for those columns, where the intercept was.
    """
    rank, order, r = eliminate(train, count)
    others = np.argsort(order)[count:]
    small = np.zeros((1 + len(r) - rank, 1 + len(others)))
    # Each column keeps its length, against which aliasing is judged.
    small[0, 0], small[0, 1:], small[1:, 1:] = 1, norms(r[:rank, others]), r[rank:, others]
    held_out = np.zeros((len(test), 1 + len(others)))
    if len(test):
        held_out[:, 1:] = test[:, count:] - test[:, order[:rank]] @ back_solve(r[:rank, :rank], r[:rank, others])
    return qr_r(small), qr_r(held_out), rank


def _put(trial: Trial, where: object, source: Trial, source_where: object) -> None:
    """Copy the cells of `source` at `source_where` into those of `trial` at `where`."""
    for name in ("rss", "rank", "held_out"):
        getattr(trial, name)[where] = getattr(source, name)[source_where]
