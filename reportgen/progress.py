"""Progress bars for long work. They appear only on a terminal, and only after a second."""

import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def track(items: Iterable[T], task: str, total: int | None = None) -> Iterable[T]:
    if sys.stderr is None or not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}% |{bar:24}| {remaining} left"
    return tqdm(items, desc=task, total=total, delay=1, leave=False, bar_format=layout)
