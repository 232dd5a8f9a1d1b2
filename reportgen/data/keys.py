"""Codes a key column (cluster, fold, time, absorbed effect or group) consistently over all blocks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.arrow import Array, encode, is_numeric, take, to_floats
from reportgen.data.parsing.dates import iso_time
from reportgen.data.parsing.keys import KeyCells
from reportgen.data.parsing.levels import sorted_indices
from reportgen.data.parsing.numbers import Decimal, spell

Recode = NDArray[np.int32]  # from a block's own codes to the table's; -1 for a value that no used row has


@dataclass(frozen=True)
class KeyLabels:
    """The distinct values of a key column, in the order of their codes."""

    values: Array
    are_dates: bool = False

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def names(self) -> list[str]:
        """The values as a report prints them."""
        if self.are_dates:
            return [iso_time(time) for time in self.times.tolist()]
        if pa.types.is_floating(self.values.type):
            return [spell(time) for time in self.times.tolist()]
        return list(self.texts.to_pylist())

    @property
    def texts(self) -> Array:
        """The values as an Arrow string array, which suits millions of them. For the time key, use `names`."""
        return self.values.cast(pa.string())

    @property
    def times(self) -> Floats:
        """The time key's values, ascending. Dates are days since 1970."""
        return to_floats(self.values)

    def codes_of(self, values: Array) -> Recode:
        """Return each value's index among this grouping column's distinct values, or -1 if it is not one of them."""
        codes = pc.index_in(values.cast(pa.string()), value_set=self.texts)
        return np.nan_to_num(to_floats(codes), nan=-1).astype(np.int32)


@dataclass(frozen=True)
class KeyCounts:
    """The values of a key that occur in one block's used rows, and the number of rows with each."""

    present: Mask  # among the block's values
    values: Array
    sizes: NDArray[np.int32]

    @classmethod
    def of(cls, cells: KeyCells, used: Mask) -> "KeyCounts":
        sizes = np.bincount(cells.codes[used], minlength=len(cells.values))
        present = np.flatnonzero(sizes)  # the values are copied, or they would keep a block from disk in memory
        return cls(sizes > 0, take(cells.values, present), sizes[present].astype(np.int32))


@dataclass(frozen=True)
class Key:
    """A grouping or time column, such as the cluster: its sorted distinct values, and the fitted rows with each."""

    labels: KeyLabels
    sizes: Ints


def merge_key(
    blocks: Sequence[KeyCounts], decimal: Decimal | None, are_dates: bool, first: Sequence[str] = ()
) -> tuple[Key, list[Recode]]:
    """Merge the values that a grouping or time column has in each block of rows into one sorted set, with counts.

    Return it, and for each block an array that maps its local codes to the merged ones. The values listed in `first`
    come before the rest, in that order.
    """
    values = [block.values for block in blocks]
    if len({each.type for each in values}) > 1:  # the files of a folder may differ
        values = [each.cast(pa.string()) for each in values]
    arrivals, distinct = encode(pa.concat_arrays(values))
    order = sorted_indices(distinct, decimal, first)
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    sizes, recodes, start = np.zeros(len(order), np.int64), [], 0
    for block in blocks:
        codes = ranks.take(arrivals[start : start + len(block.sizes)])
        start += len(codes)
        np.add.at(sizes, codes, block.sizes.astype(np.int64))
        recodes.append(np.full(len(block.present), -1, np.int32))
        recodes[-1][block.present] = codes
    return Key(KeyLabels(take(distinct, order), are_dates), sizes), recodes


def differing_in_case(labels: KeyLabels) -> list[str]:
    """Return two of a key's values that differ only in case, or an empty list."""
    if is_numeric(labels.values):
        return []
    codes, distinct = encode(pc.utf8_lower(labels.values))
    if len(distinct) == len(labels):
        return []
    return list(take(labels.values, np.flatnonzero(codes == np.bincount(codes).argmax())[:2]).to_pylist())
