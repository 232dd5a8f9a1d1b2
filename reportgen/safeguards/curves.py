"""The safeguard `curves`: a confounder may act through a curve, which a straight line does not adjust for."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from reportgen.families import informative_count
from reportgen.results.safeguards import SafeguardTrial
from reportgen.safeguards.base import Proposal, Safeguard, estimate_moves, term_name
from reportgen.safeguards.trial import NotTriedError, Trial
from reportgen.terms import Part, Term

_FEWEST_VALUES = 10
# Adding q needless columns to a model of n rows moves an estimate by about sqrt(q / n) standard errors. With 20 rows
# for each, chance seldom moves it by a half.
_ROWS_PER_BEND = 20
_ROWS_PER_PARAMETER = 4  # with fewer, even three knots are too many


def _propose(model: Trial) -> Iterator[Proposal]:
    context, formula = model.context, model.context.formula
    if model.spec.goal != "effect" or model.spec.randomised or not (columns := _adjusting_columns(model)):
        return
    rows = informative_count(context.design.family, context.n - context.sample.absorbed, context.sample.mean_response)
    if rows < _ROWS_PER_PARAMETER * (context.design.width + len(columns)):
        raise NotTriedError("The data are too few for so many curves.")
    knots = int(np.clip(2 + rows // (_ROWS_PER_BEND * len(columns)), 3, 5))
    splines = {name: term_name(model, Part(name, name, "spline")) for name in columns}

    def bent(terms: tuple[Term, ...]) -> list[str]:
        """Return the terms with a spline in place of each straight line, and beside each log or root."""
        kept = [term.name for term in terms if term.columns[0] not in splines or term.parts[0].transform]
        return [*kept, *dict.fromkeys(splines[term.columns[0]] for term in terms if term.columns[0] in splines)]

    patch: dict[str, Any] = {
        "predictors": bent(formula.terms),
        # Either search of double selection could drop a curve that confounds, so none may.
        "keep": list(dict.fromkeys([*bent(formula.keep), *splines.values()])),
        "columns": {name: {"knots": knots} for name in columns},
        "nested_models": {name: bent(terms) for name, terms in formula.nested},
    }
    yield Proposal(patch, SafeguardTrial("not_needed", tuple(columns)))


def _adjusting_columns(model: Trial) -> list[str]:
    """Return the listed numeric predictors that can be bent: they have many values, and no power, product or spline."""
    context, formula = model.context, model.context.formula
    assert formula.focus
    terms = formula.with_nested_terms().terms
    shaped = {name for term in terms if term.is_compound or term.parts[0].is_spline for name in term.columns}
    of_focus = {*formula.focus.columns, *context.data.followers.following(*formula.focus.columns)}

    def varies(name: str) -> bool:
        values = np.sort(context.subsample.values[name])
        if context.data.columns[name].type != "numeric" or len(np.unique(values)) < _FEWEST_VALUES:
            return False
        return len(np.unique(np.nanquantile(values, [0.1, 0.5, 0.9]))) == 3  # or the knots would coincide

    listed = model.listed.formula.predictor_columns
    return [name for name in listed if name not in shaped and name not in of_focus and varies(name)]


CURVES = Safeguard("curves", _propose, estimate_moves, adds_terms=True)
