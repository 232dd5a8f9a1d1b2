"""The lasso's path, by an active-set method. It ends at the exact solution, however collinear the columns."""

import math

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.numerics.jit import entry_point, kernel

# On the diagonal, this turns a singular active set into a long step, which ends where a coefficient reaches zero.
_RIDGE = 1e-12
_ACTIVE_FOR_EACH = 3  # one more column may enter in a step for each so many that are active
_WEAK_PIVOT = 0.05  # below this, such a column waits, since it may only repeat one that has just entered


def lasso_path(gram: Floats, covariances: Floats, penalties: Floats) -> Floats:
    """Return a row for each penalty with the b that minimises b'Gb / 2 - c'b + penalty |b|, by warm starts.

    Each argument may have a first axis more, to solve several such problems.
    """
    count, width = math.prod(penalties.shape[:-1]), covariances.shape[-1]
    paths = np.zeros((count, penalties.shape[-1], width))
    _follow_each(
        np.ascontiguousarray(gram).reshape(count, width, width),
        covariances.reshape(count, width).copy(),
        penalties.reshape(count, -1).copy(),
        paths,
        np.zeros((width, width)),
        np.zeros(width, np.int64),
        np.zeros((count, 5, width)),
    )
    return paths.reshape(*penalties.shape, width)


@entry_point
def _follow_each(
    grams: Floats, gradients: Floats, penalties: Floats, paths: Floats, lower: Floats, active: Ints, scratch: Floats
) -> None:
    """Write each problem's solutions into `paths`. The other arrays are scratch, as compiled code cannot allocate."""
    for each in range(len(grams)):
        _follow(grams[each], gradients[each], penalties[each], paths[each], lower, active, scratch[each])


@kernel
def _follow(
    gram: Floats, gradient: Floats, penalties: Floats, path: Floats, lower: Floats, active: Ints, scratch: Floats
) -> None:
    """Write one problem's solution at each penalty into `path`."""
    b, signs, step, width, size = scratch[0], scratch[1], scratch[2], len(gradient), 0
    for index, penalty in enumerate(penalties):
        for _ in range(100 + 20 * width):
            for i in range(size):
                step[i] = gradient[active[i]] - penalty * signs[active[i]]
            _solve(lower, step, size)
            share, leaving = _longest_step(b, signs, step, active, size)
            for i in range(size if share else 0):
                j, change = active[i], share * step[i]
                b[j] += change
                for other in range(width):
                    gradient[other] -= change * gram[j, other]
            if leaving >= 0:
                b[active[leaving]], signs[active[leaving]] = 0, 0
                size = _remove(lower, active, size, leaving, scratch[3], scratch[4])
                continue
            size, before = _admit(gram, gradient, penalty, signs, lower, active, size), size
            if size == before:
                break
        for j in range(width):
            path[index, j] = b[j]


@kernel
def _longest_step(b: Floats, signs: Floats, step: Floats, active: Ints, size: int) -> tuple[float, int]:
    """Return the share of the step that keeps every sign, and the active index that then reaches zero, or -1."""
    share, leaving = 1.0, -1
    for i in range(size):
        j = active[i]
        if (b[j] + share * step[i]) * signs[j] < 0:
            share, leaving = -b[j] / step[i], i
    return share, leaving


@kernel
def _admit(
    gram: Floats, gradient: Floats, penalty: float, signs: Floats, lower: Floats, active: Ints, size: int
) -> int:
    """Activate the columns whose gradients most exceed the penalty, and return the new size of the active set.

    A step costs the square of that size, so a large set admits several columns at once.
    """
    for admitted in range(1 + size // _ACTIVE_FOR_EACH):
        entering, worst = -1, penalty * (1 + 1e-9)
        for j in range(len(gradient)):
            if signs[j] == 0 and abs(gradient[j]) > worst:
                entering, worst = j, abs(gradient[j]) * (1 + 1e-12)  # of two equal columns, the first
        if entering < 0:
            break
        active[size] = entering
        _extend(lower, gram, active, size)
        if admitted and lower[size, size] < _WEAK_PIVOT:
            break
        signs[entering] = 1 if gradient[entering] > 0 else -1
        size += 1
    return size


@kernel
def _remove(lower: Floats, active: Ints, size: int, leaving: int, cosines: Floats, sines: Floats) -> int:
    """Take one column out of the active set's Cholesky factor by Givens rotations, and return the set's new size."""
    for row in range(leaving, size - 1):
        active[row] = active[row + 1]
        for k in range(leaving):
            lower[row, k] = lower[row + 1, k]
        carried = lower[row + 1, leaving]
        for k in range(leaving, row):
            after = lower[row + 1, k + 1]
            lower[row, k], carried = cosines[k] * carried + sines[k] * after, cosines[k] * after - sines[k] * carried
        lower[row, row] = np.sqrt(carried**2 + lower[row + 1, row + 1] ** 2)
        cosines[row], sines[row] = carried / lower[row, row], lower[row + 1, row + 1] / lower[row, row]
    return size - 1


@kernel
def _extend(lower: Floats, gram: Floats, active: Ints, row: int) -> None:
    """Add a row to the active columns' Cholesky factor."""
    for i in range(row + 1):
        rest = gram[active[row], active[i]]
        for k in range(i):
            rest -= lower[row, k] * lower[i, k]
        lower[row, i] = rest / lower[i, i] if i < row else np.sqrt(max(rest, _RIDGE))


@kernel
def _solve(lower: Floats, right: Floats, size: int) -> None:
    """Overwrite `right` with the solution x of L L' x = right, for the first `size` rows of the factor L."""
    for i in range(size):
        rest = right[i]
        for k in range(i):
            rest -= lower[i, k] * right[k]
        right[i] = rest / lower[i, i]
    for i in range(size - 1, -1, -1):
        right[i] /= lower[i, i]
        known = right[i]
        for k in range(i):
            right[k] -= lower[i, k] * known
