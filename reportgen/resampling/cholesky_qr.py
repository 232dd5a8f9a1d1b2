"""The groups' R factors by preconditioned Cholesky QR, which on many rows takes a third of Householder's time.

The QR of a few rows gives a basis in which every group's cross-product is near a multiple of the identity, so that its
Cholesky factor loses no digit. A group for which that fails, as it does beside a wild value, is left out.
"""

from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.dataset import Passes
from reportgen.data.rows import RowMatrix, Rows, slices
from reportgen.numerics.least_squares import ALIASED, invert, norms, qr_r
from reportgen.resampling.groups import SLICE_CELLS, Grouping, Groups, log_weights_of, products_by_group

_PILOT_SHARE = 1 / 64
_FEWEST_ROWS = 6  # in a group, for each column
_LARGEST_PILOT_CONDITION = 1e3  # of its columns, each scaled to length 1
_LARGEST_GROUP_CONDITION = 1e3  # of its cross-product
_ROUNDING = 1e-14


@dataclass(frozen=True)
class _Sums:
    """By group."""

    products: Floats
    sizes: Ints
    log_weights: Floats

    def __add__(self, later: "_Sums") -> "_Sums":
        return _Sums(self.products + later.products, self.sizes + later.sizes, self.log_weights + later.log_weights)


def by_cholesky_qr(passes: Passes, grouping: Grouping, matrix: RowMatrix, width: int) -> tuple[Groups, Ints] | None:
    """With the groups that are left out. None where the rows are too few, or too near collinear, for this method."""
    if grouping.slots == grouping.units or (pilot := _pilot(passes, grouping, matrix, width)) is None:
        return None
    sums = reduce(add, passes(partial(_block_sums, grouping, matrix, invert(pilot)), "Fitting"))
    roots, sound = _roots(np.where(np.isfinite(sums.products), sums.products, 0))
    r_factors = roots[sound] @ pilot
    r_factors *= (norms(r_factors) > ALIASED * norms(pilot))[:, None]  # a level that a group lacks is exactly zero
    labels = np.repeat(np.flatnonzero(sound), len(pilot))
    groups = Groups(r_factors.reshape(-1, len(pilot)), labels, sums.sizes * sound, sums.log_weights * sound)
    return groups, np.flatnonzero(~sound & (sums.sizes > 0))


def _roots(products: Floats) -> tuple[Floats, Mask]:
    """Of each cross-product, and whether it is sound: each eigenvalue is either large, or zero but for rounding."""
    values = np.linalg.eigvalsh(products)
    large, zero = values > values[:, -1:] / _LARGEST_GROUP_CONDITION, values < _ROUNDING * values[:, -1:]
    sound, roots = (large | zero).all(axis=1), np.zeros_like(products)
    full, lacking = large.all(axis=1), sound & zero.any(axis=1)
    roots[full] = np.linalg.cholesky(products[full]).mT
    values, axes = np.linalg.eigh(products[lacking])
    roots[lacking] = np.sqrt(np.where(zero[lacking], 0, values))[:, :, None] * axes.mT
    return roots, np.asarray(sound)


def _pilot(passes: Passes, grouping: Grouping, matrix: RowMatrix, width: int) -> Floats | None:
    """The R factor of a few rows."""
    counts, r_factors = zip(*passes(partial(_block_pilot, matrix, width), "Fitting"), strict=True)
    if sum(counts) < _FEWEST_ROWS * width * grouping.count:
        return None
    pilot = qr_r(np.concatenate(r_factors))
    lengths = norms(pilot)
    if len(pilot) < len(lengths) or not (np.isfinite(lengths) & (lengths > 0)).all():
        return None
    return pilot if np.linalg.cond(pilot / lengths) < _LARGEST_PILOT_CONDITION else None


def _block_pilot(matrix: RowMatrix, width: int, rows: Rows) -> tuple[int, Floats]:
    at = np.random.default_rng(0).choice(rows.count, int(np.ceil(_PILOT_SHARE * rows.count)), replace=False)
    return rows.count, qr_r(np.concatenate([qr_r(matrix(rows.take(part))) for part in slices(np.sort(at), width)]))


def _block_sums(grouping: Grouping, matrix: RowMatrix, to_basis: Floats, rows: Rows) -> _Sums:
    def of_slice(part: Rows) -> _Sums:
        weighted, labels = matrix(part), grouping.labels(part)
        sizes = np.bincount(labels, minlength=grouping.count)
        with np.errstate(over="ignore", invalid="ignore"):  # such a group is left out
            products = products_by_group((weighted @ to_basis).take(grouping.order(labels), axis=0), sizes)
        return _Sums(products, sizes, log_weights_of(weighted, labels, grouping.count))

    return reduce(add, map(of_slice, rows.in_slices(len(to_basis), SLICE_CELLS)))
