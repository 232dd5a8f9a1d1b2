"""Who maps over the blocks: this machine's threads, or a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, Protocol, TypeAlias, TypeVar

from reportgen.data.store import Spilled, Store
from reportgen.errors import DataError

T = TypeVar("T")
Handle: TypeAlias = object  # stands for a block that an engine keeps, for as long as the handle lives


class Engine(Protocol):
    parses_again: bool  # whether a later pass may go back to the file, for a block that was lost

    def keep(
        self, parse: Callable[[Any], Iterable[tuple[object, T]]], parts: Iterable[Any]
    ) -> Iterator[tuple[Handle, T]]:
        """Parse each part into pairs of a block and a note. Yield them in order, with a handle for the block."""

    def map(self, jobs: Iterable[tuple[Callable[[Any], T], object]]) -> Iterator[T]:
        """Call each function on its argument, or on the block that a handle stands for, and yield in order."""


class Pending(Protocol):
    def result(self) -> Any: ...

    def cancel(self) -> object: ...


def in_order(submitted: Iterable[Pending], look_ahead: int) -> Iterator[Any]:
    """The results of work that is submitted as it is drawn, so that only so much of it is ever under way."""
    waiting: deque[Pending] = deque()
    try:
        for pending in submitted:
            waiting.append(pending)
            if len(waiting) > look_ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for pending in waiting:
            pending.cancel()


class LocalEngine:
    parses_again = False

    def __init__(self, pool: ThreadPoolExecutor, threads: int) -> None:
        self._pool = pool
        self._look_ahead = threads + 1

    def keep(
        self, parse: Callable[[Any], Iterable[tuple[object, T]]], parts: Iterable[Any]
    ) -> Iterator[tuple[Handle, T]]:
        store = Store()

        def parse_and_store(part: object) -> list[tuple[Handle, T]]:
            return [(store.put(block), note) for block, note in parse(part)]

        for kept in self.map((parse_and_store, part) for part in parts):
            yield from kept

    def map(self, jobs: Iterable[tuple[Callable[[Any], T], object]]) -> Iterator[T]:
        return in_order((self._pool.submit(partial(_call, *job)) for job in jobs), self._look_ahead)


def _call(function: Callable[[Any], T], argument: object) -> T:
    return function(argument.load() if isinstance(argument, Spilled) else argument)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def open_engine(scheduler: str | None = None, threads: int | None = None) -> Iterator[Engine]:
    """A dataset that was loaded with the engine is valid until the engine closes."""
    if scheduler is None:
        threads = threads or usable_cores()
        with ThreadPoolExecutor(threads) as pool:
            yield LocalEngine(pool, threads)
        return
    try:
        from reportgen.data.dask_engine import connect
    except ImportError:
        raise DataError("--scheduler needs Dask. Install it with: pip install 'dask[distributed]'") from None
    with connect(scheduler) as engine:
        yield engine
