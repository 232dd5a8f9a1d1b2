"""Overdispersion: whether counts vary more about a Poisson fit than its likelihood allows, and by what factor."""

from functools import partial

import numpy as np
from scipy import special

from reportgen.arrays import Floats
from reportgen.families import FAMILIES
from reportgen.models.glm.batch import Batch
from reportgen.models.glm.cases import Cases
from reportgen.models.glm.irls import Expansion
from reportgen.numerics.least_squares import invert, norms
from reportgen.results.thresholds import CLEAR_DEPARTURE, OVERDISPERSED


def overdispersion(batch: Batch, fit: Expansion, df_residual: int) -> float:
    """Return Pearson's dispersion where the counts are clearly overdispersed, and otherwise exactly 1."""
    if df_residual < 1 or not (ratio := float(fit.pearson) / df_residual) > OVERDISPERSED:
        return 1.0
    sums = batch.source.total(partial(_sums_of_block, batch.counts[0], fit.coefficients, invert(fit.upper)))
    return ratio if deans_test(sums)[1] < CLEAR_DEPARTURE else 1.0


def deans_sums(counts: Floats, means: Floats, leverages: Floats) -> Floats:
    """Return a column for each row, with its part in the three sums that `deans_test` takes."""
    return np.array([(counts - means) ** 2 - counts + leverages * means, means, means**2])


def deans_test(sums: Floats) -> tuple[float, float]:
    """Return the statistic and the p-value of Dean's (1992) adjusted score test against the negative binomial.

    Its tail is Satterthwaite's chi-square. Pearson's statistic is no test, since small means make it vary far more
    than a chi-square.
    """
    excess, means, squares = sums
    df = means**2 / squares
    return excess / np.sqrt(2 * squares), special.chdtrc(df, max(0, df * (1 + excess / means)))


def _sums_of_block(counts: Floats, coefficients: Floats, inverse: Floats, cases: Cases) -> Floats:
    means = FAMILIES["poisson"].mean(cases.x @ coefficients + cases.offset)
    return np.asarray(deans_sums(cases.y, means, means * norms((cases.x @ inverse).T) ** 2) @ cases.weights(counts))
