"""The rows that a likelihood is summed over: held in memory where they are few, and otherwise read in passes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import Any, Protocol

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.rows import Rows
from reportgen.design.matrix import Design
from reportgen.numerics.least_squares import Solution, norms
from reportgen.resampling.groups import Grouping
from reportgen.resampling.population import Population

# Up to this many rows times squared columns, X'WX costs little more than the weights W do.
CHEAP_INFORMATION = 4_000_000
_WORKING_COLUMNS = 10  # about how many numbers a likelihood works with for each row, beside X


@dataclass(frozen=True)
class Cases:
    """Some rows as arrays for a likelihood: the design matrix, the response, the offset and the prior weights."""

    x: Floats
    y: Floats
    offset: Floats
    times: Floats  # each row's sampling weight, or 1
    groups: Ints  # each row's resampling group, or 0 for every row where no fit tells the groups apart

    @classmethod
    def of(cls, design: Design, rows: Rows, columns: Ints | None = None, *, grouped: bool = False) -> "Cases":
        """Return these rows as arrays. If `grouped`, they must have their resampling groups as the key "group"."""
        x, values = design.matrix(rows.values, columns, response=False), rows.values
        groups = rows.keys["group"] if grouped else np.zeros(rows.count, np.int64)
        return cls(x, design.observed(values), design.offset(values), design.sampling_weights(values), groups)

    def in_groups(self, wanted: Mask) -> "Cases":
        """Return the rows of the resampling groups that are marked in `wanted`."""
        kept = wanted[self.groups]
        if kept.all():
            return self
        return Cases(self.x[kept], self.y[kept], self.offset[kept], self.times[kept], self.groups[kept])

    def weights(self, counts: Floats) -> Floats:
        """Return each row's weight in each sample, given a row for each sample of how often it has each group."""
        return counts.take(self.groups, axis=-1) * self.times

    @cached_property
    def reach(self) -> float:
        """The largest Euclidean norm of a row of X."""
        return float(norms(self.x.T).max(initial=0))

    def cross_products(self, weights: Floats) -> Floats:
        """Return X'WX for each row of weights."""
        if self._shares_products(len(weights)):
            products, _, column_of = self._products
            return (weights @ products).take(column_of, axis=1)
        weighted = (self.x * np.sqrt(each)[:, None] for each in weights)
        return np.array([each.T @ each for each in weighted])

    def quadratic_forms(self, matrices: Floats) -> Floats:
        """Return a row for each symmetric matrix M, with x'Mx for each row x of X."""
        if self._shares_products(len(matrices)):
            products, (first, second), _ = self._products
            return np.asarray(matrices[:, first, second] * (1 + (first != second)) @ products[:, :-1].T)
        return np.array([np.einsum("ij,ij->j", each @ self.x.T, self.x.T) for each in matrices])

    def _shares_products(self, fits: int) -> bool:
        """Return whether so many fits repay multiplying the pairs of columns once for them all."""
        rows, width = self.x.shape
        return bool(2 * fits > width > 1 and rows * width**2 <= CHEAP_INFORMATION)

    @cached_property
    def _products(self) -> tuple[Floats, tuple[Ints, Ints], Ints]:
        """The products of pairs of X's columns, the indices of those pairs, and each cell of X'X's column of products.

        Pairs whose product is zero in every row, as a factor's indicators are, share a last column of zeros.
        """
        first, second = np.nonzero(np.triu(np.abs(self.x.T) @ np.abs(self.x)))
        column_of = np.full((self.x.shape[1],) * 2, len(first))
        column_of[first, second] = column_of[second, first] = np.arange(len(first))
        products = np.zeros((len(first) + 1, len(self.x)))
        np.multiply(self.x.T[first], self.x.T[second], out=products[:-1])
        return products.T, (first, second), column_of


class CaseSource(Protocol):
    """Some rows, block by block. `x` is in a basis of the design's columns that keeps X'WX well conditioned."""

    def total(self, visit: Callable[[Cases], Any]) -> Any:
        """Return the sum over the blocks of what `visit` returns for each."""


@dataclass(frozen=True)
class HeldCases:
    """A `CaseSource` of one block, which is held in memory."""

    cases: Cases

    @classmethod
    def of(cls, everything: Cases, basis: Solution) -> "HeldCases":
        """Return the rows in memory, with X converted from all the design's columns to the basis."""
        return cls(_in_basis(replace(everything, x=everything.x[:, basis.columns]), basis))

    def total(self, visit: Callable[[Cases], Any]) -> Any:
        return visit(self.cases)


@dataclass(frozen=True)
class StreamedCases:
    """A `CaseSource` that reads the data in a pass for each sum."""

    design: Design
    population: Population
    basis: Solution | None  # None for the design's own columns
    wanted: Mask | None  # the resampling groups to read, or None for all the rows as one group

    def total(self, visit: Callable[[Cases], Any]) -> Any:
        visit_block = partial(_visit_block, visit, self.design, self.basis, self.population.grouping, self.wanted)
        return reduce(add, self.population.map(visit_block, "Fitting"))


def _visit_block(
    visit: Callable[[Cases], Any],
    design: Design,
    basis: Solution | None,
    grouping: Grouping,
    wanted: Mask | None,
    rows: Rows,
) -> Any:
    if wanted is not None:
        groups = grouping.labels(rows)
        rows = replace(rows, keys={"group": groups}).take(np.flatnonzero(wanted[groups]))
    parts = (
        Cases.of(design, part, basis.columns if basis else None, grouped=wanted is not None)
        for part in rows.in_slices((basis.rank if basis else design.width) + _WORKING_COLUMNS)
    )
    return reduce(add, (visit(_in_basis(cases, basis) if basis else cases) for cases in parts))


def _in_basis(cases: Cases, basis: Solution) -> Cases:
    """Return the rows with X R⁻¹ in place of X, whose first column is the intercept's."""
    inverse = basis.r_inverse
    if np.count_nonzero(inverse[1:]) >= len(inverse):
        return replace(cases, x=(inverse.T @ cases.x.T).T)  # X stays in columns
    x = cases.x * inverse.diagonal()  # the basis only scales and centres the columns
    x[:, 1:] += inverse[0, 1:]
    return replace(cases, x=x)
