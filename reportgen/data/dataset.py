"""A table that has been parsed once, with its rows fixed."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar

from reportgen.arrays import Ints
from reportgen.data.deriving.followers import Followers
from reportgen.data.keys import KeyLabels
from reportgen.data.rows import Rows
from reportgen.results.data import ColumnSummary, Reading, RowAccount
from reportgen.results.findings import Finding
from reportgen.spec.models import Spec
from reportgen.terms import Formula, Term, Transform

T = TypeVar("T")


class Passes(Protocol):
    def __call__(self, visit: Callable[[Rows], T], task: str) -> Iterator[T]:
        """Apply `visit` to every block, wherever the blocks are, and yield the results in the file's order."""


@dataclass(frozen=True)
class ChangedPasses:
    """Each block is changed before a pass sees it, wherever the block is."""

    passes: Passes
    change: Callable[[Rows], Rows]

    def __call__(self, visit: Callable[[Rows], T], task: str) -> Iterator[T]:
        return self.passes(partial(_visit_changed, visit, self.change), task)


def _visit_changed(visit: Callable[[Rows], T], change: Callable[[Rows], Rows], rows: Rows) -> T:
    return visit(change(rows))


@dataclass(frozen=True)
class Holdout:
    """Its rows have `times`, and of the keys only "by:COLUMN", with -1 for a group that no used row has."""

    count: int  # the rows that can be scored, which are those that `map` passes over
    unscorable: int  # with a missing or impossible value, or a level that no used row has
    map: Passes
    path: Path | None  # where it is a second file


@dataclass(frozen=True)
class Dataset:
    spec: Spec  # with the file's own spelling of each column, how the file was read, and what the data decided
    formula: Formula
    reading: Reading
    rows: RowAccount
    lost_by_arm: Mapping[int, dict[str, int]]  # by the code of the focus's level, and then by reason
    columns: Mapping[str, ColumnSummary]  # the response's, predictors', weights' and exposure's
    followers: Followers
    centres: Mapping[tuple[str, Transform | None], float]  # by `Part.base`, for the columns with `center: true`
    key_counts: Mapping[str, int]  # how many values each of the rows' keys has
    key_sizes: Mapping[str, Ints]  # the used rows at each code
    key_labels: Mapping[str, KeyLabels]
    holdout: Holdout | None
    # Rows excluded by id that the model could use: complete, and with known levels. A cluster that no used row has is
    # numbered after the rest.
    put_back: Rows | None
    findings: tuple[Finding, ...]
    map: Passes
    unfilled: Passes  # the same rows, with any gaps in their predictors left open
    missing_patterns: Counter[tuple[str, ...]]  # the rows that no rule excludes, by the columns that they lack
    # The rows that have these terms' columns or, given True, those that lack nothing else.
    complete_in: Callable[["Dataset", tuple[Term, ...], bool], "Dataset | None"]
    without_singletons: Callable[[Ints], "Dataset"]  # takes their sorted places among the used rows
    fillings: tuple[Callable[[Rows], Rows], ...] = ()  # one for each imputation. `map` shows the first
