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
    ratio = holdout.rmse / validation.in_units.final if validation and validation.in_units.final else math.nan
    # Larger counts, as from more exposure, have larger errors in a right model too. Their deviance allows for that.
    only_larger = validation and holdout.deviance < HOLDOUT_WORSE**2 * validation.deviance.final
    if (
        validation
        and ratio > HOLDOUT_WORSE
        and not only_larger
        and _chance_of_ratio(ratio, holdout, validation) < _CLEAR_P
    ):
        yield Finding("holdout_worse", "serious" if ratio > _FAR_WORSE else "caution")
    elif holdout.coverage < level - _SHORTFALL and not holdout.probabilities:
        inside = round(holdout.coverage * holdout.n)
        if special.bdtr(inside, holdout.n, level) < _CLEAR_P:
            yield Finding("holdout_low_coverage", "caution")


def _chance_of_ratio(ratio: float, holdout: HoldoutScore, validation: Validation) -> float:
    """Return the p-value of the holdout's RMSE over validation's, by an F-test with Box's correction for kurtosis."""
    kurtosis = max(3, holdout.n / max(holdout.effective_rows, 1))
    rows = (holdout.n, validation.rows_tested)
    return float(special.fdtrc(*(2 * count / (kurtosis - 1) for count in rows), ratio**2))
