"""Least squares on the indicators of the absorbed factors, from their cross-products.

The units' indicators are orthogonal, so they are eliminated exactly. That leaves the Schur complement S: the
cross-product of the other levels' indicators, each less its mean within units. A row's values of those are z, below.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import lapack, null_space

from reportgen.arrays import Floats, Ints, Mask
from reportgen.errors import ModelError
from reportgen.models.absorbed.totals import Factors, Totals
from reportgen.numerics.least_squares import invert

# Up to this many levels beside the units, S is factorised. Past it, conjugate gradients solve it.
MOST_FACTORISED = 3000
# A level is redundant where the others leave under this share of its weight.
_REDUNDANT = 1e-10
_CONVERGED = 1e-14  # of a column's length
_MOST_STEPS = 20_000
_CHUNK_CELLS = 1_000_000


def _reciprocal(values: Floats) -> Floats:
    """Return 1 / weight for each level, and zero for a level that has no rows."""
    return np.asarray(np.divide(1, values, out=np.zeros_like(values), where=values > 0))


@dataclass(frozen=True)
class Projection:
    """The solver that turns sums by level into fixed effects. Its units are the levels of the largest factor."""

    factors: Factors
    weights: Floats  # by level
    shares: sparse.csr_array  # by unit and other level: the share of the unit's weight that has that level
    among_others: sparse.csr_array  # the cross-product of the other levels' indicators

    @classmethod
    def of(cls, factors: Factors, totals: Totals) -> "Projection":
        weights, units = totals.sums[:, 0].copy(), factors.units
        shares, later = totals.shared[:units], totals.shared[units:]
        shares.data /= np.repeat(weights[:units], np.diff(shares.indptr))
        return cls(factors, weights, shares, sparse.csr_array(later + later.T + sparse.diags_array(weights[units:])))

    @property
    def unit_weights(self) -> Floats:
        return self.weights[: self.factors.units]

    @cached_property
    def _scale(self) -> Floats:
        return np.sqrt(_reciprocal(self.weights[self.factors.units :]))

    @property
    def is_factorised(self) -> bool:
        return len(self._scale) <= MOST_FACTORISED

    @cached_property
    def _schur(self) -> Floats:
        # Where most pairs of levels have rows, as in a panel, a dense product takes a tenth of the time.
        shares = self.shares.toarray() if 2 * self.shares.nnz > np.prod(self.shares.shape) else self.shares
        return np.asarray(self.among_others.toarray() - shares.T @ (shares * self.unit_weights[:, None]))

    @cached_property
    def root(self) -> Floats:
        """A matrix whose product root @ root.T is a generalised inverse of S, the fixed effects' Schur complement.

        It makes the demeaned indicators z orthonormal, as z @ root.
        """
        scaled = self._schur * self._scale * self._scale[:, None]
        if scaled.diagonal().max(initial=0) <= _REDUNDANT:  # LAPACK always accepts the first pivot
            return np.zeros((len(scaled), 0))
        upper, pivots, rank, _ = lapack.dpstrf(scaled, tol=_REDUNDANT)
        root = np.zeros((len(scaled), rank))
        root[pivots[:rank] - 1] = invert(np.triu(upper[:rank, :rank]))
        return root * self._scale[:, None]

    @cached_property
    def rank(self) -> int:
        """The rank of all the indicators. With three large factors it may be too high, which widens intervals."""
        others = self.root.shape[1] if self.is_factorised else self._rank_by_components()
        return int(np.count_nonzero(self.unit_weights)) + others

    def _rank_by_components(self) -> int:
        """Return the rank of the factors other than the largest, by counting connected components.

        Each set of levels that rows connect, in a pair of factors, has one redundant level (Abowd et al., 2002).
        """
        from scipy.sparse.csgraph import connected_components

        links, spans, rank = sparse.vstack([self.shares, self.among_others], format="csr"), self.factors.spans, 0
        for index, span in enumerate(spans[1:], 1):
            present, counts = np.flatnonzero(self.weights[span]), []
            for earlier in spans[:index]:
                pair = links[earlier][:, present + span.start - self.factors.units]
                labels = connected_components(sparse.block_array([[None, pair.T], [pair, None]]), directed=False)[1]
                counts.append(len(np.unique(labels[: len(present)])))
            rank += len(present) - max(counts)
        return rank

    def solve_in_place(self, sums: Floats, lengths: Floats) -> None:
        """Overwrite each column's weighted sums by level with its fixed effects. `lengths` are the weighted norms."""
        of_units, others = sums[: self.factors.units], sums[self.factors.units :]
        left = others - self.shares.T @ of_units
        if self.is_factorised:
            others[:] = self.root @ (self.root.T @ left)
        else:
            others[:] = np.transpose(list(map(self._iterate, left.T, lengths)))
        of_units *= _reciprocal(self.unit_weights)[:, None]
        of_units -= self.shares @ others

    def _iterate(self, left: Floats, length: float) -> Floats:
        """Solve S x = left for the smaller factors' fixed effects, by conjugate gradients. S is the Schur complement.

        The tolerance is relative to `length`, the norm of the data column.
        """
        from scipy.sparse.linalg import LinearOperator, cg

        def scaled_schur(vector: Floats) -> Floats:
            effects = self._scale * vector
            explained = self.shares.T @ (self.unit_weights * (self.shares @ effects))
            return np.asarray(self._scale * (self.among_others @ effects - explained))

        operator = LinearOperator(self.among_others.shape, scaled_schur, dtype=np.float64)
        solution, failed = cg(operator, self._scale * left, rtol=0, atol=_CONVERGED * length, maxiter=_MOST_STEPS)
        if failed:
            raise ModelError(
                "The absorbed effects cannot be told apart, since too few rows connect their levels. "
                "Absorb fewer columns, or merge their rare levels."
            )
        return np.asarray(self._scale * solution)

    def root_without(self, dropped: Mask) -> Floats:
        """Return `root` restricted to the directions orthogonal to the demeaned indicators of the `dropped` levels."""
        return self.root @ null_space(self._schur[dropped] @ self.root, rcond=1e-7) if dropped.any() else self.root

    def leverages(self) -> "Leverages":
        """Return the lookup tables of the leverage that the fixed effects give to each row.

        Past MOST_FACTORISED levels, a larger diagonal matrix replaces the Schur complement, so they are lower bounds.
        """
        if self.is_factorised:
            inverse = self.root @ self.root.T
            mixed = _product_at_own_cells(self.shares, inverse)
        else:
            inverse = sparse.diags_array(self._scale**2 / (len(self.factors.roles) - 1), format="csr")
            mixed = self.shares.data * inverse.diagonal()[self.shares.indices]
        cells = self.shares.indices, self.shares.indptr
        of_units = sparse.csr_array((mixed * self.shares.data, *cells), self.shares.shape).sum(axis=1)
        of_units += _reciprocal(self.unit_weights)
        return Leverages(
            of_units, sparse.csr_array((mixed, *cells), self.shares.shape), inverse, len(self.factors.roles) - 1
        )


