"""Orderings that are the same on any processor."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def descending_key(values: ArrayLike) -> NDArray[np.float32]:
    """Return keys whose stable sort puts the largest value first and NaN last.

    Values that differ only by rounding become equal in single precision, so the earlier one wins on any machine.
    """
    with np.errstate(over="ignore"):  # a value past its range becomes its largest
        return -np.nan_to_num(np.asarray(values, np.float32), nan=-np.inf)


def largest(values: ArrayLike, count: int | None = None) -> NDArray[np.int64]:
    """Return the indices of the `count` largest values, or of all, with the largest first."""
    keys = descending_key(values)
    cut = np.partition(keys, count)[count] if count is not None and count < len(keys) else np.inf
    candidates = np.flatnonzero(keys <= cut)  # so that a long array is not sorted
    return candidates[np.argsort(keys[candidates], kind="stable")[:count]]
