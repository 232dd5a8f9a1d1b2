"""Counts the rows removed from each arm of a comparison, that is, from each level of the focus."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from reportgen.arrays import Mask
from reportgen.data.blocks import Block
from reportgen.terms import Formula

Lost = Counter[tuple[str, str]]  # numbers of rows, by the focus's level and the reason for removal


def count_lost(formula: Formula, block: Block, factors: tuple[str, ...], reasons: Mapping[str, Mask]) -> Lost:
    """Count a block's removed rows by (treatment arm, first of the `reasons` that applies).

    The arms are the levels of the predictor of interest. A numeric one is counted at 0 and 1, since it is not yet known
    whether it has other values.
    """
    lost: Lost = Counter()
    if (name := formula.focus_column) is None:
        return lost
    counted = np.zeros(block.count, bool)
    for reason, rows in reasons.items():
        at = np.flatnonzero(rows & ~counted)
        counted |= rows
        if name in factors:
            levels, codes = block.levels[name].names, block.levels[name].codes[at]
            counts = np.bincount(codes[codes >= 0], minlength=len(levels)).tolist()
        else:
            levels, counts = ["0", "1"], [int((block.numbers[name][at] == value).sum()) for value in (0, 1)]
        for level, count in zip(levels, counts, strict=True):
            lost[level, reason] += count
    return +lost


def lost_by_code(lost: Lost, codes: Mapping[str, int] | None) -> dict[int, dict[str, int]]:
    """Regroup the counts of removed rows by the level's code. `codes` is None for a numeric focus."""
    return {
        code: {reason: count for (own, reason), count in sorted(lost.items()) if own == level}
        for level, code in (codes or {"0": 0, "1": 1}).items()
    }
