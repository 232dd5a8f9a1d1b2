"""Reads the text under a delimited file's header, in chunks and in numbered rows."""

import codecs
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from reportgen.data.arrow import bytes_match
from reportgen.data.readers.extent.grid import Row, RowBatch
from reportgen.data.readers.quoting import last_line_end, last_row_end, split_cells, split_records
from reportgen.data.readers.table import Request, reading
from reportgen.data.readers.text_part import read_with_arrow

MAX_PART_BYTES = 32 * 2**20
_CHUNK_BYTES = 2**18
_COMPRESSION = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}


def open_bytes(path: Path) -> Any:
    """Open a file as a stream of bytes, which is decompressed if its suffix is one such as .gz."""
    return pa.input_stream(path, _COMPRESSION.get(path.suffix.lower()))


def open_as_utf8(path: Path, encoding: str) -> Any:
    """Open a file as a stream of UTF-8. The stream can seek only if it needs no decompressing or transcoding."""
    return pa.transcoding_input_stream(open_bytes(path), codecs.lookup(encoding).name.removesuffix("-sig"), "utf-8")


@dataclass(frozen=True)
class TextGrid:
    """The `Grid` of a delimited text file."""

    path: Path
    encoding: str
    separator: str
    start: int  # the offset of the first row under the header, in the text as UTF-8
    header_row: int

    def chunks(self, size: int) -> Iterator[tuple[memoryview, range | None]]:
        """Yield whole rows in chunks of about `size` bytes, each with its byte range if the file is plain UTF-8.

        Each chunk overwrites the one before, since getting fresh memory takes longer than reading into it.
        """
        with reading(self.path), open_as_utf8(self.path, self.encoding) as stream:
            stream.read(start := self.start)
            buffer, rest = bytearray(min(size, stream.size()) if stream.seekable() else size), 0
            while filled := rest + stream.readinto(memoryview(buffer)[rest:]):
                end = last_row_end(buffer, self.separator) if filled == len(buffer) else filled
                if not end and filled > MAX_PART_BYTES:  # a quote that never closes, which parsing reports
                    end = last_line_end(buffer) or filled
                if end:
                    yield memoryview(buffer)[:end], range(start, start + end) if stream.seekable() else None
                    buffer[: filled - end] = buffer[end:filled]
                else:
                    buffer = buffer + bytes(size)
                start, rest = start + end, filled - end

    def rows(self, wanted: Collection[int] | None = None) -> Iterator[Row]:
        records = (record for text in self._texts() for record in split_records(text, self.separator))
        numbered = enumerate(records, self.header_row + 1)
        if wanted is None:
            return self._split(numbered)
        needed = islice(numbered, max(0, max(wanted, default=0) - self.header_row))
        return self._split(pair for pair in needed if pair[0] in wanted)

    def batches(self) -> Iterator[RowBatch]:
        first = self.header_row + 1
        for text in self._texts():
            records = split_records(text, self.separator)
            width = max(1, len(split_cells(records[0], self.separator, "replace")))
            cells = read_with_arrow(text, self.separator, width, Request(tuple(range(width))))
            if cells and len(cells[0]) == len(records):
                yield RowBatch(first + np.arange(len(records)), cells).filled()
            else:  # rows of unequal length, or a stray quote
                yield RowBatch.of(list(self._split(enumerate(records, first))))
            first += len(records)

    def ends(self, count: int) -> list[Row]:
        first, last = self._first_and_last_text()
        records = split_records(first, self.separator)
        if last:
            records = records[:-1][: 2 * count] + split_records(last, self.separator)[1:]
        # Spreadsheets often leave many rows of nothing but separators at the end.
        blank = b" \r\n" + self.separator.encode()
        head = list(islice((n for n, record in enumerate(records) if record.strip(blank)), count))
        from_the_end = range(len(records) - 1, max(head, default=len(records)), -1)
        tail = list(islice((n for n in from_the_end if records[n].strip(blank)), count))
        return list(self._split((n, records[n]) for n in head + tail[::-1]))

    def mentions(self, pattern: str) -> bool:
        edge = rf"[\x{ord(self.separator):02x}\r\n]"
        pattern = pattern.replace(r"\A", f"(?:^|{edge})").replace(r"\z", f"(?:$|{edge})")
        return any(_has_words(text) and bytes_match(text, pattern) for text, _ in self.chunks(8 * _CHUNK_BYTES))

    def _texts(self) -> Iterator[bytes]:
        return (bytes(text) for text, _ in self.chunks(8 * _CHUNK_BYTES))

    def _first_and_last_text(self) -> tuple[bytes, bytes]:
        """Return the text at the table's start and at its end, cut at any byte. A short table is all in the first."""
        with reading(self.path), open_as_utf8(self.path, self.encoding) as stream:
            stream.read(self.start)
            first, last = stream.read(2 * _CHUNK_BYTES), b""
            if stream.seekable():
                stream.seek(max(stream.tell(), stream.size() - _CHUNK_BYTES))
            while text := stream.read(_CHUNK_BYTES):
                last = last[-_CHUNK_BYTES:] + text
        return (first, last) if len(last) >= _CHUNK_BYTES else (first + last, b"")

    def _split(self, records: Iterable[tuple[int, bytes]]) -> Iterator[Row]:
        """Split numbered records into trimmed cells, and yield the rows that are not empty."""
        for number, record in records:
            if any(cells := [cell.strip() for cell in split_cells(record, self.separator, "replace")]):
                yield Row(number, cells)


def _has_words(text: memoryview) -> bool:
    """Return whether text has a letter other than those of 1e-5 and NA. That is ten times as quick as a search."""
    codes = np.frombuffer(text, np.uint8)
    for start in range(0, len(codes), _CHUNK_BYTES):
        at = start + np.flatnonzero(codes[start : start + _CHUNK_BYTES] >= ord("A"))
        letters, following = codes[at], codes.take(at + 1, mode="clip")
        if len(at) and not (np.isin(letters, list(b"eEA")) | ((letters == ord("N")) & (following == ord("A")))).all():
            return True
    return False
