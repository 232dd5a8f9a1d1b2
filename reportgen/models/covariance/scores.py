"""Scores, which are the rows of Q times their residuals, summed by cluster or by period."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.numerics.distinct import distinct
from reportgen.numerics.keyed import add_rows, sum_by_key

_WAITING_CELLS = 3_000_000

_Part = tuple[Ints, Floats]  # distinct keys in order, and a row for each


@dataclass(frozen=True)
class ScoreSums:
    """Parts are merged only once half as many rows wait as are held, so that many clusters cost no more than a few."""

    parts: tuple[_Part, ...]

    @classmethod
    def of(cls, keys: Ints, scores: Floats) -> "ScoreSums":
        return cls((sum_by_key(keys, scores),))

    def __add__(self, later: "ScoreSums") -> "ScoreSums":
        parts = self.parts + later.parts
        held, *waiting = (scores.size for _, scores in parts)
        return ScoreSums((_merged(parts),) if sum(waiting) > max(held / 2, _WAITING_CELLS) else parts)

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
    if len(parts) == 1:
        return parts[0]
    keys, places = distinct(np.concatenate([own for own, _ in parts]))
    (_, held), *later = parts
    totals, start = np.zeros((len(keys), held.shape[1])), len(held)
    totals[places[:start]] = held
    for _, sums in later:
        add_rows(totals, places[start : (start := start + len(sums))], sums)
    return keys, totals
