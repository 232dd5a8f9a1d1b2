"""Defines the `Engine` protocol, and the ordered, bounded scheduling that engines share."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, TypeAlias, TypeVar

T = TypeVar("T")
Handle: TypeAlias = object  # stands for a block that an engine keeps, for as long as the handle lives


class Engine(Protocol):
    """Keeps parsed blocks, and maps functions over them in order."""

    parses_again: bool  # whether a later pass may go back to the file, for a block that was lost

    def keep(
        self, parse: Callable[[Any], Iterable[tuple[object, T]]], parts: Iterable[Any]
    ) -> Iterator[tuple[Handle, T]]:
        """Parse each part into pairs of a block and a note. Yield them in order, with a handle for the block."""

    def map(self, jobs: Iterable[tuple[Callable[[Any], T], object]]) -> Iterator[T]:
        """Call each function on its argument, or on the block that a handle stands for, and yield in order."""


class Pending(Protocol):
    """A future, from `concurrent.futures` or from Dask."""

    def result(self) -> Any: ...

    def cancel(self) -> object: ...


def in_order(submitted: Iterable[Pending], look_ahead: int) -> Iterator[Any]:
    """Yield the results of lazily submitted futures in order, with at most `look_ahead` more under way."""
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
