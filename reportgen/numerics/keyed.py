"""Sums of the rows that share a whole-number key, such as a cluster's or a period's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.numerics.distinct import distinct

_WAITING_CELLS = 3_000_000

_Part = tuple[Ints, Floats]  # keys, and a row for each


@dataclass(frozen=True)
class KeyedSums:
    """Parts are added up only once as many rows wait as are held, so that many keys cost little more than a few."""

    parts: tuple[_Part, ...]

    @classmethod
    def of(cls, keys: Ints, rows: Floats) -> "KeyedSums":
        return cls((condensed(keys, rows),))

    def __add__(self, later: "KeyedSums") -> "KeyedSums":
        parts = self.parts + later.parts
        held, *waiting = (rows.size for _, rows in parts)
        return KeyedSums((_summed(parts),) if sum(waiting) > max(held, _WAITING_CELLS) else parts)

    @cached_property
    def _total(self) -> _Part:
        return _summed(self.parts)

    @property
    def keys(self) -> Ints:
        """Distinct, and in order."""
        return self._total[0]

    @property
    def sums(self) -> Floats:
        return self._total[1]


def condensed(keys: Ints, rows: Floats) -> _Part:
    """Added up at once where that makes them fewer, and otherwise as they are."""
    keys_repeat = len(keys) and 2 * np.ptp(keys) < len(keys)
    return _summed([(keys, rows)]) if keys_repeat else (keys, rows)


def _summed(parts: Sequence[_Part]) -> _Part:
    """A column at a time, since one column's sums stay in the processor's cache."""
    keys, places = distinct(np.concatenate([own for own, _ in parts]))
    sums = np.empty((len(keys), parts[0][1].shape[1]), order="F")
    for column in range(sums.shape[1]):
        sums[:, column] = np.bincount(places, np.concatenate([rows[:, column] for _, rows in parts]), len(keys))
    return keys, sums
