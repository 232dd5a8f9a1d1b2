"""The distribution of a value over all the rows, in bounded memory."""

import math
from functools import cached_property

import numpy as np

from reportgen.arrays import Floats, Ints

# Past this many, values are rounded to 14 significant bits and counted. The result does not depend on the blocks.
EXACT_VALUES = 200_000
_DROPPED_BITS = np.uint64(52 - 14)


def _coarse(values: Floats) -> Floats:
    """Return the values rounded to 14 significant bits."""
    half = np.uint64(1) << _DROPPED_BITS - np.uint64(1)
    return ((np.ascontiguousarray(values).view(np.uint64) + half) >> _DROPPED_BITS << _DROPPED_BITS).view(np.float64)


class Distribution:
    """The quantiles of values that arrive in blocks. Add them all before asking; `rows` is the data's row count."""

    def __init__(self, rows: int) -> None:
        self._rounded = rows > EXACT_VALUES
        self._pending: list[Floats] = []
        self._values: Floats = np.empty(0)
        self._counts: Ints = np.empty(0, np.int64)
        self.count = 0

    def add(self, values: Floats) -> None:
        self._pending.append(_coarse(values) if self._rounded else values)
        self.count += len(values)
        if sum(map(len, self._pending)) > 5 * EXACT_VALUES:
            self._compact()

    def _compact(self) -> None:
        fresh, counts = np.unique(np.concatenate([np.empty(0), *self._pending]), return_counts=True)
        if len(self._values):
            fresh, indices = np.unique(np.concatenate([self._values, fresh]), return_inverse=True)
            counts = np.bincount(indices, np.concatenate([self._counts, counts])).astype(np.int64)
        self._values, self._counts, self._pending = fresh, counts, []

    @cached_property
    def table(self) -> tuple[Floats, Ints]:
        """The distinct values in order, and how many rows have each or a smaller one."""
        self._compact()
        return self._values, np.cumsum(self._counts)

    def smallest(self, rank: int) -> float:
        """Return the order statistic of this rank, where 1 is the minimum."""
        values, cumulative = self.table
        return float(values[np.searchsorted(cumulative, rank)])

    def quantile(self, share: float) -> float:
        """Return the quantile by R's default definition, type 7."""
        index = 1 + share * (self.count - 1)
        low, high = self.smallest(math.floor(index)), self.smallest(math.ceil(index))
        return low if low == high else low + (index % 1) * (high - low)

    def count_up_to(self, value: float) -> int:
        values, cumulative = self.table
        index = np.searchsorted(values, value, side="right")
        return int(cumulative[index - 1]) if index else 0

    def sum_of_largest(self, count: int) -> float:
        values, cumulative = self.table
        return float(values @ np.diff(np.maximum(cumulative - (self.count - count), 0), prepend=0))
