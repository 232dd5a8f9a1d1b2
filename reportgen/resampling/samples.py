"""A sample: all the rows, a training fold or a bootstrap resample, each as a count of every group."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.data.rows import RowMatrix, Rows
from reportgen.numerics.least_squares import qr_r, solve, total_weight
from reportgen.resampling.groups import Groups
from reportgen.resampling.population import Population

# From counts of groups, one row for each sample, to those samples' R factors.
Reducer = Callable[[Ints], list[Floats]]


@dataclass(frozen=True, eq=False)
class Sample:
    population: Population
    groups: Groups
    counts: Ints  # how often each group is in the sample
    r_factor: Floats  # of the sample's weighted [X y]
    quick_reducer: Reducer | None = None  # the bootstrap's, in place of a QR
    splits: dict[object, object] = field(default_factory=dict, init=False)  # by splitter, once they are made
    curves: dict[object, object] = field(default_factory=dict, init=False)  # of error against penalty, likewise

    @classmethod
    def of_all(cls, population: Population, groups: Groups) -> "Sample":
        return cls(population, groups, (groups.sizes > 0).astype(np.int64), qr_r(groups.stack))

    @cached_property
    def n(self) -> int:
        return int(self.counts @ self.groups.sizes)

    @property
    def absorbed(self) -> int:
        """The rank of any effects that were taken out of the rows. Every model on them has these parameters too."""
        return 0

    @cached_property
    def is_whole(self) -> bool:
        """Whether it has each of its population's rows once, as no fold or resample does."""
        return bool(np.array_equal(self.counts, self.groups.sizes > 0))

    @property
    def swallowed(self) -> dict[int, float]:
        """The design's columns that those effects leave constant, with that value."""
        return {}

    @property
    def distinct_rows(self) -> int:
        return int(self.groups.sizes[self.counts > 0].sum())

    @property
    def total_weight(self) -> float:
        return total_weight(self.r_factor)

    @cached_property
    def total_squares(self) -> float:
        """The response's, about its mean."""
        return solve(self.r_factor, np.array([0])).rss

    @property
    def mean_response(self) -> float:
        return float(self.r_factor[:, 0] @ self.r_factor[:, -1]) / self.total_weight

    @property
    def log_weights(self) -> float:
        return float(self.counts @ self.groups.log_weights)

    @property
    def cells(self) -> int:
        """The number of cells in its R factor."""
        return self.r_factor.size

    def excerpt(self, most: int, seed: int) -> Rows:
        """A random few of the used rows."""
        places = np.random.default_rng(seed).choice(self.n, min(self.n, most), replace=False)
        return self.population.fetch(np.sort(places))

    def with_counts(self, counts: Ints, r_factor: Floats) -> "Sample":
        return replace(self, counts=counts, r_factor=r_factor)

    def subsamples(self, counts: Ints) -> list["Sample"]:
        """One for each row of counts."""
        reduce = self.quick_reducer or partial(_by_qr, self.groups)
        return list(map(self.with_counts, counts, reduce(counts)))


def reduce_row_by_row(population: Population, matrix: RowMatrix, width: int, whole: Sample | None) -> Sample:
    """Where each row of the matrix depends on that row alone, `whole` lends the groups that are unchanged."""
    if whole is None:
        return Sample.of_all(population, population.reduce(matrix, width))
    grouping, parts = population.grouping, [whole.groups]
    if len(population.omitted):  # taking rows out of an R factor loses digits, so their groups are reduced afresh
        touched = np.unique(grouping.labels(population.fetch(population.omitted)))
        parts = [whole.groups.without(touched), replace(population, added=None).reduce(matrix, width, only=touched)]
    if added := population.added:
        parts.append(Groups.of_rows(matrix(added), added.keys["group"], grouping.count))
    return Sample.of_all(population, Groups.combine(parts))


def _by_qr(groups: Groups, counts: Ints) -> list[Floats]:
    return [qr_r(repeated(groups.stack, each[groups.labels])) for each in counts]


def repeated(stack: Floats, times: Ints) -> Floats:
    """With the cross-products that the rows would have if each were there so many times."""
    return stack[times > 0] * np.sqrt(times[times > 0])[:, None]
