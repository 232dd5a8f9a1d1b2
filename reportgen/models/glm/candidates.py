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
        self._ranks = self._least_squares(samples, included)
        self._fitted: list[dict[bytes, FittedCandidate]] = [
            likelihood.candidates if sample is likelihood.whole else {} for sample in samples
        ]
        self._cv_errors: dict[tuple[int, bytes], float] = {}
        # By sample, the quadratic from which its fits start: that about its present model, once there is one.
        self._nearby = likelihood.quadratics_near(included, samples)
        self._present = self._fit(np.arange(len(samples)), included)
        self._on_quadratics: UpdatedCandidates | None = None  # least squares on them, which gives the bounds
        # By sample and term: the deviance without that term, at an earlier step. Later drops can only raise it.
        self._floors = np.zeros(included.shape)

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
        if self._on_quadratics is None:
            self._expand_present()
        if not (exact or self._cross_validate):
            least = self._least_deviances(deviance, changing, adding, needs)
            return Scores(np.where(changing, least, deviance), rank, cv_error, is_bound=changing)
        samples, terms = np.nonzero(changing)
        models = self.included[samples] | (False if needs is None else needs[terms])
        models[np.arange(len(terms)), terms] = adding
        deviance[changing] = [each.deviance for each in self._fit(samples, models)]
        if not adding:
            self._floors[changing] = deviance[changing]
        cv_error[changing] = self._cross_validated(samples, models)
        if self._resampled:
            deviance = np.where(np.abs(deviance - now.deviance) < _TIED, now.deviance, deviance * (deviance > _TIED))
        return Scores(deviance, rank, cv_error)

    def move(self, terms: Ints, adding: bool) -> None:
        self._ranks.move(terms, adding)
        self._floors[(terms >= 0) & adding] = 0
        self._present = self._fit(np.arange(len(terms)), self.included)
        if self._resampled and self._on_quadratics and not adding:  # a larger model's quadratic serves a rule of thumb
            self._on_quadratics.move(terms, adding)
        else:
            self._on_quadratics = None

    def _expand_present(self) -> None:
        """Find the quadratic about each sample's present model, and make it the start of that sample's fits."""
        if new := [at for at, present in enumerate(self._present) if present.quadratic is None]:
            centres = np.array([self._present[at].coefficients for at in new])
            is_bounded = not (self._resampled or self._cross_validate)
            found = self._likelihood.quadratics([self._samples[at] for at in new], centres, forms=is_bounded)
            for at, r_factor, largest_form in zip(new, *found, strict=True):
                present = self._present[at]
                present.quadratic, present.largest_form = r_factor, np.inf if present.separated else largest_form
        self._nearby = np.array([present.quadratic for present in self._present])

    def _least_deviances(self, now: Floats, changing: Mask, adding: bool, needs: Mask | None) -> Floats:
        """Return a lower bound on the deviance after adding, or dropping, each term marked in `changing`.

        Each array has a row for each sample searched and a column for each term. `now` has the present deviances.
        """
        if self._on_quadratics is None:
            working = [replace(sample, r_factor=own) for sample, own in zip(self._samples, self._nearby, strict=True)]
            self._on_quadratics = self._least_squares(working, self.included)
        change = self._on_quadratics.try_moves(changing, adding, needs).deviance - self._on_quadratics.now().deviance
        if self._resampled:
            change *= _MOST_OF_SCORE if adding else _LEAST_OF_WALD
        else:
            change = _least_change(change, np.array([[each.largest_form] for each in self._present]), adding)
        slack = _TIED if self._resampled else 1e-6  # for what the fits leave unconverged
        if adding:
            return np.asarray(np.fmax(now + change, 0) - slack)
        # About a model that separates every row, the quadratic tells nothing.
        return np.asarray(np.fmax(np.fmax(now + change * (now > _TIED), self._floors) - slack, now))

    def _least_squares(self, samples: Sequence[Sample], included: Mask) -> UpdatedCandidates:
        """Return the least-squares candidates on these samples' own R factors."""
        return UpdatedCandidates(self._design, samples, attrgetter("r_factor"), included, False, not self._resampled)

    def _fit(self, samples: Ints, models: Mask) -> list[FittedCandidate]:
        """Return, for each i, the GLM of the terms `models[i]` fitted on sample number `samples[i]`, with caching."""
        keys = [(at, terms.tobytes()) for at, terms in zip(samples.tolist(), models, strict=True)]
        if new := [index for index, (at, key) in enumerate(keys) if key not in self._fitted[at]]:
            found = self._likelihood.maximise_each(
                self._samples, samples[new], models[new], self._nearby, self._tolerance
            )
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
        likelihood = self._likelihood
        owners = np.array([at for at in np.unique(samples) for _ in search_folds(self._samples[at])])
        folds = [fold for at in np.unique(samples) for fold in search_folds(self._samples[at])]
        trains, (fold_of, model_of) = [fold.train for fold in folds], np.nonzero(owners[:, None] == samples)
        shares = np.sqrt([train.n / self._samples[at].n for at, train in zip(owners, trains, strict=True)])
        nearby, terms = shares[:, None, None] * self._nearby[owners], models[model_of]
        # A resample takes the folds of a separated model to be separated too, without a fit to find that out.
        known = np.array([self._resampled and each.separated for each in self._fit(samples, models)])[model_of]
        trained = np.zeros((len(terms), self._design.width))
        trained[known] = likelihood.firth_each(trains, fold_of[known], terms[known], self._tolerance)
        trained[~known] = likelihood.estimate_each(trains, fold_of[~known], terms[~known], nearby, self._tolerance)
        by_fold = np.split(trained, np.cumsum(np.bincount(fold_of))[:-1])
        errors = [likelihood.deviances(own, fold.test) / fold.test.n for own, fold in zip(by_fold, folds, strict=True)]
        return np.bincount(model_of, np.concatenate(errors)) / np.bincount(model_of)


@np.errstate(invalid="ignore")  # a separated fit's form is infinite, and its bound NaN
def _least_change(change: Floats, largest_form: Floats, adding: bool) -> Floats:
    """Return a lower bound on the change in deviance from adding, or dropping, a term, given its quadratic's `change`.

    Both families are self-concordant: moving no linear predictor by more than r changes no weight by more than a factor
    of exp(r). And r² is at most the quadratic's change times `largest_form`, the largest x' H⁻¹ x of any row.
    """
    move = np.maximum(np.sqrt(np.abs(change * largest_form)), 1e-5)
    if adding:
        return np.where(move < 1, change * np.exp(np.minimum(move, 1)), -np.inf)
    # From a maximum, the bound on the curvature can be integrated along the move (Bach, 2010).
    return np.asarray(change * 2 * (np.expm1(-move) + move) / move**2)
