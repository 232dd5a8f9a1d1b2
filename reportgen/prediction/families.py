"""What a family of models supplies for prediction: its inverse link, its loss, its intervals and its measures."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from reportgen.arrays import Floats
from reportgen.data.rows import Values
from reportgen.design.matrix import Design
from reportgen.families import FAMILIES, LINEAR_PROBABILITY
from reportgen.prediction.equations import Linear
from reportgen.prediction.likelihood_measures import MeanDeviance, ProbabilityMeasures
from reportgen.prediction.measures import Accuracy, ErrorSizes, Measures, RatioStudy
from reportgen.transforms import untransformed

# "textbook" intervals are calibrated only where selection, uneven spread or time calls for it.
Intervals = Literal["textbook", "calibrated", "none"]


class PredictionFamily(Protocol):
    """The methods that turn a family's linear predictor into predictions, intervals and measures of error."""

    @property
    def loss_is_deviance(self) -> bool:
        """Whether the squared errors that `losses` sums equal the deviance, so that no pass over the rows is needed."""

    @property
    def intervals(self) -> Intervals:
        """The kind of prediction interval that the family has."""

    def inverse_link(self, fitted: Floats, values: Values) -> Floats:
        """Return the prediction in the response's own units."""

    def losses(self, linear: Linear, values: Values) -> Floats:
        """Return three weighted sums: squared error on the modelled scale, squared error in units, and deviance."""

    def standardised_error(self, linear: Linear, values: Values) -> Floats:
        """Return each row's signed error on the scale that calibrates intervals, or NaN if it has no interval."""

    def bound(self, linear: Linear, values: Values, error: Floats) -> Floats:
        """Return the response that would have this standardised error, which is one end of a prediction interval."""

    def validation_measures(self, rows: int) -> list[Measures]:
        """Return accumulators for the cross-validated measures, whose results are fields of `Validation`."""

    def holdout_measures(self, rows: int) -> list[Measures]:
        """Return accumulators for the holdout's measures, whose results are fields of `Holdout`."""


@dataclass(frozen=True)
class Gaussian:
    """Prediction from least squares, on the response itself or on its log or square root."""

    design: Design
    intervals: Intervals = "textbook"

    @property
    def loss_is_deviance(self) -> bool:
        return self.design.response.transform is None

    def inverse_link(self, fitted: Floats, values: Values) -> Floats:
        return untransformed(fitted, self.design.response.transform)

    def losses(self, linear: Linear, values: Values) -> Floats:
        design = self.design
        modelled = linear.fitted - design.observed(values)
        with np.errstate(over="ignore"):
            in_units = self.inverse_link(linear.fitted, values) - values[design.response.column]
            return np.square([modelled, in_units, modelled]) @ design.root_weights(values) ** 2

    def standardised_error(self, linear: Linear, values: Values) -> Floats:
        return (self.design.observed(values) - linear.fitted) / np.where(linear.std_error > 0, linear.std_error, np.nan)

    def bound(self, linear: Linear, values: Values, error: Floats) -> Floats:
        return self.inverse_link(linear.fitted + error * linear.std_error, values)

    def validation_measures(self, rows: int) -> list[Measures]:
        return [ErrorSizes(rows)]

    def holdout_measures(self, rows: int) -> list[Measures]:
        return [Accuracy(), RatioStudy(rows)] if self.design.response.transform == "log" else [Accuracy()]


class LinearProbability(Gaussian):
    """Prediction of a binary response by least squares. Predictions and interval ends are clipped to [0, 1]."""

    loss_is_deviance = False

    def inverse_link(self, fitted: Floats, values: Values) -> Floats:
        return np.clip(fitted, 0, 1)

    def validation_measures(self, rows: int) -> list[Measures]:
        return [ProbabilityMeasures(rows, with_slope=False)]

    def holdout_measures(self, rows: int) -> list[Measures]:
        return [Accuracy(), ProbabilityMeasures(rows, with_slope=False)]


@dataclass(frozen=True)
class _ByLikelihood:
    """The inverse link and the losses that logistic and Poisson prediction share."""

    design: Design
    loss_is_deviance = False

    def inverse_link(self, fitted: Floats, values: Values) -> Floats:
        return FAMILIES[self.design.family].mean(fitted)

    def losses(self, linear: Linear, values: Values) -> Floats:
        y = self.design.observed(values)
        squares = np.sum((self.inverse_link(linear.fitted, values) - y) ** 2)
        return np.array([squares, squares, FAMILIES[self.design.family].deviances(y, linear.fitted).sum()])


class Binomial(_ByLikelihood):
    """Prediction from a logistic model. A probability is the whole forecast, so there is no prediction interval."""

    intervals: Intervals = "none"

    def standardised_error(self, linear: Linear, values: Values) -> Floats:
        return np.full(len(linear.fitted), np.nan)

    def bound(self, linear: Linear, values: Values, error: Floats) -> Floats:
        return np.full(len(linear.fitted), np.nan)

    def validation_measures(self, rows: int) -> list[Measures]:
        return [ProbabilityMeasures(rows)]

    def holdout_measures(self, rows: int) -> list[Measures]:
        return [Accuracy(), ProbabilityMeasures(rows)]


class Poisson(_ByLikelihood):
    """Prediction from a Poisson model. Errors are on Anscombe's root scale, where a count's variance is about 1.

    The multiplier and the spread come from the errors themselves, so the intervals hold under overdispersion.
    """

    intervals: Intervals = "calibrated"

    def standardised_error(self, linear: Linear, values: Values) -> Floats:
        return self._root(self.design.observed(values)) - self._root(self.inverse_link(linear.fitted, values))

    def bound(self, linear: Linear, values: Values, error: Floats) -> Floats:
        """Return the furthest whole count within this standardised error, so that the rounded mean is covered."""
        mean = self.inverse_link(linear.fitted, values)
        count = np.maximum(np.maximum(self._root(mean) + error, 0) ** 2 / 4 - self._shift, 0)
        if self.design.of_amounts:  # which has no whole numbers to round to
            return np.asarray(count)
        low, high = np.minimum(np.ceil(count - 1e-9), mean.round()), np.maximum(np.floor(count + 1e-9), mean.round())
        return np.asarray(np.where(error < 0, low, high) + 0.0)

    def validation_measures(self, rows: int) -> list[Measures]:
        return [ErrorSizes(rows)]

    def holdout_measures(self, rows: int) -> list[Measures]:
        return [Accuracy(), MeanDeviance()]

    @property
    def _shift(self) -> float:
        return 0 if self.design.of_amounts else 3 / 8

    def _root(self, counts: Floats) -> Floats:
        return np.asarray(2 * np.sqrt(counts + self._shift))


_FAMILIES: dict[str, Callable[[Design], PredictionFamily]] = {
    "gaussian": Gaussian,
    LINEAR_PROBABILITY: LinearProbability,
    "binomial": Binomial,
    "poisson": Poisson,
}


def family_of(design: Design) -> PredictionFamily:
    """Return the prediction methods for the design's family."""
    return _FAMILIES[design.family](design)
