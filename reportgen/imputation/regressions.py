"""The regressions inside the imputation chain. Each draws from its posterior, so that the imputations are proper.

They work on cross-products, which is quick and exact enough for a draw. No reported number comes from them.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from reportgen.arrays import Floats, Ints
from reportgen.numerics.least_squares import back_solve

# Added to the diagonal, as a share of it, so that aliased columns need no special case.
_RIDGE = 1e-10
_MOST_STEPS = 40
_LARGEST_STEP = 4.0  # in any row's linear predictor
_CLOSE = 0.2  # after a Newton step this short, the next would be about its square

# A function from the linear predictor to each row's score and weight.
Scoring = Callable[[Floats], tuple[Floats, Floats]]


def _cholesky(product: Floats) -> Floats:
    """Return the upper Cholesky factor of a cross-product matrix, with a tiny ridge for aliased columns."""
    diagonal = product.diagonal()
    return np.linalg.cholesky(product + np.diag(np.where(diagonal > 1e-9, _RIDGE * diagonal, 1.0))).T


class GramMatrix:
    """A matrix X together with X'X, which is updated as imputed cells change."""

    def __init__(self, matrix: Floats) -> None:
        self.matrix = np.ascontiguousarray(matrix)
        self.product = matrix.T @ matrix

    def set(self, rows: Ints, columns: Ints, cells: Floats) -> None:
        """Overwrite these rows and columns of X, and update X'X to match."""
        before = self.matrix[rows]
        after = before.copy()
        after[:, columns] = cells
        self.matrix[rows] = after
        self.product[columns] += cells.T @ after - before[:, columns].T @ before
        self.product[:, columns] = self.product[columns].T

    def _whitened(self, predictors: Ints, crossed: Floats) -> tuple[Floats, Floats]:
        """Return the R factor of the `predictors` columns and Q'y, given X'y as `crossed`."""
        upper = _cholesky(self.product[predictors][:, predictors])
        return upper, back_solve(upper, crossed[predictors], transposed=True)

    def residuals(self, predictors: Ints, y: Floats) -> Floats:
        """Return the least-squares residuals of y on the `predictors` columns."""
        coefficients = np.zeros(len(self.product))
        coefficients[predictors] = back_solve(*self._whitened(predictors, y @ self.matrix))
        return np.asarray(y - self.matrix @ coefficients)

    def residual_squares(self, predictors: Ints, targets: Floats) -> Floats:
        """Return the residual sum of squares of each column of `targets` on the `predictors` columns."""
        totals, (_, whitened) = (targets**2).sum(axis=0), self._whitened(predictors, self.matrix.T @ targets)
        return np.asarray(np.maximum(totals - (whitened**2).sum(axis=0), _RIDGE * totals))

    def draw(self, predictors: Ints, target: int | Floats, random: Generator) -> tuple[Floats, float]:
        """Draw coefficients and sigma from the posterior of a normal linear model on the `predictors` columns.

        `target` is a column's index or a vector. There is a coefficient for every column of X, 0 outside `predictors`.
        """
        if isinstance(target, int):
            crossed, total = self.product[target], self.product[target, target]
        else:
            crossed, total = target @ self.matrix, target @ target
        upper, whitened = self._whitened(predictors, crossed)
        squares = max(total - whitened @ whitened, _RIDGE * total)
        sigma = float(np.sqrt(squares / random.chisquare(max(1, len(self.matrix) - len(predictors)))))
        coefficients = np.zeros(len(self.product))
        coefficients[predictors] = back_solve(upper, whitened + sigma * random.standard_normal(len(predictors)))
        return coefficients, sigma


class PosteriorMode:
    """A GLM's posterior mode, kept between sweeps as the start of Newton's method. Column 0 is the intercept."""

    def __init__(self, width: int, intercept: float) -> None:
        self.mode = np.append(intercept, np.zeros(width - 1))

    def draw(self, x: Floats, scoring: Scoring, precision: float, random: Generator) -> Floats:
        """Update the mode, and draw coefficients from the normal (Laplace) approximation to the posterior.

        The slopes have a normal prior with this `precision`, which keeps them finite under separation.
        """
        prior = np.append(0, np.full(len(self.mode) - 1, precision))
        for _ in range(_MOST_STEPS):
            scores, weights = scoring(x @ self.mode)
            weighted = x * np.sqrt(weights)[:, None]
            upper = _cholesky(weighted.T @ weighted + np.diag(prior))
            whitened = back_solve(upper, scores @ x - prior * self.mode, transposed=True)
            step = back_solve(upper, whitened)
            change = float(np.abs(x @ step).max())
            self.mode = self.mode + step * _LARGEST_STEP / max(change, _LARGEST_STEP)
            if change < _CLOSE:
                break
        return np.asarray(self.mode + back_solve(upper, random.standard_normal(len(self.mode))))


def standardised(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the matrix with its columns standardised, and their means and SDs. The intercept, column 0, stays."""
    means, sds = matrix.mean(axis=0), matrix.std(axis=0)
    means[0], sds[sds <= 1e-12 * np.abs(matrix).max(axis=0)] = 0, 1
    return (matrix - means) / sds, means, sds
