"""The decorators that compile the searches' inner loops with numba."""

import contextlib
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    # Enough to vectorise sums, while infinities keep their meaning.
    "fastmath": {"reassoc", "contract", "nsz"},
    # No reference counting, which would cost more than a node does. So compiled code cannot allocate arrays.
    "_nrt": False,
    "no_cfunc_wrapper": True,
}


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """numba's cache on disk, except that a damaged file or a full disk costs a compilation and not the run."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can fail in any way
            with contextlib.suppress(OSError):
                self.flush()  # writes an empty index, so that the new compilation can be saved
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):  # saving reads the index too, which may be damaged and read-only
            super().save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """Compile a function that only compiled code may call."""
    return cast(Function, numba.njit(function, no_cpython_wrapper=True, **_OPTIONS))


def entry_point(function: Function) -> Function:
    """Compile a function that Python calls, and keep the result on disk where a folder is writable."""
    if numba.config.DISABLE_JIT:
        return function
    # numba watches only the function's own file, and would miss an edit to a kernel that it calls.
    sources = sorted(Path(function.__code__.co_filename).parent.glob("*.py"))
    function.__qualname__ += f"_{zlib.crc32(b''.join(map(Path.read_bytes, sources))):08x}"
    compiled = numba.njit(function, **_OPTIONS)
    with contextlib.suppress(RuntimeError):
        compiled._cache = _ForgivingCache(function)  # as `enable_caching` sets numba's own
    return cast(Function, compiled)
