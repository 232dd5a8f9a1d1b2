"""Finding the predictors that separate the response, where a GLM's likelihood has no finite maximum."""

from collections.abc import Iterable, Iterator

import numpy as np

from reportgen.models.fit import Fit
from reportgen.models.glm.fit import GlmFit
from reportgen.models.glm.irls import Maximum
from reportgen.models.pooled import PooledFit
from reportgen.results.findings import Finding

_ALL_EXPLAINED = 0.9999  # of the deviance: the predictors then separate every row
_MOST_SUSPECTS = 10  # each costs up to three fits
_NEGLIGIBLE = 1e-4  # of the largest move


def find_separation(final: Fit) -> Iterator[Finding]:
    """Yield a finding that names the separating columns, if the final model is separated."""
    fit = final.parts[0] if isinstance(final, PooledFit) else final
    if isinstance(fit, GlmFit) and fit.working.separated:
        suspects = _diverging_columns(fit)[:_MOST_SUSPECTS]
        alone = [name for name in suspects if _maximum(fit, [name]).separated]
        details = {"columns": alone or _separating_together(fit, suspects), "together": not alone}
        yield Finding("separated", "serious" if final.r2 > _ALL_EXPLAINED else "caution", details)


def _maximum(fit: GlmFit, columns: Iterable[str]) -> Maximum:
    """Maximise the likelihood over those of the fit's terms that use only these columns."""
    others = set(fit.design.data_columns(fit.terms)) - set(columns)
    surface = fit.likelihood.surface(fit.terms & ~fit.design.using(*others), fit.sample)
    return surface.maximise(fit.likelihood.null_coefficients)


def _diverging_columns(fit: GlmFit) -> list[str]:
    """Return the columns whose coefficients diverge, by how far Newton's last step moved the linear predictor."""
    design, surface = fit.design, fit.likelihood.surface(fit.terms, fit.sample)
    step = surface.on_design(surface.maximise(fit.likelihood.null_coefficients).last.step)
    centred = fit.sample.r_factor[1:, :-1]  # without the intercept's row, R is that of the centred columns

    def move(name: str) -> float:
        own = design.columns_of(design.using(name) & fit.terms)
        return float(np.linalg.norm(centred[:, own] @ step[own]))

    moves = {name: move(name) for name in design.data_columns(fit.terms)}
    least = _NEGLIGIBLE * max(moves.values(), default=0)
    return sorted((name for name in moves if moves[name] > least), key=lambda name: -moves[name])


def _separating_together(fit: GlmFit, suspects: list[str]) -> list[str]:
    """Return a minimal set of suspects that separates the response, by backward elimination, or [] if none does."""
    if not _maximum(fit, suspects).separated:
        return []
    needed = suspects
    for name in reversed(suspects):
        if _maximum(fit, rest := [other for other in needed if other != name]).separated:
            needed = rest
    return needed
