"""The imputation estimator, as least squares in which each treated row stands for the average treated row.

Every column is taken less the fixed effects that the untreated rows give it. With each treated row then replaced by the
mean of them all, the policy's coefficient fits that mean exactly. So the slopes are those of the untreated rows, and
that coefficient is the average gain. Where `by` adds the policy's products with a column, each level has its own mean.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import add

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.dataset import ChangedPasses
from reportgen.data.policy import Cells, Policy
from reportgen.data.rows import Rows
from reportgen.models.absorbed.effects import Effects, fit_effects
from reportgen.models.absorbed.estimator import AbsorbedLeastSquares, AbsorbedModel, AbsorbedSample
from reportgen.models.fit import Fit, Penalty, UnpenalisedFit, WorkingRows, working_rows
from reportgen.models.searching import Broadcast
from reportgen.models.staggered.replicates import Replicates, Summed, jackknife_groups, replicate
from reportgen.numerics.keyed import KeyedSums
from reportgen.numerics.least_squares import ALIASED, Solution
from reportgen.resampling.population import Population
from reportgen.resampling.samples import Sample


@dataclass(frozen=True)
class Gains:
    """The rows of [X y] less the fixed effects of the untreated rows. This can be sent to a worker process."""

    cells: Cells
    effects: Effects  # of the untreated rows

    @cached_property
    def by(self) -> str | None:
        """The categorical column that the design multiplies the policy by, if there is one."""
        design, policy = self.effects.design, self.cells.policy.column
        others = (name for name in design.data_columns(design.using(policy)) if name != policy)
        return next((name for name in others if design.columns[name].levels), None)

    @property
    def level_count(self) -> int:
        return len(self.effects.design.columns[self.by].levels) if self.by else 1

    def levels(self, rows: Rows) -> Ints:
        return np.asarray(rows.values[self.by] if self.by else np.zeros(rows.count), np.int64)

    def since(self, rows: Rows) -> Ints:
        """Return each treated row's periods since its unit's start, and 0 for an untreated row."""
        return np.asarray(np.maximum(self.cells.since[self.cells.find(rows)], 0), np.int64)

    def centred(self, rows: Rows) -> Floats:
        """Return the unweighted [X y] less the effects and the untreated means, with the rows' weights in column 0."""
        effects = self.effects
        matrix = effects.design.matrix(rows.values) - effects.means - effects.of_rows(rows)
        # What is left of a column that is collinear with the effects is rounding, except where the policy changes it.
        matrix[np.abs(matrix) <= self._rounding] = 0
        matrix[:, 0] = effects.design.root_weights(rows.values) ** 2
        return matrix

    @cached_property
    def _rounding(self) -> Floats:
        effects = self.effects
        return np.asarray(
            ALIASED * effects.collinear_with_effects * (np.abs(effects.values).max(axis=0) + np.abs(effects.means))
        )

    def counted(self, rows: Rows) -> Mask:
        """Return the treated rows that have a comparison."""
        return self.cells.policy.treated(rows) & self.cells.compared[self.cells.find(rows)]

    def usable_rows(self, rows: Rows) -> Rows:
        """Return the rows without any treated ones that have no comparison, as a check's other rows may leave."""
        return rows.take(np.flatnonzero(self.counted(rows) | ~self.cells.policy.treated(rows)))

    def sums(self, rows: Rows) -> tuple[KeyedSums, KeyedSums]:
        """Return the weights and weighted sums of the counted rows: by level, and by periods since the start."""
        rows = rows.take(np.flatnonzero(self.counted(rows)))
        matrix = self.centred(rows)
        matrix[:, 1:] *= matrix[:, :1]
        return KeyedSums.of(self.levels(rows), matrix), KeyedSums.of(self.since(rows), matrix)


