"""The indicators of absorbed effects as further orthonormal columns of Q, which cluster-robust errors need.

Effects that are nested in the clusters drop out of CR2 (Pustejovsky and Tipton, 2018), and those that cross them do
not. With weights, clubSandwich keeps the nested ones too. No two clusters share a unit, so all can use the same few
columns. But that makes the errors too small where the weights vary much within units, and there they are left out.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import null_space

from reportgen.arrays import Floats, Ints
from reportgen.data.rows import Rows
from reportgen.models.absorbed.projection import Projection
from reportgen.models.absorbed.totals import Factors, Totals

MOST_LEVELS = 500  # of a factor that needs a column for each
# Keeping nested effects loses about `Totals.unevenness` of a variance. This much makes a standard error 4% too small.
_MOST_UNEVENNESS = 0.08


@dataclass(frozen=True)
class IndicatorColumns:
    """The columns that absorbed effects add to Q. Multiply each row by the square root of its weight before use."""

    factors: Factors
    shares: sparse.csr_array
    unit_weights: Floats
    of_units: Floats  # by unit, where the units cross the clusters: contrasts among them
    root: Floats  # z @ root are the other levels' columns
    slots: Ints | None  # by unit: its index among its cluster's units, where nested units do not drop out

    @classmethod
    def of(cls, projection: Projection, totals: Totals, weighted: bool) -> "IndicatorColumns | None":
        """Return the columns for these effects, or None where a factor would need over MOST_LEVELS of them."""
        factors, weights = projection.factors, projection.unit_weights
        (units_nested, *others_nested), keeps_nested = totals.nested, weighted and totals.unevenness < _MOST_UNEVENNESS
        drops_out = np.array(others_nested, bool) & (units_nested and not keeps_nested)
        counts = np.array(factors.counts[1:], np.int64)
        dropped, needed = np.repeat(drops_out, counts), counts[~drops_out].tolist()
        slots = _places_among_equals(totals.cluster_of[: factors.units]) if units_nested and keeps_nested else None
        for_units = factors.units if not units_nested else 0 if slots is None else slots.max() + 1
        if max([for_units, *needed]) > MOST_LEVELS or (needed and not projection.is_factorised):
            return None
        of_units = np.zeros((factors.units, 0)) if units_nested else _contrasts(weights)
        root = projection.root_without(dropped) if needed else np.zeros((len(dropped), 0))
        return cls(factors, projection.shares, weights, of_units, root, slots)

    @property
    def nested_width(self) -> int:
        return 0 if self.slots is None else int(self.slots.max()) + 1

    def crossing(self, rows: Rows) -> Floats:
        levels = self.factors.levels(rows)
        others = sum(self.root[each - len(self.of_units)] for each in levels[1:]) - self.shares[levels[0]] @ self.root
        return np.column_stack([self.of_units[levels[0]], others])

    def nested(self, rows: Rows) -> Floats:
        units = rows.keys[self.factors.roles[0]]
        columns = np.zeros((len(units), self.nested_width))
        if self.slots is not None:
            columns[np.arange(len(units)), self.slots[units]] = self.unit_weights[units] ** -0.5
        return columns


def _contrasts(weights: Floats) -> Floats:
    """Return contrasts among the levels that are orthonormal under these weights, and orthogonal to the intercept."""
    present = np.flatnonzero(weights)
    contrasts, roots = np.zeros((len(weights), len(present) - 1)), np.sqrt(weights[present])
    contrasts[present] = null_space(roots[None]) / roots[:, None]
    return contrasts


def _places_among_equals(values: Ints) -> Ints:
    """Return how many earlier values equal each value: [7, 3, 7, 7] gives [0, 0, 1, 2]."""
    order, indices = np.argsort(values, kind="stable"), np.empty(len(values), np.int64)
    indices[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return indices
