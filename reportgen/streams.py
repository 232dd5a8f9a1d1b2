"""Sets up standard output and error for the command line, as UTF-8 streams that tolerate a closed pipe."""

import errno
import io
import os
import sys
from typing import Any, TextIO


class _Pipe(io.FileIO):
    """An output stream that discards writes once a reader such as `head` has gone, so the command can finish."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows reports a closed pipe as EINVAL
                raise
            return len(data)


def prepare_streams() -> None:
    sys.stdout = _prepared(sys.stdout, 1)
    sys.stderr = _prepared(sys.stderr, 2)


def _prepared(stream: TextIO | None, descriptor: int) -> TextIO:
    if stream is None:  # closed by the caller: the next file to be opened would take its number
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    elif isinstance(stream, io.TextIOWrapper) and stream.isatty():
        stream.reconfigure(encoding="utf-8", errors="replace")
        return stream
    pipe = io.BufferedWriter(_Pipe(descriptor, "w", closefd=False))
    return io.TextIOWrapper(pipe, encoding="utf-8", errors="replace", line_buffering=True)
