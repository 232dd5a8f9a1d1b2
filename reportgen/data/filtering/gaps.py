"""The patterns of missing cells."""

from collections import Counter
from collections.abc import Mapping
from itertools import compress

import numpy as np

from reportgen.arrays import Mask
from reportgen.numerics.patterns import distinct_rows

_MOST_PATTERNS = 1000  # of each block, so that scattered gaps in many columns cannot fill the memory


def count_patterns(missing: Mapping[str, Mask], included: Mask) -> Counter[tuple[str, ...]]:
    """The incomplete rows, by the columns that they lack."""
    names = [name for name, mask in missing.items() if mask.any()]
    if not names:
        return Counter()
    cells = np.column_stack([missing[name] for name in names])
    patterns, pattern_of_row = distinct_rows(cells[included & cells.any(axis=1)])
    counts = np.bincount(pattern_of_row)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_PATTERNS]
    return Counter({tuple(compress(names, patterns[each])): int(counts[each]) for each in commonest})
