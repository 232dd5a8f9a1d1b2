"""The protocol for searches, with their input (`Scope`) and their result (`Choice`)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from reportgen.arrays import Ints, Mask
from reportgen.design.matrix import Design
from reportgen.models.fit import Penalty
from reportgen.models.searching import SelectingEstimator
from reportgen.resampling.samples import Sample

# Why a search is made. The one that is reported records its steps and its rivals. The exact search gives up sooner in
# validation, and sooner still in a check or a bootstrap resample.
Purpose = Literal["report", "validate", "check"]


@dataclass(frozen=True)
class Scope:
    """The terms that a search may use and must keep, and the estimator that scores its candidates."""

    estimator: SelectingEstimator
    pool: Mask
    forced: Mask

    @property
    def design(self) -> Design:
        return self.estimator.design

    @property
    def columns(self) -> Ints:
        return self.design.columns_of(self.pool)

    def is_wide(self, n: int) -> bool:
        """Return whether n rows are too few for the full model."""
        return len(self.columns) >= n

    def largest_rank(self, n: int, spare_rows: int) -> int:
        """Return the largest rank that a search may reach: n - spare_rows, or n / 2 where there is no full model."""
        return n // 2 if self.is_wide(n) else n - spare_rows

    def addable(self, included: Mask) -> Mask:
        """Return the terms that each model may add: those outside it whose lower-order terms are all in it."""
        lacks_a_part = ~included @ self.design.needs.T if self.design.has_compound else np.False_
        return np.asarray(self.pool & ~included & ~lacks_a_part)

    def droppable(self, included: Mask) -> Mask:
        """Return the terms that each model may drop: those that are not forced, and that no term of it contains."""
        is_needed = included @ self.design.needs if self.design.has_compound else np.False_
        return np.asarray(included & ~self.forced & ~is_needed)


@dataclass(frozen=True)
class TermMove:
    """One step of a stepwise search: the term that it added or dropped, and the fit afterwards."""

    action: Literal["add", "drop"]
    term: int
    p_value: float  # of the term's test when the move was decided; NaN for a term that adds no rank
    deviance: float  # of the model after the move
    rank: int
    cv_error: float


@dataclass(frozen=True)
class Choice:
    """The terms that a search selected on one sample, and how it reached them."""

    terms: Mask
    moves: tuple[TermMove, ...] = ()
    penalty: Penalty | None = None  # lasso and ridge
    for_focus: Mask | None = None  # the terms that double selection added, since they predict the focus
    rivals: Mask | None = None  # the next best models, where the search itself finds them
    complete: bool = True  # false where an exact search ran out of work


class Search(Protocol):
    def batch_size(self, sample: Sample) -> int:
        """Return how many samples like this one are best searched together."""

    def choose(self, samples: Sequence[Sample], scope: Scope, purpose: Purpose) -> list[Choice]:
        """Return the terms that the search selects on each sample."""
