"""The comparisons that make up the answer, such as one more unit of x, each as a change between two scenarios.

A comparison sets one column to two values in every row and averages the difference. So it means the same in every
model, whichever of that column's powers and products the model holds.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.dataset import ChangedPasses, Passes
from reportgen.data.quantiles import quantiles
from reportgen.data.rows import Rows, Values
from reportgen.design.matrix import Design, Setting
from reportgen.design.scenarios import Change, Move, Moved, RowTest, Scenario, raised_by, set_to
from reportgen.models.fit import UnpenalisedFit, WorkingModel
from reportgen.results.answer import Comparison
from reportgen.results.data import ColumnSummary
from reportgen.stages.context import Context
from reportgen.terms import Part, Term

MatrixOf = Callable[[Values], Floats]  # turns some rows' values into a matrix that has a row for each


@dataclass(frozen=True)
class Contrast:
    """A comparison as the report describes it, with the change in the design's columns that estimates it."""

    comparison: Comparison
    change: Change
    terms: Mask  # the terms that use its column, or a column that is derived from it


class Averages:
    """A calculator of the design matrix's column means, and of the data's quantiles, over the analysed rows.

    Each costs a pass over the data only if it is asked for. `among` limits the means to the rows that pass its test,
    and `means` gives the design's column means over those rows, if the caller has them already.
    """

    def __init__(self, context: Context, among: RowTest | None = None, means: Floats | None = None) -> None:
        self.context, self.design, self.among, self._means = context, context.design, among, means

    @property
    def means(self) -> Floats:
        """The mean of each column of the design."""
        if self._means is None:
            (means,) = self.means_of([partial(self.design.matrix, response=False)])
            self._means = means / means[0]  # so that the intercept's is exactly 1
        return self._means

    def means_of(self, matrices: Sequence[MatrixOf], where: RowTest | None = None) -> Floats:
        """Return a row of column means for each matrix, over the rows that pass `where`, or NaN if none does.

        The means are weighted in a survey, and are taken over all the imputed datasets where there are several.
        """
        data, visit = self.context.data, partial(_block_sums, self.design, matrices, self.among, where)
        tables: list[Passes] = [ChangedPasses(data.map, imputation) for imputation in data.imputations]
        sums = np.asarray(sum(block for table in tables or [data.map] for block in table(visit, "Averaging")))
        return np.asarray(sums[:, 1:] / (sums[0, 0] or np.nan))

    def rows_if(self, settings: Sequence[Setting]) -> Floats:
        """Return the design matrix's column means if every row had a setting, such as {"age": 40}: a row for each.

        All the settings set the same columns. A row is NaN where a derived column would be undefined for some of the
        data.
        """
        scenarios = [set_to(self.design, setting) for setting in settings]
        if not (moved := [each for each in scenarios if isinstance(each, Moved)]):
            return np.array([self._row_by_factoring(setting) for setting in settings])
        rows = np.tile(self.means, (len(moved), 1))
        rows[:, moved[0].columns] = self.means_of([partial(each.matrix, self.design) for each in moved])
        return rows

    def _row_by_factoring(self, setting: Setting) -> Floats:
        """Return the mean of the design's columns if every row had this setting, without a pass over the data.

        A power or a product of set columns is a multiple of a lower-order column, whose mean is already known.
        """
        row, touched = self.means.copy(), self.design.columns_of(self.design.using(*setting))
        multiples, rests = self.design.factored(setting, touched)
        row[touched] = multiples * self.means[rests]
        return row

    def middle(self, column: ColumnSummary, share: float = 0.5) -> tuple[float, float]:
        """Return the rounded quantiles that enclose this central share of a column: by default, its quartiles.

        Where the two coincide, return the column's range.
        """
        assert column.minimum is not None and column.maximum is not None
        shares = {column.name: np.array([1 - share, 1 + share]) / 2}
        low, high = quantiles(self.context.data.map, shares, "Finding quantiles")[column.name]
        if low == high:
            return column.minimum, column.maximum
        digits = 1 - math.floor(math.log10(high - low))
        low, high = (round(float(f"{each:.15g}"), digits) for each in (low, high))
        return max(low, column.minimum), min(high, column.maximum)

    def sd_of_log(self, name: str) -> float:
        """Return the standard deviation of a column's log."""
        n, centre = self.context.n, self.design.columns[name].mean or 1.0
        ((mean, mean_square),) = self.means_of([partial(_log_and_its_square, name, centre)])
        return math.sqrt(max(0, mean_square - mean**2) * n / (n - 1))


def _block_sums(
    design: Design, matrices: Sequence[MatrixOf], among: RowTest | None, where: RowTest | None, rows: Rows
) -> Floats:
    """Return a row for each matrix: the sum of the weights of the rows that pass both tests, then its columns' sums."""

    def sums(values: Values) -> Floats:
        counted = where(values) if where else slice(None)
        weights = design.sampling_weights(values)[counted]
        return np.array([np.append(weights.sum(), weights @ matrix(values)[counted]) for matrix in matrices])

    rows = rows.take(np.flatnonzero(among(rows.values))) if among else rows
    return np.asarray(sum(sums(part.values) for part in rows.in_slices(design.width)))


def _log_and_its_square(name: str, centre: float, values: Values) -> Floats:
    return np.asarray(np.log(values[name] / centre)[:, None] ** [1, 2])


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
    """Return the contrast from one value of the comparison's column to another. A level's value is its code.

    Where only some rows allow the comparison, as when a cell of an interaction is empty, it is averaged over those.
    """
    design, name = averages.design, comparison.name
    terms = design.changed_by(name)
    own = design.columns_of(terms)[1:]
    before, after = _scenarios(design, own, start, end, comparison)
    weights = np.zeros(design.width)
    if design.derived_from(name).any():
        assert isinstance(before, Moved) and isinstance(after, Moved)
        changes = partial(_change_of_scenario, design, before, after)
        weights[own] = averages.means_of([changes])[0]
    else:
        (at_start, rests), (at_end, _) = (design.factored({name: value}, own) for value in (start, end))
        multiples = (at_end - at_start) * (comparison.step / (end - start) if comparison.kind == "step" else 1)
        changes = partial(_change_by_factoring, design, rests, multiples)
        weights[own] = multiples * averages.means[rests] if rests.any() else multiples
    possible = None
    if np.isnan(weights).any() or (comparison.averaged and not fit.estimable(weights[None])[0]):
        is_possible = partial(_is_possible, fit.working, own, changes)
        if not np.isnan(means := averages.means_of([changes], is_possible)[0]).any():
            weights[own], possible = means, is_possible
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


def _is_possible(model: WorkingModel, columns: Ints, changes_of: MatrixOf, values: Values) -> Mask:
    """Return the rows in which a comparison's change in these design columns is defined, and can be estimated."""
    changes = changes_of(values)
    return np.asarray(model.solution.estimable(np.nan_to_num(changes), columns) & ~np.isnan(changes).any(axis=1))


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
    start, end = averages.middle(column)
    return start, end, Comparison("range", name, start, end, averaged=averaged)
