"""Bell and McCaffrey's cluster-robust errors, with Satterthwaite's intervals and the HTZ test, as in R's clubSandwich.

Under the working model, of independent errors with one variance, the residuals have the covariance I - Z K Z'. Without
weights Z is Q and K is I. A cluster's residuals are multiplied by the inverse root of its own block of that matrix. All
of this depends on a cluster's rows only through their cross-product, so no large cluster needs a matrix of its size.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.rows import Rows
from reportgen.models.covariance.base import Covariance
from reportgen.models.covariance.cluster_rows import ClusterRows
from reportgen.models.covariance.wishart import wishart_df
from reportgen.models.fit import EffectColumns, WorkingModel, WorkingRows
from reportgen.numerics.least_squares import norms, qr_r
from reportgen.results.models import FTest

MOST_CELLS = 25_000_000  # of any one array, which is 200 MB
_SINGULAR = 1e-10  # an eigenvalue of a cluster's block that is zero but for rounding
_ESTIMATES_AT_ONCE = 32
_POOLS = 1000  # unadjusted clusters count towards the degrees of freedom as this many


@dataclass(frozen=True)
class Unadjusted:
    """The part of a CR2 covariance from the clusters whose leverage is so slight that their scores are CR1's."""

    others: Ints  # the clusters that are adjusted
    root: Floats  # of these clusters' part of the covariance
    clusters: int  # the number of clusters, adjusted or not


@dataclass(frozen=True)
class Adjusted:
    """The CR2 adjustments of the clusters that have one number of rows, as arrays of shape (cluster, row, column)."""

    z: Floats
    loads: Floats  # loads' e is a cluster's adjusted score
    own_loads: Floats  # the score's loads on the cluster's own errors, once any nested effects are fitted


