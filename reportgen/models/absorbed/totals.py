"""The pass that gathers all that the effects depend on: each level's sums, and the weights that levels share."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, combinations
from operator import add

import numpy as np
from scipy import sparse

from reportgen.arrays import Floats, Ints
from reportgen.data.rows import Rows
from reportgen.design.matrix import Design
from reportgen.numerics.keyed import KeyedSums, condensed
from reportgen.resampling.population import Population

_PENDING_CELLS = 1_000_000


@dataclass(frozen=True)
class Factors:
    """The absorbed columns, the largest first. Its levels are the units. All the levels share one numbering."""

    roles: tuple[str, ...]  # in `Rows.keys`
    counts: tuple[int, ...]

    @classmethod
    def of(cls, counts: Mapping[str, int]) -> "Factors":
        roles = sorted(counts, key=lambda role: -counts[role])
        return cls(tuple(roles), tuple(counts[role] for role in roles))

    def widened(self, rows: Rows) -> "Factors":
        """With room for levels that only these rows have."""
        needed = (int(rows.keys[role].max()) + 1 for role in self.roles)
        return Factors(self.roles, tuple(map(max, self.counts, needed)))

    @cached_property
    def spans(self) -> list[slice]:
        ends = np.cumsum(self.counts).tolist()
        return [slice(end - count, end) for count, end in zip(self.counts, ends, strict=True)]

    @property
    def units(self) -> int:
        return self.counts[0]

    @property
    def total(self) -> int:
        return sum(self.counts)

    def levels(self, rows: Rows) -> list[Ints]:
        """Each row's level of each factor."""
        return [rows.keys[role] + span.start for role, span in zip(self.roles, self.spans, strict=True)]


@dataclass(frozen=True)
class Totals:
    sums: Floats  # by level and column of [X y], weighted. The intercept's are the levels' weights
    squares: Floats  # by column, weighted
    shared: sparse.csr_array  # by level, and level of a later factor: the weight of the rows that have both
    nested: tuple[bool, ...]  # by factor: whether each of its levels lies in one cluster
    cluster_of: Ints  # by level, of those factors


_Tally = tuple[Ints, Floats]  # places, and what is to be added at each


@dataclass(frozen=True)
class _Share:
    sums: list[KeyedSums]  # by factor
    squares: Floats
    shared: list[_Tally]
    memberships: list[tuple[Ints, Ints]]  # levels, and the cluster of each


def gather(population: Population, design: Design, factors: Factors) -> Totals:
    by_factor: list[KeyedSums] = []
    squares, shared, nesting = np.zeros(design.width + 1), _SharedWeights(factors), _Nesting(factors)
    for share in chain.from_iterable(population.map(partial(_shares, design, factors), "Absorbing")):
        by_factor = list(map(add, by_factor, share.sums)) if by_factor else share.sums
        squares += share.squares
        shared.add(share.shared)
        nesting.add(share.memberships)
    sums = np.zeros((factors.total, design.width + 1))
    while by_factor:
        own = by_factor.pop()  # and so freed in turn
        sums[own.keys] = own.sums
    return Totals(sums, squares, shared.total(), tuple(nesting.nested), nesting.cluster_of)


def _shares(design: Design, factors: Factors, rows: Rows) -> list[_Share]:
    return [_share(design, factors, part) for part in rows.in_slices(design.width)]


def _share(design: Design, factors: Factors, rows: Rows) -> _Share:
    matrix, levels = design.matrix(rows.values), factors.levels(rows)
    weighted = matrix * rows.values[design.weights][:, None] if design.weights else matrix
    others = factors.total - factors.units
    cells = (earlier * others + later - factors.units for earlier, later in combinations(levels, 2))
    return _Share(
        sums=[KeyedSums.of(each, weighted) for each in levels],
        squares=np.einsum("ij,ij->j", weighted, matrix),
        shared=[condensed(each, weighted[:, :1].copy()) for each in cells],  # a view would keep the whole matrix
        memberships=[(each, rows.keys.get("cluster", rows.places)) for each in levels],
    )


class _SharedWeights:
    """Merged whenever as many cells wait as are held, so that memory follows the distinct cells."""

    def __init__(self, factors: Factors) -> None:
        self._matrix = sparse.csr_array((factors.total, factors.total - factors.units))
        self._pending: list[_Tally] = []

    def add(self, tallies: list[_Tally]) -> None:
        self._pending += tallies
        if sum(len(cells) for cells, _ in self._pending) > max(_PENDING_CELLS, self._matrix.nnz):
            self.total()

    def total(self) -> sparse.csr_array:
        if self._pending:
            cells, weights = map(np.concatenate, zip(*self._pending, strict=True))
            self._pending = []
            where = tuple(each.astype(np.int32) for each in np.divmod(cells, self._matrix.shape[1]))
            self._matrix += sparse.csr_array((weights[:, 0], where), shape=self._matrix.shape)
        return self._matrix


class _Nesting:
    def __init__(self, factors: Factors) -> None:
        self.nested = [True] * len(factors.roles)
        self.cluster_of = np.full(factors.total, -1)

    def add(self, memberships: list[tuple[Ints, Ints]]) -> None:
        for factor, (levels, clusters) in enumerate(memberships):
            if self.nested[factor]:
                known = self.cluster_of.take(levels)
                new = np.flatnonzero(known < 0)
                self.cluster_of[levels[new]] = clusters[new]
                known[new] = self.cluster_of[levels[new]]
                self.nested[factor] = bool((known == clusters).all())
