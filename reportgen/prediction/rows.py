"""Predictions of rows in the response's own units, with their prediction intervals."""

from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.rows import Values
from reportgen.prediction.equations import Equations, Linear
from reportgen.prediction.families import PredictionFamily
from reportgen.prediction.measures import Compared
from reportgen.prediction.spread import spread_of
from reportgen.results.predictor import SpreadCurve


@dataclass(frozen=True)
class RowPredictor:
    """A fitted model reduced to what prediction needs. It is small, so that it can be sent to Dask workers."""

    equations: Equations
    family: PredictionFamily
    multiplier: float = np.nan  # the standardised error at an interval's ends, for a row whose spread is 1
    spread: tuple[SpreadCurve, ...] = ()

    def predict(self, values: Values, models: Ints | None = None) -> "Predicted":
        """Predict these rows. `models` has the index of each row's model among the equations, 0 by default."""
        return Predicted(self, values, self.equations.evaluate(values, models))


@dataclass(frozen=True)
class Predicted:
    """The predictions, intervals and errors of some rows, each computed only when it is asked for."""

    by: RowPredictor
    values: Values
    linear: Linear

    @property
    def prediction(self) -> Floats:
        return self.by.family.inverse_link(self.linear.fitted, self.values)

    @property
    def spread(self) -> Floats:
        return spread_of(self.by.spread, self.linear.fitted, self.values)

    @property
    def interval(self) -> tuple[Floats, Floats]:
        error, bound = self.by.multiplier * self.spread, self.by.family.bound
        return bound(self.linear, self.values, -error), bound(self.linear, self.values, error)

    # The rest need the rows' actual response.

    @property
    def standardised_errors(self) -> Floats:
        return self.by.family.standardised_error(self.linear, self.values) / self.spread

    @property
    def compared(self) -> Compared:
        design = self.by.equations.design
        return Compared(self.values[design.response.column], self.prediction, design.root_weights(self.values) ** 2)

    @property
    def covered(self) -> tuple[Mask, Mask]:
        """Two masks: the rows that have an interval, and those whose actual response lies inside it."""
        actual, (low, high) = self.values[self.by.equations.design.response.column], self.interval
        has_interval = np.isfinite(self.standardised_errors) & (low <= high)  # a rare count's may be 0 to 0
        return has_interval, has_interval & (low <= actual) & (actual <= high)
