"""The rules for findings that apply only to a binary response or a count."""

from collections.abc import Iterator

from scipy import special

from reportgen.families import FAMILIES, informative_count
from reportgen.results.analysis import Analysis
from reportgen.results.findings import Finding
from reportgen.results.models import Model
from reportgen.results.selection import Validation

_EVENTS_ADVISED, _EVENTS_TOO_FEW = 10, 5  # for each coefficient (Peduzzi and others, 1996)
# The least useful fall in the out-of-fold deviance. With 5% of events, a model of AUC 0.62 gains only about 2%.
_LEAST_GAIN = 0.003
_USUAL_COOKS_DISTANCE = 1.0
_NEARLY_SINGLETON = 0.9  # a leverage


def beats_the_mean(validation: Validation) -> bool:
    """Return whether the out-of-fold deviance is at least 0.3% below that of the mean alone."""
    return validation.deviance.final < (1 - _LEAST_GAIN) * validation.deviance.mean


def beats_chance(model: Model) -> bool:
    """Return whether the likelihood-ratio test rejects the null model at 5%, where that test is valid.

    Wald's test loses its power near separation (Hauck and Donner).
    """
    if model.standard_errors != "classical" and not model.separated:
        return False
    scale = model.dispersion if model.overdispersed else 1
    return model.r2 >= 1 or bool(
        special.chdtrc(model.k - 1, model.deviance * model.r2 / (1 - model.r2) / scale) <= 0.05
    )


def few_events(results: Analysis) -> Iterator[Finding]:
    """Yield a finding where a GLM has under ten events for each coefficient."""
    if results.layout.family not in FAMILIES:
        return
    n, coefficients = results.rows.used, (results.models.full.k if results.models.full else results.size.parameters) - 1
    response = results.columns[results.layout.response.column]
    mean = response.ones(n) / n if response.zero_one else response.mean or 0
    count = informative_count(results.layout.family, n, mean)
    if count < _EVENTS_ADVISED * coefficients:
        details = {"count": count, "coefficients": coefficients, "are_events": count == round(n * mean)}
        yield Finding("few_events", "caution" if count < _EVENTS_TOO_FEW * coefficients else "note", details)


def influence_is_only_overdispersion(results: Analysis, cut: float) -> bool:
    """Return whether overdispersion alone explains the Cook's distances above the cut.

    Cook's distance takes the dispersion to be 1, and grows in step with the true one.
    """
    test = results.assumptions.dispersion if results.assumptions else None
    return bool(
        test and test.failed and results.diagnostics and results.diagnostics.largest_cooks_distance < cut * test.size
    )


def influence_is_only_large_counts(results: Analysis, cut: float) -> bool:
    """Return whether the influential rows of a Poisson model are only large counts that it fits well.

    A row weighs as much as its expected count, so in a right model the largest often has a Cook's distance over 1.

    That is no fault, unless its residual is a surprise or it all but determines a coefficient.
    """
    diagnostics = results.diagnostics
    if results.layout.family != "poisson" or diagnostics is None or cut < _USUAL_COOKS_DISTANCE:
        return False
    rows = [row for row in diagnostics.flagged if "influential" in row.flags]
    return all(
        abs(row.std_residual) <= diagnostics.flagged_beyond and row.leverage <= _NEARLY_SINGLETON for row in rows
    )


def overdispersion(results: Analysis, final: Model, estimates_matter: bool) -> Iterator[Finding]:
    """Yield the finding that counts are overdispersed, as severe as its harm to the search and the intervals."""
    if not (results.assumptions and (test := results.assumptions.dispersion) and test.failed):
        return
    # Criteria are scaled by the full model's dispersion, unless there is no full model or it is not overdispersed.
    selection = results.selection
    misleads_search = selection.criterion not in (None, "cv_mse") and selection.dispersion is None
    misleads_intervals = estimates_matter and final.standard_errors == "classical" and not final.overdispersed
    details = {
        "ratio": test.size if final.penalty else final.dispersion,
        "misleads_search": misleads_search,
        "misleads_intervals": misleads_intervals,
    }
    harms_answer = misleads_search and results.final == "selected" and estimates_matter and not results.layout.focus
    yield Finding("overdispersed", "serious" if misleads_intervals else "caution" if harms_answer else "note", details)
