"""Engines keep the parsed blocks and map functions over them, on this machine's threads or on a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from reportgen.data.engines.base import Engine, Handle
from reportgen.data.engines.local import LocalEngine, usable_cores
from reportgen.errors import DataError

__all__ = ["Engine", "Handle", "open_engine", "usable_cores"]


@contextmanager
def open_engine(scheduler: str | None = None, threads: int | None = None) -> Iterator[Engine]:
    """Open a local engine, or a Dask one at `scheduler`. A dataset loaded with it is valid until it closes."""
    if scheduler is None:
        threads = threads or usable_cores()
        with ThreadPoolExecutor(threads) as pool:
            yield LocalEngine(pool, threads)
        return
    try:
        from reportgen.data.engines.dask import connect
    except ImportError:
        raise DataError("--scheduler needs Dask. Install it with: pip install 'dask[distributed]'") from None
    with connect(scheduler) as engine:
        yield engine
