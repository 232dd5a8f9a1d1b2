"""A batch of likelihoods as functions of the coefficients on the design's columns, which it converts to its basis."""

from dataclasses import dataclass, replace

import numpy as np

from reportgen.arrays import Floats
from reportgen.models.glm.batch import Batch
from reportgen.models.glm.irls import REPORTED, ROUGH, Expansion, Maximum, expand, firth, maximise
from reportgen.numerics.least_squares import Solution, zero_padded


@dataclass(frozen=True)
class Surface:
    """The likelihoods of one or more GLMs, with the basis of the design's columns in which they are maximised.

    The basis is X R⁻¹. For a single fit that is the Q of its own unweighted columns, and several fits share the
    standardised columns.
    """

    batch: Batch
    basis: Solution  # its R, and for a single fit the columns that are aliased
    null: Floats  # the intercept alone, which is a safe start

    def in_basis(self, coefficients: Floats) -> Floats:
        """Return coefficients on all the design's columns, or rows of them, as coefficients on the basis."""
        basis = self.basis
        independent = coefficients[..., basis.columns] + coefficients[..., basis.aliased] @ basis.relations.T
        return np.asarray(independent @ basis.r_factor.T)

    def on_design(self, in_basis: Floats) -> Floats:
        """Return coefficients on the basis, or rows of them, as coefficients on all the design's columns."""
        return zero_padded(in_basis @ self.basis.r_inverse.T, self.basis.columns, len(self.null))

    def maximise(self, start: Floats, tolerance: float = ROUGH) -> Maximum:
        """Return the maximum of a single fit's likelihood, starting from these coefficients."""
        found = maximise(self.batch, self.in_basis(start[None]), self.in_basis(self.null), tolerance)
        return Maximum(found.last[0], found.separated[0])

    def estimate(self, start: Floats) -> "Estimated":
        """Return a single fit's maximum likelihood estimates or, under separation, Firth's, to full precision."""
        maximum = self.maximise(start, REPORTED)
        expansion, coefficients = maximum.last, maximum.coefficients
        if maximum.separated:
            expansion = expand(self.batch, firth(self.batch, self.in_basis(self.null), REPORTED))[0]
            coefficients = expansion.coefficients
        on_design = self.on_design(coefficients)
        return Estimated(self.basis, expansion, on_design, float(maximum.deviance), bool(maximum.separated))


@dataclass(frozen=True)
class Estimated:
    """The estimates of one GLM on one sample, with their deviance and information."""

    basis: Solution
    expansion: Expansion  # about the estimates, or within rounding of them
    coefficients: Floats
    deviance: float
    separated: bool  # the coefficients are then Firth's, and the deviance is its limit

    @property
    def solution(self) -> Solution:
        """The least-squares solution of IRLS's last step. Its `rss` is Pearson's statistic."""
        basis, expansion = self.basis, self.expansion
        r_factor, coefficients = expansion.upper @ basis.r_factor, self.coefficients[basis.columns]
        return replace(basis, r_factor=r_factor, coefficients=coefficients, rss=float(expansion.pearson))


def quadratic_of(solution: Solution, width: int) -> Floats:
    """Return an R factor of [X z], on all `width` columns of the design, that has this least-squares solution."""
    r_factor = zero_padded(solution.r_factor, solution.columns, width + 1)
    r_factor[:, solution.aliased] = solution.r_factor @ solution.relations
    r_factor[:, -1] = solution.r_factor @ solution.coefficients
    return np.pad(r_factor, ((0, width + 1 - solution.rank), (0, 0)))
