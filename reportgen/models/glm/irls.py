"""Maximum likelihood by Newton's method, which under a canonical link is IRLS, and Firth's fit for separated data.

Each step is one pass. Coefficients here are in the basis of the cases' own columns.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.linalg import lapack

from reportgen.arrays import Floats
from reportgen.errors import ModelError
from reportgen.families import Family
from reportgen.models.glm.cases import Cases, CaseSource
from reportgen.numerics.least_squares import back_solve, invert, qr_r

# A fit has converged once the next step would lower the deviance by less than its tolerance, or than its rounding.
REPORTED = 1e-15
ROUGH = 1e-7  # the deviance is then right to about 1e-10, as that step's gain is taken off it
_ROUNDING = 1e-12  # of the deviance
# Separation is looked for where the deviance has stopped falling, while a linear predictor still moves or some
# direction has next to no information.
_FLAT, _STILL_MOVING, _NO_INFORMATION = 1e-10, 0.1, 1e-8
# A fit has stalled on rounding once so many steps in a row lower the deviance so little, and the next promises little.
_IDLE_STEPS, _IDLE_FALL, _NEAR_MAXIMUM = 4, 1e-8, 1e-4
_CERTAIN = 1e-6  # a row whose fitted mean is this close to its outcome of 0 or 1 is predicted perfectly
_STRETCH = 8
_LONGEST_FIRTH_STEP = 5.0  # in a linear predictor
_SLOW_FIRTH_GAIN = 1e-6  # enough where the penalised likelihood is so flat that the steps run out
_MOST_STEPS = 500


@dataclass(frozen=True)
class Expansion:
    """The second-order Taylor expansion of the deviance about some coefficients."""

    coefficients: Floats
    deviance: float
    score: Floats  # X'(y - mean)
    information: Floats  # X'WX
    pearson: float
    reach: float  # the largest length of a row of X

    def __add__(self, later: "Expansion") -> "Expansion":
        return Expansion(
            self.coefficients,
            self.deviance + later.deviance,
            self.score + later.score,
            self.information + later.information,
            self.pearson + later.pearson,
            max(self.reach, later.reach),
        )

    @cached_property
    def upper(self) -> Floats:
        """The Cholesky factor of the information. Where separation makes that singular, a tiny ridge is added."""
        upper, failed = lapack.dpotrf(self.information, clean=1)
        if failed:
            trace = 1e-13 * self.information.trace() + 1e-300
            upper, _ = lapack.dpotrf(self.information + trace * np.eye(len(self.score)), clean=1)
        return np.asarray(upper)

    @cached_property
    def whitened_score(self) -> Floats:
        return back_solve(self.upper, self.score, transposed=True)

    @property
    def gain(self) -> float:
        """The fall in the deviance that Newton's step promises."""
        return float(self.whitened_score @ self.whitened_score)

    @cached_property
    def step(self) -> Floats:
        return back_solve(self.upper, self.whitened_score)

    @property
    def longest_move(self) -> float:
        """A bound on how far Newton's step moves any row's linear predictor."""
        return self.reach * float(np.sqrt(self.step @ self.step))

    @property
    def is_singular(self) -> bool:
        """Whether some direction has next to no information, so that Newton's step along it may be only rounding."""
        smallest_eigenvalue = lapack.dpocon(self.upper, 1.0)[0]  # to within a small factor
        return bool(smallest_eigenvalue < _NO_INFORMATION * max(1, self.information.diagonal().max()))

    @property
    def r_factor(self) -> Floats:
        """The R factor of IRLS's working [X z]. Least squares on it is Newton's step, with the promised deviance as
        RSS.
        """
        size = len(self.score)
        r_factor = np.zeros((size + 1, size + 1))
        r_factor[:size, :size] = self.upper
        r_factor[:size, -1] = self.upper @ self.coefficients + self.whitened_score
        r_factor[-1, -1] = np.sqrt(max(self.deviance - self.gain, 0))
        return r_factor


def expand(source: CaseSource, family: Family, coefficients: Floats) -> Expansion:
    """Return the deviance, score and information at these coefficients, from one pass over the rows."""
    expansion: Expansion = source.total(partial(_expand, family, coefficients))
    return expansion


def _expand(family: Family, coefficients: Floats, cases: Cases) -> Expansion:
    eta = cases.x @ coefficients + cases.offset
    variances, residuals = family.variance(eta), cases.y - family.mean(eta)
    weighted = cases.x * np.sqrt(cases.times * variances)[:, None]
    with np.errstate(over="ignore", invalid="ignore"):
        pearson = float(cases.times @ (residuals**2 / variances))
    deviance, score = float(cases.times @ family.deviances(cases.y, eta)), (cases.times * residuals) @ cases.x
    return Expansion(coefficients, deviance, score, weighted.T @ weighted, pearson, cases.reach)


@dataclass(frozen=True)
class Maximum:
    """The end of Newton's method: its last expansion, and whether the response is separated."""

    last: Expansion
    separated: bool

    @property
    def coefficients(self) -> Floats:
        return self.last.coefficients + self.last.step

    @property
    def deviance(self) -> float:
        """The deviance at the maximum or, under separation, its limit."""
        deviance = self.last.deviance - self.last.gain
        return deviance if deviance > 100 * _FLAT else 0.0


