"""Logs of p-values, which a search compares long after the p-values themselves have underflowed."""

from typing import Any

import numpy as np
from scipy import special

from reportgen.arrays import Floats


def log_f_test(rss_small: Any, rss_large: Any, df_term: Any, df_residual: Any) -> Floats:
    """Return the log p-value of the F-test between nested models, or 0 for no test. The arguments broadcast."""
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


def log_chi_square(statistic: Any, df: Any) -> Floats:
    """Return the log p-value of a chi-square statistic, or 0 where it has no degrees of freedom."""
    x, a = np.broadcast_arrays(np.atleast_1d(np.maximum(statistic, 0)) / 2, np.asarray(df) / 2)
    p = np.where(a > 0, special.gammaincc(np.maximum(a, 0.5), x), 1)
    log_p = np.log(np.maximum(p, 1e-280))
    if (tiny := p < 1e-280).any():
        log_p[tiny] = _log_gamma_tail(a[tiny], x[tiny])
    return np.asarray(log_p)


def _log_gamma_tail(a: Floats, x: Floats) -> Floats:
    """Return the log of the regularised upper incomplete gamma function, by its continued fraction (DLMF 8.9.2)."""
    fraction = x.copy()
    for m in range(30, 0, -1):
        fraction = x + (m - a) / (1 + m / fraction)
    return np.asarray(a * np.log(x) - x - special.gammaln(a) - np.log(fraction))


def _log_beta_tail(a: Floats, b: Floats, x: Floats) -> Floats:
    """Return the log of the regularised incomplete beta function far in its tail, by DLMF 8.17.22."""
    fraction = np.ones_like(x)
    for m in range(12, 0, -1):
        fraction = 1 + m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m)) / fraction
        fraction = 1 - (a + m - 1) * (a + b + m - 1) * x / ((a + 2 * m - 2) * (a + 2 * m - 1)) / fraction
    return np.asarray(a * np.log(x) + b * np.log1p(-x) - np.log(a) - special.betaln(a, b) - np.log(fraction))
