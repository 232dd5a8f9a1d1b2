"""The search for the likeliest missing term, for when RESET finds curvature and no single column's square does."""

from collections.abc import Callable, Iterator
from itertools import combinations

import numpy as np
from scipy import special

from reportgen.arrays import Floats
from reportgen.results.diagnostics import Curvature
from reportgen.stages.diagnose.subsample_fit import SubsampleFit

_TERMS_PAIRED = 6  # those that move the fitted values most

# The columns that a bend lies along, the term that would follow it, and unweighted columns that stand for that term.
Candidate = tuple[tuple[str, ...], str, Floats]


def likeliest_bend(fit: SubsampleFit, residuals: Floats, unexplained: Callable[[Floats], Floats]) -> list[Curvature]:
    """Return the missing spline or interaction that best explains the residuals, as an entry per column that it uses.

    `unexplained` gives the residuals of weighted columns on the model. The p-value is that of the plain F-test, and
    serves only to rank the candidates.
    """
    tested = []
    for columns, suggestion, stand_ins in _candidates(fit):
        weighted = stand_ins * fit.weighted[:, :1]
        axes, sizes, _ = np.linalg.svd(unexplained(weighted), full_matrices=False)
        if df := int(np.sum(sizes > 1e-7 * np.linalg.norm(weighted, axis=0).max())):
            share = min(1.0, np.sum((residuals @ axes[:, :df]) ** 2) / (residuals @ residuals))
            p_value = special.betainc((fit.model.df_residual - df) / 2, df / 2, 1 - share)
            tested.append((float(p_value), -share, columns, suggestion))
    if not tested:
        return []
    p_value, _, columns, suggestion = min(tested)
    return [Curvature(column, p_value, suggestion) for column in columns]


def _candidates(fit: SubsampleFit) -> Iterator[Candidate]:
    """Yield each term that the model might lack, as its columns' names, its own name and regressors that test it.

    A spline is tested by a square and a cube. An interaction is tested by the product of two terms' contributions to
    the fitted values, as in Tukey's test.
    """
    design, solution = fit.model.design, fit.solution
    x, owners = fit.within.raw[:, :-1] / fit.weighted[:, :1], design.owner[solution.columns]
    parts = {}
    for index in np.unique(owners[1:]).tolist():
        term, own = design.terms[index], owners == index
        if term.is_compound:
            continue
        part = x[:, own] @ solution.coefficients[own]
        parts[term] = part - part.mean()
        column = design.columns[term.columns[0]]
        if not (column.groups or term.parts[0].is_spline):
            standardised = (x[:, own] - x[:, own].mean()) / (x[:, own].std() or 1)
            yield term.columns, f"spline({column.name})", standardised ** np.array([2, 3])
    leading = sorted(parts, key=lambda term: -parts[term].std())[:_TERMS_PAIRED]
    for first, second in combinations([term for term in parts if term in leading], 2):
        if first.columns != second.columns:
            product = (parts[first] * parts[second])[:, None]
            yield (*first.columns, *second.columns), f"{first.name}:{second.name}", product
