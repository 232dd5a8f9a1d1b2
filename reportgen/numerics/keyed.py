"""Rows that share a whole-number key, such as a cluster's."""

import numpy as np
from scipy import sparse

from reportgen.arrays import Floats, Ints
from reportgen.numerics.distinct import distinct


def sum_by_key(keys: Ints, values: Floats) -> tuple[Ints, Floats]:
    """The distinct keys in order, and the sum of each one's rows."""
    present, places = distinct(keys)
    members = sparse.csc_array((np.ones(len(keys)), places, np.arange(len(keys) + 1)), (len(present), len(keys)))
    return present, members @ values


def add_rows(totals: Floats, places: Ints, values: Floats) -> None:
    """At distinct places. Whole rows are fetched at once, since among many keys each fetch waits for memory."""
    sums = totals.take(places, axis=0)
    sums += values
    whole_row = np.dtype((np.void, totals.strides[0]))
    totals.view(whole_row)[:, 0].put(places, sums.view(whole_row))
