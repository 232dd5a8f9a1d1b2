"""The criteria. All but p_value score a model as its misfit plus a penalty, and smaller is better."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats
from reportgen.models.searching import Broadcast
from reportgen.spec.models import CriterionName

# Two scores tie where the relative difference of their errors is under this.
TIE = 1e-10


@dataclass(frozen=True)
class Criterion:
    """A rule for comparing models, such as AIC: its penalty, and how a search uses it."""

    penalty: Callable[[Broadcast, Broadcast], Broadcast]  # of rank k and n
    neighbour: CriterionName  # the criterion that the robustness check tries instead
    spare_rows: int = 1  # the penalty is defined where n - k is at least this
    held_out: bool = False  # the error is cross-validated, and not the deviance
    by_test: bool = False  # steps are decided by tests; the penalty only compares finished models

    def penalties(self, k: Broadcast, n: Broadcast) -> Floats:
        """Return the penalty for rank k on n rows. A model too large for the rows gets a huge one, rising with k."""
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
