"""How alike the residuals of neighbouring rows are, in the order of their times or else of the file."""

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
from reportgen.models.covariance.scores import ScoreSums
from reportgen.models.fit import WorkingModel

Residuals = Callable[[Rows], Floats]


@dataclass(frozen=True)
class Series:
    """The sums that a series' lag-one statistics need. Those of consecutive stretches add."""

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
        """One-sided. Without dependence the correlation is nearly normal, with mean -1/n and variance 1/n."""
        return float(special.ndtr(-(self.lag_one + 1 / self.count) * math.sqrt(self.count)))

    @property
    def durbin_watson(self) -> float:
        return 2 - (2 * self.products + self.first**2 + self.last**2) / (self.squares or np.nan)


def residuals_of(model: WorkingModel, rows: Rows) -> Floats:
    return np.concatenate([model.scoring_rows(part).residuals for part in rows.in_slices(model.solution.rank)])


def residual_series(data: Dataset, residuals: Residuals) -> list[Series]:
    """That of the rows and, where some share a time, that of the periods."""
    if "time" not in data.key_counts:
        return [reduce(add, data.map(partial(_in_file_order, residuals), "Ordering residuals"))]
    totals = np.zeros((data.key_counts["time"], 2))
    for block in data.map(partial(_by_period, residuals), "Ordering residuals"):
        totals[block.keys] += block.sums
    sizes, (sums, squares) = data.key_sizes["time"], totals.T
    # A period's rows have no order, so the products of neighbours are averaged over all possible orders.
    products = ((sums**2 - squares) / sizes).sum() + Series.of(sums / sizes).products
    first, last = np.sqrt(squares / sizes)[[0, -1]]
    of_rows, of_periods = Series(data.rows.used, squares.sum(), products, first, last), Series.of(sums / np.sqrt(sizes))
    only_rounding = of_periods.squares <= 1e-12 * of_rows.squares  # as where each period has an indicator
    return [of_rows] if sizes.max() == 1 or only_rounding else [of_rows, of_periods]


def _in_file_order(residuals: Residuals, rows: Rows) -> Series:
    return Series.of(residuals(rows))


def _by_period(residuals: Residuals, rows: Rows) -> ScoreSums:
    values = residuals(rows)
    return ScoreSums.of(rows.keys["time"], np.column_stack([values, values**2]))
