"""Lasso and ridge on a likelihood, as glmnet defines them: proximal Newton steps, each a penalised least squares."""

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.models.fit import Penalty, PenaltyKind
from reportgen.models.glm.irls import ROUGH, not_converged
from reportgen.models.glm.likelihood import Surface
from reportgen.models.penalised import Standardised
from reportgen.numerics.least_squares import norms
from reportgen.resampling.samples import Sample

_MOST_STEPS = 100
_PENALTIES_AHEAD = 25
_FAR = 30  # the limit on an unweighted move, as a multiple of the limit on a weighted one


class PenalisedLikelihood:
    """The lasso or ridge problem of some columns of a GLM on one sample."""

    def __init__(self, surface: Surface, sample: Sample, columns: Ints) -> None:
        self._surface, self._columns = surface, columns
        self._scale = Standardised(sample.r_factor, columns)  # of the unweighted columns

    def fit(self, penalty: Penalty, start: Floats, tolerance: float) -> Floats:
        """Return the coefficients at one penalty, by proximal Newton steps with step halving."""
        now, expansion = start, self._surface.expand(start)
        for _ in range(_MOST_STEPS):
            step = self._quadratic(self._surface.r_factor(expansion)).coefficients(penalty) - now
            if np.sum((expansion.upper @ self._surface.in_basis(step)) ** 2) < tolerance + 1e-14 * expansion.deviance:
                return now + step
            objective = expansion.deviance + self._cost(now, penalty)
            for _ in range(30):
                expansion = self._surface.expand(now + step)
                if expansion.deviance + self._cost(now + step, penalty) <= objective + 1e-9 * (1 + objective):
                    break
                step /= 2
            now = now + step
        raise not_converged()

    def path(self, kind: PenaltyKind, sizes: Floats, start: Floats, longest_move: float) -> Floats:
        """Return a row of coefficients for each of these decreasing penalties.

        One quadratic serves the penalties whose linear predictors lie within `longest_move` of its centre's, in
        weighted root mean square. Each is one Newton step from that centre, so its error is about the move's square.
        """
        surface, centre, rows = self._surface, start, list[Floats]()
        while ahead := sizes[len(rows) : len(rows) + _PENALTIES_AHEAD].tolist():
            r_factor = surface.r_factor(surface.expand(centre))
            quadratic = self._quadratic(r_factor)
            solutions = quadratic.original(quadratic.path(kind, np.array(ahead)))
            moves = norms(r_factor[:, :-1] @ (solutions - centre).T) / np.linalg.norm(r_factor[:, 0])
            # Rows that are all but certain have no weight, and a long move could still make them wrong.
            moves = np.maximum(
                moves, norms(surface.in_basis((solutions - centre).T)) / np.sqrt(self._scale.weight) / _FAR
            )
            if not (near := int(np.cumprod(moves <= longest_move).sum())):
                solutions[0], near = self.fit(Penalty(kind, ahead[0]), rows[-1] if rows else start, ROUGH), 1
            rows.extend(solutions[:near])
            # The next centre lies ahead, so that it serves the penalties on both of its sides.
            centre = solutions[min(near + near // 2, len(ahead)) - 1 if near > 1 else 0]
            if near == 1 and len(rows) > 1:
                centre = 2 * rows[-1] - rows[-2]
        return np.array(rows)

    def _quadratic(self, r_factor: Floats) -> Standardised:
        return Standardised(r_factor, self._columns, like=self._scale)

    def _cost(self, coefficients: Floats, penalty: Penalty) -> float:
        """Return the penalty on these coefficients, on the scale of the deviance."""
        slopes = coefficients[self._scale.columns] * self._scale.spreads
        size = np.abs(slopes).sum() if penalty.kind == "lasso" else slopes @ slopes / 2
        return float(2 * self._scale.weight * penalty.size * size)
