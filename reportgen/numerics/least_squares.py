"""R factors, which are small matrices R with R'R = [X y]'[X y], and least squares on them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from reportgen.arrays import Floats, Ints, Mask
from reportgen.numerics.relations import breaks_relations

# A column is aliased where its residual on the earlier columns is under this share of its norm.
ALIASED = 1e-10
# Residuals under this share of the response's norm are only rounding.
ROUNDING = 1e-12
# A contribution to an aliased column under this share of its norm is only rounding too.
_NEGLIGIBLE = 1e-8


def qr_r(rows: Floats) -> Floats:
    """Return the R of Householder's QR. Stacking R factors and reducing them again gives that of all their rows."""
    return np.asarray(np.linalg.qr(rows, mode="r")) if rows.size else rows[:0]


def merged(first: Floats, second: Floats) -> Floats:
    """Return the R factor of two samples together, from the R factor of each."""
    return qr_r(np.concatenate([first, second]))


def norms(matrix: Floats) -> Floats:
    """Return the Euclidean norm of each column of a matrix, or of each matrix in a stack."""
    return np.asarray(np.sqrt(np.einsum("...ij,...ij->...j", matrix, matrix)))


def zero_padded(values: Floats, columns: Ints, width: int) -> Floats:
    """Return `width` columns that hold these values at these indices, and zeros elsewhere."""
    padded = np.zeros((*values.shape[:-1], width))
    padded[..., columns] = values
    return padded


def rounding_floor(response: Floats) -> float:
    """Return the residual sum of squares under which a fit of this response is perfect but for rounding."""
    return max(ROUNDING**2 * float(response @ response), np.finfo(float).tiny)


def eliminate(matrix: Floats, tested: int) -> tuple[int, Ints, Floats]:
    """Factorise by QR, moving any aliased columns among the first `tested` behind the independent ones.

    Return the rank of the tested columns, the new order of all the columns, and R in that order.
    """
    limits = ALIASED * norms(matrix)
    empty = (limits == 0) & (np.arange(len(limits)) < tested)
    order, tested = np.argsort(empty, kind="stable"), tested - int(empty.sum())
    r = qr_r(matrix[:, order] if empty.any() else matrix)
    rank = min(tested, len(r))
    weak = np.flatnonzero(np.abs(r.diagonal()[:rank]) <= limits[order[:rank]])
    if not len(weak):
        return rank, order, r
    first = int(weak[0])
    aliased = _aliased(r[first:, first:tested].copy(), limits[order[first:tested]])
    rest = first + np.argsort(np.pad(aliased, (0, len(order) - tested)), kind="stable")
    order[first:], r[:, first:] = order[rest], r[:, rest]
    r[first:, first:] = qr_r(r[first:, first:])
    return tested - int(aliased.sum()), order, r


def _aliased(upper: Floats, limits: Floats) -> Mask:
    """Return which columns of a triangle have a residual, on the earlier independent columns, within their limit.

    This is Householder's QR, except that it passes over each such column. The triangle is overwritten.
    """
    aliased, rank = np.ones(len(limits), dtype=bool), 0
    for column, limit in enumerate(limits):
        rest = upper[rank : column + 1, column:]
        if (length := np.linalg.norm(rest[:, 0])) > limit:
            normal = rest[:, 0] / length
            normal[0] += np.copysign(1, normal[0])
            rest -= np.outer(normal, 2 * (normal @ rest) / (normal @ normal))
            aliased[column], rank = False, rank + 1
    return aliased


def invert(r: Floats) -> Floats:
    """Return the inverse of an upper triangular matrix."""
    return np.asarray(lapack.dtrtri(r)[0])


def back_solve(r: Floats, right: Floats, *, transposed: bool = False) -> Floats:
    """Return the x that solves R x = right, or R' x = right if `transposed`, for an upper triangular R."""
    return np.asarray(lapack.dtrtrs(r, right, trans=int(transposed))[0]) if right.size else right


