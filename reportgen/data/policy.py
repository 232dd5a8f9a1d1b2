"""A policy in a panel: a focus that is off or on, and that only ever switches on within a unit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from operator import add

import numpy as np
from scipy import sparse

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.rows import Rows
from reportgen.numerics.keyed import KeyedSums
from reportgen.results.event_study import Adoption

_PERIOD_BITS = 31


@dataclass(frozen=True)
class Policy:
    """Where a block of rows holds the policy, the unit and the period. It is small enough to send to a worker."""

    column: str
    on: float  # the column's value, or its level's code, in a treated row
    unit: str  # the roles of the two absorbed columns in `Rows.keys`
    period: str
    times: Ints  # by the period's code: how many periods it comes after the first

    def treated(self, rows: Rows) -> Mask:
        return np.asarray(rows.values[self.column] == self.on)

    def untreated_rows(self, rows: Rows) -> Rows:
        return rows.take(np.flatnonzero(~self.treated(rows)))

    def cells(self, rows: Rows) -> Ints:
        """Return a code for each row's pair of unit and period, which `unit_and_period` takes apart."""
        return rows.keys[self.unit].astype(np.int64) << _PERIOD_BITS | rows.keys[self.period]

    def time_of(self, periods: Ints) -> Ints:
        """Return the times of these periods. One that only a check's added rows have counts as the last."""
        return np.asarray(self.times.take(periods, mode="clip"))


def unit_and_period(cells: Ints) -> tuple[Ints, Ints]:
    return cells >> _PERIOD_BITS, cells & ((1 << _PERIOD_BITS) - 1)


@dataclass(frozen=True)
class Cells:
    """The pairs of unit and period that have rows. Each array has one value for each such cell."""

    policy: Policy
    codes: Ints  # ascending
    units: Ints
    periods: Ints
    untreated: Floats  # the number of untreated rows
    treated: Floats
    clusters: Ints  # the mean code of the cell's clusters, which is their code where the units are nested in them

    @classmethod
    def of(cls, policy: Policy, passes: Callable[[Callable[[Rows], KeyedSums], str], Iterator[KeyedSums]]) -> "Cells":
        total = reduce(add, passes(partial(_count, policy), "Finding the starts"))
        untreated, treated, clusters = total.sums.T
        clusters = (clusters // (untreated + treated)).astype(np.int64)
        return cls(policy, total.keys, *unit_and_period(total.keys), untreated, treated, clusters)

    @cached_property
    def starts(self) -> Floats:
        """The time of each unit's first treated row, by the unit's code. It is infinite for a unit never treated."""
        starts, on = np.full(self.units[-1] + 1, np.inf), self.treated > 0
        np.minimum.at(starts, self.units[on], self.policy.time_of(self.periods[on]))
        return starts

    @cached_property
    def since(self) -> Floats:
        """The periods since the start of each cell's unit: 0 at the start, and negative before it."""
        return np.asarray(self.policy.time_of(self.periods) - self.starts[self.units])

    @property
    def only_switches_on(self) -> bool:
        """Whether no unit has an untreated row after its start. It may have some in the period of the start itself."""
        return not self.untreated[self.since > 0].any()

    @cached_property
    def compared(self) -> Mask:
        """The treated cells whose outcome without the policy can be predicted from the untreated rows."""
        return (self.treated > 0) & self.linked(self.untreated > 0)

    def linked(self, fitted: Mask) -> Mask:
        """Return the cells whose unit and period are connected through the `fitted` cells.

        Only for those do the fitted cells determine the sum of the unit's and the period's fixed effects.
        """
        from scipy.sparse.csgraph import connected_components

        periods = self.periods + self.units[-1] + 1
        size = int(periods.max()) + 1
        links = sparse.csr_array((np.ones(fitted.sum()), (self.units[fitted], periods[fitted])), shape=(size, size))
        component = connected_components(links, directed=False)[1]
        return np.asarray(component[self.units] == component[periods])

    def find(self, rows: Rows) -> Ints:
        """Return the index of each row's cell."""
        return np.searchsorted(self.codes, self.policy.cells(rows))


def _count(policy: Policy, rows: Rows) -> KeyedSums:
    treated = policy.treated(rows)
    clusters = rows.keys.get("cluster", rows.keys[policy.unit])
    return KeyedSums.of(policy.cells(rows), np.column_stack([~treated, treated, clusters]).astype(float))


@dataclass(frozen=True)
class Rollout:
    """A dataset's policy, with the account of its adoption."""

    policy: Policy
    adoption: Adoption

    @property
    def is_staggered(self) -> bool:
        return self.adoption.starts > 1
