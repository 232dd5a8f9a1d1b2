"""One family's likelihood on the samples of one table. Coefficients here are on all the design's columns."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.rows import Rows
from reportgen.design.matrix import Design
from reportgen.families import Family
from reportgen.models.glm.cases import Cases, CaseSource, HeldCases, StreamedCases
from reportgen.models.glm.dispersion import overdispersion
from reportgen.models.glm.irls import REPORTED, ROUGH, Expansion, Maximum, expand, firth, maximise
from reportgen.numerics.least_squares import Solution, solve
from reportgen.resampling.groups import Grouping
from reportgen.resampling.population import Population
from reportgen.resampling.samples import Sample

# Up to this many rows are held in memory, and every fold and resample is fitted on them.
HELD_ROWS = 20_000
_PILOT_ROWS = 10_000
_MOST_SHRUNK = 0.75


@dataclass(frozen=True)
class Surface:
    """The likelihood of some terms on one sample."""

    family: Family
    basis: Solution  # least squares on the unweighted columns, which tells the aliased among them
    source: CaseSource
    width: int

    def expand(self, coefficients: Floats) -> Expansion:
        return expand(self.source, self.family, self.in_basis(coefficients))

    def maximise(self, start: Floats, tolerance: float = ROUGH) -> Maximum:
        return maximise(self.source, self.family, self.in_basis(start), tolerance)

    def in_basis(self, coefficients: Floats) -> Floats:
        basis = self.basis
        return np.asarray(
            basis.r_factor @ (coefficients[basis.columns] + basis.relations @ coefficients[basis.aliased])
        )

    def on_design(self, in_basis: Floats) -> Floats:
        coefficients = np.zeros(self.width)
        coefficients[self.basis.columns] = self.basis.r_inverse @ in_basis
        return coefficients

    def r_factor(self, expansion: Expansion) -> Floats:
        """Of the working [X z] on all the design's columns, with zeros for those of other terms."""
        basis, working = self.basis, expansion.r_factor
        r_factor = np.zeros((len(working), self.width + 1))
        r_factor[:, basis.columns] = working[:, :-1] @ basis.r_factor
        r_factor[:, basis.aliased] = r_factor[:, basis.columns] @ basis.relations
        r_factor[:, -1] = working[:, -1]
        return r_factor

    def estimate(self, start: Floats, null: Floats, tolerance: float) -> "Estimated":
        """`null` is the intercept alone, from which Firth's fit starts."""
        maximum = self.maximise(start, tolerance)
        if not maximum.separated:
            return Estimated(self.basis, maximum.last, self.on_design(maximum.coefficients), maximum.deviance, False)
        adjusted = firth(self.source, self.family, self.in_basis(null))
        return Estimated(self.basis, adjusted, self.on_design(adjusted.coefficients), maximum.deviance, True)


@dataclass(frozen=True)
class Estimated:
    basis: Solution
    expansion: Expansion  # about the estimates, or within rounding of them
    coefficients: Floats
    deviance: float
    separated: bool  # the coefficients are then Firth's, and the deviance is its limit

    @property
    def solution(self) -> Solution:
        """Of IRLS's last step. Its `rss` is Pearson's statistic."""
        basis, expansion = self.basis, self.expansion
        r_factor, coefficients = expansion.upper @ basis.r_factor, self.coefficients[basis.columns]
        return replace(basis, r_factor=r_factor, coefficients=coefficients, rss=expansion.pearson)


Quadratic = tuple[Floats, float]  # the working R factor, and a bound on any row's x' H⁻¹ x


@dataclass
class Candidate:
    """What a search keeps of a model that it has fitted."""

    coefficients: Floats
    deviance: float
    separated: bool
    work: float
    quadratic: Quadratic | None = None  # about it, once a search has stood there


