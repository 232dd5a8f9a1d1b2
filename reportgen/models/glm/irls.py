"""Maximum likelihood by Newton's method, which under a canonical link is IRLS, and Firth's fit for separated data.

The fits of a batch take their steps together, each step in one pass over the rows.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from reportgen.arrays import Floats, Ints, Mask
from reportgen.errors import ModelError
from reportgen.models.glm.batch import NO_INFORMATION, Batch, Sums

# A fit has converged once the next step would lower the deviance by less than its tolerance, or than its rounding.
REPORTED = 1e-15
ROUGH = 1e-7  # the deviance is then right to about 1e-10, as that step's gain is taken off it
RESAMPLED = 5e-4  # for the bootstrap, which also judges separation by the last step alone
_ROUNDING = 1e-12  # of the deviance
# Separation is looked for where the deviance has stopped falling, while a linear predictor still moves or some
# direction has next to no information.
_FLAT, _STILL_MOVING = 1e-10, 0.1
# A fit has stalled on rounding once so many steps in a row lower the deviance so little, and the next promises little.
_IDLE_STEPS, _IDLE_FALL, _NEAR_MAXIMUM = 4, 1e-8, 1e-4
_STRETCH = 8
_QUICK_FALL = 30  # a borrowed information matrix serves while each step's gain is so many times less than the last
_LONGEST_FIRTH_STEP = 5.0  # in a linear predictor
_USUAL_FIRTH_STEPS = 50
_SLOW_FIRTH_GAIN = 1e-6  # enough where the penalised likelihood is so flat that the steps run out
_MOST_STEPS = 500


@dataclass(frozen=True)
class Expansion:
    """The second-order Taylor expansion of the deviance about some coefficients, for one fit or a row for each fit."""

    coefficients: Floats
    deviance: Floats
    pearson: Floats
    information: Floats  # X'WX, in which the columns that the fit lacks are uncoupled
    step: Floats  # Newton's
    gain: Floats  # the fall in the deviance that the step promises
    longest_move: Floats  # a bound on how far the step moves any row's linear predictor

    @classmethod
    def of(cls, coefficients: Floats, sums: Sums, information: Floats, free: Mask) -> "Expansion":
        """Return each fit's expansion on its `free` columns, from its deviance and score and this information."""
        information, score = on_free_columns(information, free), sums.score * free
        step = solve_each(information, score)
        gain, length = np.abs(np.vecdot(score, step)), np.sqrt(np.vecdot(step, step))
        return cls(coefficients.copy(), sums.deviance, sums.pearson, information, step, gain, sums.reach * length)

    def __getitem__(self, fits: int | Ints | Mask) -> "Expansion":
        return Expansion(*(each[fits] for each in vars(self).values()))

    def __setitem__(self, fits: Ints, others: "Expansion") -> None:
        for own, other in zip(vars(self).values(), vars(others).values(), strict=True):
            own[fits] = other

    @property
    def upper(self) -> Floats:
        """The Cholesky factor of the information. Where separation makes that singular, a tiny ridge is added."""
        matrices = self.information.reshape(-1, *self.information.shape[-2:])
        return np.reshape([_cholesky(each) for each in matrices], self.information.shape)

    @property
    def r_factor(self) -> Floats:
        """Each fit's R factor of IRLS's working [X z]. Least squares on it gives Newton's step and its deviance."""
        upper, (count, size) = self.upper, self.step.shape
        r_factor = np.zeros((count, size + 1, size + 1))
        r_factor[:, :size, :size] = upper
        r_factor[:, :size, -1] = np.vecdot(upper, (self.coefficients + self.step)[:, None])
        r_factor[:, -1, -1] = np.sqrt(np.maximum(self.deviance - self.gain, 0))
        return r_factor


def _cholesky(information: Floats) -> Floats:
    upper, failed = lapack.dpotrf(information, clean=1)
    return np.asarray(lapack.dpotrf(_with_ridge(information, 1e-13), clean=1)[0] if failed else upper)


def _with_ridge(matrices: Floats, share: float = 4e-15) -> Floats:
    """Return each matrix with this share of its trace added to the diagonal: by default, just more than rounding."""
    ridges = share * np.einsum("...ii", matrices) + 1e-300
    return np.asarray(matrices + ridges[..., None, None] * np.eye(matrices.shape[-1]))


def on_free_columns(matrices: Floats, free: Mask) -> Floats:
    """Return a copy of each fit's matrix in which the columns that are not `free` are uncoupled from the rest.

    Their diagonal is the intercept's, so that they keep the matrix's scale however little information it has.
    """
    return np.where(free[:, :, None] & free[:, None], matrices, matrices[:, :1, :1] * np.eye(free.shape[1]))


def solve_each(matrices: Floats, rights: Floats) -> Floats:
    """Solve a positive semidefinite system for each row of `rights`. Separation can make a matrix singular."""
    return np.asarray(np.linalg.solve(_with_ridge(matrices), rights[:, :, None])[:, :, 0])


