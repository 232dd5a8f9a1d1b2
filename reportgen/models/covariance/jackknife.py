"""The jackknife over clusters for the imputation estimator, whose usual formula is too narrow where few units start."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from reportgen.arrays import Floats, Ints, Mask
from reportgen.models.covariance.base import Covariance
from reportgen.models.fit import WorkingModel
from reportgen.models.staggered.estimator import StaggeredSample
from reportgen.models.staggered.replicates import LOST
from reportgen.numerics.least_squares import norms, wald
from reportgen.results.models import FTest

_ROUNDING = 1e-12  # of the response's length: in a perfect fit, a smaller move is none


@dataclass(frozen=True)
class JackknifeCovariance(Covariance):
    """The jackknife's covariance, taken about the estimate from all the rows (CV3 of MacKinnon, Nielsen and Webb).

    An effect of the policy has the degrees of freedom of its treated groups less one, and a slope those of all groups.
    """

    treated_rows: Floats  # in the basis of Q, and of length 1: the mean treated row at each level of `by`
    has_level: Mask  # by group and level: whether the group has treated rows there

    @classmethod
    def of(cls, model: WorkingModel, sample: StaggeredSample) -> "JackknifeCovariance":
        sums, solution, means = sample.replicates, model.solution, sample.effects.means
        to_q = np.zeros((len(means), solution.rank + 1))  # turns a row of [X y] into its row of Q and its residual
        to_q[solution.columns] = np.column_stack([solution.r_inverse, -solution.coefficients])
        to_q[-1, -1] = 1
        centre = means @ to_q
        treated = (np.nan_to_num(sums.target_means) @ to_q[1:] + centre) * np.sqrt(sums.target_weights)[..., None]
        products = to_q[1:].T @ sums.products @ to_q[1:] + treated.transpose(0, 2, 1) @ treated
        products = (products + sums.weights[:, None, None] * np.outer(centre, centre))[1:]
        information, axes = np.linalg.eigh(products[:, :-1, :-1])
        scores = np.einsum("gij,gi->gj", axes, products[:, :-1, -1])
        moves = np.einsum("gij,gj->gi", axes, scores / np.where(information > LOST, information, np.inf))
        moves[np.abs(moves) < _ROUNDING * np.linalg.norm(sample.r_factor[:, -1]) * (solution.rss == 0)] = 0
        # The fixed effects are taken as known, so the response's level has only the error of a mean.
        level = solution.r_factor[:, :1] * np.sqrt(model.dispersion / sums.weights[0])
        root, unseen = np.hstack([jackknife_root(moves), level]), axes.transpose(0, 2, 1)[information <= LOST].T
        return cls("jackknife", model, root, len(moves) - 1, unseen, treated[0, :, :-1], sums.has_target)

    def _groups_behind(self, weights: Floats) -> Mask:
        """Return, for each combination, the groups whose treated rows it averages, or all groups if it has none."""
        loads = self.in_q(weights)
        is_loaded = np.abs(loads @ self.treated_rows.T) > 1e-6 * norms(loads.T)[:, None]
        return np.asarray((is_loaded @ self.has_level.T) | ~is_loaded.any(axis=1, keepdims=True))

    def degrees_of_freedom(self, weights: Floats) -> Floats:
        return less_one(self._groups_behind(weights).sum(axis=1))

    def f_test(self, estimates: Floats, weights: Floats) -> FTest | None:
        if not len(weights) or self.undefined(weights).any():
            return None
        groups = int(self._groups_behind(weights).any(axis=0).sum())
        return hotelling_test(estimates, self.in_q(weights) @ self.root, groups)


def jackknife_root(moves: Floats) -> Floats:
    """Return the root of the covariance, given how far each estimate (a column) moves without each group (a row)."""
    return np.asarray(moves.T * np.sqrt(1 - 1 / len(moves)))


def less_one(groups: Ints) -> Floats:
    """Return the degrees of freedom of estimates from so many groups. One group alone has none, and gets NaN."""
    return np.where(groups > 1, groups - 1.0, np.nan)


def hotelling_test(estimates: Floats, root: Floats, groups: int) -> FTest | None:
    """Return Hotelling's T² test that the estimates are all zero, or None unless there are more groups than those."""
    count, df = len(estimates), groups - len(estimates)
    if df < 1 or np.isnan(squared := wald(estimates, root)):
        return None
    statistic = squared * df / (count * (groups - 1))
    return FTest(statistic, count, df, float(special.fdtrc(count, df, statistic)))
