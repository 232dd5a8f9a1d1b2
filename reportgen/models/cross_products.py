"""Searches on cross-products, by the sweep operator (Goodnight 1979), for samples that only choose terms.

Cross-products square the condition, so they serve only where it is small. A sweep is a rank-one update, of which a
search needs one row and the diagonal. The updates are therefore held back, and applied many at a time.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from reportgen.arrays import Floats, Ints, Mask
from reportgen.models.moves import TermColumns, Trial
from reportgen.numerics.least_squares import norms

# The limit on the VIF of any column of [X y]. Under it, rounding is a hundredth of the tolerance for tied scores.
_LARGEST_VIF = 1e4
# A column that varies by under this share of its norm is left to QR, which judges whether it is constant.
_LEAST_SPREAD = 1e-6
_HELD_BACK = 48  # rank-one updates that are applied together


class CrossProducts:
    """Least-squares models that add or drop a term by the sweep operator on their correlation matrices.

    It is a `ModelUpdater` with no held-out rows. The intercept's row and column are zero, since the other columns are
    centred.
    """

    def __init__(self, swept: Floats, totals: Floats, layout: TermColumns, included: Mask, from_full: bool) -> None:
        self.included, self._layout, self._base, self._totals = included.copy(), layout, swept, totals
        models, side, _ = swept.shape
        self._models, self._count = np.arange(models), 0
        self._rows = np.zeros((models, min(side, _HELD_BACK), side))  # the pivots' rows, held back
        self._scales = np.zeros(self._rows.shape[:2])  # and one over their diagonal cells
        self._diagonal, self._response = swept.diagonal(axis1=1, axis2=2).copy(), swept[:, -1].copy()
        self._active = np.full((models, side), from_full)
        self._active[:, 0] = True
        wanted = np.column_stack([layout.inside(included), np.zeros(models, dtype=bool)])
        while (differs := self._active != wanted).any():
            self._sweep(differs.argmax(axis=1), differs.any(axis=1), adding=not from_full)

    @classmethod
    def where_safe(cls, r_factors: Sequence[Floats], owner: Ints, included: Mask) -> "CrossProducts | None":
        """Return the updater for these R factors, or None where any is too ill-conditioned for cross-products."""
        layout, side = TermColumns(owner, included.shape[1]), len(owner) + 1
        from_full = bool(layout.inside(included).mean() > 0.5)
        swept, totals = np.zeros((len(r_factors), side, side)), np.zeros(len(r_factors))
        for model, r_factor in enumerate(r_factors):
            if (found := _correlations(r_factor)) is None:
                return None
            correlations, inverse, totals[model] = found
            swept[model, 1:, 1:] = -inverse if from_full else correlations
        return cls(swept, totals, layout, included, from_full)

    def now(self) -> Trial:
        return Trial(self._response[:, -1] * self._totals, self._active.sum(axis=1), np.zeros(len(self._totals)))

    def try_moves(self, terms: Ints, adding: bool, needs: Mask | None = None) -> Trial:
        trial = self.now().for_terms(self.included.shape[1])
        for group, columns in self._layout.by_width(terms, needs):
            moves = self._active[:, columns] != adding
            loads = self._response[:, columns] * moves
            if columns.shape[1] == 1:
                solved = loads / self._diagonal[:, columns]
            else:
                blocks = np.where(moves[..., None] & moves[..., None, :], self._blocks(columns), np.eye(len(columns.T)))
                solved = np.linalg.solve(blocks, loads[..., None])[..., 0]
            trial.rss[:, group] -= (loads * solved).sum(axis=-1) * self._totals[:, None]
            trial.rank[:, group] += (1 if adding else -1) * moves.sum(axis=-1)
        return trial

    def move(self, terms: Ints, adding: bool) -> None:
        self.included[terms >= 0, terms[terms >= 0]] = adding
        for column, wanted in self._layout.one_by_one(terms):
            self._sweep(column, wanted, adding)

    def _blocks(self, columns: Ints) -> Floats:
        """Return, for each model and term, the swept matrix's block on the term's own columns."""
        rows = self._rows[:, : self._count, columns].transpose(0, 2, 3, 1)
        held_back = (rows * self._scales[:, None, None, : self._count]) @ rows.transpose(0, 1, 3, 2)
        return np.asarray(self._base[:, columns[:, :, None], columns[:, None, :]] - held_back)

    def _sweep(self, column: Ints, wanted: Mask, adding: bool) -> None:
        """Sweep one column into or out of each wanted model."""
        if self._count == self._rows.shape[1]:
            for base, rows, scales in zip(self._base, self._rows, self._scales, strict=True):
                base -= (rows.T * scales) @ rows
            self._count = 0
        models, held = self._models, slice(self._count)
        weights = self._rows[models, held, column] * self._scales[:, held]
        row = self._base[models, column] - (weights[:, None] @ self._rows[:, held])[:, 0]
        scale = np.divide(1, row[models, column], out=np.zeros(len(models)), where=wanted)
        scaled = row * scale[:, None]
        self._diagonal -= row * scaled
        self._response -= row[:, -1:] * scaled
        self._rows[:, self._count], self._scales[:, self._count] = row, scale
        self._count += 1

        # The pivot's own row and column are replaced, and so owe nothing to the updates so far.
        models, column, own = models[wanted], column[wanted], scaled[wanted] * (1 if adding else -1)
        own[np.arange(len(own)), column] = self._diagonal[models, column] = -scale[wanted]
        self._base[models, column] = self._base[models, :, column] = own
        self._rows[models, :, column] = 0
        self._response[models, column] = own[:, -1]
        self._response[models[column == len(row.T) - 1]] = own[column == len(row.T) - 1]
        self._active[models, column] = adding


def _correlations(r_factor: Floats) -> tuple[Floats, Floats, float] | None:
    """Return the correlations of [X y], their inverse, and y's centred sum of squares; or None if ill-conditioned."""
    intercept, others = r_factor[:, 0], r_factor[:, 1:]
    if len(r_factor) < r_factor.shape[1] or not intercept.any():
        return None
    deviations = others - np.outer(intercept, intercept @ others / (intercept @ intercept))
    spreads = norms(deviations)
    if (spreads <= _LEAST_SPREAD * norms(others)).any():
        return None
    deviations /= spreads
    correlations = deviations.T @ deviations
    lower, failed = lapack.dpotrf(correlations.T, lower=True)
    if failed:
        return None
    root = lapack.dtrtri(lower, lower=True, overwrite_c=True)[0]
    inverse = root.T @ root
    return (correlations, inverse, float(spreads[-1] ** 2)) if inverse.diagonal().max() <= _LARGEST_VIF else None
