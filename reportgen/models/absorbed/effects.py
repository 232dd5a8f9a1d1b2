"""The absorbed effects of each column of [X y], on one set of rows. They can travel to wherever the rows are."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.rows import Rows
from reportgen.design.matrix import Design
from reportgen.models.absorbed.indicators import IndicatorColumns
from reportgen.models.absorbed.projection import Leverages, Projection
from reportgen.models.absorbed.totals import Factors, gather
from reportgen.numerics.least_squares import ALIASED, norms
from reportgen.resampling.population import Population

# Sums of squares cannot show whether the effects leave less than this share of a column, so the rows are looked at.
_NEARLY_SWALLOWED = 1e-8


@dataclass(frozen=True)
class Effects:
    """They average zero, so each column keeps its overall mean and the design its intercept, as in Stata's `areg`."""

    design: Design
    factors: Factors
    values: Floats  # by level, and column of [X y]
    means: Floats  # by column
    swallowed: Mask  # by column: the effects leave nothing of it
    between_squares: float  # of the response: the part of its sum of squares that the effects take
    weights: Floats  # by level
    rank: int  # beyond the intercept
    nested: tuple[bool, ...]  # by factor: whether each level lies in one cluster
    exact_leverage: bool
    leverages: Leverages
    indicators: IndicatorColumns | None

    def matrix(self, rows: Rows, columns: Ints | None = None) -> Floats:
        """The weighted [X y] less the effects, with only these columns of X."""
        matrix = self.design.matrix(rows.values, columns)
        wanted = np.append(np.arange(self.design.width) if columns is None else columns, self.design.width)
        fitted, *later = (self._at(levels, wanted) for levels in self.factors.levels(rows))
        for each in later:
            fitted += each
        matrix -= fitted
        swallowed = self.swallowed[wanted]  # made exactly constant, and so aliased with the intercept
        matrix[:, swallowed] = self.means[wanted[swallowed]]
        if self.design.weights:
            matrix *= self.design.root_weights(rows.values)[:, None]
        return matrix

    def _at(self, levels: Ints, columns: Ints) -> Floats:
        """A level's whole row is quickest to fetch, unless little of it is wanted."""
        width = len(self.means)
        if 3 * len(columns) < width:
            return self.values[np.ix_(levels, columns)]
        values = self.values.take(levels, axis=0)
        return values if np.array_equal(columns, np.arange(width)) else values[:, columns]

    def leverage(self, rows: Rows) -> Floats:
        """Per unit of weight, what the indicators add to the intercept's."""
        return self.leverages.at(self.factors.levels(rows)) - 1 / self.total_weight

    @cached_property
    def total_weight(self) -> float:
        return float(self.weights[: self.factors.units].sum())

    @property
    def counted_by_cr1(self) -> int:
        """fixest's count, beyond the intercept: the levels of the factors that are not nested in the clusters."""
        spans = (span for span, inside in zip(self.factors.spans, self.nested, strict=True) if not inside)
        return min(self.rank, sum(int(np.count_nonzero(self.weights[span])) - 1 for span in spans))

    def in_model(self, coefficients: Floats) -> dict[str, Floats]:
        """By factor: each level's effect on the response, given these slopes, as a difference from the average."""
        effects, found = self.values @ np.append(-coefficients, 1), {}
        for role, span in zip(self.factors.roles, self.factors.spans, strict=True):
            found[role] = effects[span] - effects[span] @ self.weights[span] / self.total_weight
        return found


def fit_effects(population: Population, design: Design, factors: Factors) -> Effects:
    factors = factors.widened(population.added) if population.added else factors
    totals = gather(population, design, factors)
    projection = Projection.of(factors, totals)
    total_weight = projection.unit_weights.sum()
    centred = totals.sums
    means = np.append(1, centred[: factors.units, 1:].sum(axis=0) / total_weight)
    values = np.outer(projection.weights, means)  # and then reused, since it may be large
    centred -= values
    values[:] = centred
    projection.solve_in_place(values, np.sqrt(totals.squares))
    between = np.einsum("ij,ij->j", values, centred)
    effects = Effects(
        design=design,
        factors=factors,
        values=values,
        means=means,
        swallowed=np.zeros(len(means), bool),
        between_squares=float(between[-1]),
        weights=projection.weights,
        rank=projection.rank - 1,
        nested=totals.nested,
        exact_leverage=projection.is_factorised,
        leverages=projection.leverages(),
        indicators=IndicatorColumns.of(projection, totals, bool(design.weights)),
    )
    within = totals.squares - total_weight * means**2 - between
    if (within <= _NEARLY_SWALLOWED * totals.squares)[1:].any():
        within = np.sum(list(population.map(partial(_within_squares, effects), "Absorbing")), axis=0)
    return replace(effects, swallowed=within <= ALIASED**2 * totals.squares)


def _within_squares(effects: Effects, rows: Rows) -> Floats:
    matrices = map(effects.matrix, rows.in_slices(effects.design.width))
    return np.asarray(sum(norms(matrix - np.outer(matrix[:, 0], effects.means)) ** 2 for matrix in matrices))
