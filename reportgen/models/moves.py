"""What the ways of updating least-squares models have in common."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from reportgen.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Trial:
    """By model, and for moves also by term."""

    rss: Floats
    rank: Ints
    held_out: Floats  # the sum of squared errors on the held-out rows

    def for_terms(self, count: int) -> "Trial":
        """A copy for each term, to be overwritten where a move is tried."""
        each = np.zeros(count, dtype=np.int64)
        return Trial(self.rss[:, None] + each, self.rank[:, None] + each, self.held_out[:, None] + each)


class ModelUpdater(Protocol):
    """Many least-squares models at once, each able to score and make any one-term move without a refit."""

    included: Mask  # by model and term

    def now(self) -> Trial: ...

    def try_moves(self, terms: Ints, adding: bool, needs: Mask | None = None) -> Trial:
        """What each of these terms would give, added to (or dropped from) each model. The rest are left as now.

        With `needs`, each is added together with the terms that it needs.
        """

    def move(self, terms: Ints, adding: bool) -> None:
        """Add or drop one term in each model. A term of -1 leaves that model as it is."""


class TermColumns:
    """Which design columns a move takes."""

    def __init__(self, owner: Ints, count: int) -> None:
        self.owner = owner
        self.widths = np.bincount(owner[1:], minlength=count)
        self.starts = 1 + np.cumsum(self.widths) - self.widths

    def inside(self, included: Mask) -> Mask:
        """By model, with the intercept."""
        return np.column_stack([included, np.ones(len(included), dtype=bool)])[:, self.owner]

    def by_width(self, terms: Ints, needs: Mask | None) -> Iterator[tuple[Ints, Ints]]:
        """The terms that move equally many columns, with a row of those columns for each."""
        widths = self.widths[terms] + (0 if needs is None else needs[terms] @ self.widths)
        for width in np.flatnonzero(np.bincount(widths)):
            group = terms[widths == width]
            if needs is None:
                yield group, self.starts[group][:, None] + np.arange(width)
            else:
                moved = needs[group][:, self.owner[1:]] | (self.owner[1:] == group[:, None])
                yield group, 1 + np.nonzero(moved)[1].reshape(len(group), width)

    def one_by_one(self, terms: Ints) -> Iterator[tuple[Ints, Mask]]:
        """The next column of each model's term, and the models that still have one."""
        widths = self.widths[terms] * (terms >= 0)
        for offset in range(widths.max()):
            yield np.where(offset < widths, self.starts[terms] + offset, 0), offset < widths
