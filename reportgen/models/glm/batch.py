"""Several GLMs on the same rows, whose deviances and derivatives all come from one pass.

Each fit has its own sample of the rows, such as a fold, and its own subset of the columns. Every array has a row for
each fit, and coefficients are in the basis of the cases' own columns.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.families import Family
from reportgen.models.glm.cases import Cases, CaseSource
from reportgen.numerics.least_squares import qr_r

_CACHED_CELLS = 32_000  # the fits times the rows that are worked on at a time, so that they stay in the CPU's cache
_MULTIPLIED_FITS = 32  # at least so many fits share each product with X, since BLAS is slow on fewer
_CERTAIN = 1e-6  # a row whose fitted mean is this close to its outcome of 0 or 1 is predicted perfectly
NO_INFORMATION = 1e-8

Order = Literal[0, 1, 2]  # the highest derivative of the deviance that is wanted


@dataclass(frozen=True)
class Sums:
    """Each fit's deviance and its derivatives, summed over some rows. Those that were not asked for are zero."""

    deviance: Floats
    score: Floats  # X'(y - mean)
    information: Floats  # X'WX
    pearson: Floats  # Pearson's statistic, for a batch of one fit
    reach: float  # the largest length of a row of X

    def __add__(self, later: "Sums") -> "Sums":
        return Sums(
            self.deviance + later.deviance,
            self.score + later.score,
            self.information + later.information,
            self.pearson + later.pearson,
            max(self.reach, later.reach),
        )


@dataclass(frozen=True)
class Batch:
    """The likelihoods of several GLMs of one family, on samples of the same rows."""

    family: Family
    source: CaseSource
    counts: Floats  # for each sample, how often it has each resampling group
    sample_of: Ints  # for each fit, its row of `counts`
    free: Mask  # for each fit, the columns that it has. Its other coefficients stay zero

    @classmethod
    def of_one(cls, family: Family, source: CaseSource, width: int, counts: Floats | None = None) -> "Batch":
        """Return the batch of a single fit of all the columns, by default on rows that are all in group 0."""
        counts = np.ones(1) if counts is None else counts
        return cls(family, source, counts[None], np.zeros(1, np.int64), np.ones((1, width), bool))

    def __getitem__(self, fits: Ints) -> "Batch":
        return replace(self, sample_of=self.sample_of[fits], free=self.free[fits])

    def sums(self, coefficients: Floats, order: Order = 2, covariances: Floats | None = None) -> Sums:
        """Return each fit's deviance at its coefficients, with its derivatives up to this order.

        Given `covariances`, the inverses of X'WX there, the sums are those of Firth's adjusted data.
        """
        visit = partial(_sums, self.family, self.counts, self.sample_of, coefficients, order, covariances)
        sums: Sums = self.source.total(visit)
        return sums

    def largest_forms(self, matrices: Floats) -> Floats:
        """Return, for each fit and its symmetric matrix M, the largest x'Mx among its rows."""
        return np.asarray(np.max(self.source.total(partial(_largest_forms, self.counts[self.sample_of], matrices)), 0))

    def is_separated(self, fit: int, coefficients: Floats) -> bool:
        """Return whether some combination of one fit's coefficients rests only on rows that they predict perfectly."""
        visit = partial(_uncertain_rows, self.family, self.counts[self.sample_of[fit]], coefficients)
        others = np.concatenate(self.source.total(visit))[:, self.free[fit]]
        return len(others) < len(others.T) or bool(np.linalg.svd(others, compute_uv=False)[-1] < NO_INFORMATION)


def _sums(
    family: Family,
    counts: Floats,
    sample_of: Ints,
    coefficients: Floats,
    order: Order,
    covariances: Floats | None,
    cases: Cases,
) -> Sums:
    count, width = coefficients.shape
    deviance, score, pearson = np.zeros(count), np.zeros((count, width)), np.zeros(count)
    information = np.zeros((count, width, width) if order == 2 else 0)
    in_cache = max(1, _CACHED_CELLS // max(1, len(cases.y)))
    for multiplied in _runs(0, count, max(in_cache, _MULTIPLIED_FITS)):
        by_row = coefficients[multiplied] @ cases.x.T  # the linear predictors, and then the weighted residuals
        for fits in _runs(multiplied.start, multiplied.stop, in_cache):
            own = by_row[fits.start - multiplied.start : fits.stop - multiplied.start]
            eta = own + cases.offset
            y, weights = cases.y, cases.weights(counts[sample_of[fits]] if len(counts) > 1 else counts)
            if covariances is not None:
                y, inflation = family.firth_data(y, family.variance(eta) * cases.quadratic_forms(covariances[fits]))
                weights = weights * inflation
            mean, variance, deviances = family.moments(y, eta)
            deviance[fits] = np.vecdot(weights, deviances)
            np.multiply(weights, y - mean, out=own)
            if order == 2:
                information[fits] = cases.cross_products(weights * variance)
            if order == 2 and count == 1:
                with np.errstate(over="ignore", invalid="ignore"):
                    pearson = np.vecdot(weights, (y - mean) ** 2 / variance)
        if order >= 1:
            score[multiplied] = by_row @ cases.x
    return Sums(deviance, score, information, pearson, cases.reach)


def _runs(start: int, stop: int, size: int) -> Iterator[slice]:
    return (slice(first, min(first + size, stop)) for first in range(start, stop, size))


def _largest_forms(counts: Floats, matrices: Floats, cases: Cases) -> list[Floats]:
    return [(cases.quadratic_forms(matrices) * (cases.weights(counts) > 0)).max(axis=1, initial=0)]


def _uncertain_rows(family: Family, counts: Floats, coefficients: Floats, cases: Cases) -> list[Floats]:
    """Return the R factor of the rows that are not predicted perfectly, in a list so that blocks can be added."""
    mean, variance, _ = family.moments(cases.y, cases.x @ coefficients + cases.offset)
    return [qr_r(cases.x[(np.maximum(variance, np.abs(cases.y - mean)) > _CERTAIN) & (counts[cases.groups] > 0)])]
