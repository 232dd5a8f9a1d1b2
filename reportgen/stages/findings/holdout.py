"""The findings that the holdout is worse than validation claimed, beyond chance and by enough to matter."""

import math
from collections.abc import Iterator

from scipy import special

from reportgen.results.findings import Finding
from reportgen.results.holdout import HoldoutScore
from reportgen.results.selection import Validation
from reportgen.results.thresholds import HOLDOUT_WORSE

_CLEAR_P = 0.005  # one-sided
_FAR_WORSE = 1.5  # times the claimed error
_SHORTFALL = 0.05  # of the intervals' coverage


def holdout_findings(holdout: HoldoutScore, validation: Validation | None, level: float) -> Iterator[Finding]:
    """Yield the finding that the holdout's error is too large, or else that its intervals' coverage is too low."""
    if validation and _is_clearly_worse(holdout, validation):
        yield Finding(
            "holdout_worse", "serious" if holdout.rmse > _FAR_WORSE * validation.in_units.final else "caution"
        )
    elif holdout.coverage < level - _SHORTFALL and not holdout.probabilities:
        inside = round(holdout.coverage * holdout.n)
        if special.bdtr(inside, holdout.n, level) < _CLEAR_P:
            yield Finding("holdout_low_coverage", "caution")


def _is_clearly_worse(holdout: HoldoutScore, validation: Validation) -> bool:
    """Return whether the holdout's RMSE is well above validation's, by an F-test with Box's correction for kurtosis."""
    ratio = holdout.rmse / (validation.in_units.final or math.nan)
    # Larger counts, as from more exposure, have larger errors in a right model too. Their deviance allows for that.
    if not ratio > HOLDOUT_WORSE or holdout.deviance < HOLDOUT_WORSE**2 * validation.deviance.final:
        return False
    kurtosis = max(3, holdout.n / max(holdout.effective_rows, 1))
    rows = (holdout.n, validation.rows_tested)
    return bool(special.fdtrc(*(2 * count / (kurtosis - 1) for count in rows), ratio**2) < _CLEAR_P)
