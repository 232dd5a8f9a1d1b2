"""A scenario is the rows' design under a what-if: "had every row been treated", or "had each been a year older"."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.rows import Values
from reportgen.design.matrix import Design, Setting

RowTest = Callable[[Values], Mask]


class Scenario(Protocol):
    """The `cleared` columns become zero, and then `added` is added to `columns`."""

    @property
    def cleared(self) -> Ints: ...

    @property
    def columns(self) -> Ints: ...

    @property
    def key(self) -> Hashable:
        """The same for equal scenarios."""

    def added(self, design: Design, values: Values, x: Floats) -> Floats: ...


@dataclass(frozen=True)
class Rescaled:
    """Each of its columns is a multiple of another, as when some data columns are set to one value in every row."""

    cleared: Ints
    columns: Ints
    multiples: Floats
    rests: Ints

    @property
    def key(self) -> Hashable:
        return tuple(each.tobytes() for each in (self.cleared, self.columns, self.multiples, self.rests))

    def added(self, design: Design, values: Values, x: Floats) -> Floats:
        return np.asarray(x[:, self.rests] * self.multiples)


def set_to(design: Design, setting: Setting) -> Rescaled:
    touched = design.columns_of(design.using(*setting))[1:]
    multiples, rests = design.factored(setting, touched)
    return Rescaled(touched, touched[multiples != 0], multiples[multiples != 0], rests[multiples != 0])


def raised_by(weights: Floats) -> Rescaled:
    """Every row's design columns, each by its weight."""
    columns = np.flatnonzero(weights)
    return Rescaled(columns[:0], columns, weights[columns], np.zeros_like(columns))


@dataclass(frozen=True)
class Moved:
    """Each row's own value of a numeric column, multiplied and then raised."""

    name: str
    cleared: Ints
    times: float = 1.0
    plus: float = 0.0

    @property
    def columns(self) -> Ints:
        return self.cleared

    @property
    def key(self) -> Hashable:
        return self.name, self.cleared.tobytes(), self.times, self.plus

    def added(self, design: Design, values: Values, x: Floats) -> Floats:
        moved = {**values, self.name: values[self.name] * self.times + self.plus}
        return design.matrix(moved, self.cleared, response=False)


@dataclass(frozen=True)
class Change:
    """From one scenario to another. In a linear model `weights`, the mean change of the design's row, tell it all."""

    weights: Floats
    before: Scenario
    after: Scenario
    possible: RowTest | None = None  # where the data allow the comparison for only some rows
