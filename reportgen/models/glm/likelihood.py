"""One family's likelihood on the samples of one table. Coefficients here are on all the design's columns.

A quadratic is the R factor of IRLS's working [X z] about some coefficients: least squares on any of its columns
gives Newton's step for the model of those columns.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from weakref import WeakKeyDictionary

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.rows import Rows
from reportgen.design.matrix import Design
from reportgen.families import Family
from reportgen.models.glm.batch import Batch
from reportgen.models.glm.cases import CHEAP_INFORMATION, Cases, CaseSource, HeldCases, StreamedCases
from reportgen.models.glm.dispersion import overdispersion
from reportgen.models.glm.irls import covariances_of, expand, firth, maximise, on_free_columns, solve_each
from reportgen.models.glm.surface import Estimated, Surface, quadratic_of
from reportgen.models.moves import TermColumns
from reportgen.numerics.least_squares import Solution, centred, norms, solve, zero_padded
from reportgen.resampling.groups import Grouping
from reportgen.resampling.population import Population
from reportgen.resampling.samples import Sample

# Rows are held in memory up to this many cells of the design, and otherwise read in passes. The fits are the same.
HELD_CELLS = 4_000_000
_BATCH_CELLS = 1_000_000  # of the information matrices of the fits in one batch
# Fits share the standardised columns only if each of their columns has this much length beyond the earlier ones.
_LEAST_PIVOT = 1e-3


@dataclass
class FittedCandidate:
    """The coefficients and deviance that a search keeps of a model that it has fitted."""

    coefficients: Floats
    deviance: float
    separated: bool
    quadratic: Floats | None = None  # about it, once it has been a search's present model
    largest_form: float = np.inf  # the largest x' H⁻¹ x of any row, where H is that quadratic's information


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A family's likelihood for any terms on any sample of one table, with a cache of the fits on all the rows."""

    design: Design
    family: Family
    whole: Sample  # all the used rows
    # The models fitted on all the rows, by their terms. The check by another criterion and the rivals reuse them.
    candidates: dict[bytes, FittedCandidate] = field(default_factory=dict)
    _held: dict[Population, Cases] = field(default_factory=dict)
    _on_whole: dict[bytes, Estimated] = field(default_factory=dict)
    _totals: dict[Sample, Floats] = field(default_factory=dict)
    _linear: WeakKeyDictionary[Sample, tuple[Solution, bool]] = field(default_factory=WeakKeyDictionary)

    @property
    def all_terms(self) -> Mask:
        return np.ones(len(self.design.terms), bool)

    @property
    def full(self) -> Estimated:
        """The fit of all the terms on all the rows."""
        return self.estimate(self.all_terms, self.whole)

    @property
    def has_full_model(self) -> bool:
        """Whether there are more rows than the full model has columns."""
        return self.design.width < self.whole.n

    def estimate(self, terms: Mask, sample: Sample) -> Estimated:
        """Return the maximum likelihood fit of these terms on the sample or, under separation, Firth's."""
        if sample is not self.whole:
            known = self.estimate(terms, self.whole)
            return self.surface(terms, sample).estimate(
                self.null_coefficients if known.separated else known.coefficients
            )
        if (key := terms.tobytes()) not in self._on_whole:
            surface, searched = self.surface(terms, sample), self.candidates.get(key)
            start = searched.coefficients if searched and not searched.separated else self._start(surface.basis)
            self._on_whole[key] = surface.estimate(start)
        return self._on_whole[key]

    def _start(self, linear: Solution) -> Floats:
        """Return starting values from the least-squares fit of the response, which takes no pass over the rows."""
        if self.design.exposure or linear.rank == 1 or linear.rss < self.whole.total_squares / 4:
            return self.null_coefficients
        mean, weight = self.whole.mean_response, self.whole.total_weight
        slope, intercept = self.family.from_linear(mean, self.whole.total_squares / weight, linear.rss / weight)
        start = slope * linear.spread(self.design.width)
        start[0] += intercept
        return start

    def quadratics_near(self, models: Mask, samples: Sequence[Sample]) -> Floats:
        """Return a quadratic for each sample and its row of terms, from which its fit can start.

        It is that of the same terms on all the rows if they have been fitted, and otherwise the full model's.
        """
        width, found = self.design.width, dict[bytes, Floats]()
        for key, terms in {terms.tobytes(): terms for terms in models}.items():
            is_own = key in self._on_whole or not terms.any() or not self.has_full_model
            found[key] = quadratic_of((self.estimate(terms, self.whole) if is_own else self.full).solution, width)
        shares = np.sqrt([sample.n / self.whole.n for sample in samples])
        return np.asarray(shares[:, None, None] * [found[terms.tobytes()] for terms in models])

    def maximise_each(
        self, samples: Sequence[Sample], sample_of: Ints, models: Mask, nearby: Floats, tolerance: float
    ) -> tuple[Floats, Floats, Mask]:
        """Fit each row of terms in `models` on the sample whose index is in `sample_of`, with shared passes.

        `nearby` has a quadratic for each sample, from which its fits start. Return a row of coefficients for each fit,
        its deviance, and whether it is separated. The coefficients of a separated fit are on their way to infinity.
        """
        coefficients = np.zeros((len(models), self.design.width))
        deviances, separated = np.zeros(len(models)), np.zeros(len(models), bool)
        for fits, surface in self._surfaces(samples, sample_of, models):
            used, own = np.unique(sample_of[fits], return_inverse=True)
            batch, basis, quadratics = surface.batch, surface.basis, nearby[used]
            x = quadratics[:, :, basis.columns] @ basis.r_inverse
            information = on_free_columns((x.mT @ x)[own], batch.free)
            start = solve_each(information, np.vecdot(x.mT, quadratics[:, None, :, -1])[own] * batch.free)
            borrowed = information if self.whole.n * basis.rank**2 > CHEAP_INFORMATION or not self._is_held else None
            found = maximise(batch, start, surface.in_basis(self.null_coefficients), tolerance, borrowed)
            in_basis = np.where(found.separated[:, None], found.last.coefficients, found.coefficients)
            coefficients[fits], deviances[fits] = surface.on_design(in_basis), found.deviance
            separated[fits] = found.separated
        return coefficients, deviances, separated

    def estimate_each(
        self, samples: Sequence[Sample], sample_of: Ints, models: Mask, nearby: Floats, tolerance: float
    ) -> Floats:
        """Return the coefficients that `maximise_each` does, but Firth's for the fits that are separated."""
        coefficients, _, separated = self.maximise_each(samples, sample_of, models, nearby, tolerance)
        coefficients[separated] = self.firth_each(samples, sample_of[separated], models[separated], tolerance)
        return coefficients

    def firth_each(self, samples: Sequence[Sample], sample_of: Ints, models: Mask, tolerance: float) -> Floats:
        """Return Firth's coefficients for each row of terms, on the sample whose index is in `sample_of`."""
        coefficients = np.zeros((len(models), self.design.width))
        for fits, surface in self._surfaces(samples, sample_of, models):
            coefficients[fits] = surface.on_design(firth(surface.batch, surface.in_basis(surface.null), tolerance))
        return coefficients

    def quadratics(self, samples: Sequence[Sample], centres: Floats, forms: bool = False) -> tuple[Floats, Floats]:
        """Return each sample's quadratic on all the design's columns, about its row of coefficients in `centres`.

        With `forms`, also return each one's largest x' H⁻¹ x: the variance of its least certain linear predictor.
        """
        width, centres = self.design.width, centres.copy()
        r_factors, largest = np.zeros((len(samples), width + 1, width + 1)), np.full(len(samples), np.inf)
        aliasing = [
            (at, linear) for at, each in enumerate(samples) if len((linear := self._least_squares(each)[0]).aliased)
        ]
        for at, linear in aliasing:
            centres[at, linear.columns] += linear.relations @ centres[at, linear.aliased]
            centres[at, linear.aliased] = 0
        everything = np.tile(self.all_terms, (len(samples), 1))
        for fits, surface in self._surfaces(samples, np.arange(len(samples)), everything):
            basis, free = surface.basis, surface.batch.free
            expansion = expand(surface.batch, surface.in_basis(centres[fits]))
            working = expansion.r_factor
            working[:, :-1] *= free[:, :, None]
            r_factors[fits, : basis.rank + 1] = zero_padded(
                working[..., :-1] @ basis.r_factor, basis.columns, width + 1
            )
            r_factors[fits, : basis.rank + 1, -1] = working[..., -1]
            if forms:
                with np.errstate(over="ignore", invalid="ignore"):
                    largest[fits] = surface.batch.largest_forms(covariances_of(expansion.information, free))
        for at, linear in aliasing:
            r_factors[at][:, linear.aliased] = r_factors[at][:, linear.columns] @ linear.relations
        return r_factors, largest

    def deviances(self, coefficients: Floats, sample: Sample) -> Floats:
        """Return the deviance on the sample of each row of coefficients."""
        source, counts = self._source([sample], None)
        batch = Batch(self.family, source, counts, np.zeros(len(coefficients), np.int64), coefficients != 0)
        return batch.sums(coefficients, 0).deviance

    def surface(self, terms: Mask, sample: Sample) -> Surface:
        """Return the likelihood of these terms on the sample, in the orthonormal basis of their own columns."""
        basis = solve(sample.r_factor, self.design.columns_of(terms))
        source, (counts,) = self._source([sample], basis)
        return Surface(Batch.of_one(self.family, source, basis.rank, counts), basis, self.null_coefficients)

    def _surfaces(self, samples: Sequence[Sample], sample_of: Ints, models: Mask) -> Iterator[tuple[Ints, Surface]]:
        """Yield the likelihoods of these fits in batches, each with its fits' indices. Aliased columns are left out.

        A fit whose columns are too nearly collinear for a shared basis is a batch by itself.
        """
        columns, is_shared = TermColumns(self.design.owner, models.shape[1]).inside(models), np.ones(len(models), bool)
        for fit, index in enumerate(sample_of.tolist()):
            linear, is_regular = self._least_squares(samples[index])
            if not is_regular:
                linear = solve(samples[index].r_factor, np.flatnonzero(columns[fit]))
                is_shared[fit] = self._is_well_conditioned(linear)
            if len(linear.aliased):
                columns[fit, linear.aliased] = False
        for fit in np.flatnonzero(~is_shared).tolist():
            yield np.array([fit]), self.surface(models[fit], samples[sample_of[fit]])
        shared = np.flatnonzero(is_shared)
        for fits, surface in self.standardised(samples, sample_of[shared], columns[shared]):
            yield shared[fits], surface

    def _least_squares(self, sample: Sample) -> tuple[Solution, bool]:
        """Return the sample's least-squares fit on all the columns, and whether they are regular.

        They are if, apart from any that are all zero, they are far from collinear. Any subset of them then is too.
        """
        if (known := self._linear.get(sample)) is None:
            linear = solve(sample.r_factor, np.arange(self.design.width))
            known = self._linear[sample] = linear, not linear.relations.any() and self._is_well_conditioned(linear)
        return known

    def _is_well_conditioned(self, linear: Solution) -> bool:
        return bool((linear.r_factor.diagonal() > _LEAST_PIVOT * self._scales.diagonal()[linear.columns]).all())

    def standardised(self, samples: Sequence[Sample], sample_of: Ints, columns: Mask) -> Iterator[tuple[Ints, Surface]]:
        """Yield the likelihoods of these fits on the standardised columns, in batches, each with its fits' indices.

        `columns` has a mask of the design's columns for each fit.
        """
        populations = list(dict.fromkeys(sample.population for sample in samples))
        population_of = np.array([populations.index(sample.population) for sample in samples])[sample_of]
        by_width = np.argsort(columns.sum(axis=1), kind="stable")
        for index in range(len(populations)):
            for fits in _alike(by_width[population_of[by_width] == index], columns):
                used, own = np.unique(sample_of[fits], return_inverse=True)
                union = np.union1d([0], np.flatnonzero(columns[fits].any(axis=0)))
                r_factor, none = self._scales[np.ix_(union, union)], np.zeros((len(union), 0))
                basis = Solution(union, r_factor, np.zeros(len(union)), np.nan, union[:0], none)
                source, counts = self._source([samples[at] for at in used], basis)
                yield (
                    fits,
                    Surface(
                        Batch(self.family, source, counts, own, columns[fits][:, union]), basis, self.null_coefficients
                    ),
                )

    @cached_property
    def _scales(self) -> Floats:
        """The triangular R for which X R⁻¹ has columns of length 1, centred wherever a mean is over its deviation.

        So a rare level's indicator keeps its zeros.
        """
        x = self.whole.r_factor[:, :-1]
        means, deviations = centred(self.whole.r_factor)
        root_n, spreads = norms(x)[0], norms(deviations)[:-1]
        is_centred = (np.abs(means[:-1]) * root_n > spreads) & (spreads > 0)
        lengths = np.where(is_centred, spreads, norms(x))
        scales = np.diag(np.where(lengths > 0, lengths, 1))
        scales[0] += root_n * means[:-1] * is_centred
        return scales

    @property
    def _is_held(self) -> bool:
        return self.whole.n * self.design.width <= HELD_CELLS

    def _source(self, samples: Sequence[Sample], basis: Solution | None) -> tuple[CaseSource, Floats]:
        """Return the rows of these samples of one population, and how often each sample has each group of them."""
        population, counts = samples[0].population, np.array([sample.counts for sample in samples], np.float64)
        if not self._is_held:
            if all(sample.is_whole for sample in samples):
                return StreamedCases(self.design, population, basis, None), np.ones((len(samples), 1))
            return StreamedCases(self.design, population, basis, counts.sum(axis=0) > 0), counts
        if population not in self._held:
            rows = Rows.join(list(population.map(partial(_with_groups, population.grouping), "Fitting")))
            self._held[population] = Cases.of(self.design, rows, grouped=True)
        cases = self._held[population].in_groups(counts.sum(axis=0) > 0)
        return HeldCases.of(cases, basis) if basis else HeldCases(cases), counts

    def overdispersion(self, terms: Mask, sample: Sample, fit: Estimated) -> float:
        """Return the dispersion of this fit where it is of overdispersed counts or of amounts, and otherwise 1."""
        if self.family.name != "poisson":
            return 1.0
        if self.design.of_amounts:
            return float(fit.expansion.pearson / max(sample.n - fit.basis.rank, 1)) or 1.0
        return overdispersion(self.surface(terms, sample).batch, fit.expansion, sample.n - fit.basis.rank)

    @cached_property
    def null_coefficients(self) -> Floats:
        """The coefficients of the intercept-only model, which gives the mean response per unit of exposure."""
        responses, exposures, _ = self.totals(self.whole)
        return np.append(self.family.link(np.array([responses / exposures])), np.zeros(self.design.width - 1))

    def totals(self, sample: Sample) -> Floats:
        """Return the sample's total response, its total exposure, and the saturated model's -2 log-likelihood."""
        if sample not in self._totals:
            source, (counts,) = self._source([sample], solve(sample.r_factor, np.array([0])))
            self._totals[sample] = source.total(partial(_totals, self.family, counts))
        return self._totals[sample]


def _alike(fits: Ints, columns: Mask) -> Iterator[Ints]:
    """Split these fits into batches of bounded memory, in which none has far fewer columns than all have together."""
    if not len(fits):
        return
    union, narrowest = int(columns[fits].any(axis=0).sum()), int(columns[fits[0]].sum())
    if len(fits) == 1 or (union <= 20 + 1.5 * narrowest and len(fits) * union**2 <= _BATCH_CELLS):
        yield fits
    else:
        for half in np.array_split(fits, 2):
            yield from _alike(half, columns)


def _with_groups(grouping: Grouping, rows: Rows) -> Rows:
    return Rows(rows.indices, rows.values, {"group": grouping.labels(rows)})


def _totals(family: Family, counts: Floats, cases: Cases) -> Floats:
    return np.asarray(np.array([cases.y, np.exp(cases.offset), family.saturated(cases.y)]) @ cases.weights(counts))
