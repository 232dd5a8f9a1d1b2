"""The pass that gathers what fixed effects are fitted from: sums by level, and weights by pair of levels."""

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
from reportgen.numerics.keyed import KeyedSums
from reportgen.resampling.population import Population


@dataclass(frozen=True)
class Factors:
    """The absorbed columns, with the largest first, whose levels are called units. All levels share one numbering."""

    roles: tuple[str, ...]  # in `Rows.keys`
    counts: tuple[int, ...]

    @classmethod
    def of(cls, counts: Mapping[str, int]) -> "Factors":
        roles = sorted(counts, key=lambda role: -counts[role])
        return cls(tuple(roles), tuple(counts[role] for role in roles))

    def widened(self, rows: Rows) -> "Factors":
        """Return these factors with room for any new levels that the rows have."""
        needed = (int(rows.keys[role].max()) + 1 for role in self.roles)
        return Factors(self.roles, tuple(map(max, self.counts, needed)))

    @cached_property
    def spans(self) -> list[slice]:
        """The range of each factor's levels in the shared numbering."""
        ends = np.cumsum(self.counts).tolist()
        return [slice(end - count, end) for count, end in zip(self.counts, ends, strict=True)]

    @property
    def units(self) -> int:
        return self.counts[0]

    @property
    def total(self) -> int:
        return sum(self.counts)

    def levels(self, rows: Rows) -> list[Ints]:
        """Return each row's level in the shared numbering, as one array for each factor."""
        return [rows.keys[role] + span.start for role, span in zip(self.roles, self.spans, strict=True)]


@dataclass(frozen=True)
class Totals:
    """The sums over all the rows from which the fixed effects are fitted."""

    sums: Floats  # by level and column of [X y], weighted. The intercept's are the levels' weights
    squares: Floats  # by column, weighted
    shared: sparse.csr_array  # by level, and level of a later factor: the weight of the rows that have both
    nested: tuple[bool, ...]  # by factor: whether each of its levels lies in one cluster
    cluster_of: Ints  # by level: its cluster, for the factors that are nested
    # How much the weights vary within units: the sum of 1 - (Σw)² / (n Σw²) over the sum of n - 1. It is 0 for none.
    unevenness: float


@dataclass(frozen=True)
class _Share:
    """One chunk of rows' sums by level of the fixed effects, which add up to the `Totals`."""

    sums: list[KeyedSums]  # by factor
    squares: Floats
    of_weights: KeyedSums | None  # by unit, in a weighted fit: the number of rows, and the sum of the squared weights
    shared: list[KeyedSums]  # for each pair of factors: the weight of each pair of their levels
    memberships: list[tuple[Ints, Ints]]  # levels, and the cluster of each


def gather(population: Population, design: Design, factors: Factors) -> Totals:
    """Return the totals of the population's rows by level of the factors, in one pass."""
    by_pair: list[KeyedSums] = []
    sums, squares, nesting = np.zeros((factors.total, design.width + 1)), np.zeros(design.width + 1), _Nesting(factors)
    of_weights = np.zeros((factors.units, 2))
    for share in chain.from_iterable(population.map(partial(_shares, design, factors), "Absorbing")):
        for own in share.sums:
            own.add_to(sums)
        by_pair = list(map(add, by_pair, share.shared)) if by_pair else share.shared
        if share.of_weights:
            share.of_weights.add_to(of_weights)
        squares += share.squares
        nesting.add(share.memberships)
    shared = sparse.csr_array((factors.total, factors.total - factors.units))
    for own in by_pair:
        shared += sparse.csr_array((own.sums[:, 0], np.divmod(own.keys, shared.shape[1])), shape=shared.shape)
    unevenness = _unevenness(sums[: factors.units, 0], *of_weights.T) if design.weights else 0.0
    return Totals(sums, squares, shared, tuple(nesting.nested), nesting.cluster_of, unevenness)


def _unevenness(weights: Floats, sizes: Floats, squares: Floats) -> float:
    """Return `Totals.unevenness`, from each unit's sum of weights, number of rows and sum of squared weights."""
    seen = sizes > 0
    return float((1 - weights[seen] ** 2 / (sizes * squares)[seen]).sum() / max((sizes[seen] - 1).sum(), 1))


def _shares(design: Design, factors: Factors, rows: Rows) -> list[_Share]:
    return [_share(design, factors, part) for part in rows.in_slices(design.width)]


def _share(design: Design, factors: Factors, rows: Rows) -> _Share:
    matrix, levels = np.ascontiguousarray(design.matrix(rows.values)), factors.levels(rows)
    weighted = matrix * rows.values[design.weights][:, None] if design.weights else matrix
    others = factors.total - factors.units
    cells = (earlier * others + later - factors.units for earlier, later in combinations(levels, 2))
    return _Share(
        sums=[KeyedSums.of(each, weighted) for each in levels],
        squares=np.einsum("ij,ij->j", weighted, matrix),
        of_weights=KeyedSums.of(levels[0], weighted[:, :1] ** [0, 2]) if design.weights else None,
        shared=[KeyedSums.of(each, weighted[:, :1]) for each in cells],
        memberships=[(each, rows.keys.get("cluster", rows.indices)) for each in levels],
    )


class _Nesting:
    """A running check of whether each factor is nested in the clusters, so that no level has rows in two of them."""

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
