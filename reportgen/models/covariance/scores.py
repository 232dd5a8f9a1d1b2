"""Scores, which are the rows of Q times their residuals, summed by cluster or by period."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from reportgen.arrays import Floats, Ints

_WAITING_CELLS = 2_000_000

_Part = tuple[Ints, Floats]  # keys, and a row for each


@dataclass(frozen=True)
class ScoreSums:
    """Parts are merged only once as many rows wait as are held, so that many clusters cost no more than a few."""

    parts: tuple[_Part, ...]

    @classmethod
    def of(cls, keys: Ints, scores: Floats) -> "ScoreSums":
        shrinks = len(keys) > 0 and 2 * np.ptp(keys) < len(keys)
        return cls((_merged(((keys, scores),)) if shrinks else (keys, scores),))

    def __add__(self, later: "ScoreSums") -> "ScoreSums":
        parts = self.parts + later.parts
        held, *waiting = (scores.size for _, scores in parts)
        return ScoreSums((_merged(parts),) if sum(waiting) > max(held, _WAITING_CELLS) else parts)

    @cached_property
    def _total(self) -> _Part:
        return _merged(self.parts)

    @property
    def keys(self) -> Ints:
        """Distinct, and in order."""
        return self._total[0]

    @property
    def sums(self) -> Floats:
        return self._total[1]


def _merged(parts: tuple[_Part, ...]) -> _Part:
    keys, scores = (np.concatenate(each) for each in zip(*parts, strict=True))
    if (np.diff(keys) > 0).all():
        return keys, scores
    present = np.bincount(keys - keys.min()) > 0
    places = (np.cumsum(present) - 1)[keys - keys.min()]
    members = sparse.csc_array((np.ones(len(keys)), places, np.arange(len(keys) + 1)))
    return np.flatnonzero(present) + keys.min(), members @ scores
