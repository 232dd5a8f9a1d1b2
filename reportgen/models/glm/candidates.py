"""A search's candidates on the exact likelihood, as R's `step` scores them."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import fields

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.errors import ModelError
from reportgen.models.estimator import Candidates, Scores
from reportgen.models.glm.likelihood import Candidate, Likelihood, Quadratic
from reportgen.models.updating import UpdatedCandidates
from reportgen.numerics.least_squares import solve
from reportgen.resampling.samples import Sample
from reportgen.resampling.splits import search_folds

# Where a pass is less work than this, refitting every candidate is quicker than ruling some out.
_WORTH_SCREENING = 3e5
# About a minute of one core. On more rows than this it grows with them, as any pass does.
WORK_LIMIT = 1.3e11
_ROWS_WITHIN_LIMIT = 100_000


class ExactCandidates:
    """Of one sample. A candidate is refitted, unless the present model's quadratic shows that it cannot win."""

    def __init__(self, likelihood: Likelihood, sample: Sample, included: Mask, cross_validate: bool) -> None:
        self._likelihood, self._sample, self._cross_validate = likelihood, sample, cross_validate
        design = self._design = likelihood.design
        # Ranks do not depend on the weights, and are safest without them.
        self._ranks = UpdatedCandidates(design, [sample], lambda each: each.r_factor, included[None], False)
        self._fitted: dict[bytes, Candidate] = likelihood.candidates if sample is likelihood.whole else {}
        self._work_by_step: dict[Hashable, float] = {}  # counted even where an earlier search has done it
        self._present = self._fit(included, likelihood.rough_start)

    @property
    def included(self) -> Mask:
        return self._ranks.included

    @property
    def work(self) -> float:
        return sum(self._work_by_step.values())

    def now(self) -> Scores:
        deviance, cv_error = self._exact(self.included[0])
        return Scores(np.array([[deviance]]), self._ranks.now().rank, np.array([[cv_error]]))

    def try_moves(self, wanted: Mask, adding: bool, needs: Mask | None = None, exact: bool = False) -> Scores:
        now, rank = self.now(), self._ranks.try_moves(wanted, adding, needs).rank
        changing = wanted & (rank != now.rank)
        if not exact and (quadratic := self._quadratic()):
            return self._bounded(quadratic, rank, changing, adding, needs)
        if self._sample is self._likelihood.whole:
            self._refuse_too_long(int(changing.sum()), adding)
        deviance, cv_error = np.full(rank.shape, now.deviance), np.full(rank.shape, now.cv_error)
        for term in np.flatnonzero(changing):
            terms = self.included[0].copy() if needs is None else self.included[0] | needs[term]
            terms[term] = adding
            deviance[0, term], cv_error[0, term] = self._exact(terms)
        return Scores(deviance, rank, cv_error)

    def _refuse_too_long(self, refits: int, adding: bool) -> None:
        """A backward search's steps shrink, and add up to about a third of the terms times its present one."""
        sample = self._sample
        refits *= 1 + self._cross_validate * sample.population.grouping.folds
        steps = 1 if adding else max(1, self.included.sum() / 3)
        ahead = refits * steps * self._present.work
        if self.work + ahead > WORK_LIMIT * max(1, sample.n / _ROWS_WITHIN_LIMIT):
            raise ModelError(
                f"Searching {len(self._design.terms):,} terms on the exact likelihood of {sample.n:,} rows would take "
                "too long. Use `strategy: lasso` or `none`, search forward by `bic`, or list fewer terms."
            )

    def move(self, terms: Ints, adding: bool) -> None:
        if terms[0] >= 0:
            self._ranks.move(terms, adding)
            self._present = self._fit(self.included[0])

    def _quadratic(self) -> Quadratic | None:
        """The deviance of all the columns, expanded about the present model. None where that would not help."""
        likelihood, present = self._likelihood, self._present
        work = likelihood.work_of_a_pass(self._sample, self._design.width)
        if present.separated or self._cross_validate or work <= _WORTH_SCREENING:
            return None
        if present.quadratic is None:
            everything = likelihood.surface(likelihood.all_terms, self._sample)
            expansion = everything.expand(present.coefficients)
            least_information = max(float(np.linalg.eigvalsh(expansion.information)[0]), 1e-300)
            present.quadratic = everything.r_factor(expansion), expansion.reach**2 / least_information
        self._work_by_step["quadratic", self.included.tobytes()] = work
        return present.quadratic

    def _bounded(self, about: Quadratic, rank: Ints, changing: Mask, adding: bool, needs: Mask | None) -> Scores:
        """Both families are self-concordant: moving no linear predictor by more than r changes no weight by more than
        a factor of exp(r). And r² is at most the quadratic's change times the largest x' H⁻¹ x."""
        now, (r_factor, largest_form) = self.now(), about
        quadratic = UpdatedCandidates(self._design, [self._sample], lambda _: r_factor, self.included, False)
        change = (quadratic.try_moves(changing, adding, needs).deviance - quadratic.now().deviance) * changing
        move = np.sqrt(np.abs(change) * min(largest_form, 1e100))
        below = above = np.where(move < 1, np.abs(change) * np.expm1(np.minimum(move, 1)), np.inf)
        if not adding:  # from a maximum, the bounds can be integrated along the move (Bach, 2010)
            below = np.abs(change) * (1 - _mean_curvature(-move))
            above = np.where(move < 100, np.abs(change) * (_mean_curvature(np.minimum(move, 100)) - 1), np.inf)
        slacks = (np.where(changing, slack + 1e-6, 0) for slack in (below, above))
        return Scores(now.deviance + change, rank, np.full(rank.shape, now.cv_error), *slacks)

    def _exact(self, terms: Mask) -> tuple[float, float]:
        return self._fit(terms).deviance, self._cv_error(terms) if self._cross_validate else 0.0

    def _fit(self, terms: Mask, start_for: Callable[[Mask], Floats] | None = None) -> Candidate:
        if (key := terms.tobytes()) not in self._fitted:
            surface = self._likelihood.surface(terms, self._sample)
            maximum = surface.maximise((start_for or self._start_for)(terms))
            rank, coefficients = surface.basis.rank, surface.on_design(maximum.coefficients)
            work = 3e5 + rank**3 + (1 + maximum.passes) * self._likelihood.work_of_a_pass(self._sample, rank)
            self._fitted[key] = Candidate(coefficients, maximum.deviance, maximum.separated, work)
        self._work_by_step[key] = self._fitted[key].work
        return self._fitted[key]

    def _start_for(self, terms: Mask) -> Floats:
        """The present model's linear predictors, as nearly as these terms can give them."""
        present = self._present
        if present.separated:
            return self._likelihood.null_coefficients
        if present.quadratic:
            r_factor = present.quadratic[0]
        else:
            x = self._sample.r_factor[:, :-1]
            r_factor = np.column_stack([x, x @ present.coefficients])
        return solve(r_factor, self._design.columns_of(terms)).spread(self._design.width)

    def _cv_error(self, terms: Mask) -> float:
        likelihood, fitted, errors = self._likelihood, self._fit(terms), []
        start = likelihood.null_coefficients if fitted.separated else fitted.coefficients
        for fold in search_folds(self._sample):
            trained = likelihood.estimate_from(start, terms, fold.train)
            errors.append(likelihood.deviances(trained.coefficients[None], fold.test)[0] / fold.test.n)
            work = 5 * likelihood.work_of_a_pass(fold.train, trained.basis.rank)
            self._work_by_step[fold.label, terms.tobytes()] = work
        return float(np.mean(errors))


