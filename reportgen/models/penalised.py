"""Lasso and ridge, on columns scaled to variance 1 and with a free intercept."""

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.models.fit import Penalty, PenaltyKind
from reportgen.numerics.least_squares import back_solve, centred, norms, solve, total_weight, zero_padded


class Standardised:
    """A penalised least-squares problem: the R factor of the standardised columns, divided by the square root of n.

    Constant columns are left out.
    """

    def __init__(self, r_factor: Floats, columns: Ints) -> None:
        self.means, deviations = centred(r_factor)
        deviations /= np.sqrt(total_weight(r_factor))
        spreads = norms(deviations)
        self.columns: Ints = columns[spreads[columns] > 0]
        self.spreads: Floats = spreads[self.columns]
        self.x, self.y = deviations[:, self.columns] / self.spreads, deviations[:, -1]

    @property
    def largest_useful_penalty(self) -> float:
        """The smallest penalty at which the lasso keeps no column (glmnet's lambda max)."""
        return float(np.abs(self.y @ self.x).max(initial=0))

    def path(self, kind: PenaltyKind, sizes: Floats) -> Floats:
        """Return a row of standardised slopes for each of these decreasing penalties."""
        if kind == "lasso":
            from reportgen.models.lasso import lasso_path  # numba is slow to import

            return lasso_path(self.x.T @ self.x, self.y @ self.x, sizes)
        left, singular, right = np.linalg.svd(self.x, full_matrices=False)
        return np.asarray(singular / (singular**2 + sizes[:, None]) * (self.y @ left) @ right)

    def original(self, slopes: Floats) -> Floats:
        """Return rows of standardised slopes as coefficients on the design's own columns, with the intercept."""
        coefficients = zero_padded(slopes / self.spreads, self.columns, len(self.means) - 1)
        coefficients[:, 0] = self.means[-1] - coefficients @ self.means[:-1]
        return coefficients

    def coefficients(self, penalty: Penalty) -> Floats:
        """Return the coefficients at one penalty, on all the design's columns."""
        slopes = self.path(penalty.kind, np.array([penalty.size]))[0]
        used = np.flatnonzero(slopes)
        if penalty.kind == "lasso" and len(used):
            # The path knows which slopes are not zero, and their signs. Their values come from QR.
            fit = solve(np.column_stack([self.x, self.y]), used)
            if fit.rank == len(used):
                pull = back_solve(fit.r_factor, back_solve(fit.r_factor, np.sign(slopes[used]), transposed=True))
                slopes[used] = fit.coefficients - penalty.size * pull
        return np.asarray(self.original(slopes[None])[0])
