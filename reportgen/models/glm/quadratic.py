"""The deviance of a fold or a resample as a least-squares problem, on which a search costs no further pass."""

from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.rows import Rows
from reportgen.design.matrix import Design
from reportgen.families import Family
from reportgen.models.glm.likelihood import Likelihood
from reportgen.numerics.least_squares import solve, squared_error
from reportgen.resampling.population import Population
from reportgen.resampling.quick_reducer import with_quick_reducer
from reportgen.resampling.samples import Sample, reduce_row_by_row

# The full model's expansion serves a smaller one whose linear predictors differ by less than this, in mean square.
_NEAR = 0.01**2


def working_matrix(design: Design, family: Family, columns: Ints, coefficients: Floats, rows: Rows) -> Floats:
    """IRLS's weighted [X z]."""
    matrix = design.matrix(rows.values, columns)
    linear = matrix[:, :-1] @ coefficients
    eta = linear + design.offset(rows.values)
    variances = family.variance(eta)
    matrix[:, -1] = linear + (matrix[:, -1] - family.mean(eta)) / variances
    return np.asarray(matrix * np.sqrt(variances)[:, None])


@dataclass(frozen=True, eq=False)
class GroupedExpansions:
    """Each group's working rows about the fit to all the rows. A sample's are a sum of those, as for least squares."""

    likelihood: Likelihood
    _near_full: dict[bytes, bool] = field(default_factory=dict)
    _reduced: dict[tuple[bytes, Population], Sample] = field(default_factory=dict)

    def r_factor(self, sample: Sample, terms: Mask | None = None) -> Floats:
        """About the full model or, where these terms' own fit lies far from that, about it and on its columns."""
        about = self.likelihood.all_terms if terms is None or self._is_near_full(terms) else terms
        own = self._working_sample(about, sample.population).subsamples(sample.counts[None])[0].r_factor
        r_factor = np.zeros((len(own), self.likelihood.design.width + 1))
        r_factor[:, np.append(self.likelihood.design.columns_of(about), -1)] = own
        return r_factor

    @cached_property
    def excess(self) -> float:
        """What a row adds to the deviance, on average, beyond its squared working residual."""
        whole, full = self.likelihood.whole, self.likelihood.full
        return (full.deviance - float(squared_error(self.r_factor(whole), full.coefficients))) / whole.n

    def deviances(self, coefficients: Floats, sample: Sample) -> Floats:
        return squared_error(self.r_factor(sample), coefficients) + self.excess * sample.n

    def _is_near_full(self, terms: Mask) -> bool:
        if (key := terms.tobytes()) not in self._near_full:
            self._near_full[key] = self._moves_little(terms)
        return self._near_full[key]

    def _moves_little(self, terms: Mask) -> bool:
        likelihood, full = self.likelihood, self.likelihood.full
        smaller = solve(
            self._working_sample(likelihood.all_terms, likelihood.whole.population).r_factor,
            likelihood.design.columns_of(terms),
        )
        moved = likelihood.whole.r_factor[:, :-1] @ (smaller.spread(likelihood.design.width) - full.coefficients)
        return bool(moved @ moved < max(_NEAR * likelihood.whole.n, 50 * likelihood.design.width))

    def _centre(self, terms: Mask) -> Floats:
        coefficients = self.likelihood.estimate(terms, self.likelihood.whole).coefficients
        return self.likelihood.shrunk(coefficients) if terms.all() else coefficients

    def _working_sample(self, about: Mask, population: Population) -> Sample:
        likelihood, key = self.likelihood, (about.tobytes(), population)
        if key not in self._reduced:
            columns, whole = likelihood.design.columns_of(about), likelihood.whole.population
            matrix = partial(
                working_matrix, likelihood.design, likelihood.family, columns, self._centre(about)[columns]
            )
            lender = self._working_sample(about, whole) if _differs_by_rows(population, whole) else None
            self._reduced[key] = with_quick_reducer(reduce_row_by_row(population, matrix, len(columns), lender))
        return self._reduced[key]


def _differs_by_rows(population: Population, whole: Population) -> bool:
    return population is not whole and population.passes is whole.passes and population.grouping == whole.grouping
