"""Lasso and ridge, on columns scaled to variance 1 and with a free intercept."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.linear.factor import back_solve, centred, norms, solve, squared_error, total_weight
from reportgen.selection.samples import Sample
from reportgen.selection.search import Choice, Scope

GRID_POINTS = 100


class Standardised:
    """A factor of the centred, scaled columns, divided by the root of n. Constant columns are left out."""

    def __init__(self, factor: Floats, columns: Ints) -> None:
        self.means, deviations = centred(factor)
        deviations /= np.sqrt(total_weight(factor))
        spreads = norms(deviations)
        self.columns = columns[spreads[columns] > 0]
        self.spreads = spreads[self.columns]
        self.x, self.y = deviations[:, self.columns] / self.spreads, deviations[:, -1]

    def original(self, slopes: Floats) -> Floats:
        """Rows of scaled slopes, as coefficients on the design's own columns."""
        coefficients = np.zeros((len(slopes), len(self.means) - 1))
        coefficients[:, self.columns] = slopes / self.spreads
        coefficients[:, 0] = self.means[-1] - coefficients @ self.means[:-1]
        return coefficients


@dataclass(frozen=True)
class Penalised:
    kind: Literal["lasso", "ridge"]
    rule: Literal["min", "1se"] | float

    def batch_size(self, sample: Sample) -> int:
        return 5

    def choose(self, samples: Sequence[Sample], scope: Scope, work_limit: float | None) -> list[Choice]:
        return [self._choose(sample, scope) for sample in samples]

    def _choose(self, sample: Sample, scope: Scope) -> Choice:
        columns = scope.design.columns_of(scope.pool)
        penalty, fits = self.rule, 1
        if isinstance(penalty, str):
            grid = self.grid(sample, columns)
            errors, std_errors = self.error_curve(sample, columns, grid)
            best = errors.argmin()
            allowed = errors[best] + (std_errors[best] if penalty == "1se" else 0)
            penalty, fits = float(grid[np.argmax(errors <= allowed)]), 2 + int(sample.fold_of.max())
        used = np.flatnonzero(self.coefficients(sample.factor, columns, penalty))
        work = fits * (2e5 + sample.factor.size * (150 + 1.5 * len(sample.factor)))
        return Choice(scope.design.terms_of(used), penalty=penalty, work=work)

    def grid(self, sample: Sample, columns: Ints) -> Floats:
        """From a penalty that leaves nothing (or for ridge, next to nothing) down to one that hardly binds."""
        wide = sample.n <= len(columns)
        if self.kind == "ridge":
            return np.geomspace(1e4, 1e-3 if wide else 1e-5, GRID_POINTS)
        data = Standardised(sample.factor, columns)
        largest = np.abs(data.y @ data.x).max(initial=0) or 1.0
        return np.asarray(largest * np.geomspace(1, 1e-2 if wide else 1e-4, GRID_POINTS))

    def error_curve(self, sample: Sample, columns: Ints, grid: Floats) -> tuple[Floats, Floats]:
        """For each penalty, cv_mse and its standard error."""
        errors = []
        for fold in sample.folds():
            data = Standardised(fold.train.factor, columns)
            errors.append(squared_error(fold.test, data.original(self.path(data, grid))) / total_weight(fold.test))
        return np.mean(errors, axis=0), np.std(errors, axis=0) / np.sqrt(max(1, len(errors) - 1))

    def path(self, data: Standardised, penalties: Floats) -> Floats:
        """Scaled slopes, one row for each of these decreasing penalties."""
        if self.kind == "lasso":
            from reportgen.selection.lasso import lasso_path  # numba is slow to import

            return lasso_path(data.x.T @ data.x, data.y @ data.x, penalties)
        left, sizes, right = np.linalg.svd(data.x, full_matrices=False)
        return np.asarray(sizes / (sizes**2 + penalties[:, None]) * (data.y @ left) @ right)

    def coefficients(self, factor: Floats, columns: Ints, penalty: float) -> Floats:
        data = Standardised(factor, columns)
        slopes = self.path(data, np.array([penalty]))[0]
        used = np.flatnonzero(slopes)
        if self.kind == "lasso" and len(used):
            # The path knows which slopes are not zero, and their signs. Their values come from QR.
            fit = solve(np.column_stack([data.x, data.y]), used)
            if fit.rank == len(used):
                pull = back_solve(fit.root, back_solve(fit.root, np.sign(slopes[used]), transposed=True))
                slopes[used] = fit.coefficients - penalty * pull
        return np.asarray(data.original(slopes[None])[0])
