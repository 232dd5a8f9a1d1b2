"""The coefficients' covariance: classical, HC3, or cluster-robust as in R's `sandwich::vcovCL` with HC1."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from reportgen.arrays import Floats, Ints, Mask
from reportgen.linear.factor import Solution, norms, triangle
from reportgen.linear.influence import LONE, whiten

Errors = Literal["classical", "hc3", "cluster"]


@dataclass(frozen=True)
class Covariance:
    """Kept as a root, since a product of roots loses half the digits of an ill-conditioned design."""

    errors: Errors
    root: Floats  # root @ root.T is the covariance
    df: int
    lone: Floats  # columns: how the rows of leverage 1 move the coefficients, which robust errors cannot see
    inverse_root: Floats

    def std_errors(self, contrasts: Floats) -> Floats:
        """For each row of `contrasts`. NaN where a row of leverage 1 has a say in it."""
        return np.where(self.undefined(contrasts), np.nan, norms((contrasts @ self.root).T))

    def undefined(self, contrasts: Floats) -> Mask:
        return norms((contrasts @ self.lone).T) > 1e-7 * norms((contrasts @ self.inverse_root).T)

    def t_multiplier(self, level: float) -> float:
        return t_multiplier(self.df, level)


def t_multiplier(df: int, level: float) -> float:
    return float(special.stdtrit(df, (1 + level) / 2))


def classical(solution: Solution, n: int) -> Covariance:
    df = n - solution.rank
    root = solution.inverse_root * np.sqrt(solution.rss / df)
    return Covariance("classical", root, df, np.empty((solution.rank, 0)), solution.inverse_root)


@dataclass(frozen=True)
class Scores:
    """A block's share of a robust covariance, in the basis of Q."""

    values: Floats  # HC3: their cross-product. Clusters: their sum in each of `clusters`
    clusters: Ints | None
    lone: Floats  # the rows of Q that have leverage 1

    @classmethod
    def join(cls, parts: list["Scores"]) -> "Scores":
        lone = np.concatenate([part.lone for part in parts])
        clusters = [part.clusters for part in parts if part.clusters is not None]
        if not clusters:
            return cls(np.sum([part.values for part in parts], axis=0), None, lone)
        return _by_cluster(np.concatenate([part.values for part in parts]), np.concatenate(clusters), lone)


def scores(weighted: Floats, solution: Solution, clusters: Ints | None) -> Scores:
    q, leverage, residuals = whiten(weighted, solution)
    lone = leverage > LONE
    lone_rows = q[lone]
    residuals[lone | (solution.rss == 0)], leverage[lone] = 0, 0
    q *= (residuals / (1 - leverage) if clusters is None else residuals)[:, None]
    return Scores(q.T @ q, None, lone_rows) if clusters is None else _by_cluster(q, clusters, lone_rows)


def _by_cluster(values: Floats, clusters: Ints, lone: Floats) -> Scores:
    order = np.argsort(clusters, kind="stable")
    present, starts = np.unique(clusters[order], return_index=True)
    return Scores(np.add.reduceat(values[order], starts) if len(values) else values, present, lone)


class Sandwich:
    """Adds up the blocks' scores."""

    def __init__(self, solution: Solution, n: int, cluster_count: int | None) -> None:
        self.solution, self.n = solution, n
        self.total = np.zeros((cluster_count or solution.rank, solution.rank))
        self.seen = np.zeros(cluster_count or 0, dtype=bool)
        self.lone: list[Floats] = []

    def add(self, part: Scores) -> None:
        self.lone.append(part.lone)
        if part.clusters is None:
            self.total += part.values
        else:
            self.total[part.clusters] += part.values
            self.seen[part.clusters] = True

    def covariance(self) -> Covariance:
        inverse, df = self.solution.inverse_root, self.n - self.solution.rank
        lone = inverse @ np.concatenate(self.lone).T
        if not len(self.seen):
            variances, axes = np.linalg.eigh(self.total)
            return Covariance("hc3", inverse @ axes * np.sqrt(np.maximum(variances, 0)), df, lone, inverse)
        count = int(self.seen.sum())
        correction = (self.n - 1) / df * count / ((count - 1) or np.nan)
        return Covariance("cluster", inverse @ triangle(self.total).T * np.sqrt(correction), count - 1, lone, inverse)
