"""Comparisons that a reader can picture, each as weights on the design's columns.

A comparison sets one column to two values in every row and averages the difference. So it means the same in every
model, whichever of that column's powers and products the model holds.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.filtering.profiles import Moments
from reportgen.data.rows import Rows
from reportgen.design.matrix import Design, Setting
from reportgen.models.fit import UnpenalisedFit, WorkingModel
from reportgen.numerics.distribution import Distribution
from reportgen.results.answer import Comparison
from reportgen.results.data import ColumnSummary
from reportgen.stages.context import Context
from reportgen.terms import Part


@dataclass(frozen=True)
class Contrast:
    comparison: Comparison
    weights: Floats
    terms: Mask  # all those that use its column


class Averages:
    """Averages over all the rows, each of which costs a pass only if it is asked for."""

    def __init__(self, context: Context) -> None:
        self.context, self.design = context, context.design

    @cached_property
    def means(self) -> Floats:
        return np.asarray(sum(self.context.data.map(partial(_sums, self.design), "Averaging")) / self.context.n)

    def row_if(self, setting: Setting) -> Floats:
        """The mean of the design's columns, if every row had this setting."""
        row, touched = self.means.copy(), self.design.columns_of(self.design.using(*setting))
        multiples, rests = self.design.factored(setting, touched)
        row[touched] = multiples * self.means[rests]
        return row

    def quartiles(self, column: ColumnSummary) -> tuple[float, float]:
        """As round numbers, or the range where they coincide."""
        assert column.mean is not None and column.minimum is not None and column.maximum is not None
        deviations = Distribution(self.context.n)
        for values in self.context.data.map(partial(_values, column.name), "Finding quartiles"):
            deviations.add(values - column.mean)
        low, high = (column.mean + deviations.quantile(share) for share in (0.25, 0.75))
        if low == high:
            return column.minimum, column.maximum
        digits = 1 - math.floor(math.log10(high - low))
        low, high = (round(float(f"{each:.15g}"), digits) for each in (low, high))
        return max(low, column.minimum), min(high, column.maximum)

    def sd_of_log(self, name: str) -> float:
        first, *later = self.context.data.map(partial(_moments_of_log, name), "Averaging")
        return sum(later, first).sd or 0.0


def _sums(design: Design, rows: Rows) -> Floats:
    parts = rows.in_slices(design.width)
    return np.asarray(sum(design.matrix(part.values, response=False).sum(axis=0) for part in parts))


def _values(name: str, rows: Rows) -> Floats:
    return rows.values[name]


def _moments_of_log(name: str, rows: Rows) -> Moments:
    return Moments.of(np.log(rows.values[name]))


def contrasts(averages: Averages, fit: UnpenalisedFit) -> list[Contrast]:
    context = averages.context
    design, focus = context.design, context.formula.focus
    if focus is None:
        names = [name for name in context.formula.predictor_columns if (design.using(name) & fit.terms).any()]
        return [each for name in names for each in _of_column(averages, design.columns[name], fit)]
    if len(focus.parts) == 1 and focus.parts[0].power == 1:
        return list(_of_column(averages, design.columns[focus.columns[0]], fit))
    terms = design.mask([focus])
    return [
        Contrast(Comparison("coefficient", design.names[at]), design.listed_coefficients[at], terms)
        for at in design.columns_of(terms)[1:]
    ]


def _of_column(averages: Averages, column: ColumnSummary, fit: UnpenalisedFit) -> Iterator[Contrast]:
    design, terms = averages.design, averages.design.using(column.name)
    own, held = design.columns_of(terms)[1:], design.terms_in(terms & fit.terms)
    averaged = any(len(term.columns) > 1 for term in held)

    def between(start: float, end: float, comparison: Comparison) -> Contrast:
        (before, rests), (after, _) = (design.factored({column.name: value}, own) for value in (start, end))
        change = (after - before) * (comparison.step / (end - start) if comparison.kind == "step" else 1)
        weights = np.zeros(design.width)
        weights[own] = change * averages.means[rests] if rests.any() else change
        if averaged and not fit.estimable(weights[None])[0]:
            moved = change != 0
            visit = partial(_where_estimable, fit.working, own[moved], rests[moved], change[moved])
            total, count = map(sum, zip(*averages.context.data.map(visit, "Comparing"), strict=True))
            if count:
                weights[own[moved]] = total / count
                comparison = replace(comparison, partial=True)
        return Contrast(comparison, weights, terms)

    if column.reference is not None:
        for code, level in enumerate(column.levels):
            if level != column.reference:
                comparison = Comparison("level", column.name, column.reference, level, averaged=averaged)
                yield between(column.levels.index(column.reference), code, comparison)
    elif column.minimum != column.maximum:
        parts = {part for term in held for part in term.parts if part.column == column.name}
        yield between(*_numeric(averages, column, parts, averaged))


def _where_estimable(model: WorkingModel, columns: Ints, rests: Ints, change: Floats, rows: Rows) -> tuple[Floats, int]:
    """The sum of the changes in these columns over the rows at which the data allow the comparison, and their count."""
    changes = model.design.matrix(rows.values, rests, response=False) * change
    possible = model.solution.estimable(changes, columns)
    return changes[possible].sum(axis=0), int(possible.sum())


def _numeric(
    averages: Averages, column: ColumnSummary, parts: set[Part], averaged: bool
) -> tuple[float, float, Comparison]:
    name, mean, sd = column.name, column.mean or 0.0, column.sd or 1.0
    if parts == {Part(name, name)}:
        # One unit, unless that is beyond the data or too small to matter.
        span = (column.maximum or 0) - (column.minimum or 0)
        step = 1.0 if span >= 1 and sd < 100 else 10.0 ** math.floor(math.log10(sd))
        return mean, mean + step, Comparison("step", name, step=step, averaged=averaged, per_sd=sd / step)
    if parts == {Part(name, name, "log")}:
        per_sd = averages.sd_of_log(name) / math.log(1.1)
        return mean, 1.1 * mean, Comparison("ratio", name, step=0.1, averaged=averaged, per_sd=per_sd)
    start, end = averages.quartiles(column)
    return start, end, Comparison("range", name, start, end, averaged=averaged)
