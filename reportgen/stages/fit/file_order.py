"""Detection of what a file is sorted by. Sorting makes neighbouring rows alike although they are independent."""

from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np

from reportgen.arrays import Floats
from reportgen.data.rows import Rows
from reportgen.models.autocorrelation import Series
from reportgen.results.thresholds import CLEAR_DEPARTURE, SERIAL_CORRELATION
from reportgen.stages.context import Context

# Groups of under five rows, sorted, do not make neighbours alike. So at most this share of steps start a new group.
_NEW_GROUPS = 0.2
# The step back to a group's start is at least this many times a step within it, where a series' setbacks are small.
_RESTART = 2.5


@dataclass(frozen=True)
class Steps:
    """The count and total size of a column's changes from row to row, in its commoner direction and against it."""

    forward: float
    forward_length: float
    back: float
    back_length: float

    @classmethod
    def of(cls, totals: Floats) -> "Steps":
        ups, downs = totals[:2], totals[2:]
        return cls(*ups, *downs) if ups[0] >= downs[0] else cls(*downs, *ups)

    @property
    def one_way(self) -> bool:
        return self.forward > 0 and self.back == 0

    @property
    def is_sorted(self) -> bool:
        """Whether the column is sorted, either wholly or within groups of rows."""
        if not self.back:
            return self.one_way
        restarts = self.back_length / self.back >= _RESTART * self.forward_length / self.forward
        return restarts and self.back <= _NEW_GROUPS * (self.forward + self.back)


@dataclass(frozen=True)
class FileOrder:
    by_response: bool
    by_predictors: list[str]  # numeric ones


def find_file_order(context: Context) -> FileOrder:
    """Return whether the file is sorted by its response, and which numeric predictors it is sorted by."""
    response, names = context.design.response.column, list(context.formula.predictor_columns)
    totals = np.sum(list(context.data.map(partial(_count_steps, response, names), "Finding the order")), axis=0)
    of_response = Steps.of(totals[0, 0])
    own, within = ({name: Steps.of(each) for name, each in zip(names, part, strict=True)} for part in totals[1:])
    by_predictors = [name for name in names if not context.design.columns[name].levels and own[name].is_sorted]
    # A response that grows with a sorted predictor, as with the year, only looks sorted.
    followed = any(own[name].forward >= of_response.forward and own[name].back <= of_response.back for name in names)
    grouped = any(
        within[name].one_way and own[name].forward + own[name].back <= _NEW_GROUPS * context.n for name in names
    )
    grouped = grouped or (bool(context.design.columns[response].zero_one) and _only_the_outcome_persists(context))
    return FileOrder((of_response.is_sorted or grouped) and not (by_predictors and followed), by_predictors)


def _only_the_outcome_persists(context: Context) -> bool:
    """Return whether, given a binary response, no predictor is autocorrelated.

    A binary response that is sorted within groups looks like a series that seldom switches. But its predictors are then
    unlike their neighbours, and so the order does nothing to a slope's error.
    """
    response, names = context.design.response.column, list(context.formula.predictor_columns)
    means = np.sum(list(context.data.map(partial(_sums_by_outcome, response, names), "Finding the order")), axis=0)
    means = means[1:] / means[0]
    blocks = list(context.data.map(partial(_series_given_outcome, response, names, means), "Finding the order"))
    series = [reduce(add, parts) for parts in zip(*blocks, strict=True)]
    level = CLEAR_DEPARTURE / max(len(series), 1)
    return not any(each.lag_one > SERIAL_CORRELATION and each.p_value < level for each in series)


def _sums_by_outcome(response: str, names: list[str], rows: Rows) -> Floats:
    outcomes = rows.values[response].astype(np.int64)
    return np.array([np.bincount(outcomes, each, 2) for each in (None, *(rows.values[name] for name in names))])


def _series_given_outcome(response: str, names: list[str], means: Floats, rows: Rows) -> list[Series]:
    outcomes = rows.values[response].astype(np.int64)
    return [Series.of(rows.values[name] - mean[outcomes]) for name, mean in zip(names, means, strict=True)]


def _count_steps(response: str, names: list[str], rows: Rows) -> Floats:
    """Return the counts and total sizes of rises and falls between consecutive rows, to detect a sorted file.

    The shape is (3, predictors, 4). The first axis has the response's steps, the predictor's own, and the response's
    where the predictor stays the same.
    """
    steps, totals = np.diff(rows.values[response]), np.zeros((3, len(names), 4))
    totals[0] = _ups_and_downs(steps)
    for index, name in enumerate(names):
        own = np.diff(rows.values[name])
        totals[1:, index] = _ups_and_downs(own), _ups_and_downs(steps[own == 0])
    return totals


def _ups_and_downs(steps: Floats) -> list[float]:
    return [(steps > 0).sum(), np.maximum(steps, 0).sum(), (steps < 0).sum(), np.maximum(-steps, 0).sum()]
