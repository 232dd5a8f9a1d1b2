"""Helpers that fit further models on the same rows, and estimate the answer's comparisons again in them."""

from collections.abc import Sequence
from dataclasses import replace

from reportgen.data.dataset import Dataset
from reportgen.models.covariance import Covariance, Errors, covariances
from reportgen.models.fit import UnpenalisedFit
from reportgen.results.answer import Comparison
from reportgen.stages.answer.contrasts import Averages, Contrast, between, contrasts
from reportgen.stages.context import Context, reduce_rows
from reportgen.terms import Term


def with_terms(context: Context, data: Dataset, terms: Sequence[Term]) -> Context:
    """Return a context whose design has these terms: the given one if it already does."""
    if set(terms) <= set(context.design.terms):
        return context
    return reduce_rows(data, replace(context.formula, terms=tuple(dict.fromkeys(terms)), keep=()))


def covariances_of(fits: Sequence[UnpenalisedFit], errors: Errors) -> list[Covariance]:
    found = covariances((fit, errors) for fit in fits)
    return [found[fit, errors] for fit in fits]


def restated(averages: Averages, fit: UnpenalisedFit, comparison: Comparison) -> Contrast:
    """Return the contrast that repeats a reported comparison, such as West against East, in another fit or design."""
    if comparison.kind == "coefficient":
        return next(each for each in contrasts(averages, fit) if each.comparison.name == comparison.name)
    column = averages.design.columns[comparison.name]
    mean = column.mean or 0.0
    if comparison.kind == "level":
        start, end = (float(column.levels.index(str(level))) for level in (comparison.start, comparison.end))
    elif comparison.kind == "range":
        start, end = float(comparison.start or 0), float(comparison.end or 0)
    else:
        start, end = mean, mean + comparison.step * (mean if comparison.kind == "ratio" else 1)
    return between(averages, fit, start, end, comparison)
