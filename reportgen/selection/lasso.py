"""The lasso's path, by an active-set method. It ends at the exact solution, however collinear the columns."""

from collections.abc import Callable
from contextlib import suppress
from typing import ParamSpec, TypeVar, cast

import numba
import numpy as np

from reportgen.arrays import Floats, Ints

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

# On the diagonal, this turns a singular active set into a long step, which ends where a coefficient reaches zero.
_RIDGE = 1e-12


def _compiled(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    compiled = numba.njit(nogil=True, fastmath={"reassoc", "contract"})(function)
    with suppress(RuntimeError):  # no folder is writable, so each run compiles
        compiled.enable_caching()
    return cast(Callable[Arguments, Returned], compiled)


@_compiled
def lasso_path(gram: Floats, covariances: Floats, penalties: Floats) -> Floats:
    """Minimises b'Gb / 2 - c'b + penalty |b| for each penalty in turn, each from the last one's solution."""
    width = len(covariances)
    path = np.zeros((len(penalties), width))
    b, signs, step, gradient = np.zeros(width), np.zeros(width), np.zeros(width), covariances.copy()
    active, lower, size = np.zeros(width, np.int64), np.zeros((width, width)), 0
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
    return path


@_compiled
def _extend(lower: Floats, gram: Floats, active: Ints, row: int) -> None:
    """One more row of the active columns' Cholesky factor."""
    for i in range(row + 1):
        rest = gram[active[row], active[i]]
        for k in range(i):
            rest -= lower[row, k] * lower[i, k]
        lower[row, i] = rest / lower[i, i] if i < row else np.sqrt(max(rest, _RIDGE))


@_compiled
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
