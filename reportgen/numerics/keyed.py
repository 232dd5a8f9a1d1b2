"""Sums of the rows that share a whole-number key, such as a cluster's or a period's."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from reportgen.arrays import Floats, Ints

_WAITING_CELLS = 3_000_000
_ROWS_AT_ONCE = 2000

_Part = tuple[Ints, Floats]  # distinct keys in increasing order, and a row of sums for each


@dataclass(frozen=True)
class KeyedSums:
    """The sums of a matrix's rows by key. Adding two gives the sums for the rows of both.

    Parts are merged only once as many cells wait as are held, so that many keys cost little more than a few.
    """

    parts: tuple[_Part, ...]
    cells: int  # in all the parts

    @classmethod
    def of(cls, keys: Ints, rows: Floats) -> "KeyedSums":
        distinct, codes = np.unique(keys, return_inverse=True)
        return cls._of_part((distinct, summing_matrix(codes, len(distinct)) @ rows))

    @classmethod
    def _of_part(cls, part: _Part) -> "KeyedSums":
        return cls((part,), part[1].size)

    def __add__(self, later: "KeyedSums") -> "KeyedSums":
        both, held = KeyedSums(self.parts + later.parts, self.cells + later.cells), self.parts[0][1].size
        return self._of_part(both._total) if both.cells - held > max(held, _WAITING_CELLS) else both

    @cached_property
    def _total(self) -> _Part:
        if len(self.parts) == 1:
            return self.parts[0]
        distinct, codes = np.unique(np.concatenate([keys for keys, _ in self.parts]), return_inverse=True)
        total, ends = np.zeros((len(distinct), self.parts[0][1].shape[1])), [len(keys) for keys, _ in self.parts]
        for own, (_, sums) in zip(np.split(codes, np.cumsum(ends[:-1])), self.parts, strict=True):
            _add_rows(total, own, sums)
        return distinct, total

    @property
    def keys(self) -> Ints:
        """The distinct keys, in increasing order."""
        return self._total[0]

    @property
    def sums(self) -> Floats:
        """The sums, with a row for each of `keys`."""
        return self._total[1]

    def add_to(self, table: Floats) -> None:
        """Add these sums to a table that has a row for every possible key."""
        _add_rows(table, *self._total)


def summing_matrix(codes: Ints, count: int) -> sparse.csc_array:
    """Return the sparse matrix whose product with some rows is their sums by code, for `count` codes from 0."""
    return sparse.csc_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)), (count, len(codes)))


def _add_rows(table: Floats, indices: Ints, rows: Floats) -> None:
    """Do `table[indices] += rows` for distinct indices, a few thousand rows at a time so as to stay in the cache."""
    for start in range(0, len(indices), _ROWS_AT_ONCE):
        at = slice(start, start + _ROWS_AT_ONCE)
        table[indices[at]] = table.take(indices[at], axis=0) + rows[at]
