"""How the search's inner loops are compiled."""

import contextlib
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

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
_SOURCE_CHECKSUM = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


def kernel(function: Function) -> Function:
    """Compile a function that only compiled code may call."""
    return cast(Function, numba.njit(function, no_cpython_wrapper=True, **_OPTIONS))


def entry_point(function: Function) -> Function:
    """Compile a function that Python calls, and keep the result on disk where a folder is writable."""
    # numba watches only the function's own file, and would miss an edit to a kernel that it calls.
    function.__qualname__ += f"_{_SOURCE_CHECKSUM:08x}"
    compiled = numba.njit(function, **_OPTIONS)
    with contextlib.suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)