@dataclass(frozen=True)
class CR2Covariance(Covariance):
    """A CR2 covariance, which gives each estimate its own Satterthwaite degrees of freedom."""

    batches: list[Adjusted]
    kernel: Floats | None  # K; None where it is I

    def degrees_of_freedom(self, weights: Floats) -> Floats:
        loads, df = self.in_q(weights), np.full(len(weights), np.nan)
        wanted = np.flatnonzero(~self.undefined(weights) & (norms(loads.T) > 0))
        loads[wanted] /= norms(loads[wanted].T)[:, None]  # their size does not matter, and its powers could underflow
        step = max(1, min(_ESTIMATES_AT_ONCE, MOST_CELLS // self._cells_per_estimate))
        for start in range(0, len(wanted), step):
            own, left, right = self._score_covariances(loads[wanted[start : start + step]])
            for at, estimate in enumerate(wanted[start : start + step]):
                one = slice(at, at + 1)
                df[estimate] = wishart_df(own[:, one, one], left[:, :, one], right[:, :, one])
        return df

    def f_test(self, estimates: Floats, weights: Floats) -> FTest | None:
        """Return the HTZ joint test, which is Hotelling's T² on the Wishart's degrees of freedom, or None if it has
        none.
        """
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
        """Return the covariances of some estimates' CR2-adjusted cluster scores, as the arguments of `wishart_df`.

        `loads` has a row for each estimate, with its weights on the fit's orthonormal columns.
        """
        adjusted = [batch.loads @ loads.T for batch in self.batches]
        own = np.concatenate([(each := batch.own_loads @ loads.T).mT @ each for batch in self.batches])
        left = np.concatenate([each.mT @ batch.z for batch, each in zip(self.batches, adjusted, strict=True)])
        # Each estimate's directions stay side by side in memory.
        return own, left.mT, (left if self.kernel is None else np.tensordot(left, self.kernel.T, 1)).mT


@dataclass(frozen=True)
class CR2:
    """The CR2 (bias-reduced) sandwich estimator.

    With weights, the working model is still one variance for the unweighted errors, as in clubSandwich.
    """

    weighted: bool
    effects: EffectColumns | None = None
    unadjusted: Unadjusted | None = None

    def share(self, working: WorkingRows, rows: Rows) -> ClusterRows:
        """Return the matrix that CR2 needs from a block of rows, grouped by cluster: [Z e], with residuals e.

        Z starts with the fit's orthonormal columns. Those of fixed effects nested in the clusters come between Z and e.
        """
        span, residuals, root_weights = working.q, working.residuals[:, None], working.root_weights[:, None]
        nested = self.effects.nested(rows) * root_weights if self.effects else span[:, :0]
        if self.effects:
            span = np.hstack([span, self.effects.crossing(rows) * root_weights])
        clusters = rows.keys["cluster"]
        if self.unadjusted:
            adjusted = np.isin(clusters, self.unadjusted.others)
            clusters = np.where(adjusted, clusters, -1 - clusters % _POOLS)
            residuals, nested = residuals * adjusted[:, None], nested * adjusted[:, None]
        if nested.shape[1]:
            span[:, 0] = 0  # they include the intercept
        if self.weighted:
            parts = [span * root_weights, span / root_weights, nested * root_weights, nested / root_weights]
            parts.append(residuals / root_weights)
        else:
            parts = [span, residuals]
        return ClusterRows.of(clusters, np.hstack(parts), {})

    def finish(self, total: ClusterRows, model: WorkingModel, n: int) -> Covariance:
        rank, clusters = model.solution.rank, list(total.batches())
        nested = self.effects.nested_width if self.effects else 0
        width = clusters[0].shape[2] - 2 * nested - 1
        kernel = _weighted_kernel(clusters, width // 2) if self.weighted else None
        batches, scores, unseen = [], [], []
        for rows in clusters:
            z, residuals, own = rows[:, :, :width], rows[:, :, -1:], np.eye(rows.shape[1])
            if nested:
                z, own, sweep = _without_nested(z, rows[:, :, width:-1])
            values, axes = np.linalg.eigh(own - (z if kernel is None else z @ kernel) @ z.mT)
            singular, rotated = values < _SINGULAR, axes.mT @ rows[:, :, :rank]
            loads = axes @ (rotated / np.sqrt(np.where(singular, np.inf, values))[:, :, None])
            batches.append(Adjusted(z, loads, sweep.mT @ loads if nested else loads))
            scores.append((loads * residuals).sum(axis=1))
            unseen.append(self._unseen(z, axes, singular)[:, :rank])
        sums = np.concatenate(scores)
        root, count = qr_r(sums).T, len(sums)
        if self.effects is None and model.parameters > rank:
            # Absorbed effects that have too many levels for a column each are allowed for as CR1 does, by their count.
            root = root * np.sqrt((n - rank) / model.df_for_cr1)
        if self.unadjusted:
            root, count = np.hstack([root, self.unadjusted.root]), self.unadjusted.clusters
        return CR2Covariance("cr2", model, root, count - 1, np.concatenate(unseen).T, batches, kernel)

    def _unseen(self, z: Floats, axes: Floats, singular: Mask) -> Floats:
        """Return the combinations of coefficients that one cluster alone determines, so CR2 has no variance for them.

        They are the eigenvectors (`axes`) along which the cluster's residual covariance is `singular`.
        """
        directions = (axes.mT @ z)[singular]
        if self.weighted:
            directions = directions[:, z.shape[2] // 2 :]
        return directions / norms(directions.T)[:, None]


def _without_nested(z: Floats, nested: Floats) -> tuple[Floats, Floats, Floats]:
    """Project the fixed effects nested in each cluster out of CR2's matrix Z. Return the new Z, P P' and projection P.

    The cluster's nested columns [V U] replace I by P = I - U V', and Z's V by P V. No residual lies along the nested V,
    so P P' is given eigenvalues of 1 in those directions.
    """
    (v, u), (z_v, z_u) = np.split(nested, 2, axis=2), np.split(z, 2, axis=2)
    sweep = np.eye(z.shape[1]) - u @ v.mT
    present = np.einsum("gij,gij->gj", u, v) > 0.5  # 1 for each of the cluster's units, and otherwise 0
    directions = v / np.where(present, norms(v), np.inf)[:, None]
    return np.concatenate([sweep @ z_v, z_u], axis=2), sweep @ sweep.mT + directions @ directions.mT, sweep


def _weighted_kernel(clusters: list[Floats], half: int) -> Floats:
    """Return the K of a weighted fit, such that the residuals' covariance is I - Z K Z'.

    With Z = [V U] the hat matrix is U V', so (I - H)(I - H)' is I - V U' - U V' + U V'V U'.
    """
    product = sum(np.tensordot(rows[:, :, :half], rows[:, :, :half], ([0, 1], [0, 1])) for rows in clusters)
    return np.block([[np.zeros((half, half)), np.eye(half)], [np.eye(half), -product]])
