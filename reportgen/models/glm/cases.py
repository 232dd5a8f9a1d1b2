"""A sample's rows as a likelihood reads them: from memory where they are few, and otherwise by a pass."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import Any, Protocol

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.data.rows import Rows
from reportgen.design.matrix import Design
from reportgen.numerics.least_squares import Solution
from reportgen.resampling.groups import Grouping
from reportgen.resampling.samples import Sample


@dataclass(frozen=True)
class Cases:
    x: Floats
    y: Floats
    offset: Floats
    times: Floats  # how often the sample has each

    @classmethod
    def of(cls, design: Design, rows: Rows, columns: Ints | None = None) -> "Cases":
        x = design.matrix(rows.values, columns, response=False)
        return cls(x, design.observed(rows.values), design.offset(rows.values), np.ones(rows.count))

    def take(self, times: Ints) -> "Cases":
        rows = slice(None) if times.all() else np.flatnonzero(times)
        return Cases(self.x[rows], self.y[rows], self.offset[rows], times[rows].astype(np.float64))

    @cached_property
    def reach(self) -> float:
        """The largest length of a row of X."""
        return float(np.sqrt(np.einsum("ij,ij->i", self.x, self.x).max(initial=0)))


class CaseSource(Protocol):
    """`x` comes in the basis of Q of the unweighted columns, so sums of products stay well conditioned."""

    def total(self, visit: Callable[[Cases], Any]) -> Any:
        """The sum of what `visit` gives for each block."""


@dataclass(frozen=True)
class HeldCases:
    cases: Cases

    @classmethod
    def of(cls, everything: Cases, basis: Solution) -> "HeldCases":
        """`everything` has all the design's columns."""
        x = everything.x if basis.rank == everything.x.shape[1] else everything.x[:, basis.columns]
        return cls(replace(everything, x=x @ basis.r_inverse))

    def total(self, visit: Callable[[Cases], Any]) -> Any:
        return visit(self.cases)


@dataclass(frozen=True)
class StreamedCases:
    design: Design
    sample: Sample
    basis: Solution | None  # None for the design's own columns

    def total(self, visit: Callable[[Cases], Any]) -> Any:
        population, counts = self.sample.population, None if self.sample.is_whole else self.sample.counts
        visit_block = partial(_visit_block, visit, self.design, self.basis, population.grouping, counts)
        return reduce(add, population.map(visit_block, "Fitting"))


def _visit_block(
    visit: Callable[[Cases], Any],
    design: Design,
    basis: Solution | None,
    grouping: Grouping,
    counts: Ints | None,
    rows: Rows,
) -> Any:
    def visit_slice(part: Rows) -> Any:
        times = np.ones(part.count) if counts is None else counts[grouping.labels(part)].astype(np.float64)
        cases = Cases.of(design, part, basis.columns if basis else None)
        return visit(replace(cases, x=cases.x @ basis.r_inverse if basis else cases.x, times=times))

    if counts is not None:
        rows = rows.take(np.flatnonzero(counts[grouping.labels(rows)]))
    return reduce(add, map(visit_slice, rows.in_slices(basis.rank if basis else design.width)))