def covariances_of(information: Floats, free: Mask) -> Floats:
    """Return the inverse of each fit's information, with zeros for the columns that it lacks."""
    return np.asarray(np.linalg.inv(_with_ridge(on_free_columns(information, free))) * free[:, None])


def expand(batch: Batch, coefficients: Floats, covariances: Floats | None = None) -> Expansion:
    """Return each fit's expansion about its coefficients or, given `covariances`, that of Firth's adjusted data."""
    sums = batch.sums(coefficients, 2, covariances)
    return Expansion.of(coefficients, sums, sums.information, batch.free)


@dataclass(frozen=True)
class Maximum:
    """The end of Newton's method for one fit or for each: the last expansion, and whether the response is separated."""

    last: Expansion
    separated: Mask

    @property
    def coefficients(self) -> Floats:
        return self.last.coefficients + self.last.step

    @property
    def deviance(self) -> Floats:
        """The deviance at the maximum or, under separation, its limit."""
        deviance = self.last.deviance - self.last.gain
        return np.where(deviance > 100 * _FLAT, deviance, 0.0)


def not_converged() -> ModelError:
    return ModelError(
        "The model's fit did not converge, so no report was written. Look for a wild value with `reportgen check`, "
        "merge rare levels, or list fewer terms."
    )


@np.errstate(over="ignore", invalid="ignore")  # a wild start or step overflows, and is then given up
def maximise(batch: Batch, start: Floats, null: Floats, tolerance: float, borrowed: Floats | None = None) -> Maximum:
    """Maximise each fit's likelihood from its row of `start`, or find that it is separated, or else raise.

    `null` is a safe start, for where that one is wild. `borrowed` has a nearby fit's information for each, which saves
    computing the fit's own as long as it converges quickly.
    """
    if borrowed is None:
        found, unfinished = _newton(batch, _better_start(batch, start, null), tolerance)
        # From the safe start, a fit whose information has vanished into rounding is crawling towards infinity.
        from_null = (start[unfinished] == null).all(axis=1)
        if not all(map(_is_singular, found.last.information[unfinished[from_null]])):
            raise not_converged()
        found.separated[unfinished[from_null]], unfinished = True, unfinished[~from_null]
        start = np.tile(null, (len(start), 1))  # a start far along a separating direction can drown in rounding
    else:
        found, unfinished = _with_borrowed_information(batch, start, borrowed, tolerance)
        start = found.last.coefficients
    if len(unfinished):
        again = maximise(batch[unfinished], start[unfinished], null, tolerance)
        found.last[unfinished], found.separated[unfinished] = again.last, again.separated
    return found


def _with_borrowed_information(
    batch: Batch, start: Floats, information: Floats, tolerance: float
) -> tuple[Maximum, Ints]:
    """Take Newton's steps with a fixed information matrix (the chord method), while they converge quickly.

    Return where each fit ended, and the indices of those that have not converged.
    The score is exact, and so the maximum is too.
    """

    def expansion(fits: Ints, coefficients: Floats) -> Expansion:
        return Expansion.of(coefficients, batch[fits].sums(coefficients, 1), information[fits], batch.free[fits])

    live, converged = np.arange(len(start)), np.zeros(len(start), bool)
    now = expansion(live, start)
    while len(live):
        after = expansion(live, now.coefficients[live] + now.step[live])
        is_lower, fall = _is_no_higher(after.deviance, now.deviance[live]), after.gain / (now.gain[live] + 1e-300)
        # What its last step leaves must be as little as a true Newton step would leave: about the tolerance squared.
        is_quick, negligible = fall < 1 / _QUICK_FALL, tolerance**2 + 1e-18 * after.deviance
        left = np.where(is_quick & (after.gain < tolerance), after.gain * fall, after.gain)
        converged[live] = is_lower & (left < negligible)
        now[live[is_lower]] = after[is_lower]
        live = live[is_lower & is_quick & ~converged[live]]
    return Maximum(now, np.zeros(len(start), bool)), np.flatnonzero(~converged)


def _better_start(batch: Batch, start: Floats, null: Floats) -> Expansion:
    """Return each fit's expansion about its start, or about `null` if the start is far off and fits worse."""
    first = expand(batch, start)
    is_near = (first.longest_move < 1 / 2) | (first.gain < first.deviance / 10) | (start == null).all(axis=1)
    if len(far := np.flatnonzero(~is_near)):
        nulls = np.tile(null, (len(far), 1))
        if (is_worse := ~(first.deviance[far] < batch[far].sums(nulls, 0).deviance)).any():
            first[far[is_worse]] = expand(batch[far[is_worse]], nulls[is_worse])
    return first


def _is_no_higher(deviance: Floats, before: Floats) -> Mask:
    return deviance <= before + 1e-9 * (1 + before)


