"""The text under a delimited file's header, in chunks and in rows."""

import codecs
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from reportgen.data.arrow import bytes_match
from reportgen.data.readers.extent.grid import Row
from reportgen.data.readers.quoting import last_line_end, last_row_end, split_cells, split_records
from reportgen.data.readers.table import reading

MAX_PART_BYTES = 32 * 2**20
_CHUNK_BYTES = 2**18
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

    def rows(self, wanted: Callable[[int], bool] | None = None) -> Iterator[Row]:
        chunks = self.chunks(8 * _CHUNK_BYTES)
        records = (record for text, _ in chunks for record in split_records(text, self.separator))
        numbered = enumerate(records, self.header_row + 1)
        return self._filled(pair for pair in numbered if wanted is None or wanted(pair[0]))

    def ends(self, count: int) -> list[Row]:
        first, last = self._first_and_last_text
        records = split_records(first, self.separator)
        if last:
            records = records[:-1][:count] + split_records(last, self.separator)[1:]
        # Spreadsheets often leave many rows of nothing but separators at the end.
        numbered = [pair for pair in enumerate(records) if pair[1].strip(b" \r\n" + self.separator.encode())]
        return list(self._filled(numbered[:count] + numbered[count:][-count:]))

    def mentions(self, pattern: str) -> bool:
        with reading(self.path), open_as_utf8(self.path, self.encoding) as stream:
            stream.read(self.start)
            before = b""
            while text := stream.read(_CHUNK_BYTES):
                if bytes_match(text, pattern) or bytes_match(before[-50:] + text[:50], pattern):
                    return True
                before = text
        return False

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
