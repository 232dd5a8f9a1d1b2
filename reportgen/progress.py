"""Reports the progress of long work: bars on a terminal after a second, and otherwise plain lines on stderr."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

T = TypeVar("T")

_SECONDS_BETWEEN_LINES = 10


@dataclass(eq=False)
class _Loop:
    task: str
    total: int | None
    done: int = 0


@dataclass
class Commentary:
    """The progress of one command, printed every ten seconds. Nothing that is computed depends on it."""

    subject: str
    clock: Callable[[], float]
    stage: str = "Reading"
    loops: list[_Loop] = field(default_factory=list)  # those under way, the outermost first

    def __post_init__(self) -> None:
        self._started = self._last_line = self.clock()

    def speak_if_due(self) -> None:
        """Print a line of progress, unless the last was under ten seconds ago or a progress bar is showing."""
        now, loop = self.clock(), next(iter(self.loops), None)
        if now - self._last_line < _SECONDS_BETWEEN_LINES or (loop and _is_terminal()):  # which has its bar
            return
        self._last_line, doing = now, self.stage
        if loop:
            doing = f"{loop.task}, {min(loop.done / loop.total, 1):.0%} done" if loop.total else loop.task
        sys.stderr.write(f"{self.subject}: {now - self._started:.0f} s so far. {doing}.\n")


# Other threads do not inherit this variable, so the inner loops that they run are not reported.
_commentary: ContextVar[Commentary | None] = ContextVar("commentary", default=None)


@contextmanager
def commentary(subject: str, clock: Callable[[], float] = time.monotonic) -> Iterator[Commentary]:
    """Print lines of progress while the block runs. Start any worker processes first.

    A separate thread prints them, since a single step may take long.
    """
    current, finished = Commentary(subject, clock), threading.Event()

    def watch() -> None:
        while not finished.wait(0.5):
            current.speak_if_due()

    token, watcher = _commentary.set(current), threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield current
    finally:
        finished.set()
        watcher.join()
        _commentary.reset(token)


def announce(stage: str) -> None:
    """Set the stage that progress lines name from now on, whenever no tracked loop is running."""
    if current := _commentary.get():
        current.stage = stage


def track(items: Iterable[T], task: str, total: int | None = None) -> Iterable[T]:
    """Wrap an iterable so that the loop over it reports its progress under the name `task`."""
    total = len(items) if total is None and isinstance(items, Sized) else total
    if current := _commentary.get():
        items = _counted(items, _Loop(task, total), current.loops)
    if not _is_terminal():
        return items
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}% |{bar:24}| {remaining} left"
    return tqdm(items, desc=task, total=total, delay=1, leave=False, bar_format=layout)


def _counted(items: Iterable[T], loop: _Loop, under_way: list[_Loop]) -> Iterator[T]:
    under_way.append(loop)
    try:
        for item in items:
            yield item
            loop.done += 1
    finally:
        under_way.remove(loop)


def _is_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()
