"""Worker processes for the command line. The Python interface never starts one."""

import importlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from typing import TypeVar

STATSMODELS = ("statsmodels.regression.linear_model", "statsmodels.stats.diagnostic", "statsmodels.stats.stattools")

Given = TypeVar("Given")
Made = TypeVar("Made")


def start_workers(count: int) -> Executor:
    """Call this before any thread starts. Forked workers inherit what is already imported."""
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    return ProcessPoolExecutor(count, context, initializer=_follow_parent)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does, however it does."""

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
    """Starts the work on the worker, and returns the way to wait for it. With no worker, waiting does the work."""
    return worker.submit(work, given).result if worker else partial(work, given)
