"""Comparisons that a reader can picture, each as a change from one scenario to another.

A comparison sets one column to two values in every row and averages the difference. So it means the same in every
model, whichever of that column's powers and products the model holds.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.dataset import ChangedPasses, Passes
from reportgen.data.filtering.profiles import Moments
from reportgen.data.rows import Rows, Values
from reportgen.design.matrix import Design, Setting
from reportgen.design.scenarios import Change, Moved, Scenario, raised_by, set_to
from reportgen.models.fit import UnpenalisedFit, WorkingModel
from reportgen.numerics.distribution import Distribution
from reportgen.results.answer import Comparison
from reportgen.results.data import ColumnSummary
from reportgen.stages.context import Context
from reportgen.terms import Part


@dataclass(frozen=True)
class Contrast:
    comparison: Comparison
    change: Change
    terms: Mask  # all those that use its column


class Averages:
    """Averages over all the rows, each of which costs a pass only if it is asked for."""

    def __init__(self, context: Context) -> None:
        self.context, self.design = context, context.design

    @cached_property
    def means(self) -> Floats:
        """Over every imputation too, where there are any."""
        data, sums = self.context.data, partial(_sums, self.design)
        tables: list[Passes] = [ChangedPasses(data.map, filling) for filling in data.fillings]
        total = sum(block for table in tables or [data.map] for block in table(sums, "Averaging"))
        return np.asarray(total / (self.context.n * max(len(tables), 1)))

    def row_if(self, setting: Setting) -> Floats:
        """The mean of the design's columns, if every row had this setting."""
        row, touched = self.means.copy(), self.design.columns_of(self.design.using(*setting))
        multiples, rests = self.design.factored(setting, touched)
        row[touched] = multiples * self.means[rests]
        return row

    def quartiles(self, column: ColumnSummary) -> tuple[float, float]:
        return self.middle(column, 0.5)

    def middle(self, column: ColumnSummary, share: float) -> tuple[float, float]:
        """The quantiles around this share of the rows, as round numbers, or the range where they coincide."""
        assert column.mean is not None and column.minimum is not None and column.maximum is not None
        deviations = Distribution(self.context.n)
        for values in self.context.data.map(partial(_values, column.name), "Finding quantiles"):
            deviations.add(values - column.mean)
        low, high = (column.mean + deviations.quantile(0.5 + side * share / 2) for side in (-1, 1))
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
    own = design.columns_of(terms)[1:]
    is_double = _treated_cell(context) is not None and (design.with_containing(terms) & fit.terms).sum() == 1
    return [
        Contrast(
            Comparison("coefficient", design.names[at], is_difference_in_differences=bool(is_double)),
            change_of_coefficient(context, weights),
            terms,
        )
        for at, weights in zip(own, design.listed_coefficients[own], strict=True)
    ]


def change_of_coefficient(context: Context, weights: Floats) -> Change:
    """A difference in differences is what the rows that have the product would lose without it (Puhani, 2012)."""
    if (cell := _treated_cell(context)) is None:
        return Change(weights, raised_by(0 * weights), raised_by(weights))
    return Change(weights, raised_by(-weights), raised_by(0 * weights), partial(_is_in_cell, cell))


def _treated_cell(context: Context) -> Setting | None:
    """Where the focus is a product of two columns of two values each: the values at which it is 1."""
    focus = context.formula.focus
    if focus is None or len(focus.parts) != 2 or any(part.transform or part.power > 1 for part in focus.parts):
        return None
    columns = [context.design.columns[name] for name in focus.columns]
    if any(len(column.groups) != 2 for column in columns):
        return None
    return {column.name: int(column.groups[1] != column.reference) for column in columns}


def _is_in_cell(cell: Setting, values: Values) -> Mask:
    return np.asarray(np.all([values[name] == value for name, value in cell.items()], axis=0))


