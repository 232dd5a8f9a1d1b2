"""Collinearity: the correlations, and for each term with a high VIF its cause and the model without it."""

from dataclasses import replace

import numpy as np

from reportgen.arrays import Floats, Mask
from reportgen.models.collinearity import correlations, inflation_among, inflation_of_rows, variance_inflation
from reportgen.models.fit import Fit, UnpenalisedFit
from reportgen.numerics.ties import descending_key
from reportgen.results.diagnostics import Collinearity, CollinearTerm, CorrelatedPair
from reportgen.results.thresholds import CORRELATED_COLUMNS
from reportgen.stages.context import Context
from reportgen.transforms import transformed

_MOST_PAIRS = 200
_MOST_REFITS = 20  # as many collinear terms as the report's table shows


def measure_collinearity(context: Context, final: Fit) -> tuple[Collinearity, tuple[tuple[str, ...], Floats]]:
    """Return the summary of collinearity, and the whole correlation matrix with its columns' names."""
    names, everything = context.design.names, correlations(context.design, context.sample)
    columns = np.flatnonzero(np.isfinite(everything.diagonal()))
    matrix = everything[np.ix_(columns, columns)]
    strength = np.round(np.abs(matrix - np.eye(len(columns))), 12)

    firsts, seconds = np.nonzero(np.triu(strength) > context.spec.thresholds.correlation)
    strongest = np.argsort(-strength[firsts, seconds], kind="stable")[:_MOST_PAIRS]
    shown = np.sort(np.argsort(-strength.max(axis=1, initial=0), kind="stable")[:CORRELATED_COLUMNS])
    collinearity = Collinearity(
        terms=_collinear_terms(context, final.unpenalised, everything) if final.unpenalised else (),
        pair_count=len(firsts),
        pairs=tuple(
            CorrelatedPair(names[columns[first]], names[columns[second]], matrix[first, second])
            for first, second in zip(firsts[strongest], seconds[strongest], strict=True)
        ),
        shown=tuple(names[column] for column in columns[shown]),
        matrix=tuple(map(tuple, matrix[np.ix_(shown, shown)])),
    )
    return collinearity, (tuple(names[column] for column in columns), matrix)


def _collinear_terms(context: Context, fit: UnpenalisedFit, correlation: Floats) -> tuple[CollinearTerm, ...]:
    """Describe each term whose variance inflation factor (VIF) is over the spec's threshold, highest first."""
    design, cut, inflation = context.design, context.spec.thresholds.vif, variance_inflation(fit)
    high = [term for term, vif in inflation.items() if vif > cut * (1 + 1e-9)]
    high.sort(key=lambda term: float(descending_key(inflation[term])))
    uncentred, if_centred = _if_centred(context, fit.terms) if high else ({}, {})

    def describe(index: int, term: int) -> CollinearTerm:
        partner, closeness = _closest_term(fit, term, correlation)
        dropped = design.with_containing(np.arange(len(design.terms)) == term) & fit.terms
        measures = _measures_of(context, fit.terms & ~dropped) if index < _MOST_REFITS else {}
        centre = uncentred.get(term, ())
        cured = bool(centre) and if_centred.get(term, np.inf) < max(cut, inflation[term] / 5)
        return CollinearTerm(
            term=design.terms[term].name,
            vif=inflation[term],
            partner=partner,
            correlation=closeness,
            centre=centre if cured else (),
            vif_centred=if_centred[term] if cured else np.nan,
            dropped=design.term_names(dropped),
            adj_r2=measures.get("adj_r2", np.nan),
            aic=measures.get("aic", np.nan),
            structural=inflation_among(fit, term, ~_related_terms(context, term)) <= cut,
        )

    return tuple(describe(index, term) for index, term in enumerate(high))


def _closest_term(fit: UnpenalisedFit, term: int, correlation: Floats) -> tuple[str, float]:
    """Return the name of the other term that has the column most correlated with this term's, and that correlation."""
    columns = fit.columns[1:]
    own = fit.design.owner[columns] == term
    with_others = correlation[np.ix_(columns[own], columns[~own])]
    row, closest = np.unravel_index(np.abs(with_others).round(12).argmax(), with_others.shape)
    return fit.design.terms[fit.design.owner[columns[~own][closest]]].name, with_others[row, closest]


def _measures_of(context: Context, terms: Mask) -> dict[str, float]:
    refit = context.estimator.fit(terms, context.sample)
    assert isinstance(refit, UnpenalisedFit)
    return context.estimator.measures(refit.deviance, refit.rank, context.sample)


def _related_terms(context: Context, term: int) -> Mask:
    """Return the term, those that share a column with it through a power or a product, and those derived from it.

    No comparison holds these fixed while the term moves, so their collinearity with it harms no estimate.
    """
    design, focus = context.design, context.formula.focus
    compound, own = design.compound, design.terms[term].columns
    if focus and design.derived_from(*focus.columns)[term]:
        return design.using(*design.followers.inputs(own[0])) | design.part_of(focus)
    shares = design.using(*own) & (compound | compound[term])
    return np.asarray(shares | design.derived_from(*own) | (np.arange(len(shares)) == term))


def _if_centred(context: Context, terms: Mask) -> tuple[dict[int, tuple[str, ...]], dict[int, float]]:
    """Return two dicts by term: the uncentred columns in its powers and products, and its VIF once they are centred."""
    design, values = context.design, context.subsample.values
    compound, centres, uncentred = terms & design.compound, dict(design.centres), {}
    for term in np.flatnonzero(terms).tolist():
        family = compound & design.with_containing(np.arange(len(terms)) == term)
        parts = [part for member in np.flatnonzero(family) for part in design.terms[member].parts]
        parts = [part for part in parts if not design.columns[part.column].levels and part.base not in design.centres]
        parts = [part for part in parts if not part.is_spline]
        centres |= {part.base: float(transformed(values[part.column], part.transform).mean()) for part in parts}
        uncentred[term] = tuple(dict.fromkeys(part.column for part in parts))
    if centres == design.centres:
        return {}, {}
    origins = {base: origin for base, origin in design.origins.items() if base not in centres}
    centred = replace(design, centres=centres, origins=origins)
    return uncentred, inflation_of_rows(centred, terms, centred.weighted_matrix(context.subsample))
