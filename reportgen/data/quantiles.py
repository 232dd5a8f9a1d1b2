"""Exact quantiles of columns (R's type 7), in two passes over the rows and in little memory.

The first pass keeps evenly spaced values of each sorted block, which bracket every order statistic. The second counts
the values below each bracket, and collects the few inside it.
"""

from collections.abc import Mapping
from functools import partial

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.data.dataset import Passes
from reportgen.data.rows import Rows

_SPACING = 256  # the first pass keeps one value in so many

# The number of a block's values that are below a bracket, and the distinct ones inside it with their counts.
_Inside = tuple[int, Floats, Ints]


def quantiles(passes: Passes, shares: Mapping[str, Floats], task: str) -> dict[str, list[float]]:
    """Return the quantiles of each named column's values at its `shares`, from 0 to 1, leaving out missing values."""
    if not shares:
        return {}
    sketches = list(passes(partial(_sketch, list(shares)), task))
    positions, brackets = {}, {}
    for name, own in shares.items():
        counts, kept = zip(*(block[name] for block in sketches), strict=True)
        exact = own * (sum(counts) - 1)  # counted from 0
        positions[name] = np.where(np.isclose(1 + exact, 1 + exact.round(), rtol=1e-14, atol=0), exact.round(), exact)
        brackets[name] = _brackets(np.sort(np.concatenate(kept)), positions[name], len(sketches))
    blocks = list(passes(partial(_collect, brackets), task))
    return {
        name: [_quantile(position, [block[name][at] for block in blocks]) for at, position in enumerate(own.tolist())]
        for name, own in positions.items()
    }


def _sorted_values(name: str, rows: Rows) -> Floats:
    values = np.sort(rows.values[name])
    return values[: np.searchsorted(values, np.nan)]


def _sketch(names: list[str], rows: Rows) -> dict[str, tuple[int, Floats]]:
    """Return, for each column, the number of a block's values, and the last of every `_SPACING` of them in order."""
    ordered = ((name, _sorted_values(name, rows)) for name in names)
    return {name: (len(values), values[_SPACING - 1 :: _SPACING].copy()) for name, values in ordered}


def _brackets(kept: Floats, positions: Floats, blocks: int) -> Floats:
    """Return a row of two limits for each position, between which lie the order statistics on both sides of it.

    Each kept value stands for `_SPACING` that are no larger, and each block may have nearly as many more.
    """
    limits, passed = np.concatenate([[-np.inf], kept, [np.inf]]), (positions // _SPACING).astype(np.int64)
    return limits.take(np.column_stack([passed - blocks, passed + 2]), mode="clip")


def _collect(brackets: Mapping[str, Floats], rows: Rows) -> dict[str, list[_Inside]]:
    """Return, for each column and each of its brackets, what a block has below the bracket and inside it."""
    found: dict[str, list[_Inside]] = {}
    for name, limits in brackets.items():
        values = _sorted_values(name, rows)
        spans = zip(np.searchsorted(values, limits[:, 0]), np.searchsorted(values, limits[:, 1], "right"), strict=True)
        found[name] = [(start, *np.unique(values[start:end], return_counts=True)) for start, end in spans]
    return found


def _quantile(position: float, blocks: list[_Inside]) -> float:
    """Return the value at this position in the sorted column, interpolated between its two neighbours."""
    below, values, counts = zip(*blocks, strict=True)
    order = np.argsort(inside := np.concatenate(values))
    ends = sum(below) + np.cumsum(np.concatenate(counts)[order])
    low, high = inside[order[np.searchsorted(ends, [np.floor(position), np.ceil(position)], "right")]]
    return float(low + position % 1 * (high - low))
