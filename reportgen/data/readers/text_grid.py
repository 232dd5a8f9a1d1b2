"""The text under a delimited file's header, in chunks and in rows."""

import codecs
import math
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from reportgen.data.arrow import bytes_match
from reportgen.data.readers.extent.grid import Columns, Row
from reportgen.data.readers.quoting import last_line_end, last_row_end, split_cells, split_records
from reportgen.data.readers.table import reading

MAX_PART_BYTES = 32 * 2**20
_CHUNK_BYTES = 2**18
_LONG_BYTES, _STRETCHES = 2**23, 2
_OVERLAP = 100  # bytes, so that no word is lost at a cut
_ROWS_AT_FAR_ENDS = 50  # of a long table, whose ends cannot show its means anyway
_COMPRESSION = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}


def open_bytes(path: Path) -> Any:
    return pa.input_stream(path, _COMPRESSION.get(path.suffix.lower()))


def open_as_utf8(path: Path, encoding: str) -> Any:
    """Where pyarrow need neither decompress nor decode, the stream can seek."""
    return pa.transcoding_input_stream(open_bytes(path), codecs.lookup(encoding).name.removesuffix("-sig"), "utf-8")


@dataclass(frozen=True)
class TextGrid:
    path: Path
    encoding: str
    separator: str
    start: int  # of the rows, in the text as UTF-8
    header_row: int

    def chunks(self, size: int) -> Iterator[tuple[bytes, range | None]]:
        """Of about `size` bytes, ending with a row. Only a plain UTF-8 file also says where each stands."""
        with reading(self.path), open_as_utf8(self.path, self.encoding) as stream:
            stream.read(start := self.start)
            rest = b""
            while fresh := stream.read(size):
                chunk = rest + fresh if rest else fresh
                end = last_row_end(chunk, self.separator) if len(fresh) == size else len(chunk)
                if not end and len(chunk) > MAX_PART_BYTES:  # a quote that never closes, which parsing reports
                    end = last_line_end(chunk) or len(chunk)
                if end:
                    yield chunk[:end], range(start, start + end) if stream.seekable() else None
                start, rest = start + end, chunk[end:]
            if rest:
                yield rest, None

    def places(self, size: int) -> Iterator[range]:
        """Where a plain UTF-8 file has its chunks, found without copying them."""
        buffer, start = bytearray(size), self.start
        with reading(self.path), self.path.open("rb") as file:
            while file.seek(start) and (count := file.readinto(buffer)):
                end = last_row_end(buffer, self.separator) if count == len(buffer) else count
                if not end and count <= MAX_PART_BYTES:
                    buffer = bytearray(2 * count)
                    continue
                yield range(start, start := start + (end or last_line_end(buffer) or count))

    @property
    def is_plain(self) -> bool:
        with reading(self.path), open_as_utf8(self.path, self.encoding) as stream:
            return bool(stream.seekable())

    def rows(self, wanted: Collection[int] | None = None) -> Iterator[Row]:
        chunks = self.chunks(8 * _CHUNK_BYTES)
        records = (record for text, _ in chunks for record in split_records(text, self.separator))
        numbered = enumerate(records, self.header_row + 1)
        if wanted is None:
            return self._filled(numbered)
        needed = islice(numbered, max(0, max(wanted, default=0) - self.header_row))
        return self._filled(pair for pair in needed if pair[0] in wanted)

    def batches(self) -> Iterator[Columns]:
        rows = self.rows()
        while some := list(islice(rows, 20_000)):
            yield Columns.of(some)

    def ends(self, count: int) -> list[Row]:
        first, last = self._first_and_last_text
        records = split_records(first, self.separator)
        if last:
            count = min(count, _ROWS_AT_FAR_ENDS)
            records = records[:-1][: 2 * count] + split_records(last, self.separator)[1:]
        # Spreadsheets often leave many rows of nothing but separators at the end.
        blank = b" \r\n" + self.separator.encode()
        head = list(islice((n for n, record in enumerate(records) if record.strip(blank)), count))
        from_the_end = range(len(records) - 1, max(head, default=len(records)), -1)
        tail = list(islice((n for n in from_the_end if records[n].strip(blank)), count))
        return list(self._filled((n, records[n]) for n in head + tail[::-1]))

    def mentions(self, pattern: str) -> bool:
        """A long plain file is searched in stretches, side by side, since nothing else can start meanwhile."""
        size = self.path.stat().st_size
        if size < _LONG_BYTES or not self.is_plain:
            return self._stretch_mentions(pattern, self.start, math.inf)
        ends = np.linspace(self.start, size, _STRETCHES + 1).astype(int).tolist()
        with ThreadPoolExecutor(_STRETCHES) as pool:
            return any(pool.map(partial(self._stretch_mentions, pattern), ends[:-1], ends[1:]))

    def _stretch_mentions(self, pattern: str, start: int, end: float) -> bool:
        with reading(self.path), open_as_utf8(self.path, self.encoding) as stream:
            (stream.seek if stream.seekable() else stream.read)(start)
            words = b""
            while start < end + _OVERLAP and (text := stream.read(_CHUNK_BYTES)):
                start += len(text)
                if len(words := words + _words(text)) > _CHUNK_BYTES:
                    if bytes_match(words, pattern):
                        return True
                    words = words[-_OVERLAP:]
        return bytes_match(words, pattern)

    @cached_property
    def _first_and_last_text(self) -> tuple[bytes, bytes]:
        """Each may be cut off inside a row. A short table has only the first."""
        with reading(self.path), open_as_utf8(self.path, self.encoding) as stream:
            stream.read(self.start)
            first, last = stream.read(2 * _CHUNK_BYTES), b""
            if stream.seekable():
                stream.seek(max(stream.tell(), stream.size() - _CHUNK_BYTES))
            while text := stream.read(_CHUNK_BYTES):
                last = last[-_CHUNK_BYTES:] + text
        return (first, last) if len(last) >= _CHUNK_BYTES else (first + last, b"")

    def _filled(self, records: Iterable[tuple[int, bytes]]) -> Iterator[Row]:
        for number, record in records:
            if any(cells := [cell.strip() for cell in split_cells(record, self.separator, "replace")]):
                yield Row(number, cells)


def _words(text: bytes) -> bytes:
    """Each run of letters, with the byte after it. Most of a table is digits, which need no searching."""
    codes = np.frombuffer(text, np.uint8)
    if codes.max() < ord("A"):
        return text[:1]
    kept = codes >= ord("A")
    if 3 * np.count_nonzero(kept) > len(codes):
        return text
    return codes[:1].tobytes() + np.compress(kept[1:] | kept[:-1], codes[1:]).tobytes()
