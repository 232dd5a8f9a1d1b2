"""Bell and McCaffrey's cluster-robust errors, with Satterthwaite's intervals and the HTZ test, as in R's clubSandwich.

Under the working model, of independent errors with one variance, the residuals have the covariance I - Z K Z'. Without
weights Z is Q and K is I. A cluster's residuals are multiplied by the inverse root of its own block of that matrix. All
of this depends on a cluster's rows only through their cross-product, so no large cluster needs a matrix of its size.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from reportgen.arrays import Floats, Mask
from reportgen.data.rows import Rows
from reportgen.models.covariance.base import Covariance
from reportgen.models.covariance.cluster_rows import ClusterRows
from reportgen.models.covariance.wishart import wishart_df
from reportgen.models.fit import WorkingModel, WorkingRows
from reportgen.numerics.least_squares import norms, qr_r
from reportgen.results.models import FTest

MOST_CELLS = 25_000_000  # of any one array, which is 200 MB
_SINGULAR = 1e-10  # an eigenvalue of a cluster's block that is zero but for rounding
_ESTIMATES_AT_ONCE = 32


def cells_needed(rows: int, clusters: int, columns: int, weighted: bool) -> int:
    width = columns * (2 if weighted else 1) + 1
    return min(rows, clusters * width) * width


@dataclass(frozen=True)
class Adjusted:
    """Some clusters of one height. Both arrays are by cluster, row and column."""

    z: Floats
    loads: Floats  # loads' e is a cluster's adjusted score


@dataclass(frozen=True)
class CR2Covariance(Covariance):
    batches: list[Adjusted]
    kernel: Floats | None  # K; None where it is I

    def degrees_of_freedom(self, weights: Floats) -> Floats:
        loads, df = self.in_q(weights), np.full(len(weights), np.nan)
        wanted = np.flatnonzero(~self.undefined(weights) & (norms(loads.T) > 0))
        step = max(1, min(_ESTIMATES_AT_ONCE, MOST_CELLS // self._cells_per_estimate))
        for start in range(0, len(wanted), step):
            own, left, right = self._score_covariances(loads[wanted[start : start + step]])
            for at, estimate in enumerate(wanted[start : start + step]):
                one = slice(at, at + 1)
                df[estimate] = wishart_df(own[:, one, one], left[:, :, one], right[:, :, one])
        return df

    def f_test(self, estimates: Floats, weights: Floats) -> FTest | None:
        """Hotelling's T², on the Wishart's degrees of freedom."""
        count = len(weights)
        if count > self.df or count * self._cells_per_estimate > MOST_CELLS:
            return None
        if (wald := super().f_test(estimates, weights)) is None:
            return None
        orthonormal = np.linalg.qr(self.in_q(weights).T)[0].T  # the same hypothesis, whatever the columns' units
        df = wishart_df(*self._score_covariances(orthonormal))
        if not (df_residual := df - count + 1) > 0:
            return None
        statistic = wald.statistic * df_residual / df
        return FTest(statistic, count, df_residual, float(special.fdtrc(count, df_residual, statistic)))

    @property
    def _cells_per_estimate(self) -> int:
        return sum(len(batch.z) * batch.z.shape[2] for batch in self.batches)

    def _score_covariances(self, loads: Floats) -> tuple[Floats, Floats, Floats]:
        """As `wishart_df` takes them."""
        adjusted = [batch.loads @ loads.T for batch in self.batches]
        own = np.concatenate([each.mT @ each for each in adjusted])
        left = np.concatenate([batch.z.mT @ each for batch, each in zip(self.batches, adjusted, strict=True)])
        return own, left, left if self.kernel is None else self.kernel @ left


@dataclass(frozen=True)
class CR2:
    """With weights, the working model is still one variance for the unweighted errors, as in clubSandwich."""

    weighted: bool

    def share(self, working: WorkingRows, rows: Rows) -> ClusterRows:
        """[Z e]. The fit's own columns come first."""
        span, residuals, root_weights = working.q, working.residuals[:, None], working.root_weights[:, None]
        if self.weighted:
            parts = [span * root_weights, span / root_weights, residuals / root_weights]
        else:
            parts = [span, residuals]
        return ClusterRows.of(rows.keys["cluster"], np.hstack(parts), {})

    def finish(self, total: ClusterRows, model: WorkingModel, n: int) -> Covariance:
        rank, clusters = model.solution.rank, list(total.batches())
        kernel = _weighted_kernel(clusters) if self.weighted else None
        batches, scores, unseen = [], [], []
        for rows in clusters:
            z, residuals = rows[:, :, :-1], rows[:, :, -1:]
            values, axes = np.linalg.eigh(np.eye(z.shape[1]) - (z if kernel is None else z @ kernel) @ z.mT)
            singular, rotated = values < _SINGULAR, axes.mT @ z[:, :, :rank]
            loads = axes @ (rotated / np.sqrt(np.where(singular, np.inf, values))[:, :, None])
            batches.append(Adjusted(z, loads))
            scores.append((loads * residuals).sum(axis=1))
            unseen.append(self._unseen(z, axes, singular)[:, :rank])
        sums = np.concatenate(scores)
        return CR2Covariance("cr2", model, qr_r(sums).T, len(sums) - 1, np.concatenate(unseen).T, batches, kernel)

    def _unseen(self, z: Floats, axes: Floats, singular: Mask) -> Floats:
        """Where a block is singular, a direction of the fit lies within that cluster, and no residual shows it."""
        directions = (axes.mT @ z)[singular]
        if self.weighted:
            directions = directions[:, z.shape[2] // 2 :]
        return directions / norms(directions.T)[:, None]


def _weighted_kernel(clusters: list[Floats]) -> Floats:
    """With Z = [V U] the hat matrix is U V', so (I - H)(I - H)' is I - V U' - U V' + U V'V U'."""
    half = clusters[0].shape[2] // 2
    product = sum(np.tensordot(rows[:, :, :half], rows[:, :, :half], ([0, 1], [0, 1])) for rows in clusters)
    return np.block([[np.zeros((half, half)), np.eye(half)], [np.eye(half), -product]])
