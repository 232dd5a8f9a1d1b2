"""Comparisons that a reader can picture, each as weights on the design's columns.

A comparison sets one column to two values in every row and averages the difference. So it means the same in every
model, whichever of that column's powers and products the model holds.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.profiles import Moments
from reportgen.data.rows import Rows
from reportgen.linear.design import Design
from reportgen.linear.factor import Solution
from reportgen.linear.quantiles import Distribution
from reportgen.results.answer import Comparison
from reportgen.results.data import ColumnSummary
from reportgen.stages.study import Study, slices, take
from reportgen.terms import Part

Setting = Mapping[str, float]  # a value for each of some columns; for a categorical one, its level's code


@dataclass(frozen=True)
class Contrast:
    comparison: Comparison
    weights: Floats
    terms: Mask  # all those that use its column


def using(study: Study, *columns: str) -> Mask:
    return np.array([any(column in columns for column in term.columns) for term in study.design.terms])


class Averages:
    """Averages over all the rows, each of which costs a pass only if it is asked for."""

    def __init__(self, study: Study) -> None:
        self.study, self.design = study, study.design

    @cached_property
    def means(self) -> Floats:
        return np.asarray(sum(self.study.data.map(partial(_sums, self.design), "Averaging")) / self.study.n)

    def row_if(self, setting: Setting, columns: Ints) -> Floats:
        """The mean of these design columns, if every row had this setting."""
        multiples, rests = self.design.factored(setting, columns)
        return np.asarray(multiples * self.means[rests] if rests.any() else multiples)

    def quartiles(self, column: ColumnSummary) -> tuple[float, float]:
        """As round numbers, or the range where they coincide."""
        assert column.mean is not None and column.minimum is not None and column.maximum is not None
        deviations = Distribution(self.study.n)
        for values in self.study.data.map(partial(_values, column.name), "Finding quartiles"):
            deviations.add(values - column.mean)
        low, high = (column.mean + deviations.quantile(share) for share in (0.25, 0.75))
        if low == high:
            return column.minimum, column.maximum
        digits = 1 - math.floor(math.log10(high - low))
        low, high = (round(float(f"{each:.15g}"), digits) for each in (low, high))
        return max(low, column.minimum), min(high, column.maximum)

    def sd_of_log(self, name: str) -> float:
        first, *later = self.study.data.map(partial(_moments_of_log, name), "Averaging")
        return sum(later, first).sd or 0.0


def _sums(design: Design, rows: Rows) -> Floats:
    parts = slices(np.arange(rows.count), len(design.owner))
    return np.asarray(sum(design.matrix(take(rows.values, at), response=False).sum(axis=0) for at in parts))


def _values(name: str, rows: Rows) -> Floats:
    return rows.values[name]


def _moments_of_log(name: str, rows: Rows) -> Moments:
    return Moments.of(np.log(rows.values[name]))


def contrasts(averages: Averages, final: Mask, solution: Solution) -> list[Contrast]:
    study = averages.study
    design, focus = study.design, study.data.formula.focus
    if focus is None:
        names = [name for name in study.data.formula.predictor_columns if (using(study, name) & final).any()]
        return [each for name in names for each in _of_column(averages, design.columns[name], final, solution)]
    if len(focus.parts) == 1 and focus.parts[0].power == 1:
        return list(_of_column(averages, design.columns[focus.columns[0]], final, solution))
    terms = design.mask([focus])
    return [
        Contrast(Comparison("coefficient", design.names[at]), design.listed_coefficients[at], terms)
        for at in design.columns_of(terms)[1:]
    ]


def _of_column(averages: Averages, column: ColumnSummary, final: Mask, solution: Solution) -> Iterator[Contrast]:
    design, terms = averages.design, using(averages.study, column.name)
    own, held = design.columns_of(terms)[1:], [design.terms[term] for term in np.flatnonzero(terms & final)]
    averaged = any(len(term.columns) > 1 for term in held)

    def between(start: float, end: float, comparison: Comparison) -> Contrast:
        (before, rests), (after, _) = (design.factored({column.name: value}, own) for value in (start, end))
        change = (after - before) * (comparison.step / (end - start) if comparison.kind == "step" else 1)
        weights = np.zeros(len(design.owner))
        weights[own] = change * averages.means[rests] if rests.any() else change
        if averaged and not solution.estimable(weights[None])[0]:
            moved = change != 0
            visit = partial(_where_estimable, design, solution, own[moved], rests[moved], change[moved])
            total, count = map(sum, zip(*averages.study.data.map(visit, "Comparing"), strict=True))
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


def _where_estimable(
    design: Design, solution: Solution, columns: Ints, rests: Ints, change: Floats, rows: Rows
) -> tuple[Floats, int]:
    """The sum of the changes in these columns over the rows at which the data allow the comparison, and their count."""
    changes = design.matrix(rows.values, rests, response=False) * change
    possible = solution.estimable(changes, columns)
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
