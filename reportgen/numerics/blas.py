"""BLAS on one thread, so that results do not depend on the number of cores."""

from contextlib import AbstractContextManager
from functools import cache

import scipy.linalg  # noqa: F401 (it has a BLAS of its own, beside NumPy's)
from threadpoolctl import ThreadpoolController


def one_blas_thread() -> AbstractContextManager[object]:
    """Return a context manager inside which BLAS uses one thread."""
    limit: AbstractContextManager[object] = _libraries().limit(limits=1, user_api="blas")
    return limit


@cache
def _libraries() -> ThreadpoolController:
    """Return the controller of the loaded BLAS libraries. Finding them is slow, and can deadlock with an import."""
    return ThreadpoolController()
