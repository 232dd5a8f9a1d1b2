"""The candidate models of a least-squares search, which are updated and not refitted."""

from collections.abc import Callable, Sequence

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.design.matrix import Design
from reportgen.models.cross_products import CrossProducts
from reportgen.models.moves import ModelUpdater, Trial
from reportgen.models.searching import Scores
from reportgen.models.wide_terms import MakeUpdater, WideTerms, wide_terms
from reportgen.models.workspace import Workspace
from reportgen.numerics.least_squares import rounding_floor
from reportgen.resampling.samples import Sample
from reportgen.resampling.splits import search_folds

Aim = Callable[[Sample], Floats]  # a sample's R factor, with what the search predicts as its last column


def fold_factors(sample: Sample, aim: Aim) -> list[tuple[Floats, Floats]]:
    """Return each fold's training and test R factors, scaled so that test errors sum to the cross-validated error.

    `aim` gives a sample's R factor with the column to be predicted last.
    """
    folds = search_folds(sample)
    return [(aim(fold.train), aim(fold.test) / np.sqrt(len(folds) * fold.test.total_weight)) for fold in folds]


def _quickest(trains: Sequence[Floats], tests: Sequence[Floats], owner: Ints, included: Mask) -> ModelUpdater:
    """Return an updater on cross-products where that is accurate, and otherwise one on an orthogonal factorisation."""
    return CrossProducts.where_safe(trains, owner, included) or Workspace(trains, tests, owner, included)


class UpdatedCandidates:
    """The `Candidates` of least squares. Under cross-validation each sample's model has a copy for each fold."""

    def __init__(
        self,
        design: Design,
        samples: Sequence[Sample],
        aim: Aim,
        included: Mask,
        cross_validate: bool,
        reported: bool = True,
    ):
        wholes = [(aim(sample), sample.r_factor[:0]) for sample in samples]
        folds_of = {sample: fold_factors(sample, aim) if cross_validate else [] for sample in set(samples)}
        self._copies = 1 + max(map(len, folds_of.values()))
        # The whole sample comes first. It has no held-out rows, so it also pads where a resample lacks a fold.
        pairs = [
            pair
            for sample, whole in zip(samples, wholes, strict=True)
            for pair in [whole] * (self._copies - len(folds_of[sample])) + folds_of[sample]
        ]
        self._floor = np.array([[rounding_floor(r_factor[:, -1])] for r_factor, _ in wholes])
        self._weight = np.array([[sample.total_weight] for sample in samples])
        self._absorbed = np.array([[sample.absorbed] for sample in samples])
        trains, tests = zip(*pairs, strict=True)
        make_updater: MakeUpdater = Workspace if reported or cross_validate else _quickest
        models, wide = (trains, tests, design.owner, included.repeat(self._copies, axis=0)), wide_terms(design.widths)
        self._updater = WideTerms(*models, wide, make_updater) if wide.any() else make_updater(*models)

    @property
    def included(self) -> Mask:
        return self._updater.included[:: self._copies]

    def now(self) -> Scores:
        return self._scores(self._updater.now())

    def try_moves(self, wanted: Mask, adding: bool, needs: Mask | None = None, exact: bool = False) -> Scores:
        return self._scores(self._updater.try_moves(np.flatnonzero(wanted.any(axis=0)), adding, needs))

    def move(self, terms: Ints, adding: bool) -> None:
        self._updater.move(np.repeat(terms, self._copies), adding)

    def _scores(self, trial: Trial) -> Scores:
        shape = (len(self._floor), self._copies, -1)
        rss = np.maximum(trial.rss.reshape(shape)[:, 0], self._floor)
        rank = trial.rank.reshape(shape)[:, 0] + self._absorbed
        cv_error = np.maximum(trial.held_out.reshape(shape).sum(axis=1), self._floor / self._weight)
        return Scores(rss, rank, cv_error)
