"""Curves of the fitted response along each column that no single slope describes."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from reportgen.arrays import Mask
from reportgen.design.matrix import Design, Setting
from reportgen.models.covariance import Covariance
from reportgen.models.fit import UnpenalisedFit
from reportgen.results.answer import Curve, Line
from reportgen.results.data import ColumnSummary
from reportgen.stages.answer.contrasts import Averages, partners_of, shape_of
from reportgen.stages.answer.estimates import fitted_means, in_units
from reportgen.stages.fit.joint_tests import joint_test, p_value_of

_MOST_CURVES = 6
_MOST_LINES = 8
_MOST_LEVELS = 12
_POINTS = 25

Axes = tuple[ColumnSummary, ColumnSummary | None]  # the column along the x axis, and the one that tells lines apart


def fitted_curves(
    averages: Averages, fit: UnpenalisedFit, covariance: Covariance, names: list[str]
) -> tuple[Curve, ...]:
    """Return up to six fitted curves with confidence bands, for the named columns that bend or interact."""
    axes = _along_what_varies(fit, _axes(averages.design, fit.terms, names))
    return tuple(_curve(averages, fit, covariance, *each) for each in islice(axes, _MOST_CURVES))


def _is_collinear_with_effects(fit: UnpenalisedFit, column: ColumnSummary) -> bool:
    """Return whether a column's own term is collinear with the fixed effects."""
    terms = (fit.design.terms[fit.design.owner[each]] for each in fit.sample.collinear_with_effects)
    return any(term.columns == (column.name,) for term in terms)


def _along_what_varies(fit: UnpenalisedFit, axes: Iterator[Axes]) -> Iterator[Axes]:
    """Yield the axes, swapped or skipped where the x axis is collinear with the fixed effects and so has no slope."""
    for along, by in axes:
        if not _is_collinear_with_effects(fit, along):
            yield along, by
        elif by and not _is_collinear_with_effects(fit, by):
            yield by, along


def _axes(design: Design, held: Mask, names: list[str]) -> Iterator[Axes]:
    """Yield, for each plot of the fitted response, its x column and the column that has a line per value, or None.

    `held` marks the model's terms. An interaction is drawn once, along its column with the most values.
    """
    drawn = set[frozenset[str]]()
    for name in sorted(names, key=lambda name: (bool(design.columns[name].levels), design.columns[name].zero_one)):
        own, terms = design.columns[name], design.terms_in(design.changed_by(name) & held)
        every_partner = dict.fromkeys(partner for term in terms for partner in partners_of(design, name, term))
        partners = [partner for partner in every_partner if partner in design.columns]
        if not partners and (len(terms) > 1 or shape_of(design, own, terms) == "curved"):
            yield own, None
        for other in (design.columns[partner] for partner in partners):
            if (pair := frozenset((name, other.name))) not in drawn:
                drawn.add(pair)
                is_coarser = own.levels and not 0 < len(other.levels) <= len(own.levels)
                yield (other, own) if is_coarser or (own.zero_one and not other.zero_one) else (own, other)


def _commonest(column: ColumnSummary, count: int) -> list[int]:
    """Return the codes of a column's most frequent levels, in the levels' order."""
    return sorted(np.argsort(-np.array(column.counts), kind="stable")[:count].tolist())


def _curve(
    averages: Averages, fit: UnpenalisedFit, covariance: Covariance, along: ColumnSummary, by: ColumnSummary | None
) -> Curve:
    """Return the average fitted response along one column, with a line for each of some values of the column `by`."""
    level = averages.context.spec.confidence
    points: list[float] = (
        [*_commonest(along, _MOST_LEVELS)]
        if along.levels
        else np.linspace(along.minimum or 0, along.maximum or 0, _POINTS).tolist()
    )

    def line(at: float | str | None, setting: Setting) -> Line:
        settings = [{**setting, along.name: point} for point in points]
        mean_rows = averages.rows_if(settings)
        # The fixed effects then hold the line's height, so it is drawn about the average.
        if by and _is_collinear_with_effects(fit, by):
            mean_rows += averages.means - averages.rows_if([setting])
        fitted, found = fitted_means(fit, covariance, settings, mean_rows, level)
        return Line(at, *(tuple(in_units(fit, each)) for each in (fitted, found.low, found.high)))

    if by is None:
        lines = [line(None, {})]
    elif by.levels:
        lines = [line(by.levels[code], {by.name: code}) for code in _commonest(by, _MOST_LINES)]
    else:
        lines = [line(value, {by.name: value}) for value in ((0.0, 1.0) if by.zero_one else averages.middle(by))]
    terms = averages.design.changed_by(along.name)
    p_value = p_value_of(joint_test(averages.context, fit, covariance, terms)) if along.knots else np.nan
    labelled = tuple(along.levels[int(code)] for code in points) if along.levels else tuple(points)
    return Curve(along.name, labelled, by.name if by else None, tuple(lines), p_value)
