"""The comparisons that make up the answer, such as one more unit of x, each as a change between two scenarios.

A comparison sets one column to two values in every row and averages the difference. So it means the same in every
model, whichever of that column's powers and products the model holds.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.dataset import ChangedPasses, Passes
from reportgen.data.rows import Rows, Values
from reportgen.design.matrix import Design, Setting
from reportgen.design.scenarios import Change, Move, Moved, RowTest, Scenario, raised_by, set_to
from reportgen.models.fit import UnpenalisedFit, WorkingModel
from reportgen.numerics.distribution import Distribution
from reportgen.results.answer import Comparison
from reportgen.results.data import ColumnSummary
from reportgen.stages.context import Context
from reportgen.terms import Part, Term


@dataclass(frozen=True)
class Contrast:
    """A comparison as the report describes it, with the change in the design's columns that estimates it."""

    comparison: Comparison
    change: Change
    terms: Mask  # the terms that use its column, or a column that is derived from it


class Averages:
    """A calculator of the design matrix's column means, and of the data's quantiles, over the analysed rows.

    Each costs a pass over the data only if it is asked for. `among` limits the means to the rows that pass its test.
    """

    def __init__(self, context: Context, among: RowTest | None = None) -> None:
        self.context, self.design, self.among = context, context.design, among

    @cached_property
    def means(self) -> Floats:
        """The mean of each column of the design."""
        totals = self.total(partial(_sums, self.design))
        return np.asarray(totals / totals[0])

    def total(self, of_values: Callable[[Values], Floats]) -> Floats:
        """Return the sum of `of_values(chunk)` over all the chunks of the data's rows, in every imputed dataset."""
        data, visit = self.context.data, partial(_block_total, of_values, self.among, self.design.width)
        tables: list[Passes] = [ChangedPasses(data.map, imputation) for imputation in data.imputations]
        return np.asarray(sum(block for table in tables or [data.map] for block in table(visit, "Averaging")))

    def rows_if(self, settings: Sequence[Setting]) -> Floats:
        """Return the design matrix's column means if every row had a setting, such as {"age": 40}: a row for each.

        All the settings set the same columns. A row is NaN where a derived column would be undefined for some of the
        data.
        """
        scenarios = [set_to(self.design, setting) for setting in settings]
        if not (moved := [each for each in scenarios if isinstance(each, Moved)]):
            return np.array([self._row_by_factoring(setting) for setting in settings])
        totals, rows = self.total(partial(_sums_if, self.design, moved)), np.tile(self.means, (len(moved), 1))
        rows[:, moved[0].columns] = totals[:, 1:] / totals[:, :1]
        return rows

    def _row_by_factoring(self, setting: Setting) -> Floats:
        """Return the mean of the design's columns if every row had this setting, without a pass over the data.

        A power or a product of set columns is a multiple of a lower-order column, whose mean is already known.
        """
        row, touched = self.means.copy(), self.design.columns_of(self.design.using(*setting))
        multiples, rests = self.design.factored(setting, touched)
        row[touched] = multiples * self.means[rests]
        return row

    def quartiles(self, column: ColumnSummary) -> tuple[float, float]:
        return self.middle(column, 0.5)

    def middle(self, column: ColumnSummary, share: float) -> tuple[float, float]:
        """Return the rounded quantiles that enclose this central share of a column, or its range if they coincide."""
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
        """Return the standard deviation of a column's log."""
        n, centre = self.context.n, self.design.columns[name].mean or 1.0
        total, first, second = self.total(partial(_sums_of_log, self.design, name, centre))
        return math.sqrt(max(0, second / total - (first / total) ** 2) * n / (n - 1))


def _block_total(of_values: Callable[[Values], Floats], among: RowTest | None, width: int, rows: Rows) -> Floats:
    rows = rows.take(np.flatnonzero(among(rows.values))) if among else rows
    return np.asarray(sum(of_values(part.values) for part in rows.in_slices(width)))


def _sums(design: Design, values: Values) -> Floats:
    return _weighted_sums(design, values, design.matrix(values, response=False))[1:]


def _weighted_sums(design: Design, values: Values, matrix: Floats, among: Mask | slice = slice(None)) -> Floats:
    """Return the number of rows, and then the sums of a matrix's columns. Both are weighted in a survey."""
    weights = design.sampling_weights(values)[among]
    return np.append(weights.sum(), weights @ matrix[among])