@dataclass(frozen=True, eq=False)
class Likelihood:
    design: Design
    family: Family
    whole: Sample  # all the used rows
    # By their terms, on the whole. The check by another criterion, and the rivals, mostly meet the same ones again.
    candidates: dict[bytes, Candidate] = field(default_factory=dict)
    _held: dict[Population, tuple[Cases, Ints]] = field(default_factory=dict)
    _on_whole: dict[bytes, Estimated] = field(default_factory=dict)
    _totals: dict[Sample, Floats] = field(default_factory=dict)

    @property
    def is_held(self) -> bool:
        return self.whole.n <= HELD_ROWS

    @property
    def all_terms(self) -> Mask:
        return np.ones(len(self.design.terms), bool)

    @property
    def full(self) -> Estimated:
        """All the terms, on all the rows."""
        return self.estimate(self.all_terms, self.whole)

    def work_of_a_pass(self, sample: Sample, rank: int) -> float:
        return 6e4 + sample.distinct_rows * (60 + 3 * rank + rank**2 / 8)

    def surface(self, terms: Mask, sample: Sample) -> Surface:
        basis = solve(sample.r_factor, self.design.columns_of(terms))
        source: CaseSource = StreamedCases(self.design, sample, basis)
        if self.is_held:
            cases, groups = self.held(sample.population)
            source = HeldCases.of(cases.take(sample.counts[groups]), basis)
        return Surface(self.family, basis, source, self.design.width)

    def held(self, population: Population) -> tuple[Cases, Ints]:
        """Its rows on all the design's columns, and their groups."""
        if population not in self._held:
            rows = Rows.join(list(population.map(partial(_with_groups, population.grouping), "Fitting")))
            cases = Cases.of(self.design, rows)
            by_row = Cases(np.ascontiguousarray(cases.x), cases.y, cases.offset, cases.times)
            self._held[population] = by_row, rows.keys["group"]
        return self._held[population]

    def estimate(self, terms: Mask, sample: Sample, tolerance: float = REPORTED) -> Estimated:
        if sample is not self.whole:
            return self.estimate_from(self._start_for(terms, sample), terms, sample, tolerance)
        if (key := terms.tobytes()) not in self._on_whole:
            surface, known = self.surface(terms, sample), self.candidates.get(key)
            start = known.coefficients if known and not known.separated else self._first_guess(surface)
            self._on_whole[key] = surface.estimate(start, self.null_coefficients, REPORTED)
        return self._on_whole[key]

    def estimate_from(self, start: Floats, terms: Mask, sample: Sample, tolerance: float = ROUGH) -> Estimated:
        return self.surface(terms, sample).estimate(start, self.null_coefficients, tolerance)

    def overdispersion(self, terms: Mask, sample: Sample, fit: Estimated) -> float:
        """Returns the dispersion of this fit where it is of overdispersed counts, and otherwise 1."""
        if self.family.name != "poisson":
            return 1.0
        return overdispersion(self.surface(terms, sample).source, fit.expansion, sample.n - fit.basis.rank)

    def deviances(self, coefficients: Floats, sample: Sample) -> Floats:
        """Of each row of coefficients."""
        if self.is_held:
            cases, groups = self.held(sample.population)
            return _deviances(self.family, coefficients, cases.take(sample.counts[groups]))
        return np.asarray(
            StreamedCases(self.design, sample, None).total(partial(_deviances, self.family, coefficients))
        )

    def start_near(self, terms: Mask) -> Floats:
        """For a sample of the same table."""
        known = self.estimate(terms, self.whole)
        return self.null_coefficients if known.separated else known.coefficients

    def rough_start(self, terms: Mask) -> Floats:
        """For a search on many rows, where passes are dear: the quadratic about the full model, if that is fitted."""
        full = self._on_whole.get(self.all_terms.tobytes())
        if self.is_held or full is None or full.separated:
            return self.null_coefficients
        r_factor = self.surface(self.all_terms, self.whole).r_factor(full.expansion)
        return solve(r_factor, self.design.columns_of(terms)).spread(self.design.width)

    def shrunk(self, coefficients: Floats) -> Floats:
        """A full model's coefficients, less their overfit: van Houwelingen and le Cessie's shrinkage, taken further.

        An overfitted model has too little curvature, so a quadratic about it would drop terms too readily.
        """
        return self.null_coefficients + self._shrinkage * (coefficients - self.null_coefficients)

    @cached_property
    def _shrinkage(self) -> float:
        full, null = self.full, self.estimate(~self.all_terms, self.whole)
        slopes = full.basis.rank - 1
        return max(_MOST_SHRUNK, 1 - 1.5 * slopes / (null.deviance - full.deviance + slopes + 1e-9))

    @cached_property
    def null_coefficients(self) -> Floats:
        """The intercept alone, at the mean response for each unit of exposure."""
        responses, exposures, _ = self.totals(self.whole)
        return np.append(self.family.link(np.array([responses / exposures])), np.zeros(self.design.width - 1))

    def totals(self, sample: Sample) -> Floats:
        """Of the responses and of the exposures; and what a perfect fit leaves of minus twice the log-likelihood."""
        if sample not in self._totals:
            self._totals[sample] = self.surface(~self.all_terms, sample).source.total(partial(_totals, self.family))
        return self._totals[sample]

    def _start_for(self, terms: Mask, sample: Sample) -> Floats:
        """Without a few of many rows, the first Newton step needs only those rows."""
        known, omitted = self.estimate(terms, self.whole), sample.population.omitted
        if self.is_held or known.separated or not 0 < len(omitted) < _PILOT_ROWS:
            return self.start_near(terms)
        cases = Cases.of(self.design, self.whole.population.fetch(omitted))
        less = HeldCases.of(cases, known.basis)
        theirs, ours = expand(less, self.family, known.expansion.coefficients), known.expansion
        rest = replace(ours, score=ours.score - theirs.score, information=ours.information - theirs.information)
        if not rest.longest_move < 1:  # too far to trust
            return known.coefficients
        return self.surface(terms, self.whole).on_design(rest.coefficients + rest.step)

    def _first_guess(self, surface: Surface) -> Floats:
        """On many rows, the fit to a few of them saves half the passes."""
        if self.is_held or surface.basis.rank == 1:
            return self.null_coefficients
        places = np.arange(0, self.whole.n, math.ceil(self.whole.n / _PILOT_ROWS))
        few = Cases.of(self.design, self.whole.population.fetch(places))
        source = HeldCases.of(few, surface.basis)
        pilot = maximise(source, self.family, surface.in_basis(self.null_coefficients), ROUGH)
        lacks_a_column = np.linalg.cond(pilot.last.upper) > 1e4
        return self.null_coefficients if pilot.separated or lacks_a_column else surface.on_design(pilot.coefficients)


def _with_groups(grouping: Grouping, rows: Rows) -> Rows:
    return Rows(rows.places, rows.values, {"group": grouping.labels(rows)})


def _deviances(family: Family, coefficients: Floats, cases: Cases) -> Floats:
    return np.asarray(family.deviances(cases.y, coefficients @ cases.x.T + cases.offset) @ cases.times)


def _totals(family: Family, cases: Cases) -> Floats:
    counted = np.repeat(cases.y, cases.times.astype(np.int64))
    return np.array([counted.sum(), cases.times @ np.exp(cases.offset), family.saturated(counted)])
