"""Samples of the rows, and their reduction to R factors."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.data.rows import Rows
from reportgen.numerics.least_squares import qr_r, solve, total_weight
from reportgen.resampling.groups import Groups
from reportgen.resampling.population import Population

# From counts of groups, one row for each sample, to those samples' R factors.
Reducer = Callable[[Ints], list[Floats]]


@dataclass(frozen=True, eq=False)
class Sample:
    """A set of rows to fit on: all the data, a fold or a bootstrap resample.

    The data are split once into small random groups of rows. A sample holds how often it has each group, and the R of
    the QR factorisation of its [X y].
    """

    population: Population
    groups: Groups
    counts: Ints  # how often each group is in the sample
    r_factor: Floats  # of the sample's weighted [X y]
    quick_reducer: Reducer | None = None  # the bootstrap's, in place of a QR
    splits: dict[object, object] = field(default_factory=dict, init=False)  # by splitter, once they are made
    curves: dict[object, object] = field(default_factory=dict, init=False)  # cached curves of error against penalty

    @classmethod
    def of_all(cls, population: Population, groups: Groups, **further: Any) -> Self:
        """Return the sample of all the data, which has each group of rows once. `further` are a subclass's fields."""
        return cls(population, groups, (groups.sizes > 0).astype(np.int64), qr_r(groups.stack), **further)

    @cached_property
    def n(self) -> int:
        return int(self.counts @ self.groups.sizes)

    @property
    def absorbed(self) -> int:
        """The rank of any absorbed fixed effects, which every model on the sample has as further parameters."""
        return 0

    @cached_property
    def is_whole(self) -> bool:
        """Whether the sample has each of its population's rows exactly once, as no fold or resample does."""
        return bool(np.array_equal(self.counts, self.groups.sizes > 0))

    @property
    def collinear_with_effects(self) -> dict[int, float]:
        """The design's columns that are collinear with the fixed effects, each with the constant that is left of it."""
        return {}

    @property
    def distinct_rows(self) -> int:
        """The number of rows in the sample, counting each once however often it was drawn."""
        return int(self.groups.sizes[self.counts > 0].sum())

    @property
    def total_weight(self) -> float:
        return total_weight(self.r_factor)

    @cached_property
    def total_squares(self) -> float:
        """The response's weighted sum of squares about its mean."""
        return solve(self.r_factor, np.array([0])).rss

    @property
    def mean_response(self) -> float:
        return float(self.r_factor[:, 0] @ self.r_factor[:, -1]) / self.total_weight

    @property
    def log_weights(self) -> float:
        """The sum of the logs of the rows' weights, which the log-likelihood needs."""
        return float(self.counts @ self.groups.log_weights)

    @property
    def cells(self) -> int:
        """The number of cells in the sample's R factor."""
        return self.r_factor.size

    def excerpt(self, most: int, seed: int) -> Rows:
        """Return a random subsample of at most this many of the used rows."""
        indices = np.random.default_rng(seed).choice(self.n, min(self.n, most), replace=False)
        return self.population.fetch(np.sort(indices))

    def with_counts(self, counts: Ints, r_factor: Floats) -> "Sample":
        return replace(self, counts=counts, r_factor=r_factor)

    def subsamples(self, counts: Ints) -> list["Sample"]:
        """Return a fold or resample for each row of `counts`, which says how often it has each group of data rows."""
        reduce = self.quick_reducer or partial(_by_qr, self.groups)
        return list(map(self.with_counts, counts, reduce(counts)))


def _by_qr(groups: Groups, counts: Ints) -> list[Floats]:
    return [qr_r(repeated(groups.stack, each[groups.labels])) for each in counts]


def repeated(stack: Floats, times: Ints) -> Floats:
    """Return the rows scaled to have the cross-product that they would have if each were repeated so many times."""
    return stack[times > 0] * np.sqrt(times[times > 0])[:, None]
