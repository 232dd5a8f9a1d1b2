"""The degrees of freedom of a cluster-robust covariance: those of the Wishart with its mean and total variance.

This is Tipton and Pustejovsky's (2015) approximation, which for one estimate is Satterthwaite's. Under the working
model, the adjusted scores of clusters g and h have the covariance P_gh = [g = h] own_g - left_g' right_h.
"""

import numpy as np

from reportgen.arrays import Floats

# Past this many multiplications, tr(P P) between clusters gives way to its upper bound tr(P P'), which is close to it
# where clusters are so many, and errs towards fewer degrees of freedom.
_MOST_WORK = 2e10
# A cluster's own left' right is subtracted from a sum over all pairs. Above this size, that would cost digits.
_HEAVY = 100.0


def wishart_df(own: Floats, left: Floats, right: Floats) -> float:
    """`own` is by cluster, estimate and estimate; `left` and `right` are by cluster, direction and estimate."""
    count = own.shape[1]
    if count == 1 and len(left) <= left.shape[1]:
        return _satterthwaite_df(own[:, 0, 0], left[:, :, 0], right[:, :, 0])
    within = own - left.mT @ right
    variances, axes = np.linalg.eigh(within.sum(axis=0))
    if not variances[0] > 1e-14 * variances[-1]:
        return np.nan
    standardise = axes / np.sqrt(variances)
    total = _variances(standardise.T @ within @ standardise).sum()
    return float(count * (count + 1) / (total + _between(_times(left, standardise), _times(right, standardise))))


def _times(stack: Floats, matrix: Floats) -> Floats:
    """`stack @ matrix`, without a product for each cluster."""
    return np.asarray(stack * matrix if matrix.size == 1 else np.tensordot(stack, matrix, 1))


def _satterthwaite_df(own: Floats, left: Floats, right: Floats) -> float:
    """For one estimate, where the clusters are few enough for P itself."""
    pairs = np.diag(own) - left @ right.T
    return float(pairs.trace() ** 2 / (pairs**2).sum()) if pairs.trace() > 0 else np.nan


def _variances(pairs: Floats) -> Floats:
    """tr(P P) + tr(P)², which each pair of clusters adds to the total variance."""
    return np.asarray(np.einsum("gst,gts->g", pairs, pairs) + np.einsum("gss->g", pairs) ** 2)


def _between(left: Floats, right: Floats) -> float:
    """Summed over all pairs of different clusters."""
    light = np.abs(np.einsum("gis,gis->g", left, right)) < _HEAVY
    total = _all_pairs(left[light], right[light]) - _variances(left[light].mT @ right[light]).sum()
    for cluster in np.flatnonzero(~light):
        pairs = _variances(left[cluster].T @ right)
        pairs[cluster] = 0
        total += pairs.sum() + pairs[light].sum()
    return float(total)


def _all_pairs(left: Floats, right: Floats) -> float:
    """The sums over the two clusters of a pair are taken apart, so the work grows only in step with the clusters."""
    clusters, directions, count = left.shape
    flat_left, flat_right = (each.reshape(clusters, directions * count) for each in (left, right))
    if clusters <= directions * count:
        traces = ((flat_left @ flat_right.T) ** 2).sum()
    else:
        traces = ((flat_left.T @ flat_left) * (flat_right.T @ flat_right)).sum()
    if count == 1:
        return float(2 * traces)
    if clusters * (directions * count) ** 2 > _MOST_WORK:
        outer_left, outer_right = (np.tensordot(each, each, ([0, 2], [0, 2])) for each in (left, right))
        return float(traces + (outer_left * outer_right).sum())
    squares = 0.0
    for direction in range(directions):
        lefts = (left[:, direction].T @ flat_left).reshape(count, directions, count)
        rights = (right[:, direction].T @ flat_right).reshape(count, directions, count)
        squares += np.einsum("sjt,tjs->", lefts, rights)
    return float(traces + squares)
