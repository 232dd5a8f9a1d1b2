"""The patterns of missing cells."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from reportgen.arrays import Mask

_MOST_PATTERNS = 1000  # of each block, so that scattered gaps in many columns cannot fill the memory


def count_patterns(missing: Mapping[str, Mask], included: Mask) -> Counter[tuple[str, ...]]:
    """The incomplete rows, by the columns that they lack."""
    names = [name for name, mask in missing.items() if mask.any()]
    if not names:
        return Counter()
    cells = np.column_stack([missing[name] for name in names])
    cells = cells[included & cells.any(axis=1)]
    packed = np.ascontiguousarray(np.packbits(cells, axis=1))
    _, firsts, counts = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_PATTERNS]
    return Counter(
        {tuple(names[at] for at in np.flatnonzero(cells[firsts[each]])): int(counts[each]) for each in commonest}
    )
