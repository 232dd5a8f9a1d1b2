"""Robust covariances, added up over blocks: HC3, and cluster-robust as in R's `sandwich::vcovCL` with HC1."""

from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.linear.covariance import Covariance
from reportgen.linear.factor import Solution, triangle
from reportgen.linear.influence import LONE, whiten

# Each gives every cluster an arbitrary number of its own, sin(frequency * cluster). See `_lone_directions`.
_FREQUENCIES = (12.9898, 78.233, 37.719)


@dataclass(frozen=True)
class RowScores:
    """Some rows' share of HC3, in the basis of Q."""

    product: Floats
    lone: Floats  # the rows of Q that have leverage 1


@dataclass(frozen=True)
class ClusterScores:
    clusters: Ints
    sums: Floats  # of the scores in each of those
    probes: Floats  # Q'DQ for each diagonal D of arbitrary numbers, and last the sum of Q'D²Q


Scores = RowScores | ClusterScores


def scores(weighted: Floats, solution: Solution, clusters: Ints | None) -> Scores:
    q, leverage, residuals = whiten(weighted, solution)
    lone = leverage > LONE
    residuals[lone | (solution.rss == 0)], leverage[lone] = 0, 0
    if clusters is None:
        scaled = q * (residuals / (1 - leverage))[:, None]
        return RowScores(scaled.T @ scaled, q[lone])
    numbers = np.sin(np.outer(_FREQUENCIES, clusters))
    probes = np.array([(q.T * each) @ q for each in (*numbers, (numbers**2).sum(axis=0))])
    return _by_cluster(clusters, q * residuals[:, None], probes)


def _by_cluster(clusters: Ints, values: Floats, probes: Floats) -> ClusterScores:
    order = np.argsort(clusters, kind="stable")
    present, starts = np.unique(clusters[order], return_index=True)
    return ClusterScores(present, np.add.reduceat(values[order], starts) if len(values) else values, probes)


def join(first: Scores, second: Scores) -> Scores:
    if isinstance(first, RowScores) and isinstance(second, RowScores):
        return RowScores(first.product + second.product, np.concatenate([first.lone, second.lone]))
    assert isinstance(first, ClusterScores) and isinstance(second, ClusterScores)
    clusters, sums = np.concatenate([first.clusters, second.clusters]), np.concatenate([first.sums, second.sums])
    return _by_cluster(clusters, sums, first.probes + second.probes)


def sandwich(total: Scores, solution: Solution, n: int) -> Covariance:
    inverse, df = solution.inverse_root, n - solution.rank
    if isinstance(total, RowScores):
        variances, axes = np.linalg.eigh(total.product)
        return Covariance(
            "hc3", inverse @ axes * np.sqrt(np.maximum(variances, 0)), df, inverse @ total.lone.T, inverse
        )
    count = len(total.clusters)
    root = inverse @ triangle(total.sums).T * np.sqrt((n - 1) / df * count / ((count - 1) or np.nan))
    return Covariance("cluster", root, count - 1, inverse @ _lone_directions(total.probes), inverse)


def _lone_directions(probes: Floats) -> Floats:
    """The directions of the fit that lie within single clusters, as those of a cluster's own indicator do.

    The residuals are orthogonal to them, so the scores say nothing of their variance and the formula gives nearly zero.
    They are the directions that stay in the model's span when each cluster is multiplied by a number of its own.
    """
    escaping, directions = np.linalg.eigh(probes[-1] - (probes[:-1] @ probes[:-1]).sum(axis=0))
    return np.asarray(directions[:, escaping < 1e-9])
