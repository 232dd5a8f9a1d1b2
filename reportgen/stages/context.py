"""The first pass over the data, which reduces the rows to R factors, and the `Context` that every stage reads."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from reportgen.arrays import Ints
from reportgen.data.dataset import Dataset
from reportgen.data.rows import Rows
from reportgen.design.matrix import Design
from reportgen.design.origins import choose_origins
from reportgen.errors import ModelError
from reportgen.families import FAMILIES, LINEAR_PROBABILITY
from reportgen.goals import GOALS, Goal
from reportgen.imputation.estimator import PoolingEstimator
from reportgen.imputation.fold_imputer import FoldImputer
from reportgen.models.covariance import Errors
from reportgen.models.covariance.choice import default_errors, named_errors
from reportgen.models.estimator import Estimator
from reportgen.models.glm.estimator import Glm
from reportgen.models.least_squares import LeastSquares
from reportgen.models.searching import SelectingEstimator
from reportgen.models.survey import SurveyGlm, SurveyLeastSquares
from reportgen.resampling.groups import Grouping, Groups
from reportgen.resampling.plan import ResamplingPlan, SearchSize, plan_resampling
from reportgen.resampling.population import Population
from reportgen.resampling.samples import Sample
from reportgen.selection.selector import Selector
from reportgen.spec.binding import MAX_DESIGN_COLUMNS
from reportgen.spec.models import PENALISED, Spec
from reportgen.stages.absorb import absorbing_estimator
from reportgen.terms import Formula, contained_first

# Plots and assumption tests use all rows up to this many, and past it a seeded sample.
SUBSAMPLE_ROWS = 10_000
# Sums of squares of numbers outside this range would overflow or vanish.
_MAGNITUDES = (1e-60, 1e60)


@dataclass(frozen=True)
class Context:
    """The state that the stages of an analysis share: its data, design matrix, estimator and the rows' QR reduction."""

    data: Dataset
    formula: Formula
    design: Design
    estimator: Estimator
    selector: Selector
    sample: Sample  # all the used rows
    subsample: Rows  # up to SUBSAMPLE_ROWS of them, in memory
    fold_imputer: FoldImputer | None = None  # where missing values are imputed for prediction

    @property
    def spec(self) -> Spec:
        return self.data.spec

    @property
    def goal(self) -> Goal:
        return GOALS[self.spec.goal]

    @property
    def n(self) -> int:
        return self.data.rows.used

    @property
    def grouping(self) -> Grouping:
        return self.sample.population.grouping

    @cached_property
    def problem(self) -> SearchSize:
        """The dimensions and strategy of the variable selection, which decide how many folds and resamples are run."""
        spec, design = self.spec, self.design
        by_folds = isinstance(spec.penalty, str) if spec.strategy in PENALISED else spec.criterion == "cv_mse"
        is_stepwise = spec.strategy in ("backward", "forward", "stepwise")
        return SearchSize(
            rows=self.n,
            columns=design.width,
            terms=len(design.terms),
            strategy=spec.strategy,
            by_likelihood=design.family in FAMILIES,
            inner_folds=self.grouping.folds * by_folds,
            resample_method=self.selector.scope.estimator.resample_method(spec.strategy == "backward")
            if is_stepwise
            else "exact",
        )

    @property
    def plan(self) -> ResamplingPlan:
        return plan_resampling(self.problem, self.grouping.folds, self.spec.resampling.bootstrap)

    @property
    def errors(self) -> Errors:
        return named_errors(self.data) or default_errors(self.data, self.estimator.default_errors)

    @property
    def resolved_spec(self) -> Spec:
        """The spec with the kind of standard errors, and their lags, as the data decided them."""
        errors = self.errors
        lags = errors.lags if errors.name == "newey_west" else None
        return self.spec.model_copy(update={"standard_errors": errors.name, "lags": lags})

    def without_rows(self, indices: Ints) -> Sample:
        """Return the sample of the used rows without those at these indices."""
        return self.estimator.reduce(self.sample.population.without(indices))

    def with_rows(self, rows: Rows) -> Sample:
        """Return the sample of the used rows with these further rows added."""
        population = self.sample.population.with_rows(rows, present=np.flatnonzero(self.sample.counts))
        return self.estimator.reduce(population)