@dataclass(frozen=True)
class Leverages:
    """The lookup tables of the leverage that the fixed effects' indicators give to a row.

    Per unit of the row's weight, it is 1 / (the weight of its level of the largest factor) + z' S⁻ z, where z =
    indicators - shares, and S is the Schur complement.
    """

    of_units: Floats  # 1 / weight + shares' S⁻ shares
    mixed: sparse.csr_array  # shares @ S⁻, at the cells that have rows
    inverse: Floats | sparse.csr_array  # S⁻
    others: int  # the number of factors other than the largest

    @cached_property
    def bound(self) -> float:
        """A leverage per unit of weight that no row exceeds."""
        if not self.others:
            return float(self.of_units.max())
        of_others = self.others**2 * self.inverse.diagonal().max() + 2 * self.others * np.abs(self.mixed.data).max()
        return float(self.of_units.max() + of_others)

    def at(self, levels: list[Ints]) -> Floats:
        """Return the leverage per unit of weight of rows that have these levels, with one array for each factor."""
        units, others = levels[0], [each - len(self.of_units) for each in levels[1:]]
        leverage = self.of_units[units]
        for own in others if len(units) else ():
            leverage += sum(self.inverse[own, other] for other in others) - 2 * self.mixed[units, own]
        return leverage


def _product_at_own_cells(left: sparse.csr_array, right: Floats) -> Floats:
    """Return left @ right at only the cells that `left` stores, in the order of `left.data`."""
    found, step = np.empty(left.nnz), max(1, _CHUNK_CELLS // max(1, len(right)))
    for start in range(0, left.shape[0] if left.nnz else 0, step):
        part, first = left[start : start + step], left.indptr[start]
        rows = np.repeat(np.arange(part.shape[0]), np.diff(part.indptr))
        found[first : first + part.nnz] = (part @ right)[rows, part.indices]
    return found
