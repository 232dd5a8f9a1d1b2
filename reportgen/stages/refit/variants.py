"""The fits of the sensitivity checks: the final model on other rows, with other terms, or with other errors."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Mask
from reportgen.data.dataset import Dataset
from reportgen.models.covariance import Errors, covariances
from reportgen.models.covariance.choice import default_errors
from reportgen.models.fit import Fit, UnpenalisedFit
from reportgen.resampling.groups import Grouping
from reportgen.resampling.population import Population
from reportgen.resampling.samples import Sample
from reportgen.results.answer import CheckName
from reportgen.results.diagnostics import Collinearity
from reportgen.results.thresholds import COLLINEAR_TERMS_CHECKED
from reportgen.selection.criteria import CRITERIA
from reportgen.selection.search import Choice
from reportgen.selection.selector import Selector
from reportgen.stages.context import Context
from reportgen.stages.diagnose.unusual_rows import InfluenceSummary
from reportgen.stages.fit.inference import Covariances
from reportgen.stages.fit.models import Fits
from reportgen.stages.fit.serial_correlation import in_runs
from reportgen.terms import Term

# A cut of 1 seldom fires on large data, so this many of the most influential rows are always left out once.
MOST_INFLUENTIAL = 5


@dataclass(frozen=True)
class Variant:
    """One sensitivity check's fit, with what was changed to get it."""

    name: CheckName
    fit: Fit
    subject: str | None = None
    reselected: Choice | None = None  # what the selection picks under this check
    selector: Selector | None = None  # where it is another selection than the spec's
    dropped: Mask | None = None
    errors: Errors | None = None  # where they are not the spec's


def fit_variants(
    context: Context, fits: Fits, influence: InfluenceSummary | None, collinearity: Collinearity
) -> list[Variant]:
    """Return the fit of each sensitivity check that applies, other than those on missing values."""
    return [
        *_other_rows(context, fits, influence),
        *_all_rows(context, fits),
        *_other_errors(context, fits),
        *_other_selections(context, fits),
        *_without_terms(context, fits, collinearity),
    ]


def without_influential(variants: list[Variant]) -> Variant | None:
    """Return the refit without the influential rows, which also has a table of its own, if it was made."""
    return next((variant for variant in variants if variant.name == "influential"), None)


def _other_rows(context: Context, fits: Fits, influence: InfluenceSummary | None) -> Iterator[Variant]:
    """Yield the final model refitted without its influential rows, without the five most so, and with excluded rows."""

    def on(sample: Sample) -> Fit | None:
        return context.estimator.fit(fits.final.terms, sample, fits.final.penalty)

    if influence and len(influence.influential) and context.spec.refit_without_influential:
        sample = context.without_rows(influence.influential)
        if refitted := on(sample):
            (choice,) = context.selector.choose([sample], "validate")
            yield Variant("influential", refitted, reselected=choice)
    indices = influence.most_influential(MOST_INFLUENTIAL) if influence else np.empty(0, np.int64)
    if len(indices) == MOST_INFLUENTIAL and (refitted := on(context.without_rows(indices))):
        yield Variant("top_five", refitted)
    if context.data.put_back and (refitted := on(context.with_rows(context.data.put_back))):
        yield Variant("put_back", refitted)


def _all_rows(context: Context, fits: Fits) -> Iterator[Variant]:
    """Yield the refit on all rows that have the final model's columns, where unused candidates cost some rows.

    There is none under `absorb`, since the fixed effects belong to the used rows alone.
    """
    design, data, final = context.design, context.data, fits.final
    unused = set(context.formula.with_nested_terms().predictor_columns) - set(design.data_columns(final.terms))
    if context.spec.absorb or not any(data.columns[name].missing for name in unused):
        return
    wider = on_other_rows(context, tuple(design.terms_in(final.terms)), with_missing=False)
    if not wider or wider.rows.used <= context.n:
        return
    if refitted := context.estimator.fit(final.terms, sample_of(context, wider), final.penalty):
        yield Variant("all_rows", refitted)


def on_other_rows(context: Context, terms: tuple[Term, ...], *, with_missing: bool) -> Dataset | None:
    """Return the data's rows that are complete in these terms, or None if there are none.

    With `with_missing`, the rows that lack only values that can be imputed are included too.
    """
    other = context.data.complete_in(context.data, terms, with_missing)
    return in_runs(other) if other and context.spec.serial_correlation is True else other


def sample_of(context: Context, other: Dataset) -> Sample:
    """Return the rows of the dataset `other` reduced to one R factor, which can be fitted but not resampled."""
    units = other.key_counts.get("cluster", other.rows.used)
    grouping = Grouping(units, slots=1, folds=1, folds_given=False, seed=0)  # nothing is resampled
    return context.estimator.reduce(Population(other.map, grouping))


def _other_errors(context: Context, fits: Fits) -> Iterator[Variant]:
    if context.goal.answer == "effects" and context.errors.name == "classical":  # they change no prediction
        yield Variant("robust", fits.final, errors=default_errors(context.data, "hc3"))


def _other_selections(context: Context, fits: Fits) -> Iterator[Variant]:
    """Yield whichever of the full and selected models is not final, and the choice of a neighbouring criterion."""
    spec = context.spec
    if spec.strategy == "none":
        return
    if fits.full and (fits.selected.penalty or (fits.full.terms != fits.selected.terms).any()):
        yield Variant("full", fits.full) if fits.final is fits.selected else Variant("selected", fits.selected)

    subject: str
    if fits.choice.penalty is None:
        key, subject = "criterion", CRITERIA[spec.criterion].neighbour
    elif context.grouping.folds > 1:
        key, subject = "penalty", "1se" if spec.penalty == "min" else "min"
    else:
        return
    selector = Selector.of(spec.model_copy(update={key: subject}), context.formula, context.selector.scope.estimator)
    (choice,) = selector.choose([context.sample], "check")
    if refitted := context.estimator.fit(choice.terms, context.sample, choice.penalty):
        yield Variant("neighbour", refitted, subject, choice, selector)


def _without_terms(context: Context, fits: Fits, collinearity: Collinearity) -> Iterator[Variant]:
    """Yield the final model without each of its most collinear terms in turn."""
    if context.formula.focus:  # such a term may then be a confounder
        return
    real = [term for term in collinearity.terms if not (term.centre or term.structural)]
    for collinear in real[:COLLINEAR_TERMS_CHECKED]:
        dropped = np.array([term.name in collinear.dropped for term in context.design.terms])
        if refitted := context.estimator.fit(fits.final.terms & ~dropped, context.sample, fits.final.penalty):
            yield Variant("without", refitted, collinear.term, dropped=dropped)


def estimate_covariances(context: Context, fits: Fits, variants: list[Variant]) -> Covariances:
    """Return the covariance of the coefficients of each fit whose standard errors are read. They share their passes."""
    wanted = [(fits.full, context.errors), (fits.selected, context.errors)]
    # A prediction's checks read no errors, but the refit without influential rows has a table of its own.
    read = [variant for variant in variants if context.goal.answer == "effects" or variant.name == "influential"]
    wanted += [(variant.fit, variant.errors or context.errors) for variant in read]
    return covariances((fit, errors) for fit, errors in wanted if isinstance(fit, UnpenalisedFit))
