"""Defines `Rows`, one block of rows as a pass sees it, and `NewRows`, a batch of rows to predict."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.arrow import Array

# A numeric column is float64. A categorical one is integer codes into its `ColumnSummary.levels`.
Values = Mapping[str, NDArray[Any]]

_SLICE_CELLS = 300_000


@dataclass(frozen=True)
class Rows:
    """A block of the data rows that the model is fitted on, as arrays by column.

    No row has a zero weight or, after imputation, a missing value. A pass over the data gets one block at a time.
    """

    indices: Ints  # the rows' indices among all the used rows
    values: Values  # the response's, predictors', weights' and exposure's columns, untransformed
    # By role ("cluster", "stratum", "fold", "time", "absorb:COLUMN", "by:COLUMN"): each row's code, from 0, in the
    # sorted order of that column's values.
    keys: Mapping[str, Ints]
    ids: Callable[[Ints], list[str]] | None = None  # returns the ids at these indices; only a whole block has it
    times: Floats | None = None  # of holdout rows alone, on the scale of `KeyLabels.times`

    @property
    def count(self) -> int:
        return len(self.indices)

    def locate(self, indices: Ints) -> Ints:
        """Convert sorted row indices in the whole dataset to indices within this block, dropping any outside it.

        The block must be whole, so that its rows are consecutive.
        """
        first, last = np.searchsorted(indices, [self.indices[0], self.indices[-1] + 1])
        return np.asarray(indices[first:last] - self.indices[0])

    def take(self, at: Ints) -> "Rows":
        """Return the rows at these indices within the block. Consecutive rows are not copied."""
        consecutive = len(at) and at[-1] - at[0] == len(at) - 1 and (np.diff(at) == 1).all()
        return self._at(slice(at[0], at[-1] + 1) if consecutive else at)

    def _at(self, chosen: Ints | slice) -> "Rows":
        values = {name: column[chosen] for name, column in self.values.items()}
        keys = {role: codes[chosen] for role, codes in self.keys.items()}
        return Rows(self.indices[chosen], values, keys, times=None if self.times is None else self.times[chosen])

    def without(self, indices: Ints) -> "Rows":
        """Return this block, which must be whole, without the rows at these sorted indices of the dataset."""
        omitted = self.locate(indices) if len(indices) else indices
        return self.take(np.delete(np.arange(self.count), omitted)) if len(omitted) else self

    def in_slices(self, width: int, cells: int = _SLICE_CELLS) -> Iterator["Rows"]:
        """Yield slices of the rows, each sized so that a matrix of `width` columns has about `cells` cells."""
        return (self._at(part) for part in spans(self.count, width, cells))

    @classmethod
    def join(cls, parts: Sequence["Rows"]) -> "Rows":
        times = [part.times for part in parts if part.times is not None]
        return cls(
            np.concatenate([part.indices for part in parts]),
            {name: np.concatenate([part.values[name] for part in parts]) for name in parts[0].values},
            {role: np.concatenate([part.keys[role] for part in parts]) for role in parts[0].keys},
            times=np.concatenate(times) if times else None,
        )


RowMatrix = Callable[[Rows], Floats]  # returns the weighted [X y] of some rows


def is_missing_value(column: NDArray[Any]) -> Mask:
    """Return a mask of a column's missing values: NaN for a number, and a negative code for a level."""
    return np.asarray(np.isnan(column) if column.dtype.kind == "f" else column < 0)


def spans(count: int, width: int, cells: int = _SLICE_CELLS) -> list[slice]:
    """Split `count` rows into slices whose matrix of `width` columns has about `cells` cells.

    There is always at least one slice, though it may be empty.
    """
    pieces = 1 + count // max(4 * width, cells // width)
    return [slice(piece * count // pieces, (piece + 1) * count // pieces) for piece in range(pieces)]


def slices(at: Ints, width: int, cells: int = _SLICE_CELLS) -> list[Ints]:
    """Split row indices `at` into chunks, each sized so that a matrix of `width` columns has about `cells` cells."""
    return [at[span] for span in spans(len(at), width, cells)]


@dataclass(frozen=True)
class NewRows:
    """A batch of rows to predict, none of which is dropped. An unusable cell is NaN, or has the code -1."""

    ids: Array  # of text
    values: Values
    problems: dict[int, str]  # by row index in the batch: why that row cannot be predicted
    times: Floats | None = None  # where the model has a time, and the rows have that column. Dates are days since 1970
