"""Lasso and ridge on a likelihood, as glmnet defines them: proximal Newton steps, each a penalised least squares."""

from collections.abc import Sequence

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.models.fit import PenaltyKind
from reportgen.models.glm.irls import not_converged
from reportgen.models.glm.likelihood import Likelihood
from reportgen.models.glm.surface import Surface
from reportgen.numerics.least_squares import centred, norms
from reportgen.resampling.samples import Sample

_MOST_STEPS = 300  # at one penalty
_PENALTIES_AHEAD = 25
_NO_WEIGHT = 1e-12  # a sample with no event has no minimum, and its fit ends once the rows weigh so little
_FAR = 30  # the limit on an unweighted move, as a multiple of the limit on a weighted one


def penalised_paths(
    likelihood: Likelihood,
    samples: Sequence[Sample],
    columns: Mask,
    kind: PenaltyKind,
    sizes: Floats,
    longest_move: float,
) -> Floats:
    """Return the coefficients by sample, penalty and design column, for each sample's columns and decreasing `sizes`.

    One quadratic serves the penalties whose linear predictors lie within `longest_move` of its centre's, in weighted
    root mean square. Each is one Newton step from that centre, so its error is about the move's square.
    """
    paths = np.zeros((*sizes.shape, likelihood.design.width))
    for fits, surface in likelihood.standardised(samples, np.arange(len(samples)), columns):
        problem = _PenalisedBatch(surface, [samples[at] for at in fits], kind)
        paths[fits] = surface.on_design(problem.paths(sizes[fits], longest_move))
    return paths


class _PenalisedBatch:
    """The lasso or ridge problems of a batch of GLMs, each of which standardises its columns on its own sample."""

    def __init__(self, surface: Surface, samples: Sequence[Sample], kind: PenaltyKind) -> None:
        self._batch, self._kind, self._null = surface.batch, kind, surface.in_basis(surface.null)
        basis, self._weight = surface.basis, np.array([sample.total_weight for sample in samples])
        columns = [sample.r_factor[:, basis.columns] @ basis.r_inverse for sample in samples]
        self._unweighted = np.array([x.T @ x for x in columns]) / self._weight[:, None, None]
        spreads = np.array([norms(centred(sample.r_factor)[1])[basis.columns] for sample in samples])
        # The standard deviations of the basis's columns. Where one is zero, the column is left out.
        self._spreads = (spreads * surface.batch.free / basis.r_factor.diagonal())[:, 1:] / np.sqrt(self._weight)[
            :, None
        ]

    @np.errstate(over="ignore", invalid="ignore")  # a wild step overflows, and is then halved
    def paths(self, sizes: Floats, longest_move: float) -> Floats:
        """Return the coefficients in the batch's basis, by fit, penalty and column."""
        count, length = sizes.shape
        paths, solved = np.zeros((count, length, len(self._null))), np.zeros(count, np.int64)
        # Each fit's next centre, its last good one, and the objective that the next must not exceed.
        centre, last, ceiling = np.tile(self._null, (count, 1)), np.tile(self._null, (count, 1)), np.full(count, np.inf)
        live, steps, ahead = np.arange(count), np.zeros(count, np.int64), min(length, _PENALTIES_AHEAD)
        while len(live):
            if steps.max() > _MOST_STEPS:
                raise not_converged()
            now, coming = centre[live], solved[live, None] + np.arange(ahead)
            sums, penalties = self._batch[live].sums(now), sizes[live[:, None], np.minimum(coming, length - 1)]
            cost = self._costs(live, now)
            is_good = sums.deviance + penalties[:, 0] * cost <= ceiling[live]
            solutions = self._solve(live, sums.information, sums.score, now, penalties)
            moves, total_weight = solutions - now[:, None], sums.information[:, 0, 0] / self._unweighted[live, 0, 0]
            # Rows that are all but certain have no weight, and a long move could still make them wrong.
            is_near = np.vecdot(moves @ sums.information, moves) <= longest_move**2 * total_weight[:, None]
            is_near &= np.vecdot(moves @ self._unweighted[live], moves) <= (_FAR * longest_move) ** 2
            is_near |= total_weight[:, None] < _NO_WEIGHT
            is_near = np.logical_and.accumulate(is_near & is_good[:, None] & (coming < length), axis=1)
            paths[live[np.nonzero(is_near)[0]], coming[is_near]] = solutions[is_near]

            near, each = is_near.sum(axis=1), np.arange(len(live))
            solved[live], steps[live] = solved[live] + near, np.where(near, 0, steps[live] + 1)
            # The next centre lies ahead, so that it serves the penalties on both of its sides.
            further = solutions[each, np.minimum(near + near // 2, ahead - 1)]
            centre[live] = np.where(is_good[:, None], further, (now + last[live]) / 2)
            objective = sums.deviance + sizes[live, np.minimum(solved[live], length - 1)] * cost
            allowance = 1e-9 * (1 + objective) + (near > 0) * longest_move**2 * total_weight
            last[live[is_good]], ceiling[live[is_good]] = now[is_good], (objective + allowance)[is_good]
            live, ahead = live[solved[live] < length], min(length, _PENALTIES_AHEAD, 3 + 2 * int(near.mean() + 0.5))
        return paths

    def _solve(self, fits: Ints, information: Floats, score: Floats, centres: Floats, penalties: Floats) -> Floats:
        """Return the minimum of each fit's penalised quadratic, by fit, penalty and column."""
        spreads, weight = self._spreads[fits], self._weight[fits, None]
        scales = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 0)
        # The intercept is free, so it is eliminated, which centres the other columns on their weighted means.
        right, means = score + np.vecdot(information, centres[:, None]), information[:, 0, 1:] / information[:, :1, 0]
        gram = information[:, 1:, 1:] - information[:, 1:, :1] * means[:, None]
        gram *= scales[:, :, None] * (scales / weight)[:, None]
        covariances = (right[:, 1:] - right[:, :1] * means) * scales / weight
        if self._kind == "lasso":
            from reportgen.models.lasso import lasso_path  # numba is slow to import

            slopes = lasso_path(gram, covariances, penalties)
        else:
            values, axes = np.linalg.eigh(gram)
            slopes = covariances[:, None] @ axes / (np.maximum(values, 0)[:, None] + penalties[:, :, None]) @ axes.mT
        slopes *= scales[:, None]
        intercepts = right[:, :1] / information[:, :1, 0] - np.vecdot(slopes, means[:, None])
        return np.concatenate([intercepts[:, :, None], slopes], axis=2)

    def _costs(self, fits: Ints, coefficients: Floats) -> Floats:
        """Return each fit's penalty on its coefficients, for a penalty of size 1, on the scale of the deviance."""
        slopes = coefficients[:, 1:] * self._spreads[fits]
        size = np.abs(slopes).sum(axis=1) if self._kind == "lasso" else np.vecdot(slopes, slopes) / 2
        return np.asarray(2 * self._weight[fits] * size)
