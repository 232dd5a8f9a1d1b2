"""An estimator for multiply imputed data."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.dataset import ChangedPasses
from reportgen.data.rows import Rows
from reportgen.models.estimator import Estimator
from reportgen.models.fit import Fit, LinearPredictor, Penalty
from reportgen.models.pooled import pool
from reportgen.resampling.population import Population
from reportgen.resampling.samples import Sample


class PoolingEstimator:
    """An estimator that pools each reported fit over the imputations. Searches and folds use only the first."""

    def __init__(
        self,
        first: Estimator,
        population: Population,
        later: Sequence[Callable[[Rows], Rows]],
        estimator_for: Callable[[Population], Estimator],
    ) -> None:
        """Take the first imputation's estimator and rows. Each of `later` writes another imputation into the rows."""
        self.first, self._population, self._later, self._estimator_for = first, population, later, estimator_for
        self.design, self.default_errors = first.design, first.default_errors
        self._fits: dict[object, Fit | None] = {}

    def reduce(self, population: Population) -> Sample:
        return self.first.reduce(population)

    def singleton_rows(self, sample: Sample) -> Ints:
        return self.first.singleton_rows(sample)

    def loss(self, coefficients: Floats, sample: Sample) -> Floats:
        return self.first.loss(coefficients, sample)

    def distance(self, first: Floats, second: Floats, sample: Sample) -> float:
        return self.first.distance(first, second, sample)

    def measures(self, deviance: float, rank: int, sample: Sample) -> dict[str, float]:
        return self.first.measures(deviance, rank, sample)

    @cached_property
    def _others(self) -> list[tuple[Estimator, Sample]]:
        """An estimator and a sample of all the rows, for each imputed dataset after the first. None is resampled."""
        one_group = replace(self._population.grouping, slots=1, folds=1, folds_given=False)
        populations = [Population(ChangedPasses(self._population.passes, each), one_group) for each in self._later]
        return [(estimator := self._estimator_for(each), estimator.reduce(each)) for each in populations]

    def fit(self, terms: Mask, sample: Sample, penalty: Penalty | None = None) -> Fit | None:
        if penalty or not sample.is_whole or sample.population.passes is not self._population.passes:
            return self.first.fit(terms, sample, penalty)
        if (key := (terms.tobytes(), sample)) not in self._fits:
            later = (estimator.fit(terms, _like(sample, estimator, whole)) for estimator, whole in self._others)
            self._fits[key] = pool([self.first.fit(terms, sample), *later])
        return self._fits[key]

    def predictors(
        self, terms: Mask, penalties: Sequence[Penalty | None], trains: Sequence[Sample], target: Sample
    ) -> list[LinearPredictor]:
        firsts = self.first.predictors(terms, penalties, trains, target)
        if list(trains) == [target] and (pooled := self.fit(terms[0], target, penalties[0])):
            return [replace(firsts[0], coefficients=pooled.coefficients[firsts[0].columns])]
        return firsts


def _like(sample: Sample, estimator: Estimator, whole: Sample) -> Sample:
    """Return `whole`, the sample of another imputed dataset, with the same rows omitted or added as in `sample`."""
    omitted, added = sample.population.omitted, sample.population.added
    if not len(omitted) and added is None:
        return whole
    added = added and replace(added, keys={**added.keys, "group": 0 * added.indices})
    return estimator.reduce(replace(whole.population, omitted=omitted, added=added))
