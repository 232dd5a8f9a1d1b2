"""Lasso and ridge, on columns scaled to variance 1 and with a free intercept."""

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.models.fit import Penalty, PenaltyKind
from reportgen.numerics.least_squares import back_solve, centred, norms, solve, total_weight


class Standardised:
    """An R factor of the centred, scaled columns, divided by the root of n. Constant columns are left out."""

    def __init__(self, r_factor: Floats, columns: Ints, like: "Standardised | None" = None) -> None:
        """IRLS's working rows take their scales, and n, from the unweighted rows that they are `like`."""
        self.means, deviations = centred(r_factor)
        self.weight: float = like.weight if like else total_weight(r_factor)
        deviations /= np.sqrt(self.weight)
        spreads = norms(deviations)
        self.columns: Ints = like.columns if like else columns[spreads[columns] > 0]
        self.spreads: Floats = like.spreads if like else spreads[self.columns]
        self.x, self.y = deviations[:, self.columns] / self.spreads, deviations[:, -1]

    @property
    def largest_useful_penalty(self) -> float:
        """The smallest at which the lasso keeps no column."""
        return float(np.abs(self.y @ self.x).max(initial=0))

    def path(self, kind: PenaltyKind, sizes: Floats) -> Floats:
        """Scaled slopes, one row for each of these decreasing penalties."""
        if kind == "lasso":
            from reportgen.models.lasso import lasso_path  # numba is slow to import

            return lasso_path(self.x.T @ self.x, self.y @ self.x, sizes)
        left, singular, right = np.linalg.svd(self.x, full_matrices=False)
        return np.asarray(singular / (singular**2 + sizes[:, None]) * (self.y @ left) @ right)

    def original(self, slopes: Floats) -> Floats:
        """Rows of scaled slopes, as coefficients on the design's own columns."""
        coefficients = np.zeros((len(slopes), len(self.means) - 1))
        coefficients[:, self.columns] = slopes / self.spreads
        coefficients[:, 0] = self.means[-1] - coefficients @ self.means[:-1]
        return coefficients

    def coefficients(self, penalty: Penalty) -> Floats:
        slopes = self.path(penalty.kind, np.array([penalty.size]))[0]
        used = np.flatnonzero(slopes)
        if penalty.kind == "lasso" and len(used):
            # The path knows which slopes are not zero, and their signs. Their values come from QR.
            fit = solve(np.column_stack([self.x, self.y]), used)
            if fit.rank == len(used):
                pull = back_solve(fit.r_factor, back_solve(fit.r_factor, np.sign(slopes[used]), transposed=True))
                slopes[used] = fit.coefficients - penalty.size * pull
        return np.asarray(self.original(slopes[None])[0])