@dataclass(frozen=True)
class Solution:
    """The least-squares solution on some columns of a design."""

    columns: Ints  # the indices of the columns that are not aliased
    r_factor: Floats  # of those columns
    coefficients: Floats
    rss: float  # exactly zero where it is only rounding
    aliased: Ints
    relations: Floats  # each aliased column, as a combination of the independent ones

    @property
    def rank(self) -> int:
        return len(self.columns)

    @cached_property
    def r_inverse(self) -> Floats:
        return invert(self.r_factor)

    def spread(self, width: int) -> Floats:
        """Return the coefficients on all `width` columns of the design, with zero for those that are not used."""
        return zero_padded(self.coefficients, self.columns, width)

    def estimable(self, weights: Floats, columns: Ints | None = None) -> Mask:
        """Return whether the data determine each row's combination of coefficients, on these columns or on all.

        One that breaks an aliased column's relation asks about something that the data lack, such as an empty cell.
        """
        columns = np.arange(weights.shape[1]) if columns is None else columns
        known, aliased = np.isin(self.columns, columns), np.isin(self.aliased, columns)
        dependent = np.zeros((len(weights), len(self.aliased)))
        dependent[:, aliased] = weights[:, np.searchsorted(columns, self.aliased[aliased])]
        independent = weights[:, np.searchsorted(columns, self.columns[known])]
        return ~breaks_relations(dependent, independent, self.relations[known])

    def hypothesis(self, tested: Ints) -> Floats:
        """Return combinations of coefficients that are all zero exactly if the model can do without these columns."""
        own, others = np.isin(self.columns, tested), ~np.isin(self.aliased, tested)
        weights, stand_ins = np.eye(self.rank)[own], self.relations[np.ix_(own, others)]
        if not stand_ins.any():
            return weights
        # An aliased column of another term would step in for a part of them.
        lengths = norms(self.r_factor)[own, None]
        scaled = stand_ins * lengths
        axes, sizes, _ = np.linalg.svd(scaled / np.maximum(norms(scaled), np.finfo(float).tiny))
        return np.asarray(axes[:, (sizes > _NEGLIGIBLE).sum() :].T @ (weights * lengths))

    def completed(self, values: Floats, r_factor: Floats) -> tuple[Ints, Floats]:
        """Extend `values` from the independent columns to the aliased ones too. Return the columns and their values.

        What the fitted rows leave open, such as a level that they lack, is set so that predictions for the rows of
        `r_factor` vary least. Setting it to zero would make them depend on the reference levels.
        """
        columns = np.append(self.columns, self.aliased)
        if not len(self.aliased):
            return columns, values
        x, free = centred(r_factor)[1][:, columns], np.vstack([-self.relations, np.eye(len(self.aliased))])
        free /= np.maximum(norms(r_factor[:, columns]) @ np.abs(free), np.finfo(float).tiny ** 0.5)
        axes, sizes, directions = np.linalg.svd(x @ free, full_matrices=False)
        seen = sizes > 1e-7
        completed = -free @ (directions[seen].T / sizes[seen]) @ (axes[:, seen].T @ x[:, : self.rank] @ values)
        completed[: self.rank] += values
        return columns, completed


def solve(r_factor: Floats, columns: Ints) -> Solution:
    """Return the least-squares fit of an R factor's last column on these columns, leaving out any that are aliased."""
    rank, order, r = eliminate(r_factor[:, np.append(columns, -1)], len(columns))
    independent, aliased = order[:rank], np.sort(order[rank:])[:-1]
    r[:rank] *= np.sign(r.diagonal()[:rank])[:, None]  # QR leaves these signs to rounding
    upper, r = np.asfortranarray(r[:rank, :rank]), r[:, np.argsort(order)]
    relations = back_solve(upper, r[:rank, aliased])
    if len(aliased):
        relations[np.abs(relations) * norms(upper)[:, None] <= _NEGLIGIBLE * norms(r[:, aliased])] = 0
    rss = float(r[rank:, -1] @ r[rank:, -1])
    coefficients = back_solve(upper, r[:rank, -1])
    if rss <= rounding_floor(r_factor[:, -1]):
        # A perfect fit, in which a needless column's coefficient is rounding too.
        rss = 0.0
        coefficients[(coefficients * norms(upper)) ** 2 <= rounding_floor(r_factor[:, -1])] = 0
    return Solution(
        columns=columns[independent],
        r_factor=upper,
        coefficients=coefficients,
        rss=rss,
        aliased=columns[aliased],
        relations=relations,
    )


def wald(estimates: Floats, root: Floats) -> float:
    """Return b' V⁻¹ b, where V = root root', or NaN where V is singular, as with more coefficients than clusters."""
    upper = qr_r(root.T)
    if len(upper) < len(estimates) or (np.abs(upper.diagonal()) <= 1e-12 * norms(upper)).any():
        return np.nan
    return float((back_solve(upper, estimates, transposed=True) ** 2).sum())


def squared_error(r_factor: Floats, coefficients: Floats) -> Floats:
    """Return the weighted sum of squared errors on an R factor's rows, for each row of coefficients."""
    errors = coefficients @ r_factor[:, :-1].T - r_factor[:, -1]
    return np.asarray((errors**2).sum(axis=-1))


def total_weight(r_factor: Floats) -> float:
    """Return the sum of the weights of an R factor's rows, which without weights is their number."""
    return float(r_factor[:, 0] @ r_factor[:, 0])


def centred(r_factor: Floats) -> tuple[Floats, Floats]:
    """Return the columns' weighted means, and the R factor less those means. A constant column becomes exactly zero."""
    means = r_factor[:, 0] @ r_factor / total_weight(r_factor)
    deviations = r_factor - np.outer(r_factor[:, 0], means)
    constant = norms(deviations) <= ALIASED * norms(r_factor)
    constant[-1] = False
    deviations[:, constant] = 0
    return means, deviations
