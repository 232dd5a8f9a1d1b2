"""Cluster-robust errors, as in R's `sandwich::vcovCL` with HC1."""

from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats
from reportgen.data.rows import Rows
from reportgen.models.covariance.base import Covariance
from reportgen.models.fit import EffectColumns, WorkingModel, WorkingRows
from reportgen.models.influence import LEVERAGE_ONE
from reportgen.numerics.keyed import KeyedSums
from reportgen.numerics.least_squares import qr_r
from reportgen.results.models import FTest

# Each gives every cluster an arbitrary number of its own, sin(frequency * cluster). See `within_single_clusters`.
_FREQUENCIES = (12.9898, 78.233, 37.719)


@dataclass(frozen=True)
class ClusterScores:
    """The sums for CR1 cluster-robust errors: each cluster's score, and checks for what one cluster determines."""

    scores: KeyedSums
    probes: Floats  # Q'DQ for each diagonal D of arbitrary numbers, and last the sum of Q'D²Q

    def __add__(self, later: "ClusterScores") -> "ClusterScores":
        return ClusterScores(self.scores + later.scores, self.probes + later.probes)


class ClusterCovariance(Covariance):
    """A CR1 covariance, which has no joint test of more combinations than it has degrees of freedom."""

    def f_test(self, estimates: Floats, weights: Floats) -> FTest | None:
        return super().f_test(estimates, weights) if len(weights) <= self.df else None


@dataclass(frozen=True)
class CR1:
    """The CR1 sandwich estimator: the cross-product of the clusters' scores, with a small-sample factor."""

    probed: bool = True  # whether to look for what single clusters determine, which is slow beside absorbed effects
    effects: EffectColumns | None = None  # needed only for those probes

    def share(self, working: WorkingRows, rows: Rows) -> ClusterScores:
        scores = working.q * np.where(working.leverage > LEVERAGE_ONE, 0, working.residuals)[:, None]
        probes = self._probes(working, rows) if self.probed else np.empty(0)
        return ClusterScores(KeyedSums.of(rows.keys["cluster"], scores), probes)

    def _probes(self, working: WorkingRows, rows: Rows) -> Floats:
        q, numbers = working.q, np.sin(np.outer(_FREQUENCIES, rows.keys["cluster"]))
        span = np.hstack([q, self.effects.crossing(rows) * working.root_weights[:, None]]) if self.effects else q
        return np.array([(span.T * each) @ span for each in (*numbers, (numbers**2).sum(axis=0))])

    def finish(self, total: ClusterScores, model: WorkingModel, n: int) -> Covariance:
        count = len(total.scores.keys)
        root = cr1_root(total.scores.sums, count, model, n)
        unseen = within_single_clusters(total.probes)[: len(root)] if self.probed else root[:, :0]
        return ClusterCovariance("cr1", model, root, count - 1, unseen)


def cr1_root(scores: Floats, clusters: int, model: WorkingModel, n: int) -> Floats:
    """Return a root of the scores' cross-product, with CR1's correction for a fit on so many clusters and rows."""
    return np.asarray(qr_r(scores).T * np.sqrt((n - 1) / model.df_for_cr1 * clusters / ((clusters - 1) or np.nan)))


def within_single_clusters(probes: Floats) -> Floats:
    """Return the directions of the fit that lie within single clusters, as that of a cluster's own indicator does.

    The residuals are orthogonal to them, so the scores say nothing of their variance and the formula gives nearly zero.
    They are the directions that stay in the model's span when each cluster is multiplied by a number of its own.
    """
    escaping, directions = np.linalg.eigh(probes[-1] - (probes[:-1] @ probes[:-1]).sum(axis=0))
    return np.asarray(directions[:, escaping < 1e-9])