def not_converged() -> ModelError:
    return ModelError(
        "The model's fit did not converge, so no report was written. Look for a wild value with `reportgen check`, "
        "merge rare levels, or list fewer terms."
    )


@np.errstate(over="ignore", invalid="ignore")  # a wild start or step overflows, and is then given up
def better_start(source: CaseSource, family: Family, start: Floats, null: Floats) -> Expansion:
    """Return the expansion about `start`, or about `null` if `start` is far from the maximum and fits worse."""
    first = expand(source, family, start)
    if first.longest_move < 1 / 2 or np.array_equal(start, null):
        return first
    plain = expand(source, family, null)
    return first if first.deviance < plain.deviance else plain


@np.errstate(over="ignore", invalid="ignore")
def maximise(source: CaseSource, family: Family, now: Expansion, tolerance: float) -> Maximum:
    """Run Newton's method with step halving until it converges or finds separation, and raise if it does neither."""
    passes, idle, lowest, stretched = 1, 0, now.deviance, False
    while passes < _MOST_STEPS:
        stalled = idle >= _IDLE_STEPS and now.gain < _NEAR_MAXIMUM
        moving = now.longest_move > _STILL_MOVING
        suspect = moving or now.is_singular
        is_flat = now.gain < _FLAT or stalled
        if (moving and stalled) or (suspect and is_flat and _is_separated(source, family, now.coefficients)):
            return Maximum(now, True)
        if stalled or now.gain < (REPORTED if suspect else tolerance + REPORTED * now.deviance):
            return Maximum(now, False)
        # The deviance that the step promises is wrong by less than its gain times its longest move.
        if tolerance >= ROUGH and not suspect and now.gain * now.longest_move < _ROUNDING * now.deviance:
            return Maximum(now, False)
        # Towards a maximum at infinity, a Newton step gains only a factor of e. Every other one is stretched.
        stretched = moving and now.gain < 0.01 and not stretched
        after = expand(source, family, now.coefficients + now.step * _STRETCH) if stretched else now
        if after.deviance < now.deviance:
            passes += 1
        else:
            after, tries = _step_down(source, family, now)
            passes += tries
        idle = idle + 1 if after.deviance > lowest - _IDLE_FALL else 0
        now, lowest = after, min(lowest, after.deviance)
    raise not_converged()


def _step_down(source: CaseSource, family: Family, now: Expansion) -> tuple[Expansion, int]:
    """Shorten Newton's step until the deviance does not rise. Return the new expansion and the number of passes."""
    step = now.step
    for passes in range(1, _MOST_STEPS):
        after = expand(source, family, now.coefficients + step)
        if after.deviance <= now.deviance + 1e-9 * (1 + now.deviance):
            return after, passes
        step = step / (2 if after.deviance < 10 * now.deviance else 8)
    raise not_converged()


def _is_separated(source: CaseSource, family: Family, coefficients: Floats) -> bool:
    """Return whether some combination of coefficients rests only on rows that these coefficients predict perfectly."""
    others = np.concatenate(source.total(partial(_uncertain_rows, family, coefficients)))
    return len(others) < len(coefficients) or bool(np.linalg.svd(others, compute_uv=False)[-1] < _NO_INFORMATION)


def _uncertain_rows(family: Family, coefficients: Floats, cases: Cases) -> list[Floats]:
    """Return the R factor of the rows that are not predicted perfectly, in a list so that blocks can be added."""
    eta = cases.x @ coefficients + cases.offset
    return [qr_r(cases.x[np.maximum(family.variance(eta), np.abs(cases.y - family.mean(eta))) > _CERTAIN])]


def firth(source: CaseSource, family: Family, start: Floats, tolerance: float) -> Expansion:
    """Return the plain expansion about the root of Firth's (1993) adjusted score, which is always finite."""
    now, last_gain = expand(source, family, start), np.inf
    for _ in range(4 * _MOST_STEPS):
        adjusted: Expansion = source.total(partial(_expand_adjusted, family, now.coefficients, invert(now.upper)))
        if adjusted.gain < tolerance + 1e-20 * (1 + now.deviance) or last_gain <= adjusted.gain < _FLAT:
            return now
        step = adjusted.step / max(1, adjusted.longest_move / _LONGEST_FIRTH_STEP)
        now, last_gain = expand(source, family, now.coefficients + step), adjusted.gain
    if last_gain > _SLOW_FIRTH_GAIN:
        raise not_converged()
    return now


def _expand_adjusted(family: Family, coefficients: Floats, inverse: Floats, cases: Cases) -> Expansion:
    """Return the expansion on Firth's adjusted data. `inverse` is that of the information's Cholesky factor."""
    leverages = family.variance(cases.x @ coefficients + cases.offset) * ((cases.x @ inverse) ** 2).sum(axis=1)
    y, weights = family.firth_data(cases.y, leverages)
    return _expand(family, coefficients, replace(cases, y=y, times=cases.times * weights))
