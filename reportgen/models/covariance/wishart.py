"""The degrees of freedom of a cluster-robust covariance: those of the Wishart with its mean and total variance.

This is Tipton and Pustejovsky's (2015) approximation, which for one estimate is Satterthwaite's. Under the working
model, the adjusted scores of clusters g and h have the covariance P_gh = [g = h] own_g - left_g' right_h.
"""

import numpy as np

from reportgen.arrays import Floats

# Past this many multiplications, the sum of tr(P P) between clusters is estimated from some random probes.
_MOST_WORK, _PROBES = 2e10, 64
# A cluster's pair with itself is subtracted from a sum over all pairs. Above this size that would lose digits.
_HEAVY = 100.0


def wishart_df(own: Floats, left: Floats, right: Floats) -> float:
    """Return the degrees of freedom of some estimates' cluster-robust covariance, or NaN where it is singular.

    `own` has the shape (cluster, estimate, estimate), and `left` and `right` (cluster, direction, estimate).
    """
    count = own.shape[1]
    within = own - left.mT @ right
    variances, axes = np.linalg.eigh(within.sum(axis=0))
    if not variances[0] > 1e-14 * variances[-1]:
        return np.nan
    standardise = axes / np.sqrt(variances)
    total = _variances(standardise.T @ within @ standardise).sum()
    total += _between(np.tensordot(left, standardise, 1), np.tensordot(right, standardise, 1))
    return float(count * (count + 1) / total)


def _variances(pairs: Floats) -> Floats:
    """Return tr(P P) + tr(P)² for each matrix P, which is what a pair of clusters adds to the total variance."""
    return np.asarray(np.einsum("gst,gts->g", pairs, pairs) + np.einsum("gss->g", pairs) ** 2)


def _between(left: Floats, right: Floats) -> float:
    """Return the part of a cluster-robust covariance's total variance that comes from pairs of different clusters.

    It is the sum of tr(P P) + tr(P)² over clusters g ≠ h, where P = left[g].T @ right[h].
    """
    light = np.abs(np.einsum("gis,gis->g", left, right)) < _HEAVY
    total = _light_pairs(left[light], right[light])
    for cluster in np.flatnonzero(~light):
        pairs = _variances(left[cluster].T @ right)
        pairs[cluster] = 0
        total += pairs.sum() + pairs[light].sum()
    return float(total)


def _light_pairs(left: Floats, right: Floats) -> float:
    """Return the sum of tr(P P) + tr(P)², where P = left[g].T @ right[h], over g ≠ h, for low-leverage clusters.

    It is the sum over all pairs, less each cluster's pair with itself. The sums over g and h are taken apart, so the
    work grows only in step with the clusters.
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
    """Return the sum of (a_g · b_h)(c_g · d_h) over pairs of different rows g and h, through the smaller matrices."""
    products = (a @ b.T) * (c @ d.T) if len(a) <= a.shape[1] else (a.T @ c) * (b.T @ d)
    return float(products.sum() - np.vecdot(a, b) @ np.vecdot(c, d))
