"""A model's residuals after removing any smooth curvature along some predictors."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.arrays import Floats
from reportgen.data.dataset import Passes
from reportgen.data.rows import Rows
from reportgen.design.bases import NaturalSpline
from reportgen.models.fit import WorkingModel
from reportgen.numerics.least_squares import qr_r, solve

_KNOTS = (0, 0.1, 0.35, 0.65, 0.9, 1)  # quantiles


@dataclass(frozen=True)
class Bends:
    """A regression of a model's residuals on its own columns and a natural cubic spline of each of some predictors."""

    model: WorkingModel
    splines: dict[str, NaturalSpline]

    @classmethod
    def along(cls, names: list[str], model: WorkingModel, subsample: Rows) -> "Bends":
        """Return the regression for these predictors, with knots at quantiles of the subsample."""
        knots = {name: tuple(np.unique(np.quantile(subsample.values[name], _KNOTS))) for name in names}
        return cls(model, {name: NaturalSpline(own) for name, own in knots.items() if len(own) > 1})

    @property
    def width(self) -> int:
        return self.model.solution.rank + sum(len(spline.members) for spline in self.splines.values())

    def fit(self, passes: Passes) -> Floats:
        """Return the regression's coefficients, from one pass over the rows."""
        r_factor = qr_r(np.concatenate(list(passes(partial(_reduced, self), "Fitting bends"))))
        return solve(r_factor, np.arange(self.width)).spread(self.width)

    def residuals(self, coefficients: Floats, rows: Rows) -> Floats:
        return np.concatenate([self.matrix(part) @ np.append(-coefficients, 1) for part in rows.in_slices(self.width)])

    def matrix(self, rows: Rows) -> Floats:
        """Return [X y] for regressing the model's residuals (y) on its orthonormal columns and the weighted splines."""
        working = self.model.rows(rows)
        curves = (map(spline.expand(rows.values[name]), spline.members) for name, spline in self.splines.items())
        weighted = (column * working.root_weights for curve in curves for column in curve)
        return np.column_stack([working.q, *weighted, working.residuals])


def _reduced(bends: Bends, rows: Rows) -> Floats:
    return qr_r(np.concatenate([qr_r(bends.matrix(part)) for part in rows.in_slices(bends.width)]))
