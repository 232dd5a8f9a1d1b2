"""Quadratic approximations by which a bootstrap resample of a GLM is searched as a least-squares problem.

They serve only where the deviance is close to quadratic. The reported search and the folds never use them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from reportgen.arrays import Floats
from reportgen.models.glm.fit import working_matrix
from reportgen.models.glm.irls import RESAMPLED
from reportgen.models.glm.likelihood import Likelihood
from reportgen.resampling.quick_reducer import with_quick_reducer
from reportgen.resampling.samples import Sample

# Limits on the largest variance of a row's linear predictor, which says how far resampling moves the working weights.
# Under the first, one quadratic serves every resample. Under the second, each has its own, in a backward search.
SHARED_QUADRATIC, OWN_QUADRATIC = 0.1, 0.7
_MOST_SHRUNK = 0.75


def is_resampled(sample: Sample) -> bool:
    """Return whether the sample is a bootstrap resample, or a fold of one."""
    return sample.quick_reducer is not None


@dataclass(frozen=True, eq=False)
class Quadratics:
    """The quadratic approximations to resamples' deviances, each as the R factor of a least-squares problem."""

    likelihood: Likelihood

    @cached_property
    def largest_variance(self) -> float:
        """The largest variance of a row's linear predictor in the full model. It is infinite under separation."""
        likelihood = self.likelihood
        if not likelihood.has_full_model or likelihood.full.separated:
            return np.inf
        return float(likelihood.quadratics([likelihood.whole], likelihood.full.coefficients[None], forms=True)[1][0])

    def own(self, samples: Sequence[Sample]) -> dict[Sample, Floats]:
        """Return the R factor of the quadratic approximation to each resample's deviance, about its own full model.

        Fitting those models takes a few passes over the rows.
        """
        likelihood, count = self.likelihood, len(samples)
        models = np.tile(likelihood.all_terms, (count, 1))
        nearby = likelihood.quadratics_near(models, samples)
        centres = likelihood.maximise_each(samples, np.arange(count), models, nearby, RESAMPLED)[0]
        return dict(zip(samples, likelihood.quadratics(samples, self._shrunk(centres))[0], strict=True))

    def shared(self, sample: Sample) -> Floats:
        """Return the R factor of the quadratic approximation to a resample's deviance, about the original full model.

        It takes no pass over the rows.
        """
        return self._working_sample.subsamples(sample.counts[None])[0].r_factor

    @cached_property
    def _working_sample(self) -> Sample:
        likelihood, width = self.likelihood, self.likelihood.design.width
        centre = self._shrunk(likelihood.full.coefficients)
        matrix = partial(working_matrix, likelihood.design, likelihood.family, np.arange(width), centre)
        population = likelihood.whole.population
        return with_quick_reducer(Sample.of_all(population, population.reduce(matrix, width)))

    def _shrunk(self, coefficients: Floats) -> Floats:
        """Return a full model's coefficients less their overfit, after van Houwelingen and le Cessie (1990).

        An overfitted model has too little curvature, so a quadratic about it would drop terms too readily.
        """
        likelihood = self.likelihood
        full, null = likelihood.full, likelihood.estimate(~likelihood.all_terms, likelihood.whole)
        slopes = full.basis.rank - 1
        shrinkage = max(_MOST_SHRUNK, 1 - 1.5 * slopes / (null.deviance - full.deviance + slopes + 1e-9))
        return null.coefficients + shrinkage * (coefficients - null.coefficients)
