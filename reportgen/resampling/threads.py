"""Threads over fixed pieces of work, so that results do not depend on the number of cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from reportgen.data.engines import usable_cores
from reportgen.progress import track

Piece = TypeVar("Piece")
Done = TypeVar("Done")


def map_in_threads(work: Callable[[Piece], Done], pieces: Sequence[Piece], task: str) -> list[Done]:
    """Return `work` of each piece, in order, computed in threads. `task` names the work in the progress display."""
    if len(pieces) == 1:
        return [work(pieces[0])]
    pool = ThreadPoolExecutor(usable_cores())
    try:
        return list(track(pool.map(work, pieces), task, len(pieces)))
    finally:
        pool.shutdown(cancel_futures=True)
