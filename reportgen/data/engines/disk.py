"""Stores a table's blocks between passes: in memory up to a budget, and then on disk."""

import mmap
import pickle
import tempfile
import threading
import weakref
from dataclasses import dataclass
from typing import IO

from reportgen.errors import DataError

MEMORY_BUDGET = 150 * 2**20
_ALIGNMENT = 64


class Store:
    """Keeps blocks in memory, and spills those past the budget to a temporary file.

    The file has no name, so nobody else can open it, and it is gone even after a kill.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._held = 0
        self._file: IO[bytes] | None = None

    def put(self, block: object) -> object:
        """Store a block, and return its handle: the block itself, or a `Spilled` if it was written to disk."""
        # Protocol 5 hands over the arrays' own memory, so nothing is copied on the way out or back.
        buffers: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(block, protocol=5, buffer_callback=buffers.append)
        pieces = [memoryview(outline), *(buffer.raw() for buffer in buffers)]
        with self._lock:
            self._held += sum(piece.nbytes for piece in pieces)
            if self._held <= MEMORY_BUDGET:
                return block
            try:
                return self._write(pieces)
            except OSError as error:
                raise DataError(
                    f"The data do not fit in memory, and cannot be put in the temporary folder: {error.strerror}. "
                    "Free some space there, or set TMPDIR to a folder that has more."
                ) from None

    def _write(self, pieces: list[memoryview]) -> "Spilled":
        if self._file is None:
            self._file = tempfile.TemporaryFile(prefix="reportgen-")  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        file = self._file
        start = file.seek(-file.tell() % mmap.ALLOCATIONGRANULARITY, 1)
        spans = []
        for piece in pieces:
            file.write(bytes(-file.tell() % _ALIGNMENT))
            spans.append(slice(file.tell() - start, file.tell() - start + piece.nbytes))
            file.write(piece)
        file.flush()
        return Spilled(self, file.fileno(), start, spans)


@dataclass(frozen=True)
class Spilled:
    """A handle to a block on disk, which `load` maps back into memory."""

    store: Store  # keeps the file open
    descriptor: int
    start: int
    spans: list[slice]

    def load(self) -> object:
        view = memoryview(mmap.mmap(self.descriptor, self.spans[-1].stop, access=mmap.ACCESS_READ, offset=self.start))
        outline, *buffers = (view[span] for span in self.spans)
        return pickle.loads(outline, buffers=buffers)
