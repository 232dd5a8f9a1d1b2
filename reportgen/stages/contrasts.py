"""Comparisons that a reader can picture, each as weights on the design's columns.

A comparison sets one column to two values in every row and averages the difference. So it means the same in every
model, whichever of that column's powers and products the model holds.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.linear.design import breaks_relations, row_count
from reportgen.linear.factor import Solution
from reportgen.results.answer import Comparison
from reportgen.results.data import ColumnSummary
from reportgen.stages.study import Study
from reportgen.terms import Part


@dataclass(frozen=True)
class Contrast:
    comparison: Comparison
    weights: Floats
    terms: Mask  # all those that use its column


def using(study: Study, *columns: str) -> Mask:
    return np.array([any(column in columns for column in term.columns) for term in study.design.terms])


def rows_if(study: Study, columns: Ints, setting: Mapping[str, float]) -> Floats:
    """These design columns, if every row had this setting. Where all rows would then be alike, there is just one."""
    values = study.excerpt.values
    others = {part.column for column in columns for part, _ in study.design.recipes[column]} - set(setting)
    count = row_count(values) if others else 1
    changed = {name: np.full(count, value) for name, value in setting.items()} | {name: values[name] for name in others}
    return study.design.matrix(changed, columns, response=False)


def estimable(rows: Floats, columns: Ints, solution: Solution) -> Mask:
    """Whether each row of weights on these columns keeps to the relations of the aliased among them.

    One that does not asks about something that the data lack, such as an empty cell of an interaction.
    """
    aliased, known = np.isin(solution.aliased, columns), np.isin(solution.columns, columns)
    given, others = (
        rows[:, np.searchsorted(columns, each)] for each in (solution.aliased[aliased], solution.columns[known])
    )
    return ~breaks_relations(given, others, solution.relations[np.ix_(known, aliased)])


def contrasts(study: Study, final: Mask, solution: Solution) -> list[Contrast]:
    design, focus = study.design, study.data.formula.focus
    if focus is None:
        names = [name for name in study.data.formula.predictor_columns if (using(study, name) & final).any()]
        return [contrast for name in names for contrast in _of_column(study, design.columns[name], final, solution)]
    if len(focus.parts) == 1 and focus.parts[0].power == 1:
        return list(_of_column(study, design.columns[focus.columns[0]], final, solution))
    terms = design.mask([focus])
    return [
        Contrast(Comparison("coefficient", design.names[at]), 1.0 * (np.arange(len(design.owner)) == at), terms)
        for at in design.columns_of(terms)[1:]
    ]


def _of_column(study: Study, column: ColumnSummary, final: Mask, solution: Solution) -> Iterator[Contrast]:
    design, terms = study.design, using(study, column.name)
    own, held = design.columns_of(terms)[1:], [design.terms[term] for term in np.flatnonzero(terms & final)]
    averaged = any(len(term.columns) > 1 for term in held)

    def between(start: float, end: float, comparison: Comparison) -> Contrast:
        weights = np.zeros(len(design.owner))
        changes = rows_if(study, own, {column.name: end}) - rows_if(study, own, {column.name: start})
        possible = estimable(changes, own, solution)
        weights[own] = changes[possible if possible.any() else ~possible].mean(axis=0)
        return Contrast(replace(comparison, partial=not possible.all()), weights, terms)

    if column.reference is not None:
        for code, level in enumerate(column.levels):
            if level != column.reference:
                comparison = Comparison("level", column.name, column.reference, level, averaged=averaged)
                yield between(column.levels.index(column.reference), code, comparison)
    elif column.minimum != column.maximum:
        parts = {part for term in held for part in term.parts if part.column == column.name}
        yield between(*_numeric(column, study.excerpt.values[column.name], parts, averaged))


def _numeric(column: ColumnSummary, x: Floats, parts: set[Part], averaged: bool) -> tuple[float, float, Comparison]:
    name, mean, sd = column.name, column.mean or 0.0, column.sd or 1.0
    if parts == {Part(name, name)}:
        # One unit, unless that is beyond the data or too small to matter.
        step = 1.0 if np.ptp(x) >= 1 and sd < 100 else 10.0 ** math.floor(math.log10(sd))
        return mean, mean + step, Comparison("step", name, step=step, averaged=averaged, per_sd=sd / step)
    if parts == {Part(name, name, "log")}:
        per_sd = float(np.log(x).std(ddof=1) / np.log(1.1))
        return mean, 1.1 * mean, Comparison("ratio", name, step=0.1, averaged=averaged, per_sd=per_sd)
    start, end = low_and_high(x)
    return start, end, Comparison("range", name, start, end, averaged=averaged)


def low_and_high(x: Floats) -> tuple[float, float]:
    """The quartiles as round numbers, or the range where they coincide."""
    low, high = np.quantile(x, [0.25, 0.75]).tolist()
    if low == high:
        return float(x.min()), float(x.max())
    digits = 1 - math.floor(math.log10(high - low))
    return max(round(low, digits), float(x.min())), min(round(high, digits), float(x.max()))
