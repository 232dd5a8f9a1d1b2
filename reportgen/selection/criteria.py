"""The criteria. All but p_value score a model as n log(error) + penalty, and smaller is better."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from reportgen.arrays import Floats
from reportgen.spec.models import CriterionName

# Scores tie where the errors behind them are this close, relatively.
TIE = 1e-10
# Models within this much of the chosen one's score are about as good.
ABOUT_AS_GOOD = 2.0

Numbers = Any  # floats or arrays, which broadcast


@dataclass(frozen=True)
class Criterion:
    penalty: Callable[[Numbers, Numbers], Numbers]  # of rank k and n
    neighbour: CriterionName  # what the check tries in its place
    spare_rows: int = 1  # the penalty is defined where n - k is at least this
    held_out: bool = False  # the error is cross-validated, and not the RSS
    by_test: bool = False  # steps are decided by F-tests; the penalty only compares finished models

    def penalties(self, k: Numbers, n: Numbers) -> Floats:
        """A model too large for the rows is worse than any other, and the larger the worse."""
        fitting = np.minimum(k, n - self.spare_rows)
        return np.asarray(self.penalty(fitting, n) + 1e3 * n * (k - fitting), dtype=np.float64)


CRITERIA: dict[CriterionName, Criterion] = {
    "aic": Criterion(lambda k, n: 2 * k, neighbour="bic"),
    "aicc": Criterion(lambda k, n: 2 * k + 2 * (k + 1) * (k + 2) / (n - k - 2), neighbour="bic", spare_rows=3),
    "bic": Criterion(lambda k, n: k * np.log(n), neighbour="aic"),
    "adj_r2": Criterion(lambda k, n: -n * np.log1p(-k / n), neighbour="aic"),
    "p_value": Criterion(lambda k, n: 2 * k, neighbour="aic", by_test=True),
    "cv_mse": Criterion(lambda k, n: 0 * k, neighbour="aic", held_out=True),
}


def fit_measures(rss: float, tss: float, k: int, n: int, log_weights: float) -> dict[str, float]:
    """The values that the report prints, under the criteria's names. `aic` and `bic` are R's, which count sigma."""
    deviance = n * float(np.log(rss / n)) if rss > 0 else np.nan
    minus_2_log_likelihood = deviance + n * (1 + float(np.log(2 * np.pi))) - log_weights
    aic = minus_2_log_likelihood + 2 * (k + 1)
    return {
        "r2": 1 - rss / tss if tss else np.nan,
        "adj_r2": 1 - rss / (n - k) / (tss / (n - 1)) if tss and n > k else np.nan,
        "aic": aic,
        "aicc": aic + 2 * (k + 1) * (k + 2) / (n - k - 2) if n - k > 2 else np.nan,
        "bic": minus_2_log_likelihood + (k + 1) * float(np.log(n)),
        "aic_rss": deviance + 2 * k,
        "bic_rss": deviance + k * float(np.log(n)),
    }


def log_p_value(rss_small: Numbers, rss_large: Numbers, df_term: Numbers, df_residual: Numbers) -> Floats:
    """Of the F-test between nested models. It is 0 where there is nothing to test."""
    x, a, b = np.broadcast_arrays(np.atleast_1d(np.minimum(rss_large / rss_small, 1)), df_residual / 2, df_term / 2)
    testable = (a > 0) & (b > 0)
    x, a, b = x[testable], a[testable], b[testable]
    p = special.betainc(a, b, x)
    tiny = p < 1e-280
    logs = np.log(np.where(tiny, 1, p))
    if tiny.any():
        logs[tiny] = _log_beta_tail(a[tiny], b[tiny], np.maximum(x[tiny], np.finfo(float).tiny))
    log_p = np.zeros(testable.shape)
    log_p[testable] = logs
    return log_p


def _log_beta_tail(a: Floats, b: Floats, x: Floats) -> Floats:
    """The incomplete beta function's continued fraction (DLMF 8.17.22), which converges quickly this far out."""
    fraction = np.ones_like(x)
    for m in range(12, 0, -1):
        fraction = 1 + m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m)) / fraction
        fraction = 1 - (a + m - 1) * (a + b + m - 1) * x / ((a + 2 * m - 2) * (a + 2 * m - 1)) / fraction
    return np.asarray(a * np.log(x) + b * np.log1p(-x) - np.log(a) - special.betaln(a, b) - np.log(fraction))
