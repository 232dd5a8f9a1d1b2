"""Numbering whole numbers."""

import numpy as np

from reportgen.arrays import Ints

# Marking values in a table beats sorting them, until it has this many places for each.
_SPARSE = 16


def distinct(values: Ints) -> tuple[Ints, Ints]:
    """The distinct values in order, and each value's place among them."""
    if not len(values) or (span := int(values.max()) - int(low := values.min()) + 1) > _SPARSE * len(values):
        return np.unique(values, return_inverse=True)
    offsets, marked, places = values - low, np.zeros(span, bool), np.empty(span, np.int64)
    marked[offsets] = True
    present = np.flatnonzero(marked)
    if len(present) == span:
        return present + low, offsets
    places[present] = np.arange(len(present))
    return present + low, places.take(offsets)
