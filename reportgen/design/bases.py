"""The bases that expand one data column into design columns: a number, dummy variables or a natural spline."""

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

    def column(self, values: NDArray[Any], member: Member) -> Floats: ...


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

    def column(self, values: NDArray[Any], member: Member) -> Floats:
        base = transformed(values, self.transform)
        return base - self.shift if self.shift else base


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

    def column(self, values: NDArray[Any], member: Member) -> Floats:
        return np.asarray(values == member, dtype=np.float64)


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

    def column(self, values: NDArray[Any], member: Member) -> Floats:
        curve, (first, *_, last) = self._curves[member or 0], self.knots
        inside = np.clip(values, first, last)
        return np.asarray(curve(inside) + (values - inside) * np.where(values < first, *curve([first, last], 1)))

    @property
    def bends(self) -> Floats:
        """The contrasts of the coefficients, one row for each inner knot, that are all zero for a straight line."""
        shares = (np.array(self.knots[1:-1]) - self.knots[0]) / (self.knots[-1] - self.knots[0])
        return np.column_stack([np.eye(len(shares)), -shares])

    @cached_property
    def _curves(self) -> list[Any]:
        from scipy.interpolate import CubicSpline  # slow to import

        return [CubicSpline(self.knots, heights, bc_type="natural") for heights in np.eye(len(self.knots))]


def basis_of(column: ColumnSummary, transform: Transform | None, shift: float) -> TermBasis:
    """Return a column's basis, built from its summary and its shift, both of which model.json stores."""
    if transform == "spline":
        return NaturalSpline(column.knots)
    return Indicators(column.levels, column.reference) if column.levels else Numeric(transform, shift)
