"""Scores, which are the rows of Q times their residuals, summed by cluster or by period."""

from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats, Ints


@dataclass(frozen=True)
class ScoreSums:
    keys: Ints  # distinct, and in order
    sums: Floats

    @classmethod
    def of(cls, keys: Ints, scores: Floats) -> "ScoreSums":
        if (np.diff(keys) > 0).all():
            return cls(keys, scores)
        order = np.argsort(keys, kind="stable")
        present, starts = np.unique(keys[order], return_index=True)
        return cls(present, np.add.reduceat(scores[order], starts))

    def __add__(self, later: "ScoreSums") -> "ScoreSums":
        return ScoreSums.of(np.concatenate([self.keys, later.keys]), np.concatenate([self.sums, later.sums]))
