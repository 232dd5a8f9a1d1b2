"""A model's residuals after removing any smooth curvature along some predictors."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.arrays import Floats
from reportgen.data.dataset import Passes
from reportgen.data.rows import Rows
from reportgen.models.fit import WorkingModel
from reportgen.numerics.least_squares import qr_r, solve

_KNOTS = (0, 0.1, 0.35, 0.65, 0.9, 1)  # quantiles


@dataclass(frozen=True)
class Bends:
    """A regression of a model's residuals on its own columns and a natural cubic spline of each of some predictors."""

    model: WorkingModel
    knots: dict[str, Floats]

    @classmethod
    def along(cls, names: list[str], model: WorkingModel, subsample: Rows) -> "Bends":
        """Return the regression for these predictors, with knots at quantiles of the subsample."""
        return cls(model, {name: np.unique(np.quantile(subsample.values[name], _KNOTS)) for name in names})

    @property
    def width(self) -> int:
        return self.model.solution.rank + sum(len(knots) - 1 for knots in self.knots.values())

    def fit(self, passes: Passes) -> Floats:
        """Return the regression's coefficients, from one pass over the rows."""
        r_factor = qr_r(np.concatenate(list(passes(partial(_reduced, self), "Fitting bends"))))
        return solve(r_factor, np.arange(self.width)).spread(self.width)

    def residuals(self, coefficients: Floats, rows: Rows) -> Floats:
        return np.concatenate([self.matrix(part) @ np.append(-coefficients, 1) for part in rows.in_slices(self.width)])

    def matrix(self, rows: Rows) -> Floats:
        """Return [X y] for regressing the model's residuals (y) on its orthonormal columns and the weighted splines."""
        working = self.model.rows(rows)
        splines = np.hstack([_natural_spline(rows.values[name], knots) for name, knots in self.knots.items()])
        return np.column_stack([working.q, splines * working.root_weights[:, None], working.residuals])


def _reduced(bends: Bends, rows: Rows) -> Floats:
    return qr_r(np.concatenate([qr_r(bends.matrix(part)) for part in rows.in_slices(bends.width)]))


def _natural_spline(values: Floats, knots: Floats) -> Floats:
    """Return the natural cubic spline basis of Hastie, Tibshirani and Friedman (5.4), without its constant."""
    if len(knots) < 2:
        return np.empty((len(values), 0))
    x, at = ((each - knots[0]) / np.ptp(knots) for each in (values, knots))
    cubes = np.maximum(x[:, None] - at, 0) ** 3
    differences = (cubes[:, :-1] - cubes[:, -1:]) / (1 - at[:-1])
    return np.column_stack([x, differences[:, :-1] - differences[:, -1:]])
