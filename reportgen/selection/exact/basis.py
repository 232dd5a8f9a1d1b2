"""Least squares on a list of columns, by modified Gram-Schmidt.

With the response carried as one more column, this is as stable as Householder QR. It takes one column at a time, so a
list that starts like the one before it pays only for the rest, and the lists of a depth-first search mostly do.
"""

from typing import NamedTuple

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.numerics.jit import kernel


class Basis(NamedTuple):
    """The QR factorisation, in each fold, of the list of columns that was last fitted.

    Arrays marked * have an entry for each prefix of the list, indexed by its length from 0.
    """

    source: Floats  # (fold, column, row), the response last
    fitted_rows: int
    first_scored_row: int
    tolerance: float
    columns: Ints  # the list, ended by -1
    vectors: Floats  # (position, fold, row) orthonormal on the fitted rows, or zero where aliased
    triangle: Floats  # (position, earlier position) the transpose of QR's R, in the last fold
    effects: Floats  # (position,) Q'y, in the last fold
    residuals: Floats  # * (length, fold, row)
    ranks: Ints  # * summed over the folds
    collisions: Ints  # * counts aliased, nonzero columns; with none, the order of the list is immaterial
    work: Ints  # (1,) the running count of work, shared by all of one thread's objects


def new_basis(source: Floats, fitted_rows: int, first_scored_row: int, tolerance: float, work: Ints) -> Basis:
    """Allocate an empty `Basis` for fits to the columns of `source`."""
    folds, width, rows = source.shape
    residuals = np.empty((width, folds, rows))
    residuals[0] = source[:, -1]
    return Basis(
        source,
        fitted_rows,
        first_scored_row,
        tolerance,
        columns=np.full(width, -1, np.int64),
        vectors=np.empty((width, folds, rows)),
        triangle=np.empty((width, width)),
        effects=np.empty(width),
        residuals=residuals,
        ranks=np.zeros(width, np.int64),
        collisions=np.zeros(width, np.int64),
        work=work,
    )


@kernel
def fit(basis: Basis, columns: Ints, count: int) -> float:
    """Fit least squares on the first `count` of `columns`, and return the RSS or, with folds, the held-out error."""
    for position in range(count):
        if basis.columns[position] != columns[position]:
            _orthogonalise(basis, position, columns[position])
    loss = 0.0
    for fold in range(len(basis.source)):
        errors = basis.residuals[count, fold, basis.first_scored_row :]
        loss += dot(errors, errors, len(errors))
    basis.work[0] += 100 + basis.residuals[count].size
    return loss


@kernel
def dot(left: Floats, right: Floats, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += left[i] * right[i]
    return total


@kernel
def _orthogonalise(basis: Basis, position: int, column: int) -> None:
    """Orthogonalise `column` into `position` of the basis, update the residuals, and discard the later positions."""
    folds, _, rows = basis.source.shape
    vectors, fitted = basis.vectors, basis.fitted_rows
    for fold in range(folds):
        for row in range(rows):
            vectors[position, fold, row] = basis.source[fold, column, row]
    for earlier in range(position):
        for fold in range(folds):  # innermost, since the processor can overlap independent folds
            vector, unit = vectors[position, fold], vectors[earlier, fold]
            along = dot(vector, unit, fitted)
            for row in range(rows):
                vector[row] -= along * unit[row]
            basis.triangle[position, earlier] = along

    rank, collisions = basis.ranks[position], basis.collisions[position]
    for fold in range(folds):
        vector, original = vectors[position, fold], basis.source[fold, column]
        length, norm = np.sqrt(dot(vector, vector, fitted)), np.sqrt(dot(original, original, fitted))
        independent = length > basis.tolerance * norm
        rank += independent
        collisions += not independent and norm > 0
        scale = 1 / length if independent else 0.0
        before, after = basis.residuals[position, fold], basis.residuals[position + 1, fold]
        effect = scale * dot(vector, before, fitted)
        for row in range(rows):
            vector[row] *= scale
            after[row] = before[row] - effect * vector[row]
        basis.triangle[position, position] = length if independent else 0.0
        basis.effects[position] = effect
    basis.ranks[position + 1], basis.collisions[position + 1] = rank, collisions
    basis.columns[position], basis.columns[position + 1] = column, -1
    basis.work[0] += folds * (position + 4) * (rows + 40)