def _sums_if(design: Design, scenarios: Sequence[Moved], values: Values) -> Floats:
    """Return, for each counterfactual scenario, the count of data rows and the sums of its design columns."""
    return np.array([_weighted_sums(design, values, each.matrix(design, values)) for each in scenarios])


def _values(name: str, rows: Rows) -> Floats:
    return rows.values[name]


def _sums_of_log(design: Design, name: str, centre: float, values: Values) -> Floats:
    return _weighted_sums(design, values, np.log(values[name] / centre)[:, None] ** [1, 2])


def contrasts(averages: Averages, fit: UnpenalisedFit) -> list[Contrast]:
    """Return the contrasts to report, such as "one more year of age" or "West against East".

    They are those of the focus (the predictor of interest) or, without one, of each predictor in the fit.
    """
    context = averages.context
    design, focus = context.design, context.formula.focus
    if focus is None:
        names = [name for name in context.formula.predictor_columns if (design.using(name) & fit.terms).any()]
        return [each for name in names for each in _column_contrasts(averages, design.columns[name], fit)]
    if len(focus.parts) == 1 and focus.parts[0].power == 1:
        return list(_column_contrasts(averages, design.columns[focus.columns[0]], fit))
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
    """Return the before and after scenarios whose difference is the coefficient `weights @ coefficients`.

    For a difference in differences, it is what the treated rows would lose without the product (Puhani, 2012).
    """
    if (cell := _treated_cell(context)) is None:
        return Change(weights, raised_by(0 * weights), raised_by(weights))
    return Change(weights, raised_by(-weights), raised_by(0 * weights), partial(_is_in_cell, cell))


def _treated_cell(context: Context) -> Setting | None:
    """Return the values at which a focus that is a product of two binary columns is 1, or None for any other focus."""
    focus = context.formula.focus
    if focus is None or len(focus.parts) != 2 or any(part.transform or part.power > 1 for part in focus.parts):
        return None
    columns = [context.design.columns[name] for name in focus.columns]
    if any(len(column.groups) != 2 for column in columns):
        return None
    return {column.name: int(column.groups[1] != column.reference) for column in columns}


def _is_in_cell(cell: Setting, values: Values) -> Mask:
    return np.asarray(np.all([values[name] == value for name, value in cell.items()], axis=0))


def _column_contrasts(averages: Averages, column: ColumnSummary, fit: UnpenalisedFit) -> Iterator[Contrast]:
    """Yield a column's contrasts: each level against the reference, or two values of a numeric column."""
    design, name = averages.design, column.name
    held = design.terms_in(design.changed_by(name) & fit.terms)
    averaged = any(partners_of(design, name, term) for term in held)
    if column.reference is not None:
        for code, level in enumerate(column.levels):
            if level != column.reference:
                comparison = Comparison("level", name, column.reference, level, averaged=averaged)
                yield between(averages, fit, column.levels.index(column.reference), code, comparison)
    elif column.minimum != column.maximum:
        yield between(averages, fit, *_numeric_comparison(averages, column, shape_of(design, column, held), averaged))


def partners_of(design: Design, name: str, term: Term) -> list[str]:
    """Return the other columns with which column `name` interacts in this term: ["b"] for `a` in `a:b`.

    An interaction made by the spec's `derive` counts too, even where its inputs are not columns of the design.
    """
    followers, own = design.followers, {name, *design.followers.following(name)}
    behind = (
        each for column in term.columns if column != name and column in own for each in sorted(followers.inputs(column))
    )
    others = [*term.columns, *(each for each in behind if name not in followers.inputs(each))]
    return [each for each in dict.fromkeys(others) if each not in own]


def shape_of(design: Design, column: ColumnSummary, terms: Sequence[Term]) -> Literal["straight", "log", "curved"]:
    """Return whether these terms are straight in a numeric column, straight in its log, or neither."""
    name, degree = column.name, partial(design.followers.degree, source=column.name)
    own = [[part for part in term.parts if part.column == name or degree(part.column)] for term in terms]
    if all(parts == [Part(name, name, "log")] for parts in own):
        return "log"
    degrees = (sum(2 if part.transform else part.power * degree(part.column) for part in parts) for parts in own)
    is_one_step = column.zero_one and design.derived_from(name).any()  # whatever `derive` does, as `if(x, a, b)`
    return "straight" if is_one_step or max(degrees) == 1 else "curved"


