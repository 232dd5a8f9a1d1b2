"""Newey and West's errors, as in R's `sandwich::NeweyWest(prewhite = FALSE, adjust = TRUE)`.

The scores of rows that share a time are added first, which gives Driscoll and Kraay's errors for a panel.
"""

from dataclasses import dataclass
from operator import add

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.data.rows import Rows
from reportgen.models.covariance.base import Covariance, root_of
from reportgen.models.fit import WorkingModel, WorkingRows
from reportgen.models.influence import LEVERAGE_ONE
from reportgen.numerics.keyed import KeyedSums


def periods_of(rows: Rows) -> Ints:
    """Return each row's period: the rank of its time or, without times, its index."""
    return rows.keys.get("time", rows.indices)


def default_lags(periods: int) -> int:
    """Return the number of lags by Newey and West's (1994) rule for Bartlett's kernel."""
    return int(4 * (periods / 100) ** (2 / 9))


def _bartlett_product(scores: Floats, lags: int) -> Floats:
    """Return the sum of the scores' lagged cross-products under Bartlett's weights, 1 - j / (lags + 1).

    It sums moving windows of lags + 1 periods, of which two periods j apart share lags + 1 - j.
    """
    width = lags + 1
    running = np.cumsum(np.pad(scores, ((width, lags), (0, 0))), axis=0)
    windows = running[width:] - running[:-width]
    return np.asarray(windows.T @ windows / width)


def _last(rows: Floats, count: int) -> Floats:
    return rows[max(0, len(rows) - count) :]


@dataclass(frozen=True)
class ScoresInOrder:
    """The Bartlett sum of a run of consecutive rows, each its own period.

    The first and last `lags` scores are kept, since only they pair with the rows of a neighbouring run.
    """

    lags: int
    product: Floats
    first: Floats
    last: Floats

    @classmethod
    def of(cls, scores: Floats, lags: int) -> "ScoresInOrder":
        return cls(lags, _bartlett_product(scores, lags), scores[:lags].copy(), _last(scores, lags).copy())

    def __add__(self, later: "ScoresInOrder") -> "ScoresInOrder":
        lags = self.lags
        together, *apart = (np.concatenate([self.last, later.first]), self.last, later.first)
        across = _bartlett_product(together, lags) - sum(_bartlett_product(each, lags) for each in apart)
        first, last = np.concatenate([self.first, later.first]), np.concatenate([self.last, later.last])
        return ScoresInOrder(lags, self.product + later.product + across, first[:lags], _last(last, lags))


@dataclass(frozen=True)
class PeriodScores:
    """The sums that Newey-West errors need from some rows."""

    scores: KeyedSums | ScoresInOrder  # by time, where the rows have one
    singletons: Floats  # the rows of Q that have leverage 1

    def __add__(self, later: "PeriodScores") -> "PeriodScores":
        return PeriodScores(add(self.scores, later.scores), np.concatenate([self.singletons, later.singletons]))


@dataclass(frozen=True)
class NeweyWest:
    """The Newey-West sandwich estimator, which allows for serial correlation up to this many lags."""

    lags: int

    def share(self, working: WorkingRows, rows: Rows) -> PeriodScores:
        scores, singletons = working.q * working.residuals[:, None], working.q[working.leverage > LEVERAGE_ONE]
        if "time" in rows.keys:
            return PeriodScores(KeyedSums.of(rows.keys["time"], scores), singletons)
        return PeriodScores(ScoresInOrder.of(scores, self.lags), singletons)

    def finish(self, total: PeriodScores, model: WorkingModel, n: int) -> Covariance:
        scores = total.scores
        product = scores.product if isinstance(scores, ScoresInOrder) else _bartlett_product(scores.sums, self.lags)
        root = root_of(product * n / model.df_residual)
        return Covariance("newey_west", model, root, model.df_for_intervals, total.singletons.T)
