"""The two swept cross-product matrices that bound a node's RSS, and their updates by Gaussian elimination.

Both are symmetric, and only the lower triangle is kept. Index 0 is the response, and the others are the free columns.

- `forward` is the cross-product matrix of the response and the free columns, after the columns that are in have been
  regressed out. Its corner is the RSS of the node's smallest model.
- `backward` describes the node's largest model: the inverse cross-products of the free columns, bordered by their
  coefficients, with minus the RSS in the corner.

Putting a column in is one step of Gaussian elimination on `forward`, and deletes it from `backward`. Putting it out is
the reverse. These are normal equations, so `load` says how much they can be off, and they never give a final score.
"""

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.numerics.jit import kernel
from reportgen.selection.exact.basis import Basis, dot

_EPSILON = float(np.finfo(np.float64).eps)
_BISECTIONS = 6


@kernel
def load(basis: Basis, first: int, size: int, rss: float, forward: Floats, backward: Floats) -> tuple[float, int]:
    """Fill the two matrices that bound a search node's RSS, `forward` and `backward`, from a QR factorisation.

    The undecided columns, all independent, start at position `first` of `basis`. Return a bound on the relative error
    of any RSS derived from the matrices, and the index most to blame for it. Elimination on a positive definite matrix
    is backward stable, so that error is about epsilon times the condition number, which at unit diagonal is at most the
    size times the sum of the variance inflation factors.
    """
    free = size - 1
    lower, effects = basis.triangle[first:, first:], basis.effects[first:]
    inverse = forward  # of R, by rows; borrowed until `backward` is done
    for i in range(free):
        for j in range(free):
            inverse[i, j] = 0.0 if j < i else ((i == j) - dot(inverse[i, i:], lower[j, i:], j - i)) / lower[j, j]
    backward[0, 0] = -rss
    for i in range(free):
        backward[i + 1, 0] = dot(inverse[i], effects, free)
        for j in range(i + 1):
            backward[i + 1, j + 1] = dot(inverse[i, i:], inverse[j, i:], free - i)

    forward[0, 0] = rss + dot(effects, effects, free)
    total, largest, culprit = 0.0, 0.0, 1
    for i in range(free):
        forward[i + 1, 0] = dot(lower[i], effects, i + 1)
        for j in range(i + 1):
            forward[i + 1, j + 1] = dot(lower[i], lower[j], j + 1)
        inflation = forward[i + 1, i + 1] * backward[i + 1, i + 1]
        total += inflation
        if inflation > largest:
            largest, culprit = inflation, i + 1
    basis.work[0] += size * size * (size // 3 + 40)
    return 4 * _EPSILON * size * total, culprit


@kernel
def normalise(backward: Floats, size: int, scratch: Floats) -> int:
    """Rescale the inverse cross-products in `backward` so that no eigenvalue exceeds 1. Return the operations spent.

    Neither elimination nor deletion can raise the largest eigenvalue, so this holds in every node below.
    """
    work = 0
    low, high = 1.0, float(size)  # at unit diagonal, the largest eigenvalue lies between these
    for _ in range(_BISECTIONS):
        middle = np.sqrt(low * high)
        for i in range(size):
            for j in range(i):
                scratch[i, j] = -backward[i, j]
            scratch[i, i] = (middle - 1) * backward[i, i]
        left = size
        while left > 1 and scratch[left - 1, left - 1] > 0:  # positive definite only if the eigenvalue is below
            work += eliminate(scratch, scratch, left, left - 1)
            left -= 1
        low, high = (low, middle) if left == 1 else (middle, high)
    scales = scratch[0]
    for i in range(size):
        scales[i] = 1 / np.sqrt(high * backward[i, i]) if i else 1.0
        for j in range(i + 1):
            backward[i, j] *= scales[i] * scales[j]
    return work


@kernel
def eliminate(source: Floats, target: Floats, size: int, kept: int) -> int:
    """Do Gaussian elimination of indices `kept` to `size - 1` (at least one) into `target`. Return the work done."""
    for last in range(size - 1, kept - 1, -1):
        pivot = source[last]
        scale = 1 / pivot[last]
        if source is not target:  # in place needs its own loop, or the overlap stops it being vectorised
            for i in range(last):
                multiple = pivot[i] * scale
                for j in range(i + 1):
                    target[i, j] = source[i, j] - multiple * pivot[j]
        else:
            for i in range(last):
                multiple = pivot[i] * scale
                for j in range(i + 1):
                    target[i, j] -= multiple * pivot[j]
        source = target
    return (size - kept) * triangle_work(size)


@kernel
def copy_triangle(source: Floats, target: Floats, size: int) -> int:
    """Copy the lower triangle of the leading `size` x `size` block, and return the work done."""
    for i in range(size):
        for j in range(i + 1):
            target[i, j] = source[i, j]
    return triangle_work(size)


@kernel
def triangle_work(size: int) -> int:
    """Return the operations charged to the search's budget for one pass over a triangular matrix of this size."""
    return size * (size + 40) // 2


@kernel
def swap(forward: Floats, backward: Floats, terms: Ints, low: int, high: int, size: int) -> None:
    """Exchange the rows and columns `low` and `high` in both symmetric matrices, and their entries in `terms`."""
    terms[low], terms[high] = terms[high], terms[low]
    for matrix in (forward, backward):
        matrix[low, low], matrix[high, high] = matrix[high, high], matrix[low, low]
        for i in range(low):
            matrix[low, i], matrix[high, i] = matrix[high, i], matrix[low, i]
        for i in range(low + 1, high):
            matrix[i, low], matrix[high, i] = matrix[high, i], matrix[i, low]
        for i in range(high + 1, size):
            matrix[i, low], matrix[i, high] = matrix[i, high], matrix[i, low]
