"""The candidate models of a GLM's stepwise search, scored on the exact likelihood as by R's `step`."""

from collections.abc import Hashable, Sequence

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.models.glm.irls import ROUGH
from reportgen.models.glm.likelihood import FittedCandidate, Likelihood, Quadratic
from reportgen.models.glm.resamples import TOLERANCE, BatchedFits, is_resampled
from reportgen.models.searching import Scores
from reportgen.models.updating import UpdatedCandidates
from reportgen.numerics.least_squares import solve
from reportgen.resampling.samples import Sample
from reportgen.resampling.splits import search_folds

_RESAMPLE_TOLERANCE = 0.01  # of the deviance, for the folds of a bootstrap resample


class ExactCandidates:
    """The `Candidates` of a GLM. Each is refitted, unless a bound on its deviance rules it out."""

    def __init__(
        self,
        likelihood: Likelihood,
        samples: Sequence[Sample],
        included: Mask,
        cross_validate: bool,
        batched: BatchedFits | None = None,
    ) -> None:
        self._likelihood, self._samples, self._cross_validate = likelihood, samples, cross_validate
        self._design, self._batched = likelihood.design, None if cross_validate else batched
        # Ranks do not depend on the weights, and are safest without them.
        self._ranks = UpdatedCandidates(self._design, samples, lambda each: each.r_factor, included, False)
        self._fitted: list[dict[bytes, FittedCandidate]] = [
            likelihood.candidates if sample is likelihood.whole else {} for sample in samples
        ]
        self._cv_errors: dict[Hashable, float] = {}
        # By sample and term, the deviance without that term when it was last fitted. Further drops can only raise it.
        self._floors = np.zeros(included.shape)
        self._present = [FittedCandidate(None, np.inf)] * len(samples)
        self._present = self._fit(np.arange(len(samples)), included)

    @property
    def included(self) -> Mask:
        return self._ranks.included

    def now(self) -> Scores:
        deviance = np.array([[present.deviance] for present in self._present])
        cv_error = np.array([[self._cv_error(at, terms)] for at, terms in enumerate(self.included)])
        return Scores(deviance, self._ranks.now().rank, cv_error)

    def try_moves(self, wanted: Mask, adding: bool, needs: Mask | None = None, exact: bool = False) -> Scores:
        now, rank = self.now(), self._ranks.try_moves(wanted, adding, needs).rank
        changing = wanted & (rank != now.rank)
        deviance, cv_error = (np.repeat(each, rank.shape[1], axis=1) for each in (now.deviance, now.cv_error))
        if not (exact or self._cross_validate):
            low, high = self._bounds(deviance, changing, adding, needs)
            deviance = np.where(np.isfinite(high), (low + high) / 2, low)
            return Scores(deviance, rank, cv_error, deviance - low, high - deviance)
        samples, terms = np.nonzero(changing)
        models = self.included[samples] | (False if needs is None else needs[terms])
        models[np.arange(len(terms)), terms] = adding
        deviance[changing] = [each.deviance for each in self._fit(samples, models)]
        cv_error[changing] = list(map(self._cv_error, samples.tolist(), models))
        if not adding:
            self._floors[changing] = deviance[changing]
        return Scores(deviance, rank, cv_error)

    def move(self, terms: Ints, adding: bool) -> None:
        self._ranks.move(terms, adding)
        self._floors[adding & (terms >= 0)] = 0
        self._present = self._fit(np.arange(len(terms)), self.included)

    def _bounds(self, now: Floats, changing: Mask, adding: bool, needs: Mask | None) -> tuple[Floats, Floats]:
        """Return lower and upper bounds on the deviance after adding, or dropping, each term marked in `changing`.

        Each array has a row for each sample searched and a column for each term. `now` has the present deviances.
        """
        low, high = np.zeros(now.shape) if adding else np.maximum(now, self._floors), np.full(now.shape, np.inf)
        for at in np.flatnonzero(changing.any(axis=1)).tolist():
            if quadratic := self._quadratic(at):
                least, most = self._bounds_on_change(at, quadratic, changing[at], adding, needs)
                low[at], high[at] = np.maximum(low[at], now[at] + least - 1e-6), now[at] + most + 1e-6
        return np.where(changing, low, now), np.where(changing, high, now)

    def _quadratic(self, at: int) -> Quadratic | None:
        """Return the quadratic approximation to the deviance about the present model of sample number `at`.

        It covers all the design's columns, and is None where the model is separated or has no coefficients.
        """
        likelihood, sample, present = self._likelihood, self._samples[at], self._present[at]
        if present.coefficients is None or present.separated:
            return None
        if present.quadratic is None:
            everything = likelihood.surface(likelihood.all_terms, sample)
            expansion = everything.expand(present.coefficients)
            least_information = max(float(np.linalg.eigvalsh(expansion.information)[0]), 1e-100)
            present.quadratic = everything.r_factor(expansion), expansion.reach**2 / least_information
        return present.quadratic

    def _bounds_on_change(
        self, at: int, about: Quadratic, changing: Mask, adding: bool, needs: Mask | None
    ) -> tuple[Floats, Floats]:
        """Return bounds on the change in deviance of sample number `at` from adding, or dropping, each term.

        `about` is the deviance's quadratic approximation. Both families are self-concordant: moving no linear predictor
        by more than r changes no weight by more than a factor of exp(r). And r² is at most the quadratic's change times
        the largest x' H⁻¹ x.
        """
        r_factor, largest_form = about
        quadratic = UpdatedCandidates(self._design, [self._samples[at]], lambda _: r_factor, self.included[[at]], False)
        change = (quadratic.try_moves(changing[None], adding, needs).deviance - quadratic.now().deviance)[0] * changing
        move = np.sqrt(np.abs(change) * largest_form)
        if adding:
            slack = np.where(move < 1, np.abs(change) * np.expm1(np.minimum(move, 1)), np.inf)
            return change - slack, change + slack
        # From a maximum, the bounds can be integrated along the move (Bach, 2010).
        most = np.where(move < 100, change * _mean_curvature(np.minimum(move, 100)), np.inf)
        return change * _mean_curvature(-move), most

    def _fit(self, samples: Ints, models: Mask) -> list[FittedCandidate]:
        """Return, for each i, the GLM of the terms `models[i]` fitted on sample number `samples[i]`, with caching."""
        keys = [(at, terms.tobytes()) for at, terms in zip(samples.tolist(), models, strict=True)]
        new = [index for index, (at, key) in enumerate(keys) if key not in self._fitted[at]]
        if self._batched and new:
            fits = self._fit_together(self._batched, samples[new], models[new])
        else:
            fits = list(map(self._fit_alone, samples[new].tolist(), models[new]))
        for index, fit in zip(new, fits, strict=True):
            self._fitted[keys[index][0]][keys[index][1]] = fit
        return [self._fitted[at][key] for at, key in keys]

    def _fit_together(self, batched: BatchedFits, samples: Ints, models: Mask) -> list[FittedCandidate]:
        """Return the fit of each row of terms on its sample, by batched Newton steps that give only the deviance."""
        deviances = batched.deviances([self._samples[at] for at in samples], models)
        present = np.array([each.deviance for each in self._present])[samples]
        # Under separation many models have the same limit, and they must tie.
        deviances = np.where(np.abs(deviances - present) < TOLERANCE, present, deviances)
        return [FittedCandidate(None, deviance) for deviance in deviances.tolist()]

    def _fit_alone(self, at: int, terms: Mask) -> FittedCandidate:
        surface = self._likelihood.surface(terms, self._samples[at])
        maximum = surface.maximise(self._start_for(at, terms))
        return FittedCandidate(
            surface.on_design(maximum.last.coefficients if maximum.separated else maximum.coefficients),
            maximum.deviance,
            maximum.separated,
        )

    def _start_for(self, at: int, terms: Mask) -> Floats:
        """Return starting coefficients for these terms that best match the present fit on sample number `at`."""
        present = self._present[at]
        if present.coefficients is None:
            return self._likelihood.null_coefficients
        if present.quadratic:
            r_factor = present.quadratic[0]
        else:
            x = self._samples[at].r_factor[:, :-1]
            r_factor = np.column_stack([x, x @ present.coefficients])
        return solve(r_factor, self._design.columns_of(terms)).spread(self._design.width)

    def _cv_error(self, at: int, terms: Mask) -> float:
        """Return the cross-validated deviance per row of these terms, already fitted, on sample number `at`."""
        if not self._cross_validate:
            return 0.0
        likelihood, folds = self._likelihood, search_folds(self._samples[at])
        if (key := (at, terms.tobytes())) not in self._cv_errors:
            fitted, errors = self._fitted[at][terms.tobytes()], []
            start = (
                likelihood.null_coefficients if fitted.coefficients is None or fitted.separated else fitted.coefficients
            )
            tolerance = _RESAMPLE_TOLERANCE if is_resampled(self._samples[at]) else ROUGH
            for fold in folds:
                trained = likelihood.estimate_from(start, terms, fold.train, tolerance)
                errors.append(likelihood.deviances(trained.coefficients[None], fold.test)[0] / fold.test.n)
            self._cv_errors[key] = float(np.mean(errors))
        return self._cv_errors[key]


def _mean_curvature(move: Floats) -> Floats:
    """Return 2 (exp(m) - 1 - m) / m² for m = `move`: the true rise in deviance over its quadratic approximation.

    That ratio holds where the log of the curvature changes evenly by m along the step.
    """
    move = np.where(np.abs(move) < 1e-5, np.copysign(1e-5, move), move)
    return np.asarray(2 * (np.expm1(move) - move) / move**2)
