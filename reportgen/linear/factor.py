"""Factors: small matrices F with F'F = [X y]'[X y], and least squares on them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from reportgen.arrays import Floats, Ints, Mask

# A column is aliased where its residual on the earlier columns is under this share of its norm.
ALIASED = 1e-10
# Residuals under this share of the response's norm are only rounding.
ROUNDING = 1e-12
# So is a part of an aliased column under this share of its norm.
_NEGLIGIBLE = 1e-8


def triangle(rows: Floats) -> Floats:
    """The R of QR. Factors stack, and reduce again, in the same way."""
    return np.asarray(np.linalg.qr(rows, mode="r")) if len(rows) else rows


def norms(matrix: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("...ij,...ij->...j", matrix, matrix)))


def rounding_floor(response: Floats) -> float:
    return max(ROUNDING**2 * float(response @ response), np.finfo(float).tiny)


def eliminate(matrix: Floats, tested: int) -> tuple[int, Ints, Floats]:
    """QR that passes over the aliased among the first `tested` columns.

    Returns the rank, the new order of the columns (the independent ones first), and R in that order.
    """
    limits = ALIASED * norms(matrix)
    order = np.arange(matrix.shape[1])
    empty = (limits == 0) & (order < tested)
    if empty.any():
        order = np.argsort(empty, kind="stable")
        tested -= int(empty.sum())
    root = triangle(matrix[:, order])
    while True:
        rank = min(tested, len(root))
        weak = np.flatnonzero(np.abs(root.diagonal()[:rank]) <= limits[order[:rank]])
        if not len(weak):
            return rank, order, root
        first = weak[0]
        order[first:] = np.roll(order[first:], -1)
        root[:, first:] = np.roll(root[:, first:], -1, axis=1)
        root[first:, first:] = triangle(root[first:, first:])
        tested -= 1


def invert(root: Floats) -> Floats:
    return np.asarray(lapack.dtrtri(root)[0])


def back_solve(root: Floats, right: Floats, *, transposed: bool = False) -> Floats:
    return np.asarray(lapack.dtrtrs(root, right, trans=int(transposed))[0]) if right.size else right


def breaks_relations(dependent: Floats, independent: Floats, relations: Floats) -> Mask:
    """Whether each row's aliased columns differ, by more than rounding, from their sums of the other columns."""
    rounding = 1e-7 * (np.abs(dependent) + np.abs(independent) @ np.abs(relations))
    return np.asarray((np.abs(dependent - independent @ relations) > rounding).any(axis=1))


@dataclass(frozen=True)
class Solution:
    """Least squares on some columns of a design."""

    columns: Ints  # the independent ones
    root: Floats  # their triangular factor
    coefficients: Floats
    rss: float  # exactly zero where it is only rounding
    aliased: Ints
    relations: Floats  # each aliased column, as a combination of the independent ones

    @property
    def rank(self) -> int:
        return len(self.columns)

    @cached_property
    def inverse_root(self) -> Floats:
        return invert(self.root)

    def spread(self, width: int) -> Floats:
        """The coefficients over all the design's columns, zero where a column is not used."""
        coefficients = np.zeros(width)
        coefficients[self.columns] = self.coefficients
        return coefficients

    def estimable(self, weights: Floats, columns: Ints | None = None) -> Mask:
        """Whether the data determine each row's combination of coefficients, on these columns or on all the design's.

        One that breaks an aliased column's relation asks about something that the data lack, such as an empty cell.
        """
        columns = np.arange(weights.shape[1]) if columns is None else columns
        known, aliased = np.isin(self.columns, columns), np.isin(self.aliased, columns)
        dependent = np.zeros((len(weights), len(self.aliased)))
        dependent[:, aliased] = weights[:, np.searchsorted(columns, self.aliased[aliased])]
        independent = weights[:, np.searchsorted(columns, self.columns[known])]
        return ~breaks_relations(dependent, independent, self.relations[known])

    def hypothesis(self, tested: Ints) -> Floats:
        """Rows of weights on the coefficients, which are all zero exactly if the model can do without these columns."""
        own, others = np.isin(self.columns, tested), ~np.isin(self.aliased, tested)
        weights, stand_ins = np.eye(self.rank)[own], self.relations[np.ix_(own, others)]
        if not stand_ins.any():
            return weights
        # An aliased column of another term would step in for a part of them.
        lengths = norms(self.root)[own, None]
        scaled = stand_ins * lengths
        axes, sizes, _ = np.linalg.svd(scaled / np.maximum(norms(scaled), np.finfo(float).tiny))
        return np.asarray(axes[:, (sizes > _NEGLIGIBLE).sum() :].T @ (weights * lengths))

    def completion(self, factor: Floats) -> tuple[Ints, Floats]:
        """All the model's columns, and the map from its coefficients to theirs, for predicting the factor's rows.

        What the fitted rows leave open, such as a level that they lack, is set so that those predictions vary least.
        Setting it to zero would make them depend on the reference levels.
        """
        columns, completion = np.append(self.columns, self.aliased), np.eye(self.rank + len(self.aliased), self.rank)
        if not len(self.aliased):
            return columns, completion
        x, free = centred(factor)[1][:, columns], np.vstack([-self.relations, np.eye(len(self.aliased))])
        free /= np.maximum(norms(factor[:, columns]) @ np.abs(free), np.finfo(float).tiny ** 0.5)
        axes, sizes, directions = np.linalg.svd(x @ free, full_matrices=False)
        seen = sizes > 1e-7
        return columns, completion - free @ (directions[seen].T / sizes[seen]) @ (axes[:, seen].T @ x[:, : self.rank])


def solve(factor: Floats, columns: Ints) -> Solution:
    rank, order, root = eliminate(factor[:, np.append(columns, -1)], len(columns))
    root = root[:, np.argsort(order)]
    independent, aliased = order[:rank], np.setdiff1d(np.arange(len(columns)), order[:rank])
    root[:rank] *= np.sign(root[np.arange(rank), independent])[:, None]  # QR leaves these signs to rounding
    upper, relations = root[:rank, independent], back_solve(root[:rank, independent], root[:rank, aliased])
    relations[np.abs(relations) * norms(upper)[:, None] <= _NEGLIGIBLE * norms(root[:, aliased])] = 0
    rss = float(root[rank:, -1] @ root[rank:, -1])
    coefficients = back_solve(upper, root[:rank, -1])
    if rss <= rounding_floor(factor[:, -1]):  # a perfect fit, in which a needless column's coefficient is rounding too
        rss = 0.0
        coefficients[(coefficients * norms(upper)) ** 2 <= rounding_floor(factor[:, -1])] = 0
    return Solution(
        columns=columns[independent],
        root=upper,
        coefficients=coefficients,
        rss=rss,
        aliased=columns[aliased],
        relations=relations,
    )


def squared_error(factor: Floats, coefficients: Floats) -> Floats:
    """The weighted sum of squared errors on the factor's rows. Each row of `coefficients` may be a model."""
    errors = coefficients @ factor[:, :-1].T - factor[:, -1]
    return np.asarray((errors**2).sum(axis=-1))


def total_weight(factor: Floats) -> float:
    return float(factor[:, 0] @ factor[:, 0])


def centred(factor: Floats) -> tuple[Floats, Floats]:
    """The columns' weighted means, and the factor less those means. A constant column becomes exactly zero."""
    means = factor[:, 0] @ factor / total_weight(factor)
    deviations = factor - np.outer(factor[:, 0], means)
    constant = norms(deviations) <= ALIASED * norms(factor)
    constant[-1] = False
    deviations[:, constant] = 0
    return means, deviations
