"""One block of rows, as the passes see it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.arrow import Array

# A numeric column is float64. A categorical one is integer codes into its `ColumnSummary.levels`.
Values = Mapping[str, NDArray[Any]]
Chosen = Ints | slice  # some of the rows

_SLICE_CELLS = 300_000


class LazyColumns(Mapping[str, NDArray[Any]]):
    """Each is made when it is first asked for, so that a pass which takes a few rows, or a slice, makes only those."""

    def __init__(self, names: Iterable[str], make: Callable[[str, Chosen], NDArray[Any]]) -> None:
        self._made: dict[str, NDArray[Any] | None] = dict.fromkeys(names)
        self._make = make

    def __getitem__(self, name: str) -> NDArray[Any]:
        if (column := self._made[name]) is None:
            column = self._made[name] = self._make(name, slice(None))
        return column

    def __contains__(self, name: object) -> bool:
        return name in self._made

    def __iter__(self) -> Iterator[str]:
        return iter(self._made)

    def __len__(self) -> int:
        return len(self._made)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def at(self, chosen: Chosen) -> Values:
        return {name: self._make(name, chosen) if made is None else made[chosen] for name, made in self._made.items()}


def values_at(columns: Values, chosen: Chosen) -> Values:
    if isinstance(columns, LazyColumns):
        return columns.at(chosen)
    return {name: column[chosen] for name, column in columns.items()}


@dataclass(frozen=True)
class Rows:
    """Some of the used rows, which have no missing value and no zero weight. A pass sees them a block at a time."""

    places: Ints  # among all the used rows
    values: Values  # the response's, predictors', weights' and exposure's columns, untransformed
    # By role ("cluster", "fold", "time", "absorb:COLUMN", "by:COLUMN"): each row's code, from 0, in the sorted order of
    # that column's values.
    keys: Mapping[str, Ints]
    ids: Callable[[Ints], list[str]] | None = None  # of a whole block's rows; text is made only on request
    times: Floats | None = None  # of holdout rows alone, on the scale of `KeyLabels.times`

    @property
    def count(self) -> int:
        return len(self.places)

    def locate(self, places: Ints) -> Ints:
        """Where those of these sorted places that a whole block holds stand in it."""
        first, last = np.searchsorted(places, [self.places[0], self.places[-1] + 1])
        return np.asarray(places[first:last] - self.places[0])

    def take(self, at: Ints) -> "Rows":
        """Consecutive rows, which most passes ask for, are not copied."""
        consecutive = len(at) and at[-1] - at[0] == len(at) - 1 and (np.diff(at) == 1).all()
        return self._at(slice(at[0], at[-1] + 1) if consecutive else at)

    def _at(self, chosen: Chosen) -> "Rows":
        values, keys = values_at(self.values, chosen), values_at(self.keys, chosen)
        return Rows(self.places[chosen], values, keys, times=None if self.times is None else self.times[chosen])

    def without(self, places: Ints) -> "Rows":
        """A whole block, less those of these sorted places that it holds."""
        omitted = self.locate(places) if len(places) else places
        return self.take(np.delete(np.arange(self.count), omitted)) if len(omitted) else self

    def in_slices(self, width: int, cells: int = _SLICE_CELLS) -> Iterator["Rows"]:
        return (self._at(part) for part in spans(self.count, width, cells))

    @classmethod
    def join(cls, parts: Sequence["Rows"]) -> "Rows":
        return cls(
            np.concatenate([part.places for part in parts]),
            {name: np.concatenate([part.values[name] for part in parts]) for name in parts[0].values},
            {role: np.concatenate([part.keys[role] for part in parts]) for role in parts[0].keys},
            times=np.concatenate(times)
            if (times := [part.times for part in parts if part.times is not None])
            else None,
        )


RowMatrix = Callable[[Rows], Floats]  # some rows' weighted [X y]


def is_gap(column: NDArray[Any]) -> Mask:
    """A missing number is NaN, and a missing level has the code -1."""
    return np.asarray(np.isnan(column) if column.dtype.kind == "f" else column < 0)


def spans(count: int, width: int, cells: int = _SLICE_CELLS) -> list[slice]:
    """Runs of rows whose design matrix has about this many cells. There is always one, though it may be empty."""
    pieces = 1 + count // max(4 * width, cells // width)
    return [slice(piece * count // pieces, (piece + 1) * count // pieces) for piece in range(pieces)]


def slices(at: Ints, width: int, cells: int = _SLICE_CELLS) -> list[Ints]:
    return [at[span] for span in spans(len(at), width, cells)]


@dataclass(frozen=True)
class NewRows:
    """Rows to predict, all of them, whatever they hold. An unusable cell is NaN, or code -1."""

    ids: Array  # of text
    values: Values
    problems: dict[int, str]  # by place in the block: why that row cannot be predicted
    times: Floats | None = None  # where the model has a time, and the rows have that column. Dates are days since 1970
