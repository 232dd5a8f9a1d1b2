"""Serial correlation of the residuals, in the order of the rows' times or, without times, of the file."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np
from scipy import special

from reportgen.arrays import Floats
from reportgen.data.dataset import Dataset
from reportgen.data.rows import Rows
from reportgen.models.fit import WorkingModel
from reportgen.numerics.keyed import KeyedSums

Residuals = Callable[[Rows], Floats]


@dataclass(frozen=True)
class Series:
    """The sums behind the lag-one autocorrelation of a series. Adding two joins consecutive stretches of it."""

    count: int
    squares: float
    products: float  # of neighbours
    first: float
    last: float

    @classmethod
    def of(cls, values: Floats) -> "Series":
        return cls(len(values), float(values @ values), float(values[1:] @ values[:-1]), values[0], values[-1])

    def __add__(self, later: "Series") -> "Series":
        products = self.products + later.products + self.last * later.first
        return Series(self.count + later.count, self.squares + later.squares, products, self.first, later.last)

    @property
    def lag_one(self) -> float:
        return self.products / (self.squares or np.nan)

    @property
    def p_value(self) -> float:
        """The one-sided p-value of positive autocorrelation. Under independence, r is about normal(-1/n, 1/n)."""
        return float(special.ndtr(-(self.lag_one + 1 / self.count) * math.sqrt(self.count)))

    @property
    def durbin_watson(self) -> float:
        return 2 - (2 * self.products + self.first**2 + self.last**2) / (self.squares or np.nan)


Stretch = Series | KeyedSums  # the sums for consecutive rows, which are by period where the rows have times


def residuals_of(model: WorkingModel, rows: Rows) -> Floats:
    """Return the model's weighted residuals on these rows."""
    multiples = np.append(-model.solution.coefficients, 1)
    return np.concatenate([model.matrix(part) @ multiples for part in rows.in_slices(model.solution.rank)])


def stretch_of(residuals: Floats, rows: Rows) -> Stretch:
    """Return the sums that one block's residuals contribute to the test of serial correlation."""
    if "time" not in rows.keys:
        return Series.of(residuals)
    return KeyedSums.of(rows.keys["time"], np.column_stack([residuals, residuals**2]))


def residual_series(data: Dataset, residuals: Residuals) -> list[Series]:
    """Return the series of residuals to test for serial correlation, as `series_of` does, after one pass."""
    return series_of(data, reduce(add, data.map(partial(_of_block, residuals), "Ordering residuals")))


def series_of(data: Dataset, whole: Stretch) -> list[Series]:
    """Return the sums for testing autocorrelation of the rows' residuals and, if rows share times, of periods' sums.

    `whole` is the total of `stretch_of` over all the blocks of rows.
    """
    if isinstance(whole, Series):
        return [whole]
    totals = np.zeros((data.key_counts["time"], 2))
    totals[whole.keys] = whole.sums
    sizes, (sums, squares) = data.key_sizes["time"], totals.T
    # A period's rows have no order, so the products of neighbours are averaged over all possible orders.
    products = ((sums**2 - squares) / sizes).sum() + Series.of(sums / sizes).products
    first, last = np.sqrt(squares / sizes)[[0, -1]]
    of_rows, of_periods = Series(data.rows.used, squares.sum(), products, first, last), Series.of(sums / np.sqrt(sizes))
    only_rounding = of_periods.squares <= 1e-12 * of_rows.squares  # as where each period has an indicator
    return [of_rows] if sizes.max() == 1 or only_rounding else [of_rows, of_periods]


def _of_block(residuals: Residuals, rows: Rows) -> Stretch:
    return stretch_of(residuals(rows), rows)
