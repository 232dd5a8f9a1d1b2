"""Newey and West's errors, as in R's `sandwich::NeweyWest(prewhite = FALSE, adjust = TRUE)`.

The scores of rows that share a time are added first, which gives Driscoll and Kraay's errors for a panel.
"""

from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.data.rows import Rows
from reportgen.models.covariance.base import Covariance, root_of
from reportgen.models.fit import WorkingModel, WorkingRows
from reportgen.models.influence import LONE
from reportgen.numerics.keyed import KeyedSums


def periods_of(rows: Rows) -> Ints:
    return rows.keys.get("time", rows.places)


def default_lags(periods: int) -> int:
    """Newey and West's (1994) rule for Bartlett's kernel."""
    return int(4 * (periods / 100) ** (2 / 9))


@dataclass(frozen=True)
class PeriodScores:
    scores: KeyedSums
    lone: Floats  # the rows of Q that have leverage 1

    def __add__(self, later: "PeriodScores") -> "PeriodScores":
        return PeriodScores(self.scores + later.scores, np.concatenate([self.lone, later.lone]))


@dataclass(frozen=True)
class NeweyWest:
    lags: int

    def share(self, working: WorkingRows, rows: Rows) -> PeriodScores:
        scores = KeyedSums.of(periods_of(rows), working.q * working.residuals[:, None])
        return PeriodScores(scores, working.q[working.leverage > LONE])

    def finish(self, total: PeriodScores, model: WorkingModel, n: int) -> Covariance:
        """Two periods j apart share lags + 1 - j moving windows of lags + 1 periods, which is Bartlett's weight."""
        width = self.lags + 1
        running = np.cumsum(np.pad(total.scores.sums, ((width, self.lags), (0, 0))), axis=0)
        windows = running[width:] - running[:-width]
        root = root_of(windows.T @ windows / width * n / model.df_residual)
        return Covariance("newey_west", model, root, model.df_for_intervals, total.lone.T)
