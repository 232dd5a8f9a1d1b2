"""Splitters, which divide a sample's groups into pairs of training and test samples."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Protocol, cast

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.numerics.least_squares import merged
from reportgen.resampling.samples import Sample

_INNER_FOLDS = 5


@dataclass(frozen=True)
class Split:
    """One fold of a validation: its number, and its training and test samples."""

    label: int
    train: Sample
    test: Sample


class Splitter(Protocol):
    def split(self, sample: Sample) -> list[Split]:
        """Return the sample's pairs of training and test rows, for cross-validation.

        No row is in two test samples. The pairs may group the rows differently from the sample.
        """


def splits_of(sample: Sample, splitter: Splitter) -> list[Split]:
    """Return the splitter's splits of this sample, which are made once and kept with the sample."""
    if splitter not in sample.splits:
        sample.splits[splitter] = splitter.split(sample)
    return cast(list[Split], sample.splits[splitter])


def search_folds(sample: Sample) -> list[Split]:
    """Return the K folds on which `cv_mse` is scored and a penalty is chosen.

    The exact search's bound needs each training and test pair to make up all the rows.
    """
    return splits_of(sample, KFold(sample.population.grouping.folds))


@dataclass(frozen=True)
class KFold:
    """The splitter for K-fold cross-validation. A resample's copies of a row share a group, and so share a fold."""

    count: int

    def _labels(self, sample: Sample) -> Ints:
        """Return the fold of each group."""
        labels, present = np.arange(len(sample.counts)) % self.count, sample.counts > 0
        # Inside one of only two folds, the groups are dealt anew.
        return labels if len(np.unique(labels[present])) > 1 else np.cumsum(present) % _INNER_FOLDS

    def split(self, sample: Sample) -> list[Split]:
        fold_of = self._labels(sample)
        labels = np.unique(fold_of[sample.counts > 0])
        if len(labels) == 1:  # a single cluster: nothing can be held out
            return [Split(int(labels[0]), sample, sample)]
        held = sample.counts * (fold_of == labels[:, None])
        tests = sample.subsamples(held)
        if sample.quick_reducer:
            trains = sample.subsamples(sample.counts - held)
        else:  # merging the folds' R factors is much quicker than a QR of the groups for each fold
            r_factors = _all_but_each([test.r_factor for test in tests])
            trains = list(map(sample.with_counts, sample.counts - held, r_factors))
        return list(map(Split, labels.tolist(), trains, tests))


def _all_but_each(parts: list[Floats]) -> list[Floats]:
    """Return, for each R factor, that of all the others: those before it, merged with those after it."""
    before, after = list(accumulate(parts[:-1], merged)), list(accumulate(parts[:0:-1], merged))[::-1]
    return [after[0], *map(merged, before[:-1], after[1:]), before[-1]]
