"""The protocol for updating least-squares models by one term at a time, and what its implementations share."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from reportgen.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Trial:
    """The RSS, rank and held-out squared error of several least-squares models, by model or by (model, term moved)."""

    rss: Floats
    rank: Ints
    held_out: Floats  # the sum of squared errors on the held-out rows

    def for_terms(self, count: int) -> "Trial":
        """Return a copy with each model's values repeated in `count` columns, one for each term to add or drop."""
        each = np.zeros(count, dtype=np.int64)
        return Trial(self.rss[:, None] + each, self.rank[:, None] + each, self.held_out[:, None] + each)


class ModelUpdater(Protocol):
    """Many least-squares models at once, each able to score and make any one-term move without a refit."""

    included: Mask  # by model and term

    def now(self) -> Trial:
        """Return the RSS, rank and held-out error of the model that each sample's stepwise search has reached."""

    def try_moves(self, terms: Ints, adding: bool, needs: Mask | None = None) -> Trial:
        """Return the fit of each model with each of these terms added, or dropped. Other terms get the present fit.

        With `needs`, each is added together with the terms that it needs.
        """

    def move(self, terms: Ints, adding: bool) -> None:
        """Add or drop one term in each model. A term of -1 leaves that model as it is."""


class TermColumns:
    """The design columns that belong to each term, and so move when it is added or dropped."""

    def __init__(self, owner: Ints, count: int) -> None:
        self.owner = owner
        self.widths = np.bincount(owner[1:], minlength=count)
        self.starts = 1 + np.cumsum(self.widths) - self.widths

    def inside(self, included: Mask) -> Mask:
        """Return a row for each model that marks its design columns, including the intercept."""
        return np.column_stack([included, np.ones(len(included), dtype=bool)])[:, self.owner]

    def by_width(self, terms: Ints, needs: Mask | None) -> Iterator[tuple[Ints, Ints]]:
        """Yield the terms grouped by their number of design columns: their indices, and a row of columns for each.

        With `needs`, a term's columns include those of its lower-order terms.
        """
        widths = self.widths[terms] + (0 if needs is None else needs[terms] @ self.widths)
        for width in np.flatnonzero(np.bincount(widths)):
            group = terms[widths == width]
            if needs is None:
                yield group, self.starts[group][:, None] + np.arange(width)
            else:
                moved = needs[group][:, self.owner[1:]] | (self.owner[1:] == group[:, None])
                yield group, 1 + np.nonzero(moved)[1].reshape(len(group), width)

    def one_by_one(self, terms: Ints) -> Iterator[tuple[Ints, Mask]]:
        """Yield the first design column of each model's term, then the second, and so on, with a mask of which exist.

        `terms` has the index of one term for each model, or -1 for none.
        """
        widths = self.widths[terms] * (terms >= 0)
        for offset in range(widths.max()):
            yield np.where(offset < widths, self.starts[terms] + offset, 0), offset < widths
