"""Design-based errors for a stratified sample of units, by Taylor linearisation, as in R's `survey::svyglm`.

With z the total score of a sampling unit, and n the number of units in its stratum, the meat of the sandwich is the sum
over the strata of n / (n - 1) times the cross-product of z about its mean. A unit with no used row has z = 0. Units are
taken to be drawn with replacement, so there is no finite population correction.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from reportgen.arrays import Floats
from reportgen.data.rows import Rows
from reportgen.models.covariance.base import Covariance, root_of
from reportgen.models.covariance.cr1 import CR1, ClusterScores, within_single_clusters
from reportgen.models.covariance.hc3 import RowScores
from reportgen.models.fit import WorkingModel, WorkingRows
from reportgen.models.influence import LEVERAGE_ONE
from reportgen.numerics.keyed import KeyedSums
from reportgen.results.models import FTest


class SurveyCovariance(Covariance):
    """A design-based covariance, whose joint tests are adjusted for its few degrees of freedom."""

    def f_test(self, estimates: Floats, weights: Floats) -> FTest | None:
        """Return the adjusted Wald test (Korn and Graubard, 1990). The plain one rejects too often with few units."""
        df = self.df - len(weights) + 1
        if df < 1 or (plain := super().f_test(estimates, weights)) is None:
            return None
        statistic = plain.statistic * df / self.df
        return FTest(statistic, plain.df, df, float(special.fdtrc(plain.df, df, statistic)))


@dataclass(frozen=True)
class StratifiedClusters:
    """The sandwich estimator where the sampling units are clusters of rows."""

    units: tuple[int, ...]  # the number in each stratum

    def share(self, working: WorkingRows, rows: Rows) -> ClusterScores:
        keys = rows.keys["cluster"] * len(self.units) + rows.keys.get("stratum", 0)
        return CR1().share(working, replace(rows, keys={"cluster": keys}))

    def finish(self, total: ClusterScores, model: WorkingModel, n: int) -> Covariance:
        strata, scores = total.scores.keys % len(self.units), total.scores.sums
        product = (scores.T * _factors(self.units)[strata]) @ scores
        unseen = within_single_clusters(total.probes)
        return _covariance(self.units, model, product, KeyedSums.of(strata, scores), unseen)


@dataclass(frozen=True)
class StratumScores:
    """The sums that the errors need where each row is a sampling unit."""

    rows: RowScores
    totals: KeyedSums  # by stratum

    def __add__(self, later: "StratumScores") -> "StratumScores":
        return StratumScores(self.rows + later.rows, self.totals + later.totals)


@dataclass(frozen=True)
class StratifiedRows:
    """The sandwich estimator where each row is a sampling unit. It holds nothing for single rows."""

    units: tuple[int, ...]  # the number in each stratum

    def share(self, working: WorkingRows, rows: Rows) -> StratumScores:
        strata = rows.keys.get("stratum", np.zeros(rows.count, np.int64))
        scores = working.q * working.residuals[:, None]
        product = (scores.T * _factors(self.units)[strata]) @ scores
        return StratumScores(
            RowScores(product, working.q[working.leverage > LEVERAGE_ONE]), KeyedSums.of(strata, scores)
        )

    def finish(self, total: StratumScores, model: WorkingModel, n: int) -> Covariance:
        return _covariance(self.units, model, total.rows.product, total.totals, total.rows.singletons.T)


def _factors(units: tuple[int, ...]) -> Floats:
    return np.asarray(1 + 1 / (np.array(units) - 1))


def _covariance(
    units: tuple[int, ...], model: WorkingModel, product: Floats, totals: KeyedSums, unseen: Floats
) -> Covariance:
    """Return the covariance from the scaled cross-product of the units' scores, and each stratum's total score."""
    of_means = (totals.sums.T / (np.array(units)[totals.keys] - 1)) @ totals.sums
    return SurveyCovariance("survey", model, root_of(product - of_means), sum(units) - len(units), unseen)
