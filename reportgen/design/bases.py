"""The bases that expand one data column into design columns: a number, dummy variables or a natural spline."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from reportgen.arrays import Floats
from reportgen.results.data import ColumnSummary
from reportgen.terms import Transform
from reportgen.transforms import transformed

Member = int | None  # which of a basis's columns; None where it has just one


class TermBasis(Protocol):
    """The expansion of one data column into design columns, each of which is identified by a `Member`."""

    @property
    def members(self) -> tuple[Member, ...]: ...

    def label(self, member: Member) -> str | None:
        """Return the text in brackets in the coefficient's name, such as West in `Region[West]`, if there is any."""

    def expand(self, values: NDArray[Any]) -> Callable[[Member], Floats]:
        """Return a function that gives the design column of any member, for these values of the data column."""


@dataclass(frozen=True)
class Numeric:
    """The basis of a numeric column: its value, log or square root, minus a shift."""

    transform: Transform | None
    shift: float  # the column's mean if it is centred, or else its origin (see origins.py)

    @property
    def members(self) -> tuple[Member, ...]:
        return (None,)

    def label(self, member: Member) -> str | None:
        return None

    def expand(self, values: NDArray[Any]) -> Callable[[Member], Floats]:
        base = transformed(values, self.transform)
        return lambda _: base - self.shift if self.shift else base


@dataclass(frozen=True)
class Indicators:
    """Dummy variables for a categorical column, in treatment coding. Each member is a level's code."""

    levels: tuple[str, ...]
    reference: str | None

    @property
    def members(self) -> tuple[Member, ...]:
        others = tuple(code for code, level in enumerate(self.levels) if level != self.reference)
        return others or (0,)  # a single level is a constant, and is then reported as aliased

    def label(self, member: Member) -> str | None:
        return self.levels[member or 0]

    def expand(self, values: NDArray[Any]) -> Callable[[Member], Floats]:
        return lambda member: np.asarray(values == member, dtype=np.float64)


@dataclass(frozen=True)
class NaturalSpline:
    """A natural cubic spline (cubic between its knots, and straight beyond them) in the cardinal basis.

    A member is 1 at its own knot and 0 at the others, so its coefficient is the curve's height there above the first
    knot. It spans what R's `ns` does.
    """

    knots: tuple[float, ...]

    @property
    def members(self) -> tuple[Member, ...]:
        return tuple(range(1, len(self.knots)))

    def label(self, member: Member) -> str | None:
        return f"knot {(member or 0) + 1}"

    def expand(self, values: NDArray[Any]) -> Callable[[Member], Floats]:
        # A curve's height is the sum of its rises over the pieces between knots, each as far as the value reaches.
        knots, pieces = np.array(self.knots)[:, None], len(self.knots) - 1
        powers = np.empty((3 * pieces + 2, len(values)))
        reach, squares, cubes = powers[:-2].reshape(3, pieces, -1)
        np.subtract(values, knots[:-1], out=reach)
        np.minimum(reach[0], 0, out=powers[-2])
        np.maximum(values - knots[-1], 0, out=powers[-1])
        for piece, length in zip(reach, np.diff(self.knots), strict=True):
            piece.clip(0, length, out=piece)
        np.multiply(reach, reach, out=squares)
        np.multiply(squares, reach, out=cubes)
        heights = self._coefficients @ powers
        return lambda member: heights[(member or 0) - 1]

    @property
    def bends(self) -> Floats:
        """The contrasts of the coefficients, one row for each inner knot, that are all zero for a straight line."""
        shares = (np.array(self.knots[1:-1]) - self.knots[0]) / (self.knots[-1] - self.knots[0])
        return np.column_stack([np.eye(len(shares)), -shares])

    @cached_property
    def _coefficients(self) -> Floats:
        """A row for each member: the pieces' linear, square and cubic coefficients, and the slopes beyond the ends.

        They follow from the second derivatives at the knots, which solve the usual tridiagonal system and are zero at
        the two ends (Green and Silverman, 1994, section 2.1).
        """
        lengths = np.diff(self.knots)
        slopes = np.diff(np.eye(len(self.knots))[1:]) / lengths
        system = np.diag(2 * (lengths[:-1] + lengths[1:])) + np.diag(lengths[1:-1], 1) + np.diag(lengths[1:-1], -1)
        second = np.pad(np.linalg.solve(system, 6 * np.diff(slopes).T).T, [(0, 0), (1, 1)])
        linear = slopes - lengths * (2 * second[:, :-1] + second[:, 1:]) / 6
        last = slopes[:, -1] + lengths[-1] * second[:, -2] / 6
        return np.column_stack([linear, second[:, :-1] / 2, np.diff(second) / (6 * lengths), linear[:, 0], last])


def basis_of(column: ColumnSummary, transform: Transform | None, shift: float) -> TermBasis:
    """Return a column's basis, built from its summary and its shift, both of which model.json stores."""
    if transform == "spline":
        return NaturalSpline(column.knots)
    return Indicators(column.levels, column.reference) if column.levels else Numeric(transform, shift)
