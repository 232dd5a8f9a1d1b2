"""What a family of models supplies for prediction: its inverse link, its loss, its intervals and its measures."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from reportgen.arrays import Floats
from reportgen.data.rows import Values
from reportgen.design.matrix import Design
from reportgen.prediction.equations import Linear
from reportgen.prediction.measures import Accuracy, ErrorSizes, Measures, RatioStudy
from reportgen.transforms import untransformed


class PredictionFamily(Protocol):
    @property
    def loss_is_deviance(self) -> bool:
        """Then the estimator's loss on a sample is the sum of `loss`, and no pass is needed for it."""

    def inverse_link(self, fitted: Floats, values: Values) -> Floats:
        """The prediction, in the response's units."""

    def loss(self, actual: Floats, prediction: Floats) -> Floats:
        """Each row's, at weight 1. The root of its weighted mean is the typical error."""

    def standardised_error(self, linear: Linear, values: Values) -> Floats:
        """Signed. Intervals are calibrated on its size. It is NaN where there is no interval."""

    def bound(self, linear: Linear, values: Values, error: Floats) -> Floats:
        """The response that would have this standardised error."""

    def validation_measures(self, rows: int) -> list[Measures]:
        """Their results are fields of `Validation`."""

    def holdout_measures(self, rows: int) -> list[Measures]:
        """Their results are fields of `Holdout`."""


@dataclass(frozen=True)
class Gaussian:
    design: Design

    @property
    def loss_is_deviance(self) -> bool:
        return self.design.response.transform is None

    def inverse_link(self, fitted: Floats, values: Values) -> Floats:
        return untransformed(fitted, self.design.response.transform)

    def loss(self, actual: Floats, prediction: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return (prediction - actual) ** 2

    def standardised_error(self, linear: Linear, values: Values) -> Floats:
        return (self.design.observed(values) - linear.fitted) / np.where(linear.std_error > 0, linear.std_error, np.nan)

    def bound(self, linear: Linear, values: Values, error: Floats) -> Floats:
        return self.inverse_link(linear.fitted + error * linear.std_error, values)

    def validation_measures(self, rows: int) -> list[Measures]:
        return [ErrorSizes(rows)]

    def holdout_measures(self, rows: int) -> list[Measures]:
        return [Accuracy(), RatioStudy(rows)] if self.design.response.transform == "log" else [Accuracy()]


def family_of(design: Design) -> PredictionFamily:
    return Gaussian(design)
