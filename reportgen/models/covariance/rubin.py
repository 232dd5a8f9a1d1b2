"""Rubin's rules for pooling the imputations' covariances, with Barnard and Rubin's degrees of freedom."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from reportgen.arrays import Floats, Mask
from reportgen.models.covariance.base import Covariance
from reportgen.models.pooled import PooledFit
from reportgen.numerics.least_squares import norms, qr_r, wald
from reportgen.results.models import FTest


@dataclass(frozen=True)
class RubinCovariance(Covariance):
    """The covariance of a pooled fit: the mean within imputations, plus (1 + 1/m) times that between them."""

    fit: PooledFit
    parts: Sequence[Covariance]
    within: Floats  # roots of the two parts of the variance, on the design's columns
    between: Floats  # with the factor 1 + 1/m

    @classmethod
    def of(cls, fit: PooledFit, parts: Sequence[Covariance]) -> "RubinCovariance":
        count, first, identity = len(parts), parts[0], np.eye(fit.design.width)
        within = qr_r(np.hstack([part.in_q(identity) @ part.root for part in parts]).T).T / np.sqrt(count)
        deviations = np.column_stack([part.coefficients - fit.coefficients for part in fit.parts])
        between = deviations * np.sqrt((1 + 1 / count) / (count - 1))
        root = fit.working.solution.r_factor @ np.hstack([within, between])[fit.columns]
        return cls(first.name, first.model, root, first.df, first.unseen, fit, parts, within, between)

    def undefined(self, weights: Floats) -> Mask:
        """Return which combinations have no standard error in some imputation, or are estimable in only some."""
        undefined = np.any([part.undefined(weights) for part in self.parts], axis=0)
        if all(np.array_equal(part.columns, self.fit.columns) for part in self.fit.parts):
            return np.asarray(undefined)
        return np.asarray(undefined | ~self.fit.estimable(weights))

    def _variances(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return each combination's variance within imputations, and that between them."""
        within = np.mean([part.std_errors(weights) ** 2 for part in self.parts], axis=0)
        return within, norms((weights @ self.between).T) ** 2

    def std_errors(self, weights: Floats) -> Floats:
        return np.where(self.undefined(weights), np.nan, np.sqrt(np.add(*self._variances(weights))))

    def degrees_of_freedom(self, weights: Floats) -> Floats:
        within, between = self._variances(weights)
        missing = between / np.where(within > 0, within + between, np.nan)
        complete = self.parts[0].degrees_of_freedom(weights)
        return _combined_df(missing**2 / (len(self.parts) - 1), complete, missing)

    def f_test(self, estimates: Floats, weights: Floats) -> FTest | None:
        """Return Li, Raghunathan and Rubin's D1 test, with any small-sample correction of the complete-data test."""
        first, count = self.parts[0], len(weights)
        if not count or self.undefined(weights).any():
            return None
        own, plain = first.f_test(estimates, weights), Covariance.f_test(first, estimates, weights)
        if own is None or plain is None:
            return None
        within = weights @ self.within
        increase = sum(wald(deviation, within) for deviation in (weights @ self.between).T) / count
        correction = own.statistic / plain.statistic if plain.statistic else 1.0
        statistic = correction * wald(estimates, within) / count / (1 + increase)
        missing, seen = increase / (1 + increase), count * (len(self.parts) - 1)
        inverse = increase**2 / (4 * increase**2 + (seen - 4) * (increase + 1 - 2 / seen) ** 2)
        df = float(_combined_df(np.array(inverse), np.array(own.df_residual), np.array(missing)))
        p_value = special.chdtrc(count, count * statistic) if np.isinf(df) else special.fdtrc(count, df, statistic)
        return FTest(statistic, count, df, float(p_value))


def _combined_df(inverse_large_sample: Floats, complete: Floats, missing: Floats) -> Floats:
    """Return Barnard and Rubin's degrees of freedom. `missing` is the share of variance due to missing values."""
    observed = (1 - 2 / (complete + 3)) * complete * (1 - missing)
    with np.errstate(divide="ignore"):
        return np.asarray(1 / (inverse_large_sample + 1 / observed))
