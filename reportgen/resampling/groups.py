"""Rows reduced to a few hundred random groups, nested in the folds. Every fit and resample is made of groups."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.rows import Rows
from reportgen.numerics.least_squares import Solution, norms, qr_r, zero_padded

# Up to this many rows, each row (or cluster) is its own group, so that the bootstrap is the ordinary one.
SINGLE_ROWS = 5000
GROUPS = 200
FEWEST_RESAMPLED = 50  # groups
# Limits on the memory of the groups' R factors. The first is exceeded only to give enough groups to resample.
USUAL_GROUP_BYTES, MOST_GROUP_BYTES = 64 << 20, 128 << 20


@dataclass(frozen=True)
class Grouping:
    """The assignment of rows to groups, by row index (or cluster) and seed alone. A group's fold is group % folds."""

    units: int  # the rows, or the clusters where there are any
    slots: int  # the groups that units are dealt to. Where the data give the folds, each fold has so many
    folds: int
    folds_given: bool
    seed: int

    @classmethod
    def plan(cls, rows: int, width: int, units: int, folds: int, folds_given: bool, seed: int) -> "Grouping":
        """Return how to split the rows into random groups for resampling: about 200, or one per unit if those are few.

        `units` counts the clusters or, without clusters, the rows. `width` is the number of columns of [X y].
        """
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
        """Return the group of each row."""
        if "group" in rows.keys:
            return rows.keys["group"]
        slots = self.assign(rows.keys.get("cluster", rows.indices))
        return slots * self.folds + rows.keys["fold"] if self.folds_given else slots

    def assign(self, units: Ints) -> Ints:
        """Return a pseudo-random slot below `slots` for each row or cluster index, which decides its group.

        Each run of `slots` indices gets a random permutation, which balances the groups.
        """
        if not len(units):
            return units
        runs = np.arange(units.min() // self.slots, units.max() // self.slots + 1)
        members = runs[:, None] * self.slots + np.arange(self.slots)
        keys = scramble(members.astype(np.uint64) + scramble(np.array([self.seed], dtype=np.uint64)))
        keys[members >= self.units] = np.iinfo(np.uint64).max  # the last run may be short
        return np.asarray(np.argsort(keys, axis=1).take(units - members[0, 0]))


def order_by_group(labels: Ints) -> Ints:
    """Return the indices that sort rows by their group, keeping the order within each."""
    # NumPy sorts the narrowest integers by radix, which is ten times as fast.
    return np.argsort(labels.astype(np.min_scalar_type(labels.max(initial=0))), kind="stable")


def scramble(keys: np.ndarray) -> np.ndarray:
    """Return a pseudo-random number for each key by SplitMix64, which needs no generator carried between blocks."""
    keys = keys * np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ keys >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(keys ^ keys >> np.uint64(31))


@dataclass(frozen=True)
class Groups:
    """The data compressed for resampling: the R of a QR factorisation of [X y] for each group of rows, stacked.

    A group with no more rows than columns is just its weighted rows.
    """

    stack: Floats
    labels: Ints  # the group of each row of the stack
    sizes: Ints  # by group: how many rows of data it holds
    log_weights: Floats  # by group: the sum of the logs of their weights, which the likelihood needs

    @classmethod
    def of_rows(cls, weighted: Floats, labels: Ints, count: int) -> "Groups":
        """Return the `count` groups of these rows of a weighted [X y], given each row's group."""
        # The intercept's column holds the square root of each row's weight.
        log_weights = np.bincount(labels, 2 * np.log(weighted[:, 0]), count).astype(np.float64)
        return cls(weighted, labels, np.bincount(labels, minlength=count), log_weights).reduced()

    @classmethod
    def combine(cls, parts: Iterable["Groups"]) -> "Groups":
        """Merge several blocks' R factors, group by group, reducing them as they arrive to bound the memory."""
        pending: list[Groups] = []
        for part in parts:
            pending.append(part)
            if sum(len(each.stack) for each in pending) > 4 * len(part.sizes) * part.stack.shape[1]:
                pending = [_joined(pending).reduced()]
        return _joined(pending).reduced()

    @property
    def column_sizes(self) -> Floats:
        """The largest absolute value in each column of the groups' stacked R factors."""
        return np.asarray(np.abs(self.stack).max(axis=0))

    def only(self, wanted: Mask) -> "Groups":
        """Return these groups with all but the wanted ones emptied."""
        kept = wanted[self.labels]
        return Groups(self.stack[kept], self.labels[kept], self.sizes * wanted, self.log_weights * wanted)

    def any_holds(self, share: float, solution: Solution) -> bool:
        """Return false only if no group holds over this share of the information on any direction of a fit.

        A group's shares are the eigenvalues of its block of the hat matrix, and none of its rows has more leverage than
        the largest. The block's trace and its Frobenius norm are both at least that large.
        """
        q = self.stack @ zero_padded(solution.r_inverse.T, solution.columns, self.stack.shape[1]).T
        leverages = norms(q.T) ** 2
        if leverages.max() > share:
            return True
        suspects = (q[self.labels == group] for group in np.flatnonzero(np.bincount(self.labels, leverages) > share))
        return any(np.linalg.norm(own @ own.T) > share for own in suspects)

    def reduced(self) -> "Groups":
        """Return these groups, with each one that has more rows than columns replaced by its R factor."""
        width = self.stack.shape[1]
        heights = np.bincount(self.labels, minlength=len(self.sizes))
        tall = np.flatnonzero(heights > width)
        if not len(tall):
            return self
        is_sorted = (self.labels[:-1] <= self.labels[1:]).all()
        stack = self.stack if is_sorted else self.stack.take(order_by_group(self.labels), axis=0)
        short, ends = heights[self.labels] <= width, np.cumsum(heights)
        factors = [qr_r(stack[ends[group] - heights[group] : ends[group]]) for group in tall]
        labels = np.concatenate([self.labels[short], np.repeat(tall, width)])
        return Groups(np.concatenate([self.stack[short], *factors]), labels, self.sizes, self.log_weights)


def _joined(parts: Sequence[Groups]) -> Groups:
    return Groups(
        np.concatenate([part.stack for part in parts]),
        np.concatenate([part.labels for part in parts]),
        np.sum([part.sizes for part in parts], axis=0),
        np.sum([part.log_weights for part in parts], axis=0),
    )
