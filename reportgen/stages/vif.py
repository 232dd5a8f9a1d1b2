"""Collinearity: the correlations, and for each term with a high VIF its cause and the model without it."""

from dataclasses import replace

import numpy as np

from reportgen.arrays import Floats, Mask
from reportgen.linear.collinearity import correlations, inflation_among, variance_inflation
from reportgen.linear.design import Design
from reportgen.linear.factor import solve, triangle
from reportgen.linear.origin import as_listed
from reportgen.results.diagnostics import Collinearity, CollinearTerm, Pair
from reportgen.selection.criteria import fit_measures
from reportgen.stages.fit import Fit
from reportgen.stages.study import Study
from reportgen.transforms import transformed

_MOST_PAIRS = 200
_COLUMNS_SHOWN = 24
_REFIT_WORK = 2e10


def measure_collinearity(study: Study, final: Fit) -> tuple[Collinearity, tuple[tuple[str, ...], Floats]]:
    """Also returns the whole correlation matrix, with its columns' names."""
    names, everything = study.design.names, correlations(study.rows.whole.factor, study.design.listed_columns)
    columns = np.flatnonzero(np.isfinite(everything.diagonal()))
    matrix = everything[np.ix_(columns, columns)]
    strength = np.round(np.abs(matrix - np.eye(len(columns))), 12)

    firsts, seconds = np.nonzero(np.triu(strength) > study.spec.thresholds.correlation)
    strongest = np.argsort(-strength[firsts, seconds], kind="stable")[:_MOST_PAIRS]
    shown = np.sort(np.argsort(-strength.max(axis=1, initial=0), kind="stable")[:_COLUMNS_SHOWN])
    collinearity = Collinearity(
        terms=_collinear_terms(study, final, everything),
        pair_count=len(firsts),
        pairs=tuple(
            Pair(names[columns[first]], names[columns[second]], matrix[first, second])
            for first, second in zip(firsts[strongest], seconds[strongest], strict=True)
        ),
        shown=tuple(names[column] for column in columns[shown]),
        matrix=tuple(map(tuple, matrix[np.ix_(shown, shown)])),
    )
    return collinearity, (tuple(names[column] for column in columns), matrix)


def _collinear_terms(study: Study, final: Fit, correlation: Floats) -> tuple[CollinearTerm, ...]:
    if (solution := final.least_squares) is None:
        return ()
    design, whole, cut = study.design, study.rows.whole, study.spec.thresholds.vif
    solution = as_listed(design, solution).solution
    inflation = variance_inflation(solution, design.owner)
    high = sorted(
        (term for term, vif in inflation.items() if vif > cut * (1 + 1e-9)), key=lambda t: -np.float32(inflation[t])
    )
    uncentred, if_centred = _if_centred(study, final.terms) if high else ({}, {})
    columns, tss = solution.columns[1:], final.tss

    def describe(place: int, term: int) -> CollinearTerm:
        own = design.owner[columns] == term
        with_others = correlation[np.ix_(columns[own], columns[~own])]
        row, partner = np.unravel_index(np.abs(with_others).round(12).argmax(), with_others.shape)
        dropped = design.with_containing(np.arange(len(design.terms)) == term) & final.terms
        measures = dict.fromkeys(("adj_r2", "aic"), np.nan)
        if place < 3 or place * whole.factor.size * solution.rank < _REFIT_WORK:
            refit = solve(whole.factor, design.columns_of(final.terms & ~dropped))
            measures = fit_measures(refit.rss, tss, refit.rank, study.n, whole.log_weights)
        owners = design.owner[solution.columns]
        apart = inflation_among(solution, owners == term, (owners >= 0) & ~_family(design, term).take(owners))
        centre = uncentred.get(term, ())
        cured = bool(centre) and if_centred.get(term, np.inf) < max(cut, inflation[term] / 5)
        return CollinearTerm(
            design.terms[term].name,
            inflation[term],
            design.terms[design.owner[columns[~own][partner]]].name,
            with_others[row, partner],
            centre if cured else (),
            if_centred[term] if cured else np.nan,
            design.term_names(dropped),
            measures["adj_r2"],
            measures["aic"],
            structural=apart <= cut,
        )

    return tuple(describe(place, term) for place, term in enumerate(high))


def _family(design: Design, term: int) -> Mask:
    """The term, and those that share a column with it through a power or a product."""
    compound, own = design.needs.any(axis=1), set(design.terms[term].columns)
    shares = np.array([not own.isdisjoint(other.columns) for other in design.terms])
    return np.asarray(shares & (compound | compound[term]) | (np.arange(len(shares)) == term))


def _if_centred(study: Study, terms: Mask) -> tuple[dict[int, tuple[str, ...]], dict[int, float]]:
    """By term: the uncentred columns in the powers and products that it is part of, and its VIF once they are."""
    design, values = study.design, study.excerpt.values
    compound, centres, uncentred = terms & design.needs.any(axis=1), dict(design.centres), {}
    for term in np.flatnonzero(terms).tolist():
        family = compound & design.with_containing(np.arange(len(terms)) == term)
        parts = [part for member in np.flatnonzero(family) for part in design.terms[member].parts]
        parts = [part for part in parts if not design.columns[part.column].levels and part.base not in design.centres]
        centres |= {part.base: float(transformed(values[part.column], part.transform).mean()) for part in parts}
        uncentred[term] = tuple(dict.fromkeys(part.column for part in parts))
    if centres == design.centres:
        return {}, {}
    origins = {base: origin for base, origin in design.origins.items() if base not in centres}
    factor = triangle(replace(design, centres=centres, origins=origins).weighted_matrix(values))
    return uncentred, variance_inflation(solve(factor, design.columns_of(terms)), design.owner)
