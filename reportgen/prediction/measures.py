"""Errors to measures. Each takes the rows a block at a time, in bounded memory."""

import math
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from reportgen.arrays import Floats
from reportgen.numerics.distribution import Distribution

_LARGEST_ERROR = 1e60  # so that its fourth power can be summed


@dataclass(frozen=True)
class Compared:
    """Some rows' responses and predictions, in the response's units."""

    actual: Floats
    prediction: Floats
    weights: Floats

    @property
    def errors(self) -> Floats:
        return np.clip(self.prediction - self.actual, -_LARGEST_ERROR, _LARGEST_ERROR)


class Measures(Protocol):
    def add(self, rows: Compared) -> None: ...

    def result(self) -> dict[str, Any]: ...


def results_of(measures: list[Measures]) -> dict[str, Any]:
    return {name: value for each in measures for name, value in each.result().items()}


class ErrorSizes:
    """The median error, and the share of the squared error that comes from the worst hundredth of the rows."""

    def __init__(self, rows: int) -> None:
        self.sizes, self.squares = Distribution(rows), Distribution(rows)

    def add(self, rows: Compared) -> None:
        sizes = np.abs(rows.errors)
        self.sizes.add(sizes)
        self.squares.add(rows.weights * sizes**2)

    def result(self) -> dict[str, Any]:
        count, largest = self.squares.count, self.squares.sum_of_largest
        worst_share = largest(math.ceil(count / 100)) / (largest(count) or np.nan)
        return {"median_error": self.sizes.quantile(0.5), "worst_share": worst_share}


class Accuracy:
    """The root mean squared error and the bias, weighted as the fit is, and each as a share of the mean response."""

    def __init__(self) -> None:
        self.sums = np.zeros(5)

    def add(self, rows: Compared) -> None:
        weights, errors = rows.weights, rows.errors
        squares = weights * errors**2
        self.sums += [weights.sum(), weights @ rows.actual, weights @ errors, squares.sum(), squares @ squares]

    def result(self) -> dict[str, Any]:
        weight, actual, errors, squares, squared_squares = self.sums.tolist()
        rmse, bias = math.sqrt(squares / weight), errors / weight
        mean = actual / weight if actual > 0 else np.nan
        return {
            "rmse": rmse,
            "bias": bias,
            "rmse_share": rmse / mean,
            "bias_share": bias / mean,
            "effective_rows": round(squares**2 / squared_squares) if squared_squares else 0,
        }


class RatioStudy:
    """Predictions over actual values, as assessors judge them (the IAAO's Standard on Ratio Studies)."""

    def __init__(self, rows: int) -> None:
        self.ratios, self.predicted, self.actual = Distribution(rows), 0.0, 0.0

    def add(self, rows: Compared) -> None:
        self.ratios.add(rows.prediction / rows.actual)
        self.predicted += float(rows.prediction.sum())
        self.actual += float(rows.actual.sum())

    def result(self) -> dict[str, Any]:
        ratios, cumulative = self.ratios.table
        shares, median = np.diff(cumulative, prepend=0) / self.ratios.count, self.ratios.quantile(0.5)
        return {
            "median_ratio": median,
            "cod": 100 * float(shares @ np.abs(ratios - median)) / (median or np.nan),  # coefficient of dispersion
            "prd": float(shares @ ratios) / (self.predicted / self.actual or np.nan),  # price-related differential
        }
