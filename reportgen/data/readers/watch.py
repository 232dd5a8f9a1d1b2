"""Stops a run whose data file changes under it, since the hash would not be that of the rows that were analysed."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from reportgen.data.readers import Source
from reportgen.data.readers.folder import list_parts
from reportgen.data.readers.hashing import content_hash
from reportgen.errors import DataError

_CLOCK_TICK = 2.0  # seconds, of the coarsest file system


@contextmanager
def unchanged(source: Source) -> Iterator[Callable[[], None]]:
    """Raise on leaving the block if the source changed within it, and yield a quick check for any later reading.

    That error replaces any other from the block, of which the change is the likely cause.
    """
    if not isinstance(source, Path):
        yield lambda: None
        return
    before = _status(source)
    # A second write within one tick leaves the times as they were (git's "racy" files), so then the bytes decide.
    racy = any(abs(time.time() - modified) < _CLOCK_TICK for modified, *_ in before)
    sha256 = content_hash(source) if racy else None

    def check(*, by_hash: bool = False) -> None:
        if _status(source) != before or (by_hash and content_hash(source) != sha256):
            raise DataError(
                f"{source.name} changed while it was being read. Run again once nothing writes to it, or use a copy."
            ) from None

    try:
        yield check
    except Exception:
        check(by_hash=racy)
        raise
    check(by_hash=racy)


def _status(path: Path) -> list[tuple[float, float, int, int]]:
    """Return the times, size and inode of a file, or of each part of a folder. An unreadable path gives []."""
    try:
        found = [file.stat() for file in (list_parts(path) if path.is_dir() else [path])]
    except (OSError, DataError):
        return []
    return [(each.st_mtime, each.st_ctime, each.st_size, each.st_ino) for each in found]