def _of_column(averages: Averages, column: ColumnSummary, fit: UnpenalisedFit) -> Iterator[Contrast]:
    terms = averages.design.using(column.name)
    held = averages.design.terms_in(terms & fit.terms)
    averaged = any(len(term.columns) > 1 for term in held)
    if column.reference is not None:
        for code, level in enumerate(column.levels):
            if level != column.reference:
                comparison = Comparison("level", column.name, column.reference, level, averaged=averaged)
                yield between(averages, fit, column.levels.index(column.reference), code, comparison)
    elif column.minimum != column.maximum:
        parts = {part for term in held for part in term.parts if part.column == column.name}
        yield between(averages, fit, *_numeric(averages, column, parts, averaged))


def between(averages: Averages, fit: UnpenalisedFit, start: float, end: float, comparison: Comparison) -> Contrast:
    """From one value of the comparison's column to another."""
    design, name = averages.design, comparison.name
    terms = design.using(name)
    own = design.columns_of(terms)[1:]
    (before, rests), (after, _) = (design.factored({name: value}, own) for value in (start, end))
    multiples = (after - before) * (comparison.step / (end - start) if comparison.kind == "step" else 1)
    weights, possible = np.zeros(design.width), None
    weights[own] = multiples * averages.means[rests] if rests.any() else multiples
    if comparison.averaged and not fit.estimable(weights[None])[0]:
        moved = multiples != 0
        by_row = _RowChanges(fit.working, own[moved], rests[moved], multiples[moved])
        total, count = map(sum, zip(*averages.context.data.map(by_row.sum_where_possible, "Comparing"), strict=True))
        if count:
            weights[own[moved]], possible = total / count, by_row.possible
    change = Change(weights, *_scenarios(design, own, start, end, comparison), possible)
    return Contrast(replace(comparison, partial=possible is not None), change, terms)


def _scenarios(
    design: Design, own: Ints, start: float, end: float, comparison: Comparison
) -> tuple[Scenario, Scenario]:
    """A step starts from each row's own value, which matters only where the model is not linear."""
    name, kind = comparison.name, comparison.kind
    is_one_step = (design.columns[name].minimum, design.columns[name].maximum) == (0, comparison.step)  # as 0 and 1
    if kind in ("step", "ratio") and not is_one_step:
        moved = Moved(name, own, plus=comparison.step) if kind == "step" else Moved(name, own, 1 + comparison.step)
        return Moved(name, own), moved
    start, end = (0, comparison.step) if kind == "step" else (start, end)
    return set_to(design, {name: start}), set_to(design, {name: end})


@dataclass(frozen=True)
class _RowChanges:
    """A comparison's change in each row's design columns, as multiples of other columns."""

    model: WorkingModel
    columns: Ints
    rests: Ints
    multiples: Floats

    def _changes(self, values: Values) -> Floats:
        return np.asarray(self.model.design.matrix(values, self.rests, response=False) * self.multiples)

    def possible(self, values: Values) -> Mask:
        return self.model.solution.estimable(self._changes(values), self.columns)

    def sum_where_possible(self, rows: Rows) -> tuple[Floats, int]:
        possible = self.possible(rows.values)
        return self._changes(rows.values)[possible].sum(axis=0), int(possible.sum())


def _numeric(
    averages: Averages, column: ColumnSummary, parts: set[Part], averaged: bool
) -> tuple[float, float, Comparison]:
    name, mean, sd = column.name, column.mean or 0.0, column.sd or 1.0
    if parts == {Part(name, name)}:
        # One unit, unless that is beyond the data or too small to matter.
        span = (column.maximum or 0) - (column.minimum or 0)
        step = 1.0 if span >= 1 and sd < 100 else 10.0 ** math.floor(math.log10(sd))
        per_sd = 1.0 if column.zero_one else sd / step  # like two levels, 0 and 1 are compared whole
        return mean, mean + step, Comparison("step", name, step=step, averaged=averaged, per_sd=per_sd)
    if parts == {Part(name, name, "log")}:
        per_sd = averages.sd_of_log(name) / math.log(1.1)
        return mean, 1.1 * mean, Comparison("ratio", name, step=0.1, averaged=averaged, per_sd=per_sd)
    start, end = averages.quartiles(column)
    return start, end, Comparison("range", name, start, end, averaged=averaged)
