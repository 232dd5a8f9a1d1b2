"""Fit the full and the selected model, and say which is final."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from reportgen.arrays import Floats, Mask
from reportgen.errors import ModelError
from reportgen.linear.covariance import Errors
from reportgen.linear.factor import Solution, solve, squared_error
from reportgen.linear.origin import as_listed
from reportgen.selection.search import Choice
from reportgen.stages.study import RowSet, Study


@dataclass(frozen=True, eq=False)
class Fit:
    choice: Choice
    rows: RowSet
    coefficients: Floats  # on all the design's columns
    least_squares: Solution | None  # on the same terms; None where the rows are too few for it
    errors: Errors

    @property
    def terms(self) -> Mask:
        return self.choice.terms

    @property
    def n(self) -> int:
        return self.rows.whole.n

    @property
    def penalised(self) -> bool:
        return self.choice.penalty is not None

    @property
    def rss(self) -> float:
        if self.least_squares and not self.penalised:
            return self.least_squares.rss
        return float(squared_error(self.rows.whole.factor, self.coefficients))

    @property
    def tss(self) -> float:
        return solve(self.rows.whole.factor, np.array([0])).rss

    @property
    def r2(self) -> float:
        return max(0.0, 1 - self.rss / self.tss) if self.tss else np.nan


@dataclass(frozen=True)
class Fits:
    full: Fit | None
    selected: Fit
    final_name: Literal["full", "selected"]
    final: Fit


def fit(study: Study, choice: Choice, rows: RowSet) -> Fit | None:
    """None where the rows are too few."""
    factor, design = rows.whole.factor, study.design
    if rows.whole.n < 2:
        return None
    solution = solve(factor, design.columns_of(choice.terms))
    usable = solution if solution.rank < rows.whole.n else None
    errors: Errors = "cluster" if study.spec.cluster else study.spec.standard_errors
    if choice.penalty is not None:
        return Fit(choice, rows, study.selector.coefficients(factor, choice), usable, "classical")
    return Fit(choice, rows, solution.spread(len(design.owner)), usable, errors) if usable else None


def fit_models(study: Study, choice: Choice) -> Fits:
    scope = study.selector.scope
    full = None if scope.is_wide(study.n) else fit(study, Choice(scope.pool), study.rows)
    selected = full if study.spec.strategy == "none" else fit(study, choice, study.rows)
    if selected is None:
        raise ModelError(
            f"The terms that must stay, with those selected, need more parameters than {study.n:,} rows can estimate. "
            "List fewer predictors or kept terms, select by p_value with a small p_enter, or add rows."
        )
    refuse_aliased_focus(study, (full or selected).terms)
    if full and study.spec.final == "full":
        return Fits(full, selected, "full", full)
    return Fits(full, selected, "selected", selected)


def relations(study: Study, solution: Solution) -> dict[str, dict[str, float]]:
    """Each aliased column as a sum of others."""
    names, solution = study.design.names, as_listed(study.design, solution).solution
    return {
        names[aliased]: {
            names[column]: float(multiple)
            for column, multiple in zip(solution.columns, multiples, strict=True)
            if multiple
        }
        for aliased, multiples in zip(solution.aliased, solution.relations.T, strict=True)
    }


def refuse_aliased_focus(study: Study, terms: Mask) -> None:
    """The focus is tested last, so that it is never a confounder that gives way."""
    if not (focus := study.data.formula.focus):
        return
    design, factor = study.design, study.rows.whole.factor
    own = design.columns_of(design.mask([focus]))[1:]
    solution = solve(factor, np.append(design.columns_of(terms & ~design.with_containing(design.mask([focus]))), own))
    found = relations(study, solution)
    for name in (design.names[column] for column in np.intersect1d(own, solution.aliased)):
        others = [other for other in found[name] if other != design.names[0]]
        cause = (
            f"is an exact combination of {', '.join(others[:8])}, so its effect cannot be told from theirs. "
            "Remove one of those terms, or choose another focus."
            if others
            else "is the same in every row, so it has no effect to estimate. Choose another focus."
        )
        raise study.spec.origin.error(("focus",), f"'{name}' is aliased: it {cause}")