def _mean_curvature(move: Floats) -> Floats:
    """The deviance's rise over the quadratic's, where the log of the curvature changes evenly by so much."""
    move = np.where(np.abs(move) < 1e-5, np.copysign(1e-5, move), move)
    return np.asarray(2 * (np.expm1(move) - move) / move**2)


class JoinedCandidates:
    """Several samples, of which each part scores some."""

    def __init__(self, parts: Sequence[tuple[Candidates, list[int]]]) -> None:
        self._parts = parts
        self._order = np.argsort(np.concatenate([samples for _, samples in parts]))

    @property
    def included(self) -> Mask:
        return np.concatenate([part.included for part, _ in self._parts])[self._order]

    @property
    def work(self) -> float:
        return sum(part.work for part, _ in self._parts)

    def now(self) -> Scores:
        return self._joined([part.now() for part, _ in self._parts])

    def try_moves(self, wanted: Mask, adding: bool, needs: Mask | None = None, exact: bool = False) -> Scores:
        return self._joined([part.try_moves(wanted[own], adding, needs, exact) for part, own in self._parts])

    def move(self, terms: Ints, adding: bool) -> None:
        for part, own in self._parts:
            if (terms[own] >= 0).any():
                part.move(terms[own], adding)

    def _joined(self, parts: list[Scores]) -> Scores:
        def joined(name: str) -> np.ndarray:
            arrays = [np.broadcast_to(getattr(part, name), part.rank.shape) for part in parts]
            return np.concatenate(arrays)[self._order]

        return Scores(*(joined(field.name) for field in fields(Scores)))
