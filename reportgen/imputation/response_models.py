"""Models of the response given the predictors. They use the analysis's terms, so imputations are compatible with it."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.random import Generator

from reportgen.arrays import Floats, Ints
from reportgen.data.rows import Values
from reportgen.design.matrix import Design
from reportgen.families import FAMILIES, LINEAR_PROBABILITY
from reportgen.imputation.regressions import GramMatrix, PosteriorMode, standardised

# The precision of the normal prior on a standardised slope. It hardly matters unless the likelihood has no maximum.
_PRECISION = 0.04


class ResponseModel(ABC):
    """The analysis model inside the imputation chain, on standardised design columns followed by auxiliary ones."""

    def __init__(self, design: Design, values: Values, auxiliary: Floats) -> None:
        self.design, self.y = design, design.observed(values)
        self.x, self._means, self._sds = standardised(np.hstack([design.matrix(values, response=False), auxiliary]))
        self.offset = design.offset(values)
        self.coefficients = np.zeros(self.x.shape[1])

    def cells(self, values: Values, columns: Ints) -> Floats:
        """Return these design columns for the given values, standardised as `x` is."""
        return (self.design.matrix(values, columns, response=False) - self._means[columns]) / self._sds[columns]

    def without(self, rows: Ints, columns: Ints) -> Floats:
        """Return these rows' linear predictor without the contribution of these columns."""
        others = self.coefficients.copy()
        others[columns] = 0
        return np.asarray(self.x[rows] @ others + self.offset[rows])

    def set(self, rows: Ints, columns: Ints, cells: Floats) -> None:
        """Overwrite these rows and columns of the design matrix, after new values are drawn."""
        self.x[np.ix_(rows, columns)] = cells

    @abstractmethod
    def draw(self, random: Generator) -> None:
        """Draw new parameters from their posterior, given the data as they are now completed."""

    @abstractmethod
    def log_likelihood(self, rows: Ints, eta: Floats) -> Floats:
        """Return the log-likelihoods, up to a constant for each data row, at `eta` of shape (candidates, rows)."""


class Normal(ResponseModel):
    """The weighted normal linear model of a continuous response."""

    def __init__(self, design: Design, values: Values, auxiliary: Floats) -> None:
        super().__init__(design, values, auxiliary)
        self.y = (self.y - self.y.mean()) / (self.y.std() or 1)
        self._root_weights = design.root_weights(values) / design.root_weights(values).mean()
        self._weighted = GramMatrix(np.column_stack([self.x, self.y]) * self._root_weights[:, None])
        self._sigma = 1.0

    def set(self, rows: Ints, columns: Ints, cells: Floats) -> None:
        super().set(rows, columns, cells)
        self._weighted.set(rows, columns, cells * self._root_weights[rows, None])

    def draw(self, random: Generator) -> None:
        width = len(self.coefficients)
        coefficients, self._sigma = self._weighted.draw(np.arange(width), width, random)
        self.coefficients = coefficients[:-1]

    def precision(self, rows: Ints) -> Floats:
        """Return the inverse of these rows' residual variance."""
        return np.asarray((self._root_weights[rows] / self._sigma) ** 2)

    def log_likelihood(self, rows: Ints, eta: Floats) -> Floats:
        return np.asarray(-0.5 * self.precision(rows) * (self.y[rows] - eta) ** 2)


class Bernoulli(ResponseModel):
    """The logistic model of a binary response."""

    family = FAMILIES["binomial"]

    def __init__(self, design: Design, values: Values, auxiliary: Floats) -> None:
        super().__init__(design, values, auxiliary)
        self._posterior = PosteriorMode(self.x.shape[1], float(self.family.link(self.y.mean())))

    def draw(self, random: Generator) -> None:
        def scoring(eta: Floats) -> tuple[Floats, Floats]:
            return self.y - self.family.mean(eta), self.family.variance(eta)

        self.coefficients = self._posterior.draw(self.x, scoring, _PRECISION, random)

    def log_likelihood(self, rows: Ints, eta: Floats) -> Floats:
        return -0.5 * self.family.deviances(self.y[rows], eta)


class NegativeBinomial(ResponseModel):
    """The model of a count response. A Poisson one would make imputed values explain any overdispersion."""

    family = FAMILIES["poisson"]

    def __init__(self, design: Design, values: Values, auxiliary: Floats) -> None:
        super().__init__(design, values, auxiliary)
        self._posterior = PosteriorMode(self.x.shape[1], float(np.log(self.y.sum() / np.exp(self.offset).sum())))
        self._alpha = 0.1  # the variance is mean + alpha mean^2

    def draw(self, random: Generator) -> None:
        def scoring(eta: Floats) -> tuple[Floats, Floats]:
            mean = self.family.mean(eta + self.offset)
            return (self.y - mean) / (1 + self._alpha * mean), mean / (1 + self._alpha * mean)

        self.coefficients = self._posterior.draw(self.x, scoring, _PRECISION, random)
        mean = self.family.mean(self.x @ self._posterior.mode + self.offset)
        weights = 1 / (1 + self._alpha * mean) ** 2  # the method of moments, reweighted at each sweep
        self._alpha = max(1e-8, float(weights @ ((self.y - mean) ** 2 - self.y) / (weights @ mean**2)))

    def log_likelihood(self, rows: Ints, eta: Floats) -> Floats:
        y = self.y[rows]
        return np.asarray(y * eta - (y + 1 / self._alpha) * np.logaddexp(0, eta + np.log(self._alpha)))


RESPONSE_MODELS: dict[str, type[ResponseModel]] = {
    "gaussian": Normal,
    LINEAR_PROBABILITY: Bernoulli,
    "binomial": Bernoulli,
    "poisson": NegativeBinomial,
}
