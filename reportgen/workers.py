"""Worker processes for the command line. The Python interface never starts one."""

import importlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from reportgen.errors import OutputError

STATSMODELS = ("statsmodels.regression.linear_model", "statsmodels.genmod.generalized_linear_model")

_MOST_WORKERS_ON_WINDOWS = 61  # ProcessPoolExecutor refuses more there

Given = TypeVar("Given")
Made = TypeVar("Made")

_work: list[Callable[[Any], Any]] = []  # in a worker of `map_in_workers`, the function that it applies


@contextmanager
def start_workers(count: int, work: Callable[[Any], Any] | None = None) -> Iterator[Executor]:
    """Yield a pool of processes, which inherit the imports if forked. No other thread may be at work meanwhile."""
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    if sys.platform == "win32":
        count = min(count, _MOST_WORKERS_ON_WINDOWS)
    workers = ProcessPoolExecutor(count, context, initializer=_follow_parent, initargs=(work,))
    try:
        yield workers
        workers.shutdown(wait=sys.platform != "linux")  # spawned workers leave semaphores behind unless waited for
    except BrokenExecutor:
        raise OutputError("A worker process was killed, perhaps for lack of memory. Run fewer specs at once.") from None
    finally:
        workers.shutdown(wait=False, cancel_futures=True)


@contextmanager
def statsmodels_worker() -> Iterator[Executor]:
    """Yield a worker process that is already importing statsmodels, which is the slowest part of a small run."""
    with start_workers(1) as worker:
        worker.submit(_preload_statsmodels)
        yield worker


def _preload_statsmodels() -> None:
    """Import statsmodels a fifth quicker, by hiding the data frame libraries that it and pandas use if they find them.

    The worker gives statsmodels only NumPy arrays.
    """
    hidden: dict[str, Any] = {name: None for name in ("polars", "pyarrow") if name not in sys.modules}
    sys.modules.update(hidden)  # a module that is None there raises ImportError
    try:
        preload(*STATSMODELS)
    finally:
        for name in hidden:
            del sys.modules[name]


@contextmanager
def pdf_worker() -> Iterator[Executor]:
    """Yield a worker process that is already importing WeasyPrint, and so is ready by the time that the pages are."""
    with start_workers(1) as worker:
        worker.submit(preload, "reportgen.render.pdf")  # without Pango this fails, and so will the PDF, with advice
        yield worker


def map_in_workers(work: Callable[[Given], Made], items: Sequence[Given], count: int) -> Iterator[Made]:
    """Yield `work(item)` for each item in order, from up to `count` processes, each of which gets `work` only once."""
    if min(count, len(items)) < 2:
        yield from map(work, items)
        return
    with start_workers(min(count, len(items)), work) as workers:
        try:
            yield from workers.map(_do_work, items)
        finally:  # after an interrupt, none may still be writing when the caller cleans up
            workers.shutdown(cancel_futures=True)


def _do_work(item: Any) -> Any:
    return _work[0](item)


def _follow_parent(work: Callable[[Any], Any] | None) -> None:
    """Make a worker keep its `work`, ignore Ctrl-C, and exit when its parent process ends for any reason."""
    _work[:] = filter(None, [work])

    def wait_and_exit() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait_and_exit, daemon=True).start()


def preload(*modules: str) -> None:
    for module in modules:
        importlib.import_module(module)


def begin(worker: Executor | None, work: Callable[[Given], Made], given: Given) -> Callable[[], Made]:
    """Start `work(given)` on the worker, and return a function that waits for it, or does it if there is no worker."""
    return worker.submit(work, given).result if worker else partial(work, given)
