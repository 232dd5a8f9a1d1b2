"""The engine for this machine: threads, over blocks in memory or on disk."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from reportgen.data.engines.base import Handle, in_order
from reportgen.data.engines.disk import Spilled, Store

T = TypeVar("T")


class LocalEngine:
    """An engine that maps over blocks on a pool of threads."""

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
