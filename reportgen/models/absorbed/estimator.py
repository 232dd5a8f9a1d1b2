"""The estimator for least squares with absorbed fixed effects."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.rows import Rows
from reportgen.design.matrix import Design
from reportgen.models.absorbed.effects import Effects, fit_effects
from reportgen.models.absorbed.totals import Factors
from reportgen.models.fit import NEARLY_ONE, EffectColumns, WorkingModel, WorkingRows
from reportgen.models.influence import LEVERAGE_ONE
from reportgen.models.least_squares import LeastSquares
from reportgen.numerics.least_squares import Solution, qr_r, solve
from reportgen.resampling.groups import Grouping, Groups
from reportgen.resampling.population import Population
from reportgen.resampling.samples import Sample

# A subsample draws at least this many units (levels of the largest factor), and thins their rows if it must.
_FEWEST_UNITS = 100
# A direction that lies within one cluster keeps over this share there once the effects are subtracted.
_CLUSTER_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class AbsorbedSample(Sample):
    """A sample of rows with their fixed effects subtracted (the within transformation).

    A fold or resample of them is exact for the effects that are nested in the clusters, and holds the others fixed.
    """

    effects: Effects = field(kw_only=True)

    @property
    def absorbed(self) -> int:
        return round(self.effects.rank * self.n / int(self.groups.sizes.sum()))

    @property
    def collinear_with_effects(self) -> dict[int, float]:
        return {
            column: self.effects.means[column]
            for column in np.flatnonzero(self.effects.collinear_with_effects)[1:].tolist()
        }

    def excerpt(self, most: int, seed: int) -> Rows:
        """Return about `most` random rows, drawn by whole units. Rows drawn singly would mostly be singletons."""
        if self.n <= most:
            return super().excerpt(most, seed)
        factors, random = self.effects.factors, np.random.default_rng(seed)
        share = min(1, max(most / self.n, _FEWEST_UNITS / factors.units))
        visit = partial(_of_units, factors.roles[0], random.random(factors.units) < share, most / self.n / share, seed)
        return Rows.join(list(self.population.passes(visit, "Finding rows")))


def _of_units(role: str, chosen: Mask, share: float, seed: int, rows: Rows) -> Rows:
    """Return a `share` of the rows whose level of the key column `role` is `chosen`, picked by row index and seed."""
    at = np.flatnonzero(chosen[rows.keys[role]])
    golden_ratio = (1 + 5**0.5) / 2  # its multiples spread evenly, however the rows are cut into blocks
    return rows.take(at[(rows.indices[at] + seed % 1000) * golden_ratio % 1 < share])


@dataclass(frozen=True)
class AbsorbedModel(WorkingModel):
    """The least-squares problem of a fit with absorbed effects, on the within-transformed rows."""

    effects: Effects
    concentrated: bool = True  # whether one cluster may hold most of some direction of the fit

    @property
    def effect_columns(self) -> EffectColumns | None:
        return self.effects.indicators

    @property
    def may_rest_on_one_cluster(self) -> bool:
        return self.concentrated

    @property
    def parameters(self) -> int:
        return self.solution.rank + self.effects.rank

    @property
    def df_for_cr1(self) -> int:
        return self.df_residual + self.effects.rank - self.effects.counted_by_cr1

    def may_have_leverage_one(self, groups: Groups) -> bool:
        if self.design.weights:  # which could give a row any share of its unit
            return True
        return groups.any_holds(NEARLY_ONE - self.effects.leverages.bound, self.solution)

    def matrix(self, rows: Rows) -> Floats:
        return self.effects.matrix(rows, self.solution.columns)

    def rows(self, rows: Rows) -> WorkingRows:
        """Return the rows' working values, with the leverages and fitted values of the model with indicators."""
        within = super().rows(rows)
        return replace(
            within,
            leverage=np.minimum(within.leverage + within.root_weights**2 * self.effects.leverage(rows), 1),
            fitted=self.design.observed(rows.values) - within.residuals / within.root_weights,
        )

    def scoring_rows(self, rows: Rows) -> WorkingRows:
        return super().rows(rows)

    def refitted(self, rows: Rows) -> "AbsorbedModel":
        alone = Population(lambda visit, task: iter([visit(rows)]), Grouping(1, 1, 1, False, 0))
        effects = fit_effects(alone, self.design, self.effects.factors)
        solution = solve(qr_r(effects.matrix(rows)), self.solution.columns)
        return AbsorbedModel(self.design, solution, rows.count - solution.rank - effects.rank, effects)


@dataclass(frozen=True)
class AbsorbedLeastSquares(LeastSquares):
    """Least squares with fixed effects that are absorbed, as by Stata's `areg` or R's fixest."""

    population: Population = field(kw_only=True)
    effects: Effects = field(kw_only=True)  # on that population

    @classmethod
    def of(cls, design: Design, population: Population, factors: Factors) -> "AbsorbedLeastSquares":
        return cls(design, population=population, effects=fit_effects(population, design, factors))

    def reduce(self, population: Population) -> AbsorbedSample:
        """Return the rows, less their fixed effects, reduced to R factors. On other rows the effects are refitted."""
        effects = self.effects
        if population is not self.population:
            effects = fit_effects(population, self.design, effects.factors)
        return AbsorbedSample.of_all(population, population.reduce(effects.matrix, self.design.width), effects=effects)

    def singleton_rows(self, sample: Sample) -> Ints:
        """Return the indices of the rows of leverage 1, except those that the fixed effects alone fit exactly.

        Those reveal nothing, since the effects stay private.
        """
        model = self._working_model(solve(sample.r_factor, np.arange(self.design.width)), sample)
        if not model.may_have_leverage_one(sample.groups):
            return np.empty(0, np.int64)
        return np.concatenate(list(sample.population.map(partial(_singletons_in_block, model), "Finding singletons")))

    def _working_model(self, solution: Solution, sample: Sample) -> AbsorbedModel:
        df_residual = sample.n - solution.rank - sample.absorbed
        concentrated = sample.groups.any_holds(_CLUSTER_SHARE, solution)
        return AbsorbedModel(self.design, solution, df_residual, _effects_of(sample), concentrated)

    def _total_squares(self, sample: Sample) -> float:
        return super()._total_squares(sample) + _effects_of(sample).between_squares

    def measures(self, deviance: float, rank: int, sample: Sample) -> dict[str, float]:
        within = super()._total_squares(sample)
        return {**super().measures(deviance, rank, sample), "within_r2": max(0.0, 1 - deviance / (within or np.nan))}


def _effects_of(sample: Sample) -> Effects:
    assert isinstance(sample, AbsorbedSample)
    return sample.effects


def _singletons_in_block(model: AbsorbedModel, rows: Rows) -> Ints:
    def singletons(part: Rows) -> Ints:
        working = model.scoring_rows(part)
        own = working.leverage - working.root_weights**2 / model.effects.total_weight
        suspects = part.take(np.flatnonzero(own > 1 - LEVERAGE_ONE))
        return suspects.indices[model.rows(suspects).leverage > LEVERAGE_ONE]

    return np.concatenate([singletons(part) for part in rows.in_slices(model.solution.rank)])
