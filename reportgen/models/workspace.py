"""The `ModelUpdater` for any design and for reported numbers, which updates an orthogonal factorisation.

Each design column has one vector. For a column outside the model it is the column's residual: the direction that
adding it would gain. For a column inside, it is the column's dual (a column of X (X'X)^-1): the direction that
dropping it would lose. Either move is then one rank-one update of all the vectors, with no normal equations.
Held-out rows ride along at the end of each vector, outside every inner product, and so give held-out errors.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import blas

from reportgen.arrays import Floats, Ints, Mask
from reportgen.models.moves import TermColumns, Trial
from reportgen.numerics.least_squares import ALIASED, eliminate, invert, norms

# After a pivot this small, updates have lost digits that the test for aliasing needs, and the model is rebuilt.
_WEAK_PIVOT = 1e-4


class Workspace:
    """A `ModelUpdater` on an orthogonal factorisation, which is accurate for any design."""

    def __init__(self, trains: Sequence[Floats], tests: Sequence[Floats], owner: Ints, included: Mask) -> None:
        """Start from training and test R factors, with the response last. `included` gives each model's terms."""
        self.owner, self.layout = owner, TermColumns(owner, included.shape[1])
        self.included = included.copy()
        self.height = max(map(len, trains))
        shape = (len(trains), len(owner) + 1, self.height + max(map(len, tests)))
        self.columns = np.zeros(shape)  # one design column to a row, each of length 1, and then the response
        for columns, train, test in zip(self.columns, trains, tests, strict=True):
            columns[:, : len(train)] = train.T
            columns[:, self.height : self.height + len(test)] = test.T
        lengths = self._lengths(self.columns[:, :-1])
        self.columns[:, :-1] /= np.where(lengths > 0, lengths, np.inf)[..., None]
        # No move touches the intercept, so the response's mean can go now, and costs no digits later.
        self.columns[:, -1] -= self._dot(self.columns[:, :1], self.columns[:, -1]) * self.columns[:, 0]
        self.vectors = np.zeros(shape)  # the last is the response's residual
        self.active = np.zeros(shape[:2], dtype=bool)
        for model in range(len(trains)):
            self._rebuild(model)

    def now(self) -> Trial:
        residual = self.vectors[:, -1]
        return Trial(self._lengths(residual) ** 2, self.active.sum(axis=1), self._held_out(residual))

    def try_moves(self, terms: Ints, adding: bool, needs: Mask | None = None) -> Trial:
        now, sign = self.now(), 1 if adding else -1
        trial = now.for_terms(self.included.shape[1])
        rss, rank, held_out = trial.rss, trial.rank, trial.held_out
        residual = self.vectors[:, -1]
        aliased = None if adding else self._aliased_columns()
        for group, columns in self.layout.by_width(terms, needs):
            directions, counts = self._directions(columns, adding)
            if aliased is not None:
                self._spare(directions, counts, group, *aliased)
            loads = self._dot(directions, (residual if adding else self.columns[:, -1])[:, None])
            rss[:, group] -= sign * (loads**2).sum(axis=-1)
            rank[:, group] += sign * counts
            cancelled = adding and (rss[:, group] < 1e-6 * now.rss[:, None]).any()
            start = 0 if cancelled else self.height
            if start < residual.shape[-1]:
                moved = residual[:, None, start:] - sign * (loads[..., None, :] @ directions[..., start:])[..., 0, :]
                held_out[:, group] = (moved[..., self.height - start :] ** 2).sum(axis=-1)
                if cancelled:
                    rss[:, group] = self._lengths(moved) ** 2
        return trial

    def move(self, terms: Ints, adding: bool) -> None:
        moving = terms >= 0
        self.included[moving, terms[moving]] = adding
        stale = np.zeros(len(terms), dtype=bool)
        for column, wanted in self.layout.one_by_one(terms):
            stale |= self._pivot(column, wanted, adding)
        if not adding and (waiting := self.layout.inside(self.included) & ~self.active[:, :-1]).any():
            models, columns = np.nonzero(waiting)
            stale[models[self._lengths(self.vectors[models, columns]) > ALIASED]] = True  # no longer aliased
        for model in np.flatnonzero(stale):
            self._rebuild(int(model))

    def _pivot(self, column: Ints, wanted: Mask, adding: bool) -> Mask:
        """Add or drop one column in each wanted model. Return a mask of those in which it was nearly collinear."""
        models = np.arange(len(column))
        length = self._lengths(self.vectors[models, column])
        done = wanted & (length > ALIASED if adding else self.active[models, column])
        scale = np.divide(1, length, out=np.zeros_like(length), where=done)[:, None]
        direction = self.vectors[models, column] * scale
        change = -self._dot(self.vectors, direction)
        if adding:
            change = np.where(self.active, -self._dot(self.vectors, self.columns[models, column]) * scale, change)
        else:
            change = np.where(self.active, change, self._dot(self.columns, direction))
        for model in np.flatnonzero(done):  # BLAS's rank-one update works in place
            blas.dger(1.0, direction[model], change[model], a=self.vectors[model].T, overwrite_a=True)
        self.vectors[done, column[done]] = (direction * scale)[done]
        self.active[done, column[done]] = adding
        return np.asarray(done & (length < _WEAK_PIVOT if adding else length > 1 / _WEAK_PIVOT))

    def _directions(self, columns: Ints, adding: bool) -> tuple[Floats, Ints]:
        """Return an orthonormal basis of what adding, or dropping, each term changes in a model's span, and its rank.

        `columns` has a row of design columns for each term. The bases are padded with zeros.
        """
        basis = self.vectors[:, columns]
        usable = self.active[:, columns] != adding
        for index in range(columns.shape[1]):
            vector, later = basis[:, :, index], basis[:, :, index + 1 :]
            length = self._lengths(vector)
            usable[:, :, index] &= length > ALIASED
            vector *= np.divide(1, length, out=np.zeros_like(length), where=usable[:, :, index])[..., None]
            if later.size:
                later -= self._dot(later, vector)[..., None] * vector[:, :, None]
        return basis, usable.sum(axis=-1)

    def _aliased_columns(self) -> tuple[Floats, Ints] | None:
        """Return each model's included but aliased columns (zero-padded) and their terms, or None for none."""
        waiting = self.layout.inside(self.included) & ~self.active[:, :-1]
        if not waiting.any():
            return None
        chosen = np.argsort(~waiting, axis=1, kind="stable")[:, : waiting.sum(axis=1).max()]
        models = np.arange(len(waiting))[:, None]
        return self.columns[models, chosen, : self.height] * waiting[models, chosen][..., None], self.owner[chosen]

    def _spare(self, directions: Floats, counts: Ints, terms: Ints, aliased: Floats, owners: Ints) -> None:
        """Remove from `directions`, the span lost by dropping each term, what other terms' aliased columns supply.

        The ranks in `counts` are lowered to match. `owners` has the term of each column in `aliased`.
        """
        overlap = directions[..., : self.height] @ aliased.transpose(0, 2, 1)[:, None]
        overlap *= (owners[:, None, :] != terms[None, :, None])[:, :, None, :]
        entangled = np.abs(overlap).max(axis=(2, 3)) > ALIASED
        if entangled.any():
            axes, sizes, _ = np.linalg.svd(overlap[entangled], full_matrices=False)
            supplied = axes * (sizes > ALIASED)[:, None, :]
            directions[entangled] -= supplied @ (supplied.transpose(0, 2, 1) @ directions[entangled])
            counts[entangled] -= (sizes > ALIASED).sum(axis=1)

    def _rebuild(self, model: int) -> None:
        """Recompute one model's vectors from a fresh QR, in which its own columns span the first `rank` axes."""
        columns, vectors, height = self.columns[model], self.vectors[model], self.height
        inside = np.append(np.append(self.included[model], True)[self.owner], False)
        order = np.argsort(~inside, kind="stable")
        rank, reorder, r = eliminate(columns[order, :height].T, int(inside.sum()))
        order = order[reorder]
        active, inverse = order[:rank], invert(r[:rank, :rank])
        columns[:, :height], vectors[:] = 0, 0
        columns[order, : len(r)] = r.T
        vectors[:, rank:height] = columns[:, rank:height]
        vectors[active, :rank] = inverse
        if height < columns.shape[1]:
            held_out_q = inverse.T @ columns[active, height:]
            vectors[:, height:] = columns[:, height:] - columns[:, :rank] @ held_out_q
            vectors[active, height:] = inverse @ held_out_q
        self.active[model] = False
        self.active[model, active] = True

    def _dot(self, vectors: Floats, other: Floats) -> Floats:
        return np.asarray((vectors[..., : self.height] @ other[..., : self.height, None])[..., 0])

    def _lengths(self, vectors: Floats) -> Floats:
        return norms(vectors[..., : self.height, None])[..., 0]

    def _held_out(self, residual: Floats) -> Floats:
        return np.asarray((residual[..., self.height :] ** 2).sum(axis=-1))
