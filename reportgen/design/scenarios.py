"""A scenario is the rows' design under a what-if: "had every row been treated", or "had each been a year older"."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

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


def set_to(design: Design, setting: Setting) -> Scenario:
    """Return the scenario in which every row has these values, and what is derived from them follows."""
    touched = design.columns_of(design.changed_by(*setting))[1:]
    if design.derived_from(*setting).any():
        return Moved(tuple(Move(name, 0, value) for name, value in setting.items()), touched)
    multiples, rests = design.factored(setting, touched)
    return Rescaled(touched, touched[multiples != 0], multiples[multiples != 0], rests[multiples != 0])


def raised_by(weights: Floats) -> Rescaled:
    """Every row's design columns, each by its weight."""
    columns = np.flatnonzero(weights)
    return Rescaled(columns[:0], columns, weights[columns], np.zeros_like(columns))


class Move(NamedTuple):
    """Each row's own value of a data column is multiplied by `times`, and then raised by `plus`."""

    name: str
    times: float = 1.0
    plus: float = 0.0


@dataclass(frozen=True)
class Moved:
    """The scenario's design columns are computed afresh, row by row, from the moved data columns."""

    moves: tuple[Move, ...]
    cleared: Ints

    @property
    def columns(self) -> Ints:
        return self.cleared

    @property
    def key(self) -> Hashable:
        return self.moves, self.cleared.tobytes()

    def matrix(self, design: Design, values: Values) -> Floats:
        """Return the scenario's columns, with NaN in the rows where a derived column would be undefined."""
        moved = {name: values[name] * times + plus for name, times, plus in self.moves}
        values, defined = design.followers.updated({**values, **moved}, moved)
        with np.errstate(divide="ignore"):  # the log of a derived column that has become zero
            matrix = design.matrix(values, self.cleared, response=False)
        matrix[~(defined & np.isfinite(matrix).all(axis=1))] = np.nan
        return matrix

    def added(self, design: Design, values: Values, x: Floats) -> Floats:
        """A row for which the scenario is undefined keeps its own values. `Change.possible` leaves it out."""
        matrix = self.matrix(design, values)
        return np.where(np.isnan(matrix), x[:, self.cleared], matrix)


@dataclass(frozen=True)
class Change:
    """From one scenario to another. In a linear model `weights`, the mean change of the design's row, tell it all."""

    weights: Floats
    before: Scenario
    after: Scenario
    possible: RowTest | None = None  # where the data allow the comparison for only some rows