@dataclass(frozen=True)
class AveragedRows:
    """The rows that least squares is run on: the untreated as they are, and each treated one as their mean."""

    gains: Gains
    by_level: Floats  # the treated rows' mean of `Gains.centred` at each level, with zero in column 0
    by_since: Floats  # the same, by periods since the start

    @classmethod
    def of(cls, gains: Gains, population: Population) -> "AveragedRows":
        by_level, by_since = zip(*population.map(gains.sums, "Averaging the gains"), strict=True)
        longest = int(max(gains.cells.since.max(), 0))
        return cls(gains, _means(reduce(add, by_level), gains.level_count), _means(reduce(add, by_since), longest + 1))

    def matrix(self, rows: Rows, columns: Ints | None = None) -> Floats:
        """Return the weighted [X y], with only these columns of X. A treated row with no comparison is all zeros."""
        effects, on = self.gains.effects, np.flatnonzero(self.gains.cells.policy.treated(rows))
        matrix, treated = effects.matrix(rows, columns), rows.take(on)
        wanted = np.append(np.arange(effects.design.width) if columns is None else columns, effects.design.width)
        means = (self.by_level + effects.means)[:, wanted]
        matrix[on] = means[self.gains.levels(treated)] * matrix[on, :1] * self.gains.counted(treated)[:, None]
        return matrix


def _means(total: KeyedSums, count: int) -> Floats:
    means = np.zeros((count, total.sums.shape[1]))
    means[total.keys, 1:] = total.sums[:, 1:] / total.sums[:, :1]
    return means


@dataclass(frozen=True, eq=False)
class StaggeredSample(AbsorbedSample):
    """A sample of `AveragedRows`. Its `effects`, measures of fit and excerpt are those of the untreated rows."""

    averaged: AveragedRows = field(kw_only=True)
    untreated: AbsorbedSample = field(kw_only=True)

    @property
    def spent(self) -> int:
        """The degrees of freedom that the treated rows use up beyond the policy's coefficients. They leave none."""
        return int(self.groups.sizes.sum()) - self.untreated.n - int(self.averaged.by_level.any(axis=1).sum())

    @property
    def absorbed(self) -> int:
        return round((self.effects.rank + self.spent) * self.n / int(self.groups.sizes.sum()))

    @property
    def collinear_with_effects(self) -> dict[int, float]:
        varies = np.count_nonzero(self.averaged.by_level, axis=0)
        return {column: mean for column, mean in self.untreated.collinear_with_effects.items() if not varies[column]}

    def excerpt(self, most: int, seed: int) -> Rows:
        if self.untreated.n > most:
            return self.untreated.excerpt(most, seed)
        return Rows.join(list(self.population.map(self.averaged.gains.cells.policy.untreated_rows, "Finding rows")))

    @property
    def clusters_hold_units(self) -> bool:
        return self.effects.nested[self.effects.factors.roles.index(self.averaged.gains.cells.policy.unit)]

    @cached_property
    def jackknife_groups(self) -> Ints:
        return jackknife_groups(self.averaged.gains.cells, self.clusters_hold_units, self.population.grouping.seed)

    @cached_property
    def replicates(self) -> Replicates:
        """The jackknife's sums of [X y] without the intercept, which serve every model on this sample."""
        gains = self.averaged.gains
        summed = Summed(gains.cells, self.jackknife_groups, gains.centred, gains.levels, gains.level_count)
        return replicate(self.population, summed, self.effects.factors)


@dataclass(frozen=True)
class StaggeredModel(AbsorbedModel):
    """The least-squares problem on `AveragedRows`."""

    averaged: AveragedRows = field(kw_only=True)

    def matrix(self, rows: Rows) -> Floats:
        return self.averaged.matrix(rows, self.solution.columns)

    def scoring_rows(self, rows: Rows) -> WorkingRows:
        return working_rows(self.matrix(rows), self.solution, self.design.root_weights(rows.values))

    def rows(self, rows: Rows) -> WorkingRows:
        """Return the working values, in which a treated row's residual is its gain less the usual one at its stage.

        So a wild value among the treated rows stands out, and an effect that merely grows does not.
        """
        own, gains = self.scoring_rows(rows), self.averaged.gains
        is_untreated = ~gains.cells.policy.treated(rows)
        on, off = np.flatnonzero(gains.counted(rows)), np.flatnonzero(is_untreated)
        leverage, residuals, treated = own.leverage, own.residuals, rows.take(on)
        leverage[off] += own.root_weights[off] ** 2 * self.effects.leverage(rows.take(off))
        beyond = gains.centred(treated) - self.averaged.by_since[gains.since(treated)]
        slopes = self.solution.spread(self.design.width)[1:]
        residuals[on] = own.root_weights[on] * (beyond[:, -1] - beyond[:, 1:-1] @ slopes)
        fitted = self.design.observed(rows.values) - residuals / own.root_weights
        return replace(own, leverage=np.minimum(leverage, 1), residuals=residuals, fitted=fitted, in_fit=is_untreated)


