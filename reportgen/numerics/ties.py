"""Orderings that are the same on any processor."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def descending_key(values: ArrayLike) -> NDArray[np.float32]:
    """For a stable sort, the largest first and NaN last.

    Values that differ only by rounding become equal in single precision, so the earlier one wins on any machine.
    """
    with np.errstate(over="ignore"):  # a value past its range becomes its largest
        return -np.nan_to_num(np.asarray(values, np.float32), nan=-np.inf)


def largest(values: ArrayLike, count: int | None = None) -> NDArray[np.int64]:
    """The places of the largest values, in that order."""
    keys = descending_key(values)
    if count is None or count >= len(keys):
        return np.argsort(keys, kind="stable")
    close = np.flatnonzero(keys <= np.partition(keys, count)[count])
    return close[np.argsort(keys[close], kind="stable")[:count]]
