"""The candidate models of a GLM's stepwise search, scored on the exact likelihood as by R's `step`."""

from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.models.glm.irls import RESAMPLED, ROUGH
from reportgen.models.glm.likelihood import FittedCandidate, Likelihood
from reportgen.models.searching import Scores
from reportgen.models.updating import UpdatedCandidates
from reportgen.resampling.samples import Sample
from reportgen.resampling.splits import search_folds

# A bootstrap resample takes a drop to cost at least the first of these times Wald's statistic, and an addition to gain
# at most the second times the score statistic.
_LEAST_OF_WALD, _MOST_OF_SCORE = 0.6, 1.6
# Under separation many models have the same limit, and they must tie. So must a resample's deviances this close.
_TIED = 4 * RESAMPLED


class ExactCandidates:
    """The `Candidates` of a GLM. Each is refitted, unless a bound on its deviance rules it out.

    For bootstrap resamples (`resampled`), the fits stop sooner and the bounds are rules of thumb.
    """

    def __init__(
        self, likelihood: Likelihood, samples: Sequence[Sample], included: Mask, cross_validate: bool, resampled: bool
    ) -> None:
        self._likelihood, self._samples, self._cross_validate = likelihood, samples, cross_validate
        self._design, self._resampled, self._tolerance = likelihood.design, resampled, RESAMPLED if resampled else ROUGH
        # Ranks do not depend on the weights, and are safest without them.
        self._ranks = UpdatedCandidates(self._design, samples, attrgetter("r_factor"), included, False, not resampled)
        self._fitted: list[dict[bytes, FittedCandidate]] = [
            likelihood.candidates if sample is likelihood.whole else {} for sample in samples
        ]
        self._cv_errors: dict[tuple[int, bytes], float] = {}
        # By sample and term, the deviance without that term when it was last fitted. Further drops can only raise it.
        self._floors = np.zeros(included.shape)
        # By sample, the quadratic from which its fits start: that about its present model, once there is one.
        self._nearby = likelihood.quadratics_near(included, samples)
        self._present = self._fit(np.arange(len(samples)), included)

    @property
    def included(self) -> Mask:
        return self._ranks.included

    def now(self) -> Scores:
        deviance = np.array([[present.deviance] for present in self._present])
        cv_error = self._cross_validated(np.arange(len(self._samples)), self.included)[:, None]
        return Scores(deviance, self._ranks.now().rank, cv_error)

    def try_moves(self, wanted: Mask, adding: bool, needs: Mask | None = None, exact: bool = False) -> Scores:
        now, rank = self.now(), self._ranks.try_moves(wanted, adding, needs).rank
        changing = wanted & (rank != now.rank)
        deviance, cv_error = (np.repeat(each, rank.shape[1], axis=1) for each in (now.deviance, now.cv_error))
        if not changing.any():
            return Scores(deviance, rank, cv_error)
        self._expand_present(np.flatnonzero(changing.any(axis=1)))
        if not (exact or self._cross_validate):
            low, high = self._bounds(deviance, changing, adding, needs)
            deviance = np.where(np.isfinite(high), (low + high) / 2, low)
            return Scores(deviance, rank, cv_error, deviance - low, high - deviance)
        samples, terms = np.nonzero(changing)
        models = self.included[samples] | (False if needs is None else needs[terms])
        models[np.arange(len(terms)), terms] = adding
        deviance[changing] = [each.deviance for each in self._fit(samples, models)]
        cv_error[changing] = self._cross_validated(samples, models)
        if self._resampled:
            deviance = np.where(np.abs(deviance - now.deviance) < _TIED, now.deviance, deviance)
        if not adding:
            self._floors[changing] = deviance[changing]
        return Scores(deviance, rank, cv_error)

    def move(self, terms: Ints, adding: bool) -> None:
        self._ranks.move(terms, adding)
        self._floors[adding & (terms >= 0)] = 0
        self._present = self._fit(np.arange(len(terms)), self.included)

    def _expand_present(self, samples: Ints) -> None:
        """Find the quadratic about the present model of each of these samples, where it is not yet known."""
        if new := [at for at in samples.tolist() if self._present[at].quadratic is None]:
            centres = np.array([self._present[at].coefficients for at in new])
            is_bounded = not (self._resampled or self._cross_validate)
            found = self._likelihood.quadratics([self._samples[at] for at in new], centres, forms=is_bounded)
            for at, r_factor, largest_form in zip(new, *found, strict=True):
                self._present[at].quadratic = r_factor, np.inf if self._present[at].separated else largest_form
        for at, present in enumerate(self._present):
            if present.quadratic:
                self._nearby[at] = present.quadratic[0]

    def _bounds(self, now: Floats, changing: Mask, adding: bool, needs: Mask | None) -> tuple[Floats, Floats]:
        """Return lower and upper bounds on the deviance after adding, or dropping, each term marked in `changing`.

        Each array has a row for each sample searched and a column for each term. `now` has the present deviances.
        """
        low, high = np.zeros(now.shape) if adding else np.maximum(now, self._floors), np.full(now.shape, np.inf)
        forms = np.array([present.quadratic[1] if present.quadratic else np.inf for present in self._present])
        if len(at := np.flatnonzero(changing.any(axis=1) & (self._resampled | np.isfinite(forms)))):
            working = [replace(self._samples[each], r_factor=self._nearby[each]) for each in at.tolist()]
            quadratic = UpdatedCandidates(
                self._design, working, attrgetter("r_factor"), self.included[at], False, not self._resampled
            )
            change = (quadratic.try_moves(changing[at], adding, needs).deviance - quadratic.now().deviance) * changing[
                at
            ]
            if self._resampled:
                least, most = change * (_MOST_OF_SCORE if adding else _LEAST_OF_WALD), np.full(change.shape, np.inf)
            else:
                least, most = _bounds_on_change(change, forms[at, None], adding)
            low[at], high[at] = np.maximum(low[at], now[at] + least - 1e-6), now[at] + most + 1e-6
        low -= _TIED * self._resampled
        return np.where(changing, low, now), np.where(changing, high, now)

    def _fit(self, samples: Ints, models: Mask) -> list[FittedCandidate]:
        """Return, for each i, the GLM of the terms `models[i]` fitted on sample number `samples[i]`, with caching."""
        keys = [(at, terms.tobytes()) for at, terms in zip(samples.tolist(), models, strict=True)]
        if new := [index for index, (at, key) in enumerate(keys) if key not in self._fitted[at]]:
            likelihood = self._likelihood  # under cross-validation, the folds need finite fits to start from
            fit_each = likelihood.estimate_each if self._cross_validate else likelihood.maximise_each
            found = fit_each(self._samples, samples[new], models[new], self._nearby, self._tolerance)
            for index, fit in zip(new, map(FittedCandidate, *found), strict=True):
                self._fitted[keys[index][0]][keys[index][1]] = fit
        return [self._fitted[at][key] for at, key in keys]

    def _cross_validated(self, samples: Ints, models: Mask) -> Floats:
        """Return, for each i, the cross-validated deviance per row of `models[i]` on sample number `samples[i]`."""
        if not self._cross_validate:
            return np.zeros(len(samples))
        keys = [(at, terms.tobytes()) for at, terms in zip(samples.tolist(), models, strict=True)]
        if new := [index for index, key in enumerate(keys) if key not in self._cv_errors]:
            errors = self._fold_errors(samples[new], models[new])
            self._cv_errors.update(zip((keys[index] for index in new), errors.tolist(), strict=True))
        return np.array([self._cv_errors[key] for key in keys])

    def _fold_errors(self, samples: Ints, models: Mask) -> Floats:
        """Fit each model on every training fold of its sample, and return the mean of the folds' test deviances."""
        likelihood, fitted = self._likelihood, self._fit(samples, models)
        owners = np.array([at for at in np.unique(samples) for _ in search_folds(self._samples[at])])
        folds = [fold for at in np.unique(samples) for fold in search_folds(self._samples[at])]
        trains, (fold_of, model_of) = [fold.train for fold in folds], np.nonzero(owners[:, None] == samples)
        shares = np.sqrt([train.n / self._samples[at].n for at, train in zip(owners, trains, strict=True)])
        nearby, terms = shares[:, None, None] * self._nearby[owners], models[model_of]
        # A resample takes the folds of a separated model to be separated too, and starts them from its own Firth fit.
        trained = np.array([each.coefficients for each in fitted])[model_of]
        known = np.array([self._resampled and each.separated for each in fitted])[model_of]
        trained[known] = likelihood.firth_each(trains, fold_of[known], terms[known], trained[known], self._tolerance)
        trained[~known] = likelihood.estimate_each(trains, fold_of[~known], terms[~known], nearby, self._tolerance)[0]
        by_fold = np.split(trained, np.cumsum(np.bincount(fold_of))[:-1])
        errors = [likelihood.deviances(own, fold.test) / fold.test.n for own, fold in zip(by_fold, folds, strict=True)]
        return np.bincount(model_of, np.concatenate(errors)) / np.bincount(model_of)


def _bounds_on_change(change: Floats, largest_form: Floats, adding: bool) -> tuple[Floats, Floats]:
    """Return bounds on the true change in a deviance from adding, or dropping, a term, given its quadratic's `change`.

    Both families are self-concordant: moving no linear predictor by more than r changes no weight by more than a factor
    of exp(r). And r² is at most the quadratic's change times `largest_form`, the largest x' H⁻¹ x of any row.
    """
    move = np.sqrt(np.abs(change * largest_form))
    if adding:
        slack = np.where(move < 1, np.abs(change) * np.expm1(np.minimum(move, 1)), np.inf)
        return change - slack, change + slack
    # From a maximum, the bounds can be integrated along the move (Bach, 2010).
    most = np.where(move < 100, change * _mean_curvature(np.minimum(move, 100)), np.inf)
    return change * _mean_curvature(-move), most


def _mean_curvature(move: Floats) -> Floats:
    """Return 2 (exp(m) - 1 - m) / m² for m = `move`: the true rise in deviance over its quadratic approximation.

    That ratio holds where the log of the curvature changes evenly by m along the step.
    """
    move = np.where(np.abs(move) < 1e-5, np.copysign(1e-5, move), move)
    return np.asarray(2 * (np.expm1(move) - move) / move**2)
