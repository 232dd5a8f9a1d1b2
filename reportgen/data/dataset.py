"""Defines `Dataset`: a table that has been parsed once, and whose used rows are fixed."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

from reportgen.arrays import Ints
from reportgen.data.deriving.followers import Followers
from reportgen.data.keys import KeyLabels
from reportgen.data.policy import Rollout
from reportgen.data.rows import Rows
from reportgen.data.series import Timeline
from reportgen.results.data import ColumnSummary, Reading, RowAccount
from reportgen.results.findings import Finding
from reportgen.results.survey import SurveyDesign
from reportgen.spec.models import Spec
from reportgen.terms import Formula, Term, Transform

T = TypeVar("T")


class Passes(Protocol):
    """Runs a pass over the data: a function is applied to each block of rows."""

    def __call__(self, visit: Callable[[Rows], T], task: str) -> Iterator[T]:
        """Apply `visit` to every block, wherever the blocks are, and yield the results in the file's order."""


def all_rows(passes: Passes, task: str) -> Rows:
    """Return all the rows of a pass together in memory, without their ids."""
    return Rows.join(list(passes(_without_ids, task)))


def _without_ids(rows: Rows) -> Rows:
    return replace(rows, ids=None)  # which would keep the whole block, and cannot be sent from a worker


@dataclass(frozen=True)
class ChangedPasses:
    """Passes that apply `change` to each block before the visitor sees it, wherever the block is kept."""

    passes: Passes
    change: Callable[[Rows], Rows]

    def __call__(self, visit: Callable[[Rows], T], task: str) -> Iterator[T]:
        return self.passes(partial(_visit_changed, visit, self.change), task)


def _visit_changed(visit: Callable[[Rows], T], change: Callable[[Rows], Rows], rows: Rows) -> T:
    return visit(change(rows))


@dataclass(frozen=True)
class HoldoutRows:
    """The rows held out to score the model.

    The rows have `times`, and their only keys are "by:COLUMN", with the code -1 for a group that no used row has.
    """

    count: int  # the rows that can be scored, which are those that `map` passes over
    unscorable: int  # with a missing or impossible value, or a level that no used row has
    map: Passes


@dataclass(frozen=True)
class Sampling:
    """What a survey's design adds to a dataset."""

    design: SurveyDesign
    units: tuple[int, ...]  # the number of sampling units in the whole file, for each code of the key "stratum"
    mean_weight: float  # over the used rows
    evenness: float  # the share of those rows that a variance in effect rests on: (Σw²)² / (n Σw⁴)
    unweighted: Mapping[str, ColumnSummary]  # as `Dataset.columns`, whose means and SDs are weighted


@dataclass(frozen=True)
class Dataset:
    """The data of one analysis: summaries of its rows and columns, and passes over the used rows."""

    spec: Spec  # with the file's own spelling of each column, how the file was read, and what the data decided
    formula: Formula
    reading: Reading
    rows: RowAccount
    lost_by_arm: Mapping[int, dict[str, int]]  # removed rows, by the code of the focus's level and then by reason
    columns: Mapping[str, ColumnSummary]  # of the response, predictors, weights and exposure
    followers: Followers
    centres: Mapping[tuple[str, Transform | None], float]  # by `Part.base`, for the columns with `center: true`
    key_counts: Mapping[str, int]  # the number of distinct values of each key, by role (see `Rows.keys`)
    key_sizes: Mapping[str, Ints]  # the number of used rows at each code of each key
    key_labels: Mapping[str, KeyLabels]
    holdout: HoldoutRows | None
    # Rows excluded by id that the model could use: complete, and with known levels. A cluster that no used row has is
    # numbered after the rest.
    put_back: Rows | None
    findings: tuple[Finding, ...]
    map: Passes
    unimputed: Passes  # the same rows, with missing predictors left missing
    missing_patterns: Counter[tuple[str, ...]]  # counts of non-excluded rows, by the columns that they lack
    # Returns the complete cases for these terms. Given True, it also keeps rows that lack only imputable predictors.
    complete_in: Callable[["Dataset", tuple[Term, ...], bool], "Dataset | None"]
    without_singletons: Callable[[Ints], "Dataset"]  # drops the used rows at these sorted indices
    # Returns the dataset of the spec with a patch laid over it, from the file that is already parsed.
    patched: Callable[[Mapping[str, Any]], "Dataset"]
    used_in_file: Callable[[], Ints]  # returns the used rows' indices among all the file's rows
    second_files: Mapping[str, Path]  # of the holdout and the forecast, by their sections of the spec
    timeline: Timeline | None  # under `time`, where the response is an amount or a count
    imputations: tuple[Callable[[Rows], Rows], ...] = ()  # each applies one imputation; `map` shows the first
    sampling: Sampling | None = None  # under `survey`
    rollout: Rollout | None = None  # a policy in a panel, which the `staggered` safeguard finds

    @property
    def is_staggered(self) -> bool:
        """Whether the data have a policy that units adopt at different times, for the imputation estimator."""
        return self.rollout is not None and self.rollout.is_staggered
