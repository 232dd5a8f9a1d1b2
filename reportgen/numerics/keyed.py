"""Sums of the rows that share a whole-number key, such as a cluster's or a period's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.arrays import Floats, Ints

_WAITING_CELLS = 3_000_000

_Part = tuple[Ints, Floats]  # keys, and a row for each


@dataclass(frozen=True)
class KeyedSums:
    """The sums of a matrix's rows by key. Adding two gives the sums for the rows of both.

    Parts are merged only once as many cells wait as are held, so that many keys cost little more than a few.
    """

    parts: tuple[_Part, ...]

    @classmethod
    def of(cls, keys: Ints, rows: Floats) -> "KeyedSums":
        return cls((_summed([(keys, rows)]),))

    def __add__(self, later: "KeyedSums") -> "KeyedSums":
        parts = self.parts + later.parts
        held, *waiting = (rows.size for _, rows in parts)
        return KeyedSums((_summed(parts),) if sum(waiting) > max(held, _WAITING_CELLS) else parts)

    @cached_property
    def _total(self) -> _Part:
        return _summed(self.parts)

    @property
    def keys(self) -> Ints:
        """The distinct keys, in increasing order."""
        return self._total[0]

    @property
    def sums(self) -> Floats:
        """The sums, with a row for each of `keys`."""
        return self._total[1]


def _summed(parts: Sequence[_Part]) -> _Part:
    """Return the distinct keys of these parts, and the sum of the rows of each key."""
    keys, indices = np.unique(np.concatenate([own for own, _ in parts]), return_inverse=True)
    sums = np.empty((len(keys), parts[0][1].shape[1]), order="F")
    for column in range(sums.shape[1]):
        sums[:, column] = np.bincount(indices, np.concatenate([rows[:, column] for _, rows in parts]), len(keys))
    return keys, sums