def between(averages: Averages, fit: UnpenalisedFit, start: float, end: float, comparison: Comparison) -> Contrast:
    """Return the contrast from one value of the comparison's column to another."""
    design, name = averages.design, comparison.name
    terms = design.changed_by(name)
    own = design.columns_of(terms)[1:]
    before, after = _scenarios(design, own, start, end, comparison)
    weights = np.zeros(design.width)
    if design.derived_from(name).any():
        assert isinstance(before, Moved) and isinstance(after, Moved)
        changes = partial(_change_of_scenario, design, before, after)
        total = averages.total(partial(_sum_and_count, design, changes))
        weights[own] = total[1:] / total[0]
    else:
        (at_start, rests), (at_end, _) = (design.factored({name: value}, own) for value in (start, end))
        multiples = (at_end - at_start) * (comparison.step / (end - start) if comparison.kind == "step" else 1)
        changes = partial(_change_by_factoring, design, rests, multiples)
        weights[own] = multiples * averages.means[rests] if rests.any() else multiples
    possible = None
    if np.isnan(weights).any() or (comparison.averaged and not fit.estimable(weights[None])[0]):
        by_row = _PossibleRows(fit.working, own, changes)
        if (total := averages.total(by_row.sum_and_count))[0]:
            weights[own], possible = total[1:] / total[0], by_row
    # Where no row allows the comparison, its weights are zero or not estimable, and it gets no estimate.
    change = Change(np.nan_to_num(weights) * np.isfinite(weights).all(), before, after, possible)
    return Contrast(replace(comparison, partial=possible is not None), change, terms)


def _scenarios(
    design: Design, own: Ints, start: float, end: float, comparison: Comparison
) -> tuple[Scenario, Scenario]:
    """Return the counterfactual data before and after a comparison, which rewrite the design columns `own`.

    A step, such as one more unit, starts from each row's own value, which matters only where the model is not linear.
    Other comparisons set every row to `start`, and then to `end`.
    """
    name, kind = comparison.name, comparison.kind
    is_one_step = (design.columns[name].minimum, design.columns[name].maximum) == (0, comparison.step)  # as 0 and 1
    if kind in ("step", "ratio") and not is_one_step:
        move = Move(name, plus=comparison.step) if kind == "step" else Move(name, times=1 + comparison.step)
        return Moved((Move(name),), own), Moved((move,), own)
    start, end = (0, comparison.step) if kind == "step" else (start, end)
    return set_to(design, {name: start}), set_to(design, {name: end})


def _change_of_scenario(design: Design, before: Moved, after: Moved, values: Values) -> Floats:
    return after.matrix(design, values) - before.matrix(design, values)


def _change_by_factoring(design: Design, rests: Ints, multiples: Floats, values: Values) -> Floats:
    return np.asarray(design.matrix(values, rests, response=False) * multiples)


def _sum_and_count(design: Design, changes: Callable[[Values], Floats], values: Values) -> Floats:
    return _weighted_sums(design, values, changes(values))


@dataclass(frozen=True)
class _PossibleRows:
    """A test of the rows in which a comparison is possible: it is defined there, and the model can estimate it."""

    model: WorkingModel
    columns: Ints
    changes: Callable[[Values], Floats]  # the comparison's change in those design columns, for each row

    def __call__(self, values: Values) -> Mask:
        changes = self.changes(values)
        estimable = self.model.solution.estimable(np.nan_to_num(changes), self.columns)
        return np.asarray(estimable & ~np.isnan(changes).any(axis=1))

    def sum_and_count(self, values: Values) -> Floats:
        """Return the number of rows that pass the test, and then the sum of their changes."""
        return _weighted_sums(self.model.design, values, self.changes(values), self(values))


def _numeric_comparison(
    averages: Averages, column: ColumnSummary, shape: str, averaged: bool
) -> tuple[float, float, Comparison]:
    """Return the two values of a numeric column that are compared, and the comparison."""
    name, mean, sd = column.name, column.mean or 0.0, column.sd or 1.0
    if shape == "straight":
        # One unit, unless that is beyond the data or too small to matter.
        span = (column.maximum or 0) - (column.minimum or 0)
        step = 1.0 if span >= 1 and sd < 100 else 10.0 ** math.floor(math.log10(sd))
        per_sd = 1.0 if column.zero_one else sd / step  # like two levels, 0 and 1 are compared whole
        return mean, mean + step, Comparison("step", name, step=step, averaged=averaged, per_sd=per_sd)
    if shape == "log":
        per_sd = averages.sd_of_log(name) / math.log(1.1)
        return mean, 1.1 * mean, Comparison("ratio", name, step=0.1, averaged=averaged, per_sd=per_sd)
    start, end = averages.quartiles(column)
    return start, end, Comparison("range", name, start, end, averaged=averaged)
