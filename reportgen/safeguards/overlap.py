"""The check of overlap: where two groups differ widely in the adjusting terms, only the model's shape compares them."""

import numpy as np
from scipy import special

from reportgen.arrays import Floats
from reportgen.results.findings import Finding
from reportgen.safeguards.trial import Trial
from reportgen.spec.derived import multiplied_columns

_EXTREME = special.logit(0.9)  # Crump, Hotz, Imbens and Mitnik (2009)
_RIDGE = 0.01  # keeps the coefficients finite where the groups are wholly apart
_MOST_STEPS = 20


def check_overlap(model: Trial) -> Finding | None:
    """Return a finding if most rows have a fitted chance of a two-valued focus outside 0.1 to 0.9."""
    context, spec, name = model.context, model.spec, model.context.formula.focus_column
    if name is None or spec.randomised or spec.absorb or multiplied_columns(spec.derive.get(name)):
        return None  # a difference in differences has no overlap by design
    design, values = context.design, context.subsample.values
    if len(groups := np.unique(values[name])) != 2:
        return None
    is_second = (values[name] == groups[1]).astype(float)
    x = design.matrix(values, design.columns_of(model.fit.terms & ~design.changed_by(name)), response=False)
    logits, base = _fitted_logits(x, is_second), special.logit(is_second.mean())
    gain = 2 * (is_second @ (logits - base) - (np.logaddexp(0, logits) - np.logaddexp(0, base)).sum())
    # A rare group has a low chance in every row, however alike the groups are. So a row counts only if it would be
    # extreme with groups of equal size too.
    share = float(np.mean((np.abs(logits) > _EXTREME) & (np.abs(logits - base) > _EXTREME)))
    is_clear = x.shape[1] > 1 and special.chdtrc(x.shape[1] - 1, gain) < 0.001
    return Finding("no_overlap", "caution") if share > 0.5 and is_clear else None


def _fitted_logits(x: Floats, y: Floats) -> Floats:
    """Return the linear predictor of a logistic regression of y on x, by Newton's method with a slight ridge."""
    basis = np.linalg.qr(x)[0] * np.sqrt(len(y))
    coefficients, ridge = np.zeros(basis.shape[1]), _RIDGE * np.eye(basis.shape[1])
    for _ in range(_MOST_STEPS):
        chances = special.expit(basis @ coefficients)
        gradient = basis.T @ (y - chances) - ridge @ coefficients
        step = np.linalg.solve((basis.T * (chances * (1 - chances))) @ basis + ridge, gradient)
        coefficients += step
        if np.abs(step).max() < 1e-4:
            break
    return np.asarray(basis @ coefficients)
