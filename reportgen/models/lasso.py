"""The lasso's path, by an active-set method. It ends at the exact solution, however collinear the columns."""

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.numerics.jit import entry_point, kernel

# On the diagonal, this turns a singular active set into a long step, which ends where a coefficient reaches zero.
_RIDGE = 1e-12


def lasso_path(gram: Floats, covariances: Floats, penalties: Floats) -> Floats:
    """Minimises b'Gb / 2 - c'b + penalty |b| for each penalty in turn, each from the last one's solution."""
    width = len(covariances)
    path, lower, active = np.zeros((len(penalties), width)), np.zeros((width, width)), np.zeros(width, np.int64)
    _follow(gram, covariances.copy(), penalties, path, lower, active, np.zeros((3, width)))
    return path


@entry_point
def _follow(
    gram: Floats, gradient: Floats, penalties: Floats, path: Floats, lower: Floats, active: Ints, scratch: Floats
) -> None:
    b, signs, step, width, size = scratch[0], scratch[1], scratch[2], len(gradient), 0
    for place, penalty in enumerate(penalties):
        for _ in range(100 + 20 * width):
            for i in range(size):
                step[i] = gradient[active[i]] - penalty * signs[active[i]]
            _solve(lower, step, size)
            share, leaving = 1.0, -1
            for i in range(size):
                j = active[i]
                if (b[j] + share * step[i]) * signs[j] < 0:
                    share, leaving = -b[j] / step[i], i
            for i in range(size):
                j, change = active[i], share * step[i]
                b[j] += change
                for other in range(width):
                    gradient[other] -= change * gram[j, other]
            if leaving >= 0:
                b[active[leaving]], signs[active[leaving]] = 0, 0
                size -= 1
                for i in range(leaving, size):
                    active[i] = active[i + 1]
                    _extend(lower, gram, active, i)
                continue
            entering, worst = -1, penalty * (1 + 1e-9)
            for j in range(width):
                if signs[j] == 0 and abs(gradient[j]) > worst:
                    entering, worst = j, abs(gradient[j]) * (1 + 1e-12)  # of two equal columns, the first
            if entering < 0:
                break
            active[size], signs[entering] = entering, 1 if gradient[entering] > 0 else -1
            _extend(lower, gram, active, size)
            size += 1
        for j in range(width):
            path[place, j] = b[j]


@kernel
def _extend(lower: Floats, gram: Floats, active: Ints, row: int) -> None:
    """One more row of the active columns' Cholesky factor."""
    for i in range(row + 1):
        rest = gram[active[row], active[i]]
        for k in range(i):
            rest -= lower[row, k] * lower[i, k]
        lower[row, i] = rest / lower[i, i] if i < row else np.sqrt(max(rest, _RIDGE))


@kernel
def _solve(lower: Floats, right: Floats, size: int) -> None:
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
