"""One family's likelihood on the samples of one table. Coefficients here are on all the design's columns."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.rows import Rows
from reportgen.design.matrix import Design
from reportgen.families import Family
from reportgen.models.glm.cases import Cases, CaseSource, HeldCases, StreamedCases
from reportgen.models.glm.dispersion import overdispersion
from reportgen.models.glm.irls import REPORTED, ROUGH, Expansion, Maximum, better_start, expand, firth, maximise
from reportgen.numerics.least_squares import Solution, solve, zero_padded
from reportgen.resampling.groups import Grouping
from reportgen.resampling.population import Population
from reportgen.resampling.samples import Sample

# Rows are held in memory up to this many cells of the design, and otherwise read in passes. The fits are the same.
HELD_CELLS = 8_000_000


@dataclass(frozen=True)
class Surface:
    """A GLM's likelihood as a function of the coefficients of some terms, on one sample of rows."""

    family: Family
    basis: Solution  # least squares on the unweighted columns, which tells the aliased among them
    source: CaseSource
    width: int
    null: Floats  # the intercept alone, which is a safe start

    def expand(self, coefficients: Floats) -> Expansion:
        return expand(self.source, self.family, self.in_basis(coefficients))

    def maximise(self, start: Floats, tolerance: float = ROUGH) -> Maximum:
        first = better_start(self.source, self.family, self.in_basis(start), self.in_basis(self.null))
        return maximise(self.source, self.family, first, tolerance)

    def in_basis(self, coefficients: Floats) -> Floats:
        """Return coefficients on the design's columns as coefficients on the orthonormal basis that the fit uses."""
        basis = self.basis
        return np.asarray(
            basis.r_factor @ (coefficients[basis.columns] + basis.relations @ coefficients[basis.aliased])
        )

    def on_design(self, in_basis: Floats) -> Floats:
        """Return coefficients on the orthonormal basis as coefficients on all the design's columns."""
        return zero_padded(self.basis.r_inverse @ in_basis, self.basis.columns, self.width)

    def r_factor(self, expansion: Expansion) -> Floats:
        """Return the R factor of IRLS's working [X z] on all the design's columns, with zeros for other terms."""
        basis, working = self.basis, expansion.r_factor
        r_factor = zero_padded(working[:, :-1] @ basis.r_factor, basis.columns, self.width + 1)
        r_factor[:, basis.aliased] = r_factor[:, basis.columns] @ basis.relations
        r_factor[:, -1] = working[:, -1]
        return r_factor

    def estimate(self, start: Floats, tolerance: float) -> "Estimated":
        """Return the maximum likelihood fit or, under separation, Firth's."""
        maximum = self.maximise(start, tolerance)
        if not maximum.separated:
            return Estimated(self.basis, maximum.last, self.on_design(maximum.coefficients), maximum.deviance, False)
        # Firth's steps converge only linearly, so they need a tighter tolerance than Newton's.
        adjusted = firth(self.source, self.family, self.in_basis(self.null), tolerance**1.5)
        return Estimated(self.basis, adjusted, self.on_design(adjusted.coefficients), maximum.deviance, True)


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
        return replace(basis, r_factor=r_factor, coefficients=coefficients, rss=expansion.pearson)


Quadratic = tuple[Floats, float]  # the working R factor, and a bound on any row's x' H⁻¹ x


