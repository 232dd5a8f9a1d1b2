"""Rows reduced to a few hundred random groups, nested in the folds. Every fit and resample is made of groups."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.data.rows import Rows
from reportgen.numerics.least_squares import qr_r

# Up to this many rows, each row (or cluster) is its own group, so that the bootstrap is the ordinary one.
SINGLE_ROWS = 5000
GROUPS = 200
FEWEST_RESAMPLED = 50  # groups
# Of the groups' R factors. They pass the first only where that leaves enough to resample.
USUAL_GROUP_BYTES, MOST_GROUP_BYTES = 64 << 20, 128 << 20
# Rows are reduced in slices of this many cells, which is enough to give each group many rows at a time.
SLICE_CELLS = 3_000_000


@dataclass(frozen=True)
class Grouping:
    """Deals rows to groups, by their place among the used rows and the seed alone. Fold = group % folds."""

    units: int  # the rows, or the clusters where there are any
    slots: int
    folds: int
    folds_given: bool
    seed: int

    @classmethod
    def plan(cls, rows: int, width: int, units: int, folds: int, folds_given: bool, seed: int) -> "Grouping":
        folds = max(1, min(folds, units))
        per_fold = max(2, min(GROUPS, USUAL_GROUP_BYTES // (8 * width**2)) // folds)
        if 8 * width**2 * folds * (to_resample := math.ceil(FEWEST_RESAMPLED / folds)) <= MOST_GROUP_BYTES:
            per_fold = max(per_fold, to_resample)
        is_wide = 8 * width**2 * GROUPS > USUAL_GROUP_BYTES
        if rows <= SINGLE_ROWS or (is_wide and rows <= per_fold * folds * width):  # groups would be no smaller
            return cls(units, units, folds, folds_given, seed)
        return cls(units, min(units, per_fold if folds_given else per_fold * folds), folds, folds_given, seed)

    @property
    def count(self) -> int:
        return self.slots * self.folds if self.folds_given else self.slots

    def labels(self, rows: Rows) -> Ints:
        if "group" in rows.keys:
            return rows.keys["group"]
        if "cluster" in rows.keys:
            return self._in_folds(_slots_of_all(self).take(rows.keys["cluster"]), rows.keys.get("fold"))
        return self._in_folds(self.assign(rows.places), rows.keys.get("fold"))

    def order(self, labels: Ints) -> Ints:
        """That of the rows by group. In so small a type, it takes a radix sort."""
        return np.argsort(labels.astype(np.min_scalar_type(self.count)), kind="stable")

    def _in_folds(self, slots: Ints, folds: Ints | None) -> Ints:
        return slots if folds is None else slots * self.folds + folds

    def assign(self, units: Ints) -> Ints:
        """Each run of `slots` units is a random permutation of the slots, which keeps groups and folds balanced."""
        present = np.bincount(units // self.slots) > 0  # np.unique would sort
        runs, run_of = np.flatnonzero(present), (np.cumsum(present) - 1)[units // self.slots]
        members = runs[:, None] * self.slots + np.arange(self.slots)
        keys = _scramble(members.astype(np.uint64) + _scramble(np.array([self.seed], dtype=np.uint64)))
        keys[members >= self.units] = np.iinfo(np.uint64).max  # the last run may be short
        return np.asarray(_argsort_rows(keys)[run_of, units % self.slots])


@lru_cache(maxsize=2)
def _slots_of_all(grouping: Grouping) -> Ints:
    """A block's clusters may be any of them, so all are dealt once."""
    return grouping.assign(np.arange(grouping.units))


def _argsort_rows(keys: np.ndarray) -> Ints:
    """Of random keys. Sorting them with their places in their last bits is several times as quick as `np.argsort`."""
    last_bits = np.uint64(2 ** keys.shape[1].bit_length() - 1)
    tagged = keys & ~last_bits | np.arange(keys.shape[1], dtype=np.uint64)
    return np.asarray((np.sort(tagged, axis=1) & last_bits).view(np.int64))


def _scramble(keys: np.ndarray) -> np.ndarray:
    """SplitMix64: a random number for each key, with no generator to carry from block to block."""
    keys = keys * np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ keys >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(keys ^ keys >> np.uint64(31))


@dataclass(frozen=True)
class Groups:
    """The groups' R factors, stacked. A group with no more rows than columns is just its weighted rows."""

    stack: Floats
    labels: Ints  # the group of each row of the stack
    sizes: Ints  # by group: how many rows of data it holds
    log_weights: Floats  # by group: the sum of the logs of their weights, which the likelihood needs

    @classmethod
    def of_rows(cls, weighted: Floats, labels: Ints, count: int) -> "Groups":
        log_weights = log_weights_of(weighted, labels, count)
        return cls(weighted, labels, np.bincount(labels, minlength=count), log_weights).reduced()

    @classmethod
    def combine(cls, parts: Iterable["Groups"]) -> "Groups":
        pending: list[Groups] = []
        for part in parts:
            pending.append(part)
            if sum(len(each.stack) for each in pending) > 4 * len(part.sizes) * part.stack.shape[1]:
                pending = [_joined(pending).reduced()]
        return _joined(pending).reduced()

    @property
    def column_sizes(self) -> Floats:
        return np.asarray(np.abs(self.stack).max(axis=0))

    def reduced(self) -> "Groups":
        width = self.stack.shape[1]
        heights = np.bincount(self.labels, minlength=len(self.sizes))
        tall = np.flatnonzero(heights > width)
        if not len(tall):
            return self
        in_order = (np.diff(self.labels) >= 0).all()
        stack, ends = self.stack if in_order else self.stack[np.argsort(self.labels, kind="stable")], np.cumsum(heights)
        short = heights[self.labels] <= width
        factors = [qr_r(stack[ends[group] - heights[group] : ends[group]]) for group in tall]
        labels = np.concatenate([self.labels[short], np.repeat(tall, width)])
        return Groups(np.concatenate([self.stack[short], *factors]), labels, self.sizes, self.log_weights)

    def without(self, groups: Ints) -> "Groups":
        stays = ~np.isin(np.arange(len(self.sizes)), groups)
        rows = stays[self.labels]
        return Groups(self.stack[rows], self.labels[rows], self.sizes * stays, self.log_weights * stays)


def log_weights_of(weighted: Floats, labels: Ints, count: int) -> Floats:
    """By group. The intercept's column holds the root of each row's weight."""
    return np.bincount(labels, 2 * np.log(weighted[:, 0]), count).astype(np.float64)


def products_by_group(in_order: Floats, sizes: Ints) -> Floats:
    """Each group's cross-product, from rows that are sorted by group."""
    products = np.zeros((len(sizes), in_order.shape[1], in_order.shape[1]))
    for product, own in zip(products, np.split(in_order, np.cumsum(sizes)[:-1]), strict=True):
        np.matmul(own.T, own, out=product)
    return products


def _joined(parts: Sequence[Groups]) -> Groups:
    return Groups(
        np.concatenate([part.stack for part in parts]),
        np.concatenate([part.labels for part in parts]),
        np.sum([part.sizes for part in parts], axis=0),
        np.sum([part.log_weights for part in parts], axis=0),
    )
