"""The degrees of freedom of a cluster-robust covariance: those of the Wishart with its mean and total variance.

This is Tipton and Pustejovsky's (2015) approximation, which for one estimate is Satterthwaite's. Under the working
model, the adjusted scores of clusters g and h have the covariance P_gh = [g = h] own_g - left_g' right_h.
"""

import numpy as np

from reportgen.arrays import Floats

# Past this many multiplications, the sum of tr(P P) between clusters is estimated from some random probes.
_MOST_WORK, _PROBES = 2e10, 64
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
    total = _light_pairs(left[light], right[light])
    for cluster in np.flatnonzero(~light):
        pairs = _variances(left[cluster].T @ right)
        pairs[cluster] = 0
        total += pairs.sum() + pairs[light].sum()
    return float(total)


def _light_pairs(left: Floats, right: Floats) -> float:
    """Sums over pairs of different clusters, by summing over all pairs and taking off each cluster's own.

    The sums over the two clusters of a pair are taken apart, so the work grows only in step with the clusters.
    """
    clusters, directions, count = left.shape
    flat_left, flat_right = (each.reshape(clusters, directions * count) for each in (left, right))
    traces = _sum_of_products(flat_left, flat_right, flat_left, flat_right)
    if count == 1:
        return 2 * traces
    if clusters * (directions * count) ** 2 > _MOST_WORK:
        # Hutchinson's (1989) estimator: tr(P P) is the mean of (u' P v)(v' P u) over random signs.
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (_PROBES, 2, count))
        return traces + sum(_sum_of_products(left @ u, right @ v, left @ v, right @ u) for u, v in signs) / _PROBES
    own = left.mT @ right
    squares = -np.einsum("gst,gts->", own, own)
    for direction in range(directions):
        lefts = (left[:, direction].T @ flat_left).reshape(count, directions, count)
        rights = (right[:, direction].T @ flat_right).reshape(count, directions, count)
        squares += np.einsum("sjt,tjs->", lefts, rights)
    return float(traces + squares)


def _sum_of_products(a: Floats, b: Floats, c: Floats, d: Floats) -> float:
    """Returns the sum of (a_g · b_h)(c_g · d_h) over pairs of different rows g and h, through the smaller matrices."""
    products = (a @ b.T) * (c @ d.T) if len(a) <= a.shape[1] else (a.T @ c) * (b.T @ d)
    return float(products.sum() - np.vecdot(a, b) @ np.vecdot(c, d))
