"""The rows that samples are drawn from, and the passes that reduce them to groups."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import numpy as np

from reportgen.arrays import Ints, Mask
from reportgen.data.dataset import Passes
from reportgen.data.rows import RowMatrix, Rows
from reportgen.resampling.groups import Grouping, Groups, order_by_group

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Population:
    """The rows that folds and resamples are drawn from. A sensitivity check may omit a few rows, or add some."""

    passes: Passes
    grouping: Grouping
    omitted: Ints = field(default_factory=lambda: np.empty(0, np.int64))  # sorted row indices
    added: Rows | None = None  # each with its group as a key
    # The groups of all the rows, once `reduce` has made them. The populations that omit some rows share this.
    reduced: dict[tuple[RowMatrix, Grouping], Groups] = field(default_factory=dict)

    def map(self, visit: Callable[[Rows], T], task: str) -> Iterator[T]:
        """Yield what `visit` returns for each block of rows. `task` names this pass in the progress display."""
        yield from self.passes(partial(_visit_without, visit, self.omitted), task)
        if self.added:
            yield visit(self.added)

    def fetch(self, indices: Ints) -> Rows:
        """Return the rows at these indices, which must be sorted."""
        return Rows.join(list(self.passes(partial(_pick, indices), "Finding rows")))

    def reduce(self, matrix: RowMatrix, width: int) -> Groups:
        """Return each group's R factor of `matrix(rows)`. Leaving rows out changes only the groups that had them."""
        whole, changed = self.reduced.get((matrix, self.grouping)), np.ones(self.grouping.count, bool)
        if whole and len(self.omitted) and not self.added:
            changed = np.isin(np.arange(len(changed)), self.grouping.labels(self.fetch(self.omitted)))
        groups = Groups.combine(self.map(partial(_reduce, self.grouping, changed, matrix, width), "Fitting"))
        if not (len(self.omitted) or self.added):
            self.reduced[matrix, self.grouping] = groups
        return Groups.combine([whole.only(~changed), groups]) if whole and not changed.all() else groups

    def without(self, indices: Ints) -> "Population":
        return replace(self, omitted=np.sort(indices))

    def with_rows(self, rows: Rows, present: Ints) -> "Population":
        """Return the population with these rows added, each to its cluster's resampling group or one in `present`."""
        clusters = rows.keys.get("cluster")
        groups = present[(np.arange(rows.count) if clusters is None else clusters) % len(present)]
        if clusters is not None and not self.grouping.folds_given:
            known = clusters < self.grouping.units
            groups[known] = self.grouping.assign(clusters[known])
        return replace(self, added=replace(rows, keys={**rows.keys, "group": groups}))


def _visit_without(visit: Callable[[Rows], T], omitted: Ints, rows: Rows) -> T:
    return visit(rows.without(omitted))


def _pick(indices: Ints, rows: Rows) -> Rows:
    return rows.take(rows.locate(indices))


def _reduce(grouping: Grouping, wanted: Mask, matrix: RowMatrix, width: int, rows: Rows) -> Groups:
    """Return the R factor of `matrix(rows)` for each `wanted` resampling group in one block of rows.

    It goes a slice at a time, since categorical columns can make the design matrix far wider than the block.
    """
    labels = grouping.labels(rows)
    at = np.flatnonzero(wanted[labels])
    if grouping.slots < grouping.units:
        at = at[order_by_group(labels[at])]
    ordered = replace(rows, keys={**rows.keys, "group": labels}).take(at)
    return Groups.combine(
        Groups.of_rows(matrix(part), part.keys["group"], grouping.count) for part in ordered.in_slices(width)
    )
