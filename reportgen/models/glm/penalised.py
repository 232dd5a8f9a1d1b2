"""Lasso and ridge on a likelihood, as glmnet defines them: proximal Newton steps, each a penalised least squares."""

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.models.fit import Penalty, PenaltyKind
from reportgen.models.glm.likelihood import Surface
from reportgen.models.penalised import Standardised
from reportgen.resampling.samples import Sample

_MOST_STEPS = 100


class PenalisedLikelihood:
    def __init__(self, surface: Surface, sample: Sample, columns: Ints) -> None:
        self._surface, self._columns = surface, columns
        self._scale = Standardised(sample.r_factor, columns)  # of the unweighted columns

    def fit(self, penalty: Penalty, start: Floats, tolerance: float) -> Floats:
        now, expansion = start, self._surface.expand(start)
        for _ in range(_MOST_STEPS):
            step = self._quadratic(self._surface.r_factor(expansion)).coefficients(penalty) - now
            if np.sum((expansion.upper @ self._surface.in_basis(step)) ** 2) < tolerance:
                return now + step
            objective = expansion.deviance + self._cost(now, penalty)
            for _ in range(30):
                expansion = self._surface.expand(now + step)
                if expansion.deviance + self._cost(now + step, penalty) <= objective + 1e-9 * (1 + objective):
                    break
                step /= 2
            now = now + step
        return now

    def path(self, kind: PenaltyKind, sizes: Floats, start: Floats, stride: int) -> Floats:
        """The fit is found at every `stride`-th penalty, and its quadratic gives those around it."""
        rows, middle = [], start
        for near in np.array_split(sizes, -(-len(sizes) // stride)):
            middle = self.fit(Penalty(kind, float(near[len(near) // 2])), middle, tolerance=1.0)
            quadratic = self._quadratic(self._surface.r_factor(self._surface.expand(middle)))
            rows.append(quadratic.original(quadratic.path(kind, near)))
        return np.concatenate(rows)

    def _quadratic(self, r_factor: Floats) -> Standardised:
        return Standardised(r_factor, self._columns, like=self._scale)

    def _cost(self, coefficients: Floats, penalty: Penalty) -> float:
        """On the scale of the deviance."""
        slopes = coefficients[self._scale.columns] * self._scale.spreads
        size = np.abs(slopes).sum() if penalty.kind == "lasso" else slopes @ slopes / 2
        return float(2 * self._scale.weight * penalty.size * size)
