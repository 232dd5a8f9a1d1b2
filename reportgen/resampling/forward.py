"""Forward validation: train on the past, test on the next stretch of time, several times over."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from reportgen.arrays import Ints
from reportgen.data.rows import Rows
from reportgen.resampling.groups import Grouping
from reportgen.resampling.population import Population
from reportgen.resampling.samples import Sample
from reportgen.resampling.splits import Split

_TESTED_SHARE = 0.6  # of the stretches. A model trained on under 40% would say little about the final one


def stretch_starts(rows_by_time: Ints, stretches: int, parameters: int) -> tuple[int, ...]:
    """Return the index of the first period of each test stretch. All have equally many periods, counted from the end.

    The earliest are left out while the rows before them are few for the model, but never the last.
    """
    times, before = len(rows_by_time), np.cumsum(rows_by_time)
    length = max(1, round(times / stretches))
    count = min(math.floor(_TESTED_SHARE * times / length + 0.5), (times - 1) // length)
    starts = [times - length * back for back in range(count, 0, -1)]
    enough = min(2 * parameters, 0.7 * before[-1])
    return tuple([start for start in starts if before[start - 1] >= enough] or starts[-1:])


@dataclass(frozen=True)
class _ByStretch(Grouping):
    """An assignment of rows to groups by time window and fold, so that each training window still has its K folds."""

    starts: tuple[int, ...]

    @property
    def count(self) -> int:
        return (len(self.starts) + 1) * self.folds

    def labels(self, rows: Rows) -> Ints:
        stretches = np.searchsorted(self.starts, rows.keys["time"], side="right")
        return np.asarray(stretches * self.folds + super().labels(rows) % self.folds)


@dataclass(frozen=True, eq=False)
class Forward:
    """The splitter for time-series cross-validation, which tests each window of time on a fit to all earlier rows.

    A sample's own groups are random, or clusters that may cross time, so its rows are reduced afresh.
    """

    starts: tuple[int, ...]
    reduce: Callable[[Population], Sample]

    def split(self, sample: Sample) -> list[Split]:
        grouping = _ByStretch(**vars(sample.population.grouping), starts=self.starts)
        whole = self.reduce(replace(sample.population, grouping=grouping))
        stretch_of, tested = np.arange(grouping.count) // grouping.folds, np.arange(1, len(self.starts) + 1)
        trains = whole.subsamples(whole.counts * (stretch_of < tested[:, None]))
        tests = whole.subsamples(whole.counts * (stretch_of == tested[:, None]))
        return list(map(Split, tested.tolist(), trains, tests))
