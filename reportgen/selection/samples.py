"""Samples: all the rows, a training fold or a bootstrap resample, each as a count of every group."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from reportgen.arrays import Floats, Ints
from reportgen.linear.factor import ALIASED, norms, triangle
from reportgen.linear.groups import GROUP_BYTES, Groups

# From counts of groups, one row for each sample, to those samples' factors.
Reducer = Callable[[Ints], list[Floats]]


class Sample:
    def __init__(self, groups: Groups, counts: Ints, fold_of: Ints, factor: Floats, reduce: Reducer) -> None:
        self.groups, self.counts, self.fold_of, self.factor = groups, counts, fold_of, factor
        self.reduce = reduce
        self.n = int(counts @ groups.sizes)
        self._folds: list[Fold] | None = None

    @classmethod
    def whole(cls, groups: Groups, folds: int) -> "Sample":
        reduce, counts = _Householder(groups), (groups.sizes > 0).astype(np.int64)
        return cls(groups, counts, np.arange(len(counts)) % folds, triangle(groups.stack), reduce)

    def refolded(self, folds: int) -> "Sample":
        fold_of = np.arange(len(self.counts)) % folds
        same = np.array_equal(fold_of, self.fold_of)
        return self if same else Sample(self.groups, self.counts, fold_of, self.factor, self.reduce)

    @property
    def distinct_rows(self) -> int:
        return int(self.groups.sizes[self.counts > 0].sum())

    @property
    def log_weights(self) -> float:
        return float(self.counts @ self.groups.log_weights)

    @property
    def fold_labels(self) -> Ints:
        """Each group's fold. Inside one of only two folds, the groups are dealt anew."""
        present = self.counts > 0
        return self.fold_of if len(np.unique(self.fold_of[present])) > 1 else np.cumsum(present) % 5

    def folds(self) -> list["Fold"]:
        """Copies of a row share a fold, since they share a group."""
        if self._folds is None:
            self._folds = self._split()
        return self._folds

    def _split(self) -> list["Fold"]:
        labels = np.unique(self.fold_labels[self.counts > 0])
        held = self.counts * (self.fold_labels == labels[:, None])
        if len(labels) == 1:  # a single cluster: nothing can be held out
            return [Fold(int(labels[0]), self, self.factor)]
        tests = self.reduce(held)
        if isinstance(self.reduce, _Householder):
            trains = [triangle(np.concatenate(tests[:place] + tests[place + 1 :])) for place in range(len(tests))]
        else:
            trains = self.reduce(self.counts - held)
        return [
            Fold(int(label), Sample(self.groups, self.counts - counts, self.fold_of, train, self.reduce), test)
            for label, counts, train, test in zip(labels, held, trains, tests, strict=True)
        ]


@dataclass(frozen=True)
class Fold:
    label: int
    train: Sample
    test: Floats  # the held-out rows' factor


class _Householder:
    def __init__(self, groups: Groups) -> None:
        self.groups = groups

    def __call__(self, counts: Ints) -> list[Floats]:
        return [triangle(_repeated(self.groups.stack, each[self.groups.labels])) for each in counts]


def _repeated(stack: Floats, times: Ints) -> Floats:
    return stack[times > 0] * np.sqrt(times[times > 0])[:, None]


class Bootstrap:
    """Resamples of whole groups.

    A QR for each resample would cost more than its search. So the stack is split once into Q R. In the basis of Q
    a resample's cross-product is near the identity, however ill-conditioned the design, and Cholesky is then safe.
    """

    def __init__(self, whole: Sample, seed: int) -> None:
        self.whole, self.seed = whole, seed
        self.q, self.root = np.linalg.qr(whole.groups.stack)
        self.absent = ALIASED * norms(self.root)
        self.present = np.flatnonzero(whole.counts)
        self.products = self._group_products()
        self.work_each = (len(self.q) * (self.products is None) + 4 * len(self.root)) * len(self.root) ** 2 / 30

    def draw(self, numbers: range) -> list[Sample]:
        """Each resample has its own stream, so the first hundred are the same however many follow."""
        counts = np.zeros((len(numbers), len(self.whole.counts)), dtype=np.int64)
        for row, number in zip(counts, numbers, strict=True):
            drawn = np.random.default_rng([self.seed, number]).choice(self.present, len(self.present))
            row += np.bincount(drawn, minlength=len(row))
        return [
            Sample(self.whole.groups, each, self.whole.fold_of, factor, self._reduce)
            for each, factor in zip(counts, self._reduce(counts), strict=True)
        ]

    def _group_products(self) -> Floats | None:
        count, side = len(self.whole.counts), len(self.root)
        if 8 * count * side**2 > GROUP_BYTES:
            return None
        labels = self.whole.groups.labels
        parts = np.split(
            self.q[np.argsort(labels, kind="stable")], np.cumsum(np.bincount(labels, minlength=count))[:-1]
        )
        return np.array([(part.T @ part).ravel() for part in parts])

    def _reduce(self, counts: Ints) -> list[Floats]:
        side = len(self.root)
        if self.products is not None:
            products = list((counts.astype(np.float64) @ self.products).reshape(-1, side, side))
        else:
            products = [
                rows.T @ rows for rows in (_repeated(self.q, each[self.whole.groups.labels]) for each in counts)
            ]
        return [self._factor(product) for product in products]

    def _factor(self, product: Floats) -> Floats:
        upper, pivots, rank, _ = lapack.dpstrf(product, tol=1e-11)
        factor: Floats = np.triu(upper[:rank]) @ self.root[pivots - 1]
        factor[:, norms(factor) <= self.absent] = 0  # a level that this resample lacks
        return factor
