"""The engine for a Dask cluster. Blocks stay on the workers, and a lost one is parsed again from its part."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import distributed
from threadpoolctl import threadpool_limits

from reportgen.data.engines.base import Handle, in_order
from reportgen.errors import DataError

T = TypeVar("T")
CONNECT_SECONDS = 5
WORKER_SECONDS = 30

dask: Any = distributed  # its functions are only partly annotated


class DaskEngine:
    """An engine whose blocks stay on the workers of a Dask cluster."""

    parses_again = True

    def __init__(self, client: Any) -> None:
        self._client = client
        self._look_ahead = 2 * sum(client.nthreads().values())

    def keep(
        self, parse: Callable[[Any], Iterable[tuple[object, T]]], parts: Iterable[Any]
    ) -> Iterator[tuple[Handle, T]]:
        parsed = []

        def jobs() -> Iterator[tuple[Callable[[Any], list[T]], object]]:
            for part in parts:
                parsed.append(self._submit(partial(_parse_all, parse), part))
                yield _notes, parsed[-1]

        for number, notes in enumerate(self.map(jobs())):
            for index, note in enumerate(notes):
                yield self._submit(partial(_block_at, index), parsed[number]), note

    def map(self, jobs: Iterable[tuple[Callable[[Any], T], object]]) -> Iterator[T]:
        try:
            yield from in_order((self._submit(*job) for job in jobs), self._look_ahead)
        except (CancelledError, dask.KilledWorker, dask.comm.CommClosedError) as error:
            raise DataError(
                f"The Dask cluster could not finish the work ({type(error).__name__}). Check that its scheduler is "
                "running, and that each worker has enough memory and this version of reportgen."
            ) from None

    def _submit(self, function: Callable[[Any], object], argument: object) -> Any:
        with warnings.catch_warnings():
            # A part that workers cannot read for themselves, such as a piece of a gzipped file, has to travel.
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(partial(_on_one_thread, function), argument, pure=False)


def _on_one_thread(function: Callable[[Any], T], argument: object) -> T:
    """Call a function on a worker, with BLAS limited to one thread so that results are repeatable."""
    # Never restored: a worker's other threads may be in the middle of a factorisation.
    threadpool_limits(1, user_api="blas")
    return function(argument)


def _parse_all(parse: Callable[[Any], Iterable[T]], part: object) -> list[T]:
    return list(parse(part))


def _notes(pairs: list[tuple[object, T]]) -> list[T]:
    return [note for _, note in pairs]


def _block_at(index: int, pairs: list[tuple[object, object]]) -> object:
    return pairs[index][0]


@contextmanager
def connect(scheduler: str) -> Iterator[DaskEngine]:
    """Connect to a Dask scheduler, wait for a worker, and yield an engine."""
    try:
        client = dask.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise DataError(
            f"No Dask scheduler answers at {scheduler}. Start one with `dask scheduler`, and give --scheduler the "
            "address that it prints, such as tcp://HOST:8786."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise DataError(f"The Dask scheduler has no workers. Start one with `dask worker {scheduler}`.") from None
        yield DaskEngine(client)
