"""The rows that a likelihood is summed over: held in memory where they are few, and otherwise read in passes."""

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
    """Some rows as arrays for a likelihood: the design matrix, the response, the offset and the frequency weights."""

    x: Floats
    y: Floats
    offset: Floats
    times: Floats  # how many times each row is in the sample, multiplied by any sampling weight

    @classmethod
    def of(cls, design: Design, rows: Rows, columns: Ints | None = None) -> "Cases":
        x = design.matrix(rows.values, columns, response=False)
        return cls(x, design.observed(rows.values), design.offset(rows.values), design.sampling_weights(rows.values))

    def take(self, times: Ints) -> "Cases":
        """Return the rows with these frequencies, leaving out those of frequency zero."""
        rows = slice(None) if times.all() else np.flatnonzero(times)
        return Cases(self.x[rows], self.y[rows], self.offset[rows], times[rows] * self.times[rows])

    @cached_property
    def reach(self) -> float:
        """The largest Euclidean norm of a row of X."""
        return float(np.sqrt(np.einsum("ij,ij->i", self.x, self.x).max(initial=0)))


class CaseSource(Protocol):
    """A sample's rows, block by block. `x` is the Q of the unweighted columns, which keeps X'WX well conditioned."""

    def total(self, visit: Callable[[Cases], Any]) -> Any:
        """Return the sum over the blocks of what `visit` returns for each."""


@dataclass(frozen=True)
class HeldCases:
    """A `CaseSource` of one block, which is held in memory."""

    cases: Cases

    @classmethod
    def of(cls, everything: Cases, basis: Solution) -> "HeldCases":
        """Return the rows in memory, with X converted from the design's columns to the orthonormal Q of `basis`."""
        return cls(replace(everything, x=everything.x[:, basis.columns] @ basis.r_inverse))

    def total(self, visit: Callable[[Cases], Any]) -> Any:
        return visit(self.cases)


@dataclass(frozen=True)
class StreamedCases:
    """A `CaseSource` that reads the data in a pass for each sum."""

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
        return visit(replace(cases, x=cases.x @ basis.r_inverse if basis else cases.x, times=times * cases.times))

    if counts is not None:
        rows = rows.take(np.flatnonzero(counts[grouping.labels(rows)]))
    return reduce(add, map(visit_slice, rows.in_slices(basis.rank if basis else design.width)))
