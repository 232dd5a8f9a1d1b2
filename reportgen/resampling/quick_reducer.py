"""The R factors of many samples of the same groups, without a QR for each, which would cost more than its search.

The groups' stack is split once into Q R. In the basis of Q a sample's cross-product is near the identity, however
ill-conditioned the design, and Cholesky is then safe. The indicators of wide factors would fill Q, so they stay as
they are where their own condition is small.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import lapack

from reportgen.arrays import Floats, Ints
from reportgen.numerics.least_squares import ALIASED, eliminate, norms
from reportgen.resampling.groups import MOST_GROUP_BYTES, USUAL_GROUP_BYTES
from reportgen.resampling.samples import Sample, repeated

# A column, or a stack, is sparse where at most this share of its cells are not zero.
_SPARSE = 0.1
# A sparse basis is used if the whole sample's squared pivots are over the first of these, but for true aliases. In a
# resample, one under the second is only rounding.
_SOUND_PIVOT, _ROUNDING_PIVOT = 1e-6, 1e-9


def with_quick_reducer(whole: Sample) -> Sample:
    """Return the sample, set to find the R factors of its resamples and their folds by Cholesky, quicker than by QR."""
    return replace(whole, quick_reducer=QuickReducer(whole))


class QuickReducer:
    """A function from rows of group counts to those samples' R factors, by Cholesky in a well-conditioned basis."""

    def __init__(self, whole: Sample) -> None:
        stack = whole.groups.stack
        is_small = 8 * len(whole.counts) * stack.shape[1] ** 2 <= USUAL_GROUP_BYTES
        self._basis = (not is_small and _SparseBasis.where_safe(whole)) or _OrthogonalBasis(whole)
        self._absent = ALIASED * norms(stack)

    def __call__(self, counts: Ints) -> list[Floats]:
        r_factors = self._basis.r_factors(counts)
        for r_factor in r_factors:
            r_factor[:, norms(r_factor) <= self._absent] = 0  # a level that this sample lacks
        return r_factors


class _OrthogonalBasis:
    """An orthonormal basis Q of the whole data's [X y], in which any resample's cross-product is near the identity."""

    def __init__(self, whole: Sample) -> None:
        self.labels = whole.groups.labels
        self.q, self.r = np.linalg.qr(whole.groups.stack)
        self.products = self._group_products(len(whole.counts))

    def r_factors(self, counts: Ints) -> list[Floats]:
        side = len(self.r)
        if self.products is not None:
            products = list((counts.astype(np.float64) @ self.products).reshape(-1, side, side))
        else:
            drawn = (repeated(self.q, each[self.labels]) for each in counts)
            products = [rows.T @ rows for rows in drawn]
        return [upper @ self.r[order] for upper, order in (_root(product, 1e-11) for product in products)]

    def _group_products(self, count: int) -> Floats | None:
        """Return each group's Q'Q as a row, or None where they would not fit in memory."""
        if 8 * count * len(self.r) ** 2 > MOST_GROUP_BYTES:
            return None
        ends = np.cumsum(np.bincount(self.labels, minlength=count))
        by_group = np.split(self.q[np.argsort(self.labels, kind="stable")], ends[:-1])
        return np.array([(own.T @ own).ravel() for own in by_group])


@dataclass(frozen=True)
class _SparseBasis:
    """A basis of the data's [X y] that keeps sparse columns sparse (at norm 1), and makes the dense ones orthonormal.

    The groups' stacked R factors equal `rows @ to_design`.
    """

    rows: Any  # scipy's sparse arrays
    to_design: Any
    labels: Ints

    @classmethod
    def where_safe(cls, whole: Sample) -> "_SparseBasis | None":
        """Return the design's rows in a sparse form for resampling, or None if too dense or ill-conditioned."""
        stack = whole.groups.stack
        filled, side = np.count_nonzero(stack, axis=0) / len(stack), stack.shape[1]
        if filled.mean() > _SPARSE or len(stack) < side:
            return None
        from scipy import sparse

        dense, lengths = np.flatnonzero(filled > _SPARSE), norms(stack)
        rows, to_design = stack / np.where(lengths > 0, lengths, 1), np.diag(lengths)
        rows[:, dense], to_design[np.ix_(dense, dense)] = np.linalg.qr(stack[:, dense])
        basis = cls(sparse.csr_array(rows), sparse.csr_array(to_design), whole.groups.labels)
        # A pivot that is small must be a true alias, which QR alone can tell.
        upper, _ = _root(basis._product(whole.counts), _SOUND_PIVOT)
        rank = eliminate(whole.r_factor, side)[0]
        return basis if len(upper) == rank else None

    def r_factors(self, counts: Ints) -> list[Floats]:
        roots = (_root(self._product(each), _ROUNDING_PIVOT) for each in counts)
        return [np.asarray(upper @ self.to_design[order]) for upper, order in roots]

    def _product(self, counts: Ints) -> Floats:
        times = counts[self.labels]
        drawn = self.rows[times > 0].multiply(np.sqrt(times[times > 0])[:, None]).tocsr()
        return np.asarray((drawn.T @ drawn).toarray())


def _root(product: Floats, tolerance: float) -> tuple[Floats, Ints]:
    """Return the pivoted Cholesky factor, with as many rows as the rank, and the order of its columns."""
    upper, pivots, rank, _ = lapack.dpstrf(product, tol=tolerance)
    return np.triu(upper[:rank]), pivots - 1