@dataclass(frozen=True, eq=False)
class StaggeredFit(UnpenalisedFit):
    """A fit of the imputation estimator. Its R² is of the untreated rows, in which the policy explains nothing."""

    policy_terms: Mask

    def importance(self, terms: Mask) -> float:
        return np.nan if (terms & self.policy_terms).any() else super().importance(terms)


@dataclass(frozen=True)
class ImputationEstimator(AbsorbedLeastSquares):
    """The imputation estimator. Its `effects` are those of the untreated rows."""

    policy: Policy = field(kw_only=True)
    untreated_share: float = field(kw_only=True)

    @classmethod
    def like(cls, two_way: AbsorbedLeastSquares, policy: Policy) -> "ImputationEstimator":
        """Return the estimator with the design, rows and absorbed columns of this one."""
        population, cells = two_way.population, Cells.of(policy, two_way.population.map)
        effects = fit_effects(_untreated(population, policy), two_way.design, two_way.effects.factors)
        share = float(cells.untreated.sum() / (cells.untreated + cells.treated).sum())
        return cls(two_way.design, population=population, effects=effects, policy=policy, untreated_share=share)

    def reduce(self, population: Population) -> StaggeredSample:
        rows, effects = _untreated(population, self.policy), self.effects
        if population is not self.population:
            factors = effects.factors.widened(population.added) if population.added else effects.factors
            effects = fit_effects(rows, self.design, factors)
        untreated = AbsorbedLeastSquares(self.design, population=rows, effects=effects).reduce(rows)
        averaged = AveragedRows.of(Gains(Cells.of(self.policy, population.map), effects), population)
        usable = Population(ChangedPasses(population.map, averaged.gains.usable_rows), population.grouping)
        groups = usable.reduce(averaged.matrix, self.design.width)
        return StaggeredSample.of_all(population, groups, effects=effects, averaged=averaged, untreated=untreated)

    def fit(self, terms: Mask, sample: Sample, penalty: Penalty | None = None) -> Fit | None:
        fit = super().fit(terms, sample, penalty)
        if not isinstance(fit, UnpenalisedFit):
            return fit
        return StaggeredFit(**vars(fit), policy_terms=self.design.using(self.policy.column))

    def singleton_rows(self, sample: Sample) -> Ints:
        """Return the untreated rows that alone determine a slope."""
        return self._on_untreated.singleton_rows(_staggered(sample).untreated)

    @property
    def _on_untreated(self) -> AbsorbedLeastSquares:
        return AbsorbedLeastSquares(self.design, population=self.population, effects=self.effects)

    def _working_model(self, solution: Solution, sample: Sample) -> StaggeredModel:
        df_residual, own = sample.n - solution.rank - sample.absorbed, _staggered(sample)
        return StaggeredModel(self.design, solution, df_residual, own.effects, averaged=own.averaged)

    def _total_squares(self, sample: Sample) -> float:
        return super()._total_squares(_staggered(sample).untreated)

    def misfit(self, deviance: Broadcast, n: Broadcast) -> Floats:
        return super().misfit(deviance, n * self.untreated_share)

    def measures(self, deviance: float, rank: int, sample: Sample) -> dict[str, float]:
        """Return the measures of the fit on the untreated rows, which has no coefficient for the policy."""
        return self._on_untreated.measures(deviance, rank - 1, _staggered(sample).untreated)


def _untreated(population: Population, policy: Policy) -> Population:
    return Population(ChangedPasses(population.map, policy.untreated_rows), population.grouping)


def _staggered(sample: Sample) -> StaggeredSample:
    assert isinstance(sample, StaggeredSample)
    return sample
