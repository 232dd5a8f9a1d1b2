"""The binomial and Poisson GLM families. Each has its canonical link, so the variance equals d(mean)/d(eta)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats

# The family name of a binary response that is fitted by least squares. It is worded and predicted as a probability.
LINEAR_PROBABILITY = "linear_probability"

# Past this, a Poisson mean would overflow its own sums. Only a step that is about to be halved gets there.
_LARGEST_LOG = 300.0


@dataclass(frozen=True)
class Family:
    """The functions that define a GLM family. `eta` is the linear predictor."""

    name: str
    link: Callable[[Floats], Floats]
    mean: Callable[[Floats], Floats]  # the inverse link, as a function of eta
    variance: Callable[[Floats], Floats]  # the response's variance, as a function of eta
    deviances: Callable[[Floats, Floats], Floats]  # each row's deviance, from its response and eta
    # The mean, variance and deviances together, which share their exponential. It is for the inner loop of a fit, and
    # a deviance near zero has fewer digits.
    moments: Callable[[Floats, Floats], tuple[Floats, Floats, Floats]]
    # Maps the response's mean and variance, and a linear regression's residual variance, to the slope and intercept
    # that turn its fitted values into a first guess at eta.
    from_linear: Callable[[float, float, float], tuple[float, float]]
    saturated: Callable[[Floats], Floats]  # minus twice each row's log-likelihood in a perfect fit
    # Maps responses and leverages to the pseudo-responses and weights whose ordinary score is Firth's adjusted score.
    firth_data: Callable[[Floats, Floats], tuple[Floats, Floats]]
    separating_deviance: float  # under this, every unweighted row is predicted rightly, so the deviance's limit is 0
    default_errors: str  # the kind of standard errors that is used by default
    shown_per_unit: float  # multiplies a difference in means for display: 100 gives percentage points


def _logit(mean: Floats) -> Floats:
    return np.log(mean / (1 - mean))


def _logistic(eta: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.maximum(eta, -700))))


def _bernoulli_variance(eta: Floats) -> Floats:
    odds = np.exp(-np.minimum(np.abs(eta), 600))  # of the rarer outcome, which keeps its digits in either tail
    return np.asarray(odds / (1 + odds) ** 2)


def _bernoulli_deviances(y: Floats, eta: Floats) -> Floats:
    return np.asarray(2 * (np.log1p(np.exp(-np.abs(eta))) + (np.maximum(eta, 0) - y * eta)))


def _bernoulli_moments(y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
    odds = np.exp(np.clip(eta, -600, 600))
    total = 1 + odds
    mean = odds / total
    return mean, mean / total, 2 * (np.maximum(np.log(total), eta) - y * eta)


def _discriminant(mean: float, variance: float, residual: float) -> tuple[float, float]:
    """Return Haggstrom's (1983) conversion, which is right where the predictors are normal within each outcome."""
    return 1 / residual, math.log(mean / (1 - mean)) - 1 / (2 * residual) - (mean - 1 / 2) / variance


def _bernoulli_saturated(y: Floats) -> Floats:
    return np.zeros(len(y))


def _bernoulli_firth_data(y: Floats, leverage: Floats) -> tuple[Floats, Floats]:
    return (y + leverage / 2) / (1 + leverage), 1 + leverage


def _rate(eta: Floats) -> Floats:
    return np.asarray(np.exp(np.clip(eta, -600, _LARGEST_LOG)))


def _poisson_deviances(y: Floats, eta: Floats) -> Floats:
    return _poisson_moments(y, eta)[2]


def _poisson_moments(y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
    mean = _rate(eta)
    return mean, mean, 2 * (y * (np.log(np.maximum(y, 1)) - eta) - y + mean)


def _log_linear(mean: float, variance: float, residual: float) -> tuple[float, float]:
    """Return the conversion that is right where the predictors are normal, by Stein's lemma."""
    return 1 / mean, math.log(mean) - 1 - (variance - residual) / (2 * mean**2)


def _poisson_saturated(y: Floats) -> Floats:
    from scipy import special  # `predict` imports this module, and has no other use for SciPy

    return np.asarray(-2 * (special.xlogy(y, y) - y - special.gammaln(y + 1)))


def _poisson_firth_data(y: Floats, leverage: Floats) -> tuple[Floats, Floats]:
    return y + leverage / 2, np.ones(len(y))


FAMILIES = {
    "binomial": Family(
        name="binomial",
        link=_logit,
        mean=_logistic,
        variance=_bernoulli_variance,
        deviances=_bernoulli_deviances,
        moments=_bernoulli_moments,
        from_linear=_discriminant,
        saturated=_bernoulli_saturated,
        firth_data=_bernoulli_firth_data,
        separating_deviance=2 * math.log(2),  # that of one row at a probability of a half
        default_errors="classical",
        shown_per_unit=100,
    ),
    "poisson": Family(
        name="poisson",
        link=np.log,
        mean=_rate,
        variance=_rate,
        deviances=_poisson_deviances,
        moments=_poisson_moments,
        from_linear=_log_linear,
        saturated=_poisson_saturated,
        firth_data=_poisson_firth_data,
        separating_deviance=-math.inf,
        default_errors="hc3",
        shown_per_unit=1,
    ),
}


def informative_count(family: str, n: int, mean: float) -> int:
    """Return the effective sample size: the rows if Gaussian, the events of a count, or the rarer binary outcome."""
    if family == "gaussian":
        return n
    events = round(n * mean)
    return events if family == "poisson" else min(events, n - events)