def reduce_rows(data: Dataset, formula: Formula) -> Context:
    """Build the design and the estimator, reduce the rows to R factors in one pass, and return the context."""
    spec, design = data.spec, _design(data, formula)
    _refuse_too_wide(spec, design)
    population = Population(data.map, _grouping(data, design))
    first = _estimator(data, design, population)
    estimator: Estimator = first
    if data.imputations:
        estimator = PoolingEstimator(first, population, data.imputations[1:], partial(_estimator, data, design))
    sample = estimator.reduce(population)
    _refuse_extreme_sizes(design, sample.groups)
    subsample = sample.excerpt(SUBSAMPLE_ROWS, spec.resampling.seed)
    return Context(data, formula, design, estimator, Selector.of(spec, formula, first), sample, subsample)


def _estimator(data: Dataset, design: Design, population: Population) -> SelectingEstimator:
    if data.spec.absorb:
        return absorbing_estimator(data, design, population)
    if design.family in FAMILIES:
        return (SurveyGlm if design.sampling else Glm)(design, FAMILIES[design.family], population)
    return (SurveyLeastSquares if design.sampling else LeastSquares)(design)


def _design(data: Dataset, formula: Formula) -> Design:
    terms, fixed = contained_first(formula.terms), set(data.centres)
    if data.spec.strategy in PENALISED:  # a penalty on powers and products depends on their origin
        fixed |= {part.base for term in terms if term.is_compound for part in term.parts}
    origins = choose_origins([part for term in terms for part in term.parts if part.base not in fixed], data.columns)
    spec, family = data.spec, _family(data, formula)
    return Design(
        formula.response,
        terms,
        data.columns,
        data.centres,
        spec.weights,
        origins,
        spec.exposure,
        family,
        data.followers,
        (spec.survey.weights, data.sampling.mean_weight) if spec.survey and data.sampling else None,
        of_amounts=family == "poisson" and data.columns[formula.response.column].fractional,
    )


def _family(data: Dataset, formula: Formula) -> str:
    family, response = data.spec.family or "gaussian", formula.response
    is_yes_or_no = data.columns[response.column].zero_one and not response.transform
    return LINEAR_PROBABILITY if family == "gaussian" and is_yes_or_no else family


def _grouping(data: Dataset, design: Design) -> Grouping:
    n, resampling, counts = data.rows.used, data.spec.resampling, data.key_counts
    units, folds = counts.get("cluster", n), counts.get("fold", resampling.folds)
    return Grouping.plan(n, design.width + 1, units, folds, "fold" in counts, resampling.seed)


def _refuse_too_wide(spec: Spec, design: Design) -> None:
    width = 1 + int(design.widths.sum())
    if width > MAX_DESIGN_COLUMNS:
        widest = int(design.widths.argmax())
        raise spec.origin.error(
            ("predictors",),
            f"these terms make {width:,} design columns, and the limit is {MAX_DESIGN_COLUMNS:,}. The widest is "
            f"'{design.terms[widest].name}', with {design.widths[widest]:,}. Merge rare levels, or list fewer terms.",
        )


def _refuse_extreme_sizes(design: Design, groups: Groups) -> None:
    low, high = _MAGNITUDES
    for name, size in zip((*design.names, design.response.name), groups.column_sizes, strict=True):
        if size != 0 and not low < size < high:
            raise ModelError(
                f"The values of '{name}' are too {'small' if size < 1 else 'large'} to compute with: their size, with "
                f"any weights, must be between {low:g} and {high:g}. Change its units, or use a lower power."
            )
