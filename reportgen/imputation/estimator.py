"""An estimator for imputed data. A reported fit is pooled over the imputations; all else is left to the first."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from reportgen.arrays import Mask
from reportgen.data.dataset import ChangedPasses
from reportgen.data.rows import Rows
from reportgen.models.estimator import Estimator
from reportgen.models.fit import Fit, LinearPredictor, Penalty
from reportgen.models.pooled import pool
from reportgen.resampling.population import Population
from reportgen.resampling.samples import Sample


class PoolingEstimator:
    def __init__(
        self,
        first: Estimator,
        population: Population,
        later: Sequence[Callable[[Rows], Rows]],
        estimator_for: Callable[[Population], Estimator],
    ) -> None:
        """The population is the first imputation's, and each of the later fillings writes over its gaps."""
        self.first, self._population, self._later, self._estimator_for = first, population, later, estimator_for
        self._samples: dict[Sample, list[Sample]] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "first"), name)

    @cached_property
    def others(self) -> list[tuple[Estimator, Sample]]:
        """Each later imputation's estimator, and its sample of all the used rows."""
        passes = (ChangedPasses(self._population.passes, filling) for filling in self._later)
        populations = [replace(self._population, passes=each) for each in passes]
        return [(estimator := self._estimator_for(each), estimator.reduce(each)) for each in populations]

    def fit(self, terms: Mask, sample: Sample, penalty: Penalty | None = None) -> Fit | None:
        first = self.first.fit(terms, sample, penalty)
        if penalty or not sample.is_whole or sample.population.passes is not self._population.passes:
            return first
        alike = zip(self.others, self._like(sample), strict=True)
        return pool([first, *(estimator.fit(terms, each) for (estimator, _), each in alike)])

    def predictor(self, terms: Mask, penalty: Penalty | None, train: Sample, target: Sample) -> LinearPredictor:
        first = self.first.predictor(terms, penalty, train, target)
        pooled = self.fit(terms, train, penalty) if train is target else None
        return replace(first, coefficients=pooled.coefficients[first.columns]) if pooled else first

    def _like(self, sample: Sample) -> list[Sample]:
        """The same rows in each later imputation."""
        omitted, added = sample.population.omitted, sample.population.added
        if not len(omitted) and added is None:
            return [whole for _, whole in self.others]
        if sample not in self._samples:
            self._samples[sample] = [
                estimator.reduce(replace(whole.population, omitted=omitted, added=added), whole)
                for estimator, whole in self.others
            ]
        return self._samples[sample]
