"""Counterfactual design matrices, called scenarios: "had every row been treated", or "had each been a year older"."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.rows import Values
from reportgen.design.matrix import Design, Setting

RowTest = Callable[[Values], Mask]


class Scenario(Protocol):
    """A counterfactual edit of the design matrix: zero the `cleared` columns, and then add `added` to `columns`."""

    @property
    def cleared(self) -> Ints: ...

    @property
    def columns(self) -> Ints: ...

    @property
    def key(self) -> Hashable:
        """A hashable value that is the same for equal scenarios."""

    def added(self, design: Design, values: Values, x: Floats) -> Floats: ...


@dataclass(frozen=True)
class Rescaled:
    """A counterfactual design matrix in which column columns[i] gains multiples[i] times column rests[i].

    Setting some data columns to one value in every row has this form.
    """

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
    """Return the scenario that adds weights[j] to design column j in every row."""
    columns = np.flatnonzero(weights)
    return Rescaled(columns[:0], columns, weights[columns], np.zeros_like(columns))


class Move(NamedTuple):
    """A change to a data column: each row's value is multiplied by `times`, and then `plus` is added."""

    name: str
    times: float = 1.0
    plus: float = 0.0


@dataclass(frozen=True)
class Moved:
    """A scenario whose design columns are recomputed, row by row, from changed data columns."""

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
        """Return the design columns that this counterfactual changes, with the original `x` where they are undefined.

        `Change.possible` tells which rows those are.
        """
        matrix = self.matrix(design, values)
        return np.where(np.isnan(matrix), x[:, self.cleared], matrix)


@dataclass(frozen=True)
class Change:
    """A contrast between two scenarios. `weights` is the mean change of a design row, all that a linear model needs."""

    weights: Floats
    before: Scenario
    after: Scenario
    possible: RowTest | None = None  # selects the rows for which the data allow the comparison, if not all