@dataclass
class FittedCandidate:
    """The coefficients and deviance that a search keeps of a model that it has fitted."""

    coefficients: Floats | None  # None where only the deviance was found
    deviance: float
    separated: bool = False
    quadratic: Quadratic | None = None  # the expansion about it, once it has been a search's present model


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A family's likelihood for any terms on any sample of one table, with a cache of the fits on all the rows."""

    design: Design
    family: Family
    whole: Sample  # all the used rows
    # The models fitted on all the rows, by their terms. The check by another criterion and the rivals reuse them.
    candidates: dict[bytes, FittedCandidate] = field(default_factory=dict)
    _held: dict[Population, tuple[Cases, Ints]] = field(default_factory=dict)
    _on_whole: dict[bytes, Estimated] = field(default_factory=dict)
    _totals: dict[Sample, Floats] = field(default_factory=dict)

    @property
    def is_held(self) -> bool:
        return self.whole.n * self.design.width <= HELD_CELLS

    @property
    def all_terms(self) -> Mask:
        return np.ones(len(self.design.terms), bool)

    @property
    def full(self) -> Estimated:
        """The fit of all the terms on all the rows."""
        return self.estimate(self.all_terms, self.whole)

    def has_full_model(self, sample: Sample) -> bool:
        """Return whether the sample has more distinct rows than the full model has columns."""
        return self.design.width < sample.distinct_rows

    def surface(self, terms: Mask, sample: Sample) -> Surface:
        basis = solve(sample.r_factor, self.design.columns_of(terms))
        return Surface(self.family, basis, self._source(sample, basis), self.design.width, self.null_coefficients)

    def _source(self, sample: Sample, basis: Solution) -> CaseSource:
        if not self.is_held:
            return StreamedCases(self.design, sample, basis)
        cases, groups = self.held(sample.population)
        return HeldCases.of(cases.take(sample.counts[groups]), basis)

    def held(self, population: Population) -> tuple[Cases, Ints]:
        """Return the population's rows in memory, on all the design's columns, and each row's group."""
        if population not in self._held:
            rows = Rows.join(list(population.map(partial(_with_groups, population.grouping), "Fitting")))
            cases = Cases.of(self.design, rows)
            by_row = Cases(np.ascontiguousarray(cases.x), cases.y, cases.offset, cases.times)
            self._held[population] = by_row, rows.keys["group"]
        return self._held[population]

    def estimate(self, terms: Mask, sample: Sample, tolerance: float = REPORTED) -> Estimated:
        """Return the maximum likelihood fit of these terms on the sample or, under separation, Firth's."""
        if sample is not self.whole:
            return self.estimate_from(self.start_near(terms), terms, sample, tolerance)
        if (key := terms.tobytes()) not in self._on_whole:
            surface, known = self.surface(terms, sample), self.candidates.get(key)
            start = (
                known.coefficients if known and known.coefficients is not None and not known.separated else surface.null
            )
            self._on_whole[key] = surface.estimate(start, REPORTED)
        return self._on_whole[key]

    def estimate_from(self, start: Floats, terms: Mask, sample: Sample, tolerance: float = ROUGH) -> Estimated:
        return self.surface(terms, sample).estimate(start, tolerance)

    def overdispersion(self, terms: Mask, sample: Sample, fit: Estimated) -> float:
        """Return the dispersion of this fit where it is of overdispersed counts or of amounts, and otherwise 1."""
        if self.family.name != "poisson":
            return 1.0
        if self.design.of_amounts:
            return float(fit.expansion.pearson / max(sample.n - fit.basis.rank, 1)) or 1.0
        return overdispersion(self.surface(terms, sample).source, fit.expansion, sample.n - fit.basis.rank)

    def deviances(self, coefficients: Floats, sample: Sample) -> Floats:
        """Return the deviance on the sample of each row of coefficients."""
        if self.is_held:
            cases, groups = self.held(sample.population)
            return _deviances(self.family, coefficients, cases.take(sample.counts[groups]))
        return np.asarray(
            StreamedCases(self.design, sample, None).total(partial(_deviances, self.family, coefficients))
        )

    def start_near(self, terms: Mask) -> Floats:
        """Return starting values for a fold or resample: these terms' fit on all the rows, unless it is separated."""
        known = self.estimate(terms, self.whole)
        return self.null_coefficients if known.separated else known.coefficients

    @cached_property
    def null_coefficients(self) -> Floats:
        """The coefficients of the intercept-only model, which gives the mean response per unit of exposure."""
        responses, exposures, _ = self.totals(self.whole)
        return np.append(self.family.link(np.array([responses / exposures])), np.zeros(self.design.width - 1))

    def totals(self, sample: Sample) -> Floats:
        """Return the sample's total response, its total exposure, and the saturated model's -2 log-likelihood."""
        if sample not in self._totals:
            self._totals[sample] = self._source(sample, solve(sample.r_factor, np.array([0]))).total(
                partial(_totals, self.family)
            )
        return self._totals[sample]


def _with_groups(grouping: Grouping, rows: Rows) -> Rows:
    return Rows(rows.indices, rows.values, {"group": grouping.labels(rows)})


def _deviances(family: Family, coefficients: Floats, cases: Cases) -> Floats:
    return np.asarray(family.deviances(cases.y, coefficients @ cases.x.T + cases.offset) @ cases.times)


def _totals(family: Family, cases: Cases) -> Floats:
    return np.asarray(np.array([cases.y, np.exp(cases.offset), family.saturated(cases.y)]) @ cases.times)
