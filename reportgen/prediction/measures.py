"""Measures of prediction error, accumulated block by block in bounded memory."""

import math
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from reportgen.arrays import Floats
from reportgen.numerics.distribution import Distribution

_LARGEST_ERROR = 1e60  # so that its fourth power can be summed


@dataclass(frozen=True)
class Compared:
    """The actual responses, predictions and weights of some rows, in the response's units."""

    actual: Floats
    prediction: Floats
    weights: Floats

    @property
    def errors(self) -> Floats:
        return np.clip(self.prediction - self.actual, -_LARGEST_ERROR, _LARGEST_ERROR)


class Measures(Protocol):
    """An accumulator of measures of error: `add` takes each block of rows, and `result` returns them by name."""

    def add(self, rows: Compared) -> None: ...

    def result(self) -> dict[str, Any]: ...


def results_of(measures: list[Measures]) -> dict[str, Any]:
    """Merge the results of several accumulators into one dictionary."""
    return {name: value for each in measures for name, value in each.result().items()}


class ErrorSizes:
    """An accumulator of the median absolute error, and the share of squared error due to the worst 1% of rows."""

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
    """An accumulator of the weighted RMSE and bias, each also as a share of the mean response."""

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
    """An accumulator of the median ratio of predicted to actual, COD and PRD (IAAO Standard on Ratio Studies)."""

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
