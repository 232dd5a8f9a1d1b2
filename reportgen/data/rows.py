"""One block of rows, as the passes see it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from reportgen.arrays import Ints
from reportgen.data.arrow import Array

# A numeric column is float64. A categorical one is integer codes into its `ColumnSummary.levels`.
Values = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Rows:
    """The used rows of one block: at least one, with no missing value and no zero weight."""

    start: int  # how many used rows come before this block
    count: int
    values: Values  # the response's, predictors' and weights' columns, untransformed
    clusters: Ints | None  # each row's cluster, from 0, in the sorted order of the clusters' names
    folds: Ints | None  # the same for the fold column
    ids: Callable[[Ints], list[str]]  # the ids at these places in the block; text is made only on request


@dataclass(frozen=True)
class NewRows:
    """Rows to predict, all of them, whatever they hold. An unusable cell is NaN, or code -1."""

    ids: Array  # of text
    values: Values
    problems: dict[int, str]  # by place in the block: why that row cannot be predicted
