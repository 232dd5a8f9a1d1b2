"""HC3, as in R's `sandwich::vcovHC`."""

from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats
from reportgen.data.rows import Rows
from reportgen.models.covariance.base import Covariance
from reportgen.models.fit import WorkingModel, WorkingRows
from reportgen.models.influence import LONE


@dataclass(frozen=True)
class RowScores:
    product: Floats  # of the scores, in the basis of Q
    lone: Floats  # the rows of Q that have leverage 1

    def __add__(self, later: "RowScores") -> "RowScores":
        return RowScores(self.product + later.product, np.concatenate([self.lone, later.lone]))


class HC3:
    def share(self, working: WorkingRows, rows: Rows) -> RowScores:
        lone = working.leverage > LONE
        scores = working.q * (working.residuals / np.where(lone, np.inf, 1 - working.leverage))[:, None]
        return RowScores(scores.T @ scores, working.q[lone])

    def finish(self, total: RowScores, model: WorkingModel, n: int) -> Covariance:
        variances, axes = np.linalg.eigh(total.product)
        return Covariance("hc3", model, axes * np.sqrt(np.maximum(variances, 0)), model.df_residual, total.lone.T)
