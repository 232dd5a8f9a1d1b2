"""Counts the patterns of missing values. A row's pattern is the set of columns that it lacks."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reportgen.arrays import Ints, Mask
from reportgen.numerics.patterns import distinct_rows

_MOST_PATTERNS = 1000  # that are spelt out, since values missing at random can give each row a pattern of its own


class Patterns(NamedTuple):
    """The distinct patterns in one block of rows, and the number of rows with each."""

    names: tuple[str, ...]
    bits: NDArray[np.uint8]  # a row for each pattern, with a bit for each name
    counts: Ints


def find_patterns(missing: Mapping[str, Mask], incomplete: Mask) -> list[Patterns]:
    """Return the patterns of a block's `incomplete` rows, given each column's mask of missing cells; [] if none."""
    if not len(rows := np.flatnonzero(incomplete)):
        return []
    patterns, pattern_of_row = distinct_rows(np.column_stack([mask[rows] for mask in missing.values()]))
    return [Patterns(tuple(missing), np.packbits(patterns, axis=1), np.bincount(pattern_of_row))]


def count_patterns(blocks: Sequence[Patterns]) -> Counter[tuple[str, ...]]:
    """Count the incomplete rows of all the blocks by the columns that they lack. The rarest are pooled under ()."""
    if not blocks:
        return Counter()
    bits = np.concatenate([each.bits for each in blocks])
    distinct, indices = np.unique(bits.view(f"V{bits.shape[1]}").ravel(), return_inverse=True)
    counts = np.bincount(indices, np.concatenate([each.counts for each in blocks])).astype(np.int64)
    found = Counter[tuple[str, ...]]()
    for each in np.argsort(-counts, kind="stable")[:_MOST_PATTERNS]:
        is_missing = np.unpackbits(np.frombuffer(distinct[each], np.uint8))
        found[tuple(compress(blocks[0].names, is_missing))] = int(counts[each])
    return found + Counter({(): int(counts.sum()) - found.total()})
