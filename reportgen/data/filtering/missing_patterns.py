"""Counts the patterns of missing values."""

from collections import Counter
from collections.abc import Mapping
from itertools import compress

import numpy as np

from reportgen.arrays import Mask
from reportgen.numerics.patterns import distinct_rows

_MOST_PATTERNS = 1000  # kept from each block, so that values missing at random in many columns cannot fill the memory


def count_patterns(missing: Mapping[str, Mask], included: Mask) -> Counter[tuple[str, ...]]:
    """Count a block's incomplete rows by the tuple of columns that they lack."""
    names = [name for name, mask in missing.items() if mask.any()]
    if not names:
        return Counter()
    cells = np.column_stack([missing[name] for name in names])
    patterns, pattern_of_row = distinct_rows(cells[included & cells.any(axis=1)])
    counts = np.bincount(pattern_of_row)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_PATTERNS]
    return Counter({tuple(compress(names, patterns[each])): int(counts[each]) for each in commonest})
