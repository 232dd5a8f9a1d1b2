"""The sums of the imputation estimator without each cluster in turn, all from one pass over the rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
from scipy import sparse

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.policy import Cells
from reportgen.data.rows import Rows
from reportgen.models.absorbed.projection import Projection
from reportgen.models.absorbed.totals import Factors
from reportgen.numerics.keyed import KeyedSums, summing_matrix
from reportgen.resampling.population import Population
from reportgen.results.thresholds import JACKKNIFE_GROUPS

# A direction is lost with a group where the other groups hold under this share of the information on it.
LOST = 1e-9


def jackknife_groups(cells: Cells, is_nested: bool, seed: int) -> Ints:
    """Return the group that the jackknife leaves out each unit with, by the unit's code.

    A group is a cluster, or a unit where the clusters cut across the units. More than JACKKNIFE_GROUPS are shuffled,
    and dealt out with the treated first, so that each group has its share of those.
    """
    own = np.zeros(len(cells.starts), np.int64)
    fitted = cells.untreated > 0
    own[cells.units[fitted]] = np.unique((cells.clusters if is_nested else cells.units)[fitted], return_inverse=True)[1]
    count = int(own.max()) + 1
    is_treated = np.bincount(own[cells.units[cells.compared]], minlength=count) > 0
    dealt = np.lexsort([np.random.default_rng(seed).permutation(count), ~is_treated])
    return np.asarray(np.argsort(dealt)[own] % JACKKNIFE_GROUPS)


@dataclass(frozen=True)
class Replicates:
    """Sums of some columns, each less the fixed effects that are fitted to it on the untreated rows.

    Along the first axis come the sums of all the rows, and then those without each group.
    """

    products: Floats  # by replicate: the weighted cross-products of the columns in the untreated rows
    weights: Floats  # by replicate: the untreated rows' weight
    target_means: Floats  # by replicate and target: the columns' means in its treated rows, or NaN if it has none
    target_weights: Floats
    has_target: Mask  # by group and target: whether the group has treated rows in it


@dataclass(frozen=True)
class Summed:
    """What `replicate` sums over the rows. It is sent to the workers, with its functions."""

    cells: Cells
    groups: Ints  # by unit
    columns: Callable[[Rows], Floats]  # returns the rows' weights, and then their unweighted values in each column
    targets: Callable[[Rows], Ints]  # returns the average that each treated row counts in, from 0
    target_count: int

    def of_block(self, rows: Rows) -> "_Sums":
        return reduce(add, map(self._of_slice, rows.in_slices(20)))

    def _of_slice(self, rows: Rows) -> "_Sums":
        matrix, at, on = self.columns(rows), self.cells.find(rows), self.cells.policy.treated(rows)
        weighted = np.column_stack([matrix[:, 0], matrix[:, 1:] * matrix[:, :1]])
        treated = KeyedSums.of((at * self.target_count + self.targets(rows))[on], weighted[on])
        matrix, weighted, at = matrix[~on, 1:], weighted[~on], at[~on]
        units, periods = self.cells.units[at], self.cells.periods[at]
        groups, count = self.groups[units], int(self.groups.max()) + 1
        products = np.array([matrix[groups == each].T @ weighted[groups == each, 1:] for each in range(count)])
        by_period = KeyedSums.of(periods * JACKKNIFE_GROUPS + groups, weighted)
        return _Sums(products, KeyedSums.of(at, weighted[:, :1]), KeyedSums.of(units, weighted), by_period, treated)


@dataclass(frozen=True)
class _Sums:
    """Weighted sums of the columns, each after that of the weights. All but the last are of the untreated rows."""

    products: Floats  # by group
    by_cell: KeyedSums  # the weights alone
    by_unit: KeyedSums
    by_period: KeyedSums  # and group
    treated: KeyedSums  # by cell and target

    def __add__(self, later: "_Sums") -> "_Sums":
        return _Sums(*map(add, vars(self).values(), vars(later).values()))


def replicate(population: Population, summed: Summed, factors: Factors) -> Replicates:
    """Return the sums of all the rows, and of the rows without each group, with the fixed effects fitted afresh."""
    sums = reduce(add, population.map(summed.of_block, "Jackknife"))
    refitter = _Refitter(summed, sums, factors)
    found = [np.array(each) for each in zip(*map(refitter.without, range(-1, len(sums.products))), strict=True)]
    has_target = np.zeros((len(sums.products), summed.target_count), bool)
    compared = summed.cells.compared[refitter.treated]
    has_target[summed.groups[summed.cells.units[refitter.treated[compared]]], refitter.targets[compared]] = True
    return Replicates(found[0], found[1], found[2], found[3], has_target)


class _Refitter:
    """The sums arranged by the factors' levels, from which the estimator is fitted without any one group."""

    def __init__(self, summed: Summed, sums: _Sums, factors: Factors) -> None:
        self.summed, self.sums, self.factors, cells = summed, sums, factors, summed.cells
        first_unit, first_period = (
            factors.spans[factors.roles.index(role)].start for role in (cells.policy.unit, cells.policy.period)
        )
        levels = np.array([cells.units + first_unit, cells.periods + first_period])
        # Each of these sums belongs to one level and one group.
        periods, groups = np.divmod(sums.by_period.keys, JACKKNIFE_GROUPS)
        self.parts = np.vstack([sums.by_unit.sums, sums.by_period.sums])
        self.part_groups = np.append(summed.groups[sums.by_unit.keys], groups)
        self.to_levels = summing_matrix(
            np.append(sums.by_unit.keys + first_unit, periods + first_period), factors.total
        )

        larger, smaller = np.sort(levels[:, sums.by_cell.keys], axis=0)
        self.shared = sparse.csr_array((sums.by_cell.sums[:, 0], (larger, smaller - factors.units)), factors.counts)
        self.shared_rows = np.repeat(np.arange(factors.units), np.diff(self.shared.indptr))
        self.shared_groups = summed.groups[self.shared.indices if first_unit else self.shared_rows]

        self.treated, self.targets = np.divmod(sums.treated.keys, summed.target_count)  # the first are cells' indices
        self.treated_levels = levels[:, self.treated]
        self.to_targets = summing_matrix(self.targets, summed.target_count)

    def without(self, group: int) -> tuple[Floats, float, Floats, Floats]:
        """Return one replicate's products, weight, target means and target weights, as `Replicates` describes them."""
        sums, cells, shared, units = self.sums, self.summed.cells, self.shared, self.factors.units
        by_level = self.to_levels @ (self.parts * (self.part_groups != group)[:, None])
        weights, effects = by_level[:, 0], by_level[:, 1:].copy()
        shares = shared.data / np.where(self.shared_groups != group, weights[self.shared_rows], np.inf)
        projection = Projection(
            self.factors,
            weights,
            sparse.csr_array((shares, shared.indices, shared.indptr), shared.shape),
            sparse.diags_array(weights[units:], format="csr"),
        )
        products = sums.products[np.arange(len(sums.products)) != group].sum(axis=0)
        projection.solve_in_place(effects, np.sqrt(products.diagonal()))

        # A treated row drops out with its own group, and also with the only group that it could be compared with.
        if projection.rank == np.count_nonzero(weights) - 1:  # the levels that are left are all connected
            counted = (weights > 0)[self.treated_levels].all(axis=0)
        else:
            counted = cells.linked((self.summed.groups[cells.units] != group) & (cells.untreated > 0))[self.treated]
        totals = sums.treated.sums * counted[:, None]
        totals[:, 1:] -= totals[:, :1] * effects.take(self.treated_levels, axis=0).sum(axis=0)
        totals = self.to_targets @ totals
        means = totals[:, 1:] / np.where(totals[:, :1] > 0, totals[:, :1], np.nan)
        return products - effects.T @ by_level[:, 1:], float(weights[:units].sum()), means, totals[:, 0]