def _newton(batch: Batch, now: Expansion, tolerance: float) -> tuple[Maximum, Ints]:
    """Run Newton's method with step halving. Return where each fit ended, and which ran out of steps, by index."""
    count = len(now.deviance)
    live, separated, lowest = np.arange(count), np.zeros(count, bool), now.deviance.copy()
    share, idle = np.ones(count), np.zeros(count, np.int64)  # the multiple of its step that each fit tries next
    for _ in range(_MOST_STEPS):
        done, separated[live] = _verdicts(batch, now, live, idle[live], tolerance)
        if not len(live := live[~done]):
            break
        tried, before, promised = share[live], now.deviance[live], now.gain[live]
        after = expand(batch[live], now.coefficients[live] + tried[:, None] * now.step[live])
        taken = np.where(tried > 1, after.deviance < before, _is_no_higher(after.deviance, before))
        # Towards a maximum at infinity, a step gains more than it promised, but only a factor of e. So it is stretched.
        longer = np.where(before - after.deviance > 1.2 * promised, 2, 1)
        longer = np.where((after.gain < 0.01) & (tried != _STRETCH), _STRETCH, longer)
        shorter = np.where(tried > 1, 1, tried / np.where(after.deviance < 10 * before, 2, 8))
        share[live] = np.where(taken, np.where(after.longest_move > 1 / 2, longer, 1), shorter)
        moved, deviance = live[taken], after.deviance[taken]
        idle[moved] = np.where(deviance > lowest[moved] - _IDLE_FALL, idle[moved] + 1, 0)
        now[moved], lowest[moved] = after[taken], np.minimum(lowest[moved], deviance)
    return Maximum(now, separated), live


def _verdicts(batch: Batch, now: Expansion, fits: Ints, idle: Ints, tolerance: float) -> tuple[Mask, Mask]:
    """Return which of these fits have finished, and which of those are separated.

    `idle` counts each fit's latest steps that hardly lowered its deviance.
    """
    gain, move, deviance = now.gain[fits], now.longest_move[fits], now.deviance[fits]
    # The deviance that the step promises is wrong by less than its gain times its longest move.
    if tolerance >= RESAMPLED:
        done, is_perfect = gain * np.minimum(move, 1) < tolerance, deviance < batch.family.separating_deviance
        now.gain[fits[is_perfect]] = deviance[is_perfect]  # the limit is zero
        return done | is_perfect, (done & (move > 1)) | is_perfect
    stalled, moving = (idle >= _IDLE_STEPS) & (gain < _NEAR_MAXIMUM), move > _STILL_MOVING
    converged = gain < tolerance + REPORTED * deviance
    if tolerance >= ROUGH:
        converged |= gain * move < _ROUNDING * deviance
    is_flat, suspect, separated = stalled | (gain < _FLAT), moving.copy(), moving & stalled
    for at in np.flatnonzero((converged | is_flat) & ~separated).tolist():
        suspect[at] = moving[at] or _is_singular(now.information[fits[at]])
        separated[at] = suspect[at] and is_flat[at] and batch.is_separated(fits[at], now.coefficients[fits[at]])
    return separated | stalled | np.where(suspect, gain < REPORTED, converged), separated


def _is_singular(information: Floats) -> bool:
    """Return whether some direction has next to no information, so that Newton's step along it may be only rounding."""
    smallest_eigenvalue = lapack.dpocon(_cholesky(information), 1.0)[0]  # to within a small factor
    return bool(smallest_eigenvalue < NO_INFORMATION * max(1, information.diagonal().max()))


def firth(batch: Batch, null: Floats, tolerance: float) -> Floats:
    """Return each fit's root of Firth's (1993) adjusted score, which is always finite.

    There can be several roots, so every fit starts from `null`, the intercept alone.
    """
    count = len(batch.free)
    tolerance **= 1.5  # these steps converge only linearly, so they need a tighter one than Newton's
    coefficients, live, last_gain = np.tile(null, (count, 1)), np.arange(count), np.full(count, np.inf)
    for taken in range(4 * _MOST_STEPS):
        own, now = batch[live], coefficients[live]
        plain = own.sums(now)
        adjusted = expand(own, now, covariances_of(plain.information, own.free))
        is_rounding = (last_gain <= adjusted.gain) & (adjusted.gain < _FLAT)
        going = ~(is_rounding | (adjusted.gain < tolerance + 1e-20 * (1 + plain.deviance)))
        if not going.any():
            return coefficients
        # One far row can make each step tiny for all the others, so the limit on a step loosens in a long run.
        longest = _LONGEST_FIRTH_STEP * max(1, taken / _USUAL_FIRTH_STEPS)
        step = adjusted.step / np.maximum(1, adjusted.longest_move / longest)[:, None]
        live, last_gain = live[going], adjusted.gain[going]
        coefficients[live] += step[going]
    if not last_gain.max() <= _SLOW_FIRTH_GAIN:
        raise not_converged()
    return coefficients
