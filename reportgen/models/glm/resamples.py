"""Quick ways to search a bootstrap resample. Nothing else uses them: the reported search and the folds are exact.

Where the deviance is close to quadratic in the coefficients, a resample is searched as a least-squares problem. Near
separation it is not, and there the candidates of many resamples are fitted together.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from reportgen.arrays import Floats, Mask
from reportgen.models.glm.cases import Cases
from reportgen.models.glm.fit import working_matrix
from reportgen.models.glm.likelihood import Likelihood
from reportgen.numerics.least_squares import invert, norms, solve
from reportgen.resampling.quick_reducer import with_quick_reducer
from reportgen.resampling.samples import Sample

# Limits on the largest variance of a row's linear predictor, which says how far resampling moves the working weights.
# Under the first, one quadratic serves every resample. Under the second, each has its own, in a backward search.
SHARED_QUADRATIC, OWN_QUADRATIC = 0.1, 0.7
_MOST_SHRUNK = 0.75
_CENTRE_TOLERANCE = 0.1  # of the deviance. The quadratic itself takes the last step
TOLERANCE = 1e-3  # of the deviances that are fitted together
_MOST_STEPS = 100
_LARGEST_CONDITION = 1e4  # of the standardised columns, whose cross-products are solved
_MOST_CELLS = 2_000_000  # of the rows' outer products. Past that, a fit's time is no longer Python's
_FITS_AT_ONCE = 256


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
        if not likelihood.has_full_model(likelihood.whole) or likelihood.full.separated:
            return np.inf
        visit = partial(_largest_variance, invert(likelihood.full.expansion.upper))
        return float(max(likelihood.surface(likelihood.all_terms, likelihood.whole).source.total(visit)))

    def own(self, sample: Sample) -> Floats:
        """Return the R factor of the quadratic approximation to a resample's deviance, about its own full model.

        Fitting that model takes a few passes over the rows.
        """
        likelihood = self.likelihood
        surface = likelihood.surface(likelihood.all_terms, sample)
        centre = surface.on_design(surface.maximise(likelihood.full.coefficients, _CENTRE_TOLERANCE).coefficients)
        return surface.r_factor(surface.expand(self._shrunk(centre)))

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


def _largest_variance(inverse: Floats, cases: Cases) -> list[float]:
    return [float(norms((cases.x @ inverse).T).max(initial=0)) ** 2]


class BatchedFits:
    """Newton's method for many models at once, each with its own terms and its own resample of the same few rows."""

    def __init__(self, likelihood: Likelihood) -> None:
        self._likelihood = likelihood
        self._cases, self._groups = likelihood.held(likelihood.whole.population)
        x = self._cases.x.copy()
        x[:, 1:] -= x[:, 1:].mean(axis=0)
        self._x = x / np.maximum(norms(x), 1e-300)
        self._products = (self._x[:, :, None] * self._x[:, None]).reshape(len(x), -1)

    @classmethod
    def where_possible(cls, likelihood: Likelihood) -> "BatchedFits | None":
        """Return the batched fitter, or None where the rows are too many or the columns too ill-conditioned."""
        whole, width = likelihood.whole, likelihood.design.width
        if not likelihood.is_held or whole.n * width**2 > _MOST_CELLS:
            return None
        fits = cls(likelihood)
        independent = fits._x[:, solve(whole.r_factor, np.arange(width)).columns]
        return fits if np.linalg.cond(independent) < _LARGEST_CONDITION else None

    def deviances(self, samples: Sequence[Sample], terms: Mask) -> Floats:
        """Return the least deviance of each row of terms on its sample, or its limit under separation."""
        times = np.array([sample.counts for sample in samples], np.float64)[:, self._groups]
        columns = np.column_stack([np.ones(len(terms), bool), terms[:, self._likelihood.design.owner[1:]]])
        parts = (slice(first, first + _FITS_AT_ONCE) for first in range(0, len(terms), _FITS_AT_ONCE))
        return np.concatenate([self._maximise(times[part], columns[part]) for part in parts])

    def _maximise(self, times: Floats, columns: Mask) -> Floats:
        family, x, y, width = self._likelihood.family, self._x, self._cases.y, columns.shape[1]
        eta = np.tile(self._likelihood.null_coefficients[0] + self._cases.offset, (len(times), 1))
        found, live = np.vecdot(times, family.deviances(y, eta)), np.arange(len(times))
        reach = np.ones(len(times))  # the share of Newton's step that is tried
        for _ in range(_MOST_STEPS):
            score = (times * (y - family.mean(eta))) @ x * columns
            information = ((times * family.variance(eta)) @ self._products).reshape(-1, width, width)
            information *= columns[:, :, None] & columns[:, None]
            # The ridge stands in for columns that the model lacks, or that are aliased in its resample.
            information.reshape(len(live), -1)[:, :: width + 1] += 1e-12 * information[:, :1, 0]
            step = np.linalg.solve(information, score[:, :, None])[:, :, 0]
            gain = np.vecdot(score, step)
            tried = eta + reach[:, None] * step @ x.T
            deviance = np.vecdot(times, family.deviances(y, tried))
            fall = found[live] - deviance
            eta[fall > 0], found[live[fall > 0]] = tried[fall > 0], deviance[fall > 0]
            # Towards a maximum at infinity a step gains more than it promised, and a longer one gains more still.
            reach = np.where(fall > 0, np.where(fall > 1.2 * gain, 2.0, 1.0), reach / 4)
            going = gain > TOLERANCE / 2
            live, eta, times, columns, reach = (each[going] for each in (live, eta, times, columns, reach))
            if not len(live):
                break
        return np.asarray(found)
