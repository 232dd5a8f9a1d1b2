"""CSV and its kin: finding how a file is laid out, and cutting it into parts."""

import codecs
import csv
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import pyarrow as pa

from reportgen.data.readers.header import ROWS_SEARCHED, count_filled, count_numbers, find_header
from reportgen.data.readers.quoting import last_row_end
from reportgen.data.readers.table import FileLayout, Table, block_rows, named, reading
from reportgen.data.readers.text_part import Dialect, TextPart, split_rows
from reportgen.data.wording import quote
from reportgen.errors import DataError
from reportgen.progress import track
from reportgen.spec.models import Data

HEAD_BYTES = 2**20
SAMPLE_BYTES = 2**16
MAX_PART_BYTES = 32 * 2**20
SEPARATORS = "\t;|,"  # in order of preference: a comma is the likeliest to stand inside a cell
_ENCODINGS = {"utf_8": "utf-8", "utf_16": "utf-16", "cp1252": "windows-1252"}


def open_delimited(path: Path, data: Data) -> Table:
    path = path.absolute()
    encoding = data.encoding or _detect_encoding(path)
    with _open_as_utf8(path, encoding) as stream:
        head = stream.read(HEAD_BYTES)
    whole = len(head) < HEAD_BYTES
    start = len(head) - len(head.removeprefix(codecs.BOM_UTF8))
    text = head[start:].decode(errors="surrogateescape")
    if "\0" in text:
        raise DataError(f"{path.name} is not a text table. Give it its format's suffix, or set `data.encoding`.")
    separator = data.separator or _detect_separator(text)
    if not separator.isascii() or separator in '"\r\n\0':
        raise DataError(f'{quote(separator)} cannot separate cells. Set `data.separator` to one such as ";" or `tab`.')
    rows, ends = _first_rows(text, separator, max(ROWS_SEARCHED, data.header_row or 0))
    header_row = find_header(path.name, rows, data.header_row)
    start += len(text[: ends[header_row - 1]].encode(errors="surrogateescape"))
    header = named([cell.encode(errors="surrogateescape").decode() for cell in rows[header_row - 1]])
    padded = separator != " " and f'{separator} "' in text
    dialect = Dialect(separator, max(header) + 1, len(rows[header_row - 1]), padded)

    body = head[start:]
    sample = body if whole and len(body) <= SAMPLE_BYTES else body[: last_row_end(body[:SAMPLE_BYTES], separator)]
    row_bytes = len(body) / max(1, body.count(b"\n"), body.count(b"\r"))
    size = max(1, min(int(row_bytes * block_rows(dialect.width)), MAX_PART_BYTES))
    return Table(
        path.name,
        FileLayout("csv", separator, encoding, header_row),
        header,
        sample=TextPart(path, dialect, sample),
        parts=lambda: track(_cut(path, encoding, dialect, start, size), "Reading", 1 + path.stat().st_size // size),
    )


def _detect_encoding(path: Path) -> str:
    with pa.input_stream(path) as stream:
        head = stream.read(HEAD_BYTES + 1)
    # A sample must end between two characters: at an even place for UTF-16, and before ASCII for UTF-8.
    end = next((end for end in range(HEAD_BYTES, 0, -2) if end >= len(head) or head[end] < 0x80), 0)
    matches = charset_normalizer.from_bytes(head[:end], cp_isolation=list(_ENCODINGS), threshold=100)
    # The library ranks by how much a text looks like prose, which can put Windows-1252 before valid UTF-8.
    possible = {codec for match in matches for codec in match.could_be_from_charset}
    return next((name for codec, name in _ENCODINGS.items() if codec in possible), "utf-8")


def _open_as_utf8(path: Path, encoding: str) -> Any:
    """pyarrow decompresses by suffix. Where it need neither decompress nor decode, the stream can seek."""
    codec = codecs.lookup(encoding).name.removesuffix("-sig")
    return pa.transcoding_input_stream(pa.input_stream(path), codec, "utf-8")


def _first_rows(text: str, separator: str, count: int) -> tuple[list[list[str]], list[int]]:
    """The rows, and where in the text each ends."""
    lines = io.StringIO(text, newline="")
    rows, ends = [], []
    with suppress(csv.Error):  # a fault further down is reported with its row, when that is parsed
        for row in islice(split_rows(lines, separator), count):
            rows.append(row)
            ends.append(lines.tell())
    return rows, ends


def _detect_separator(text: str) -> str:
    """The one that cuts the most rows into equally many cells."""

    def regularity(separator: str) -> int:
        rows = [row for row in _first_rows(text, separator, ROWS_SEARCHED)[0] if len(row) > 1]
        # Rows of nothing but numbers have no header: those are decimal commas.
        if not any(count_numbers(row) < count_filled(row) for row in rows):
            return 0
        return max(Counter(map(len, rows)).values())

    scores = {separator: regularity(separator) for separator in SEPARATORS if separator in text}
    if not any(scores.values()):
        return ";" if "," in text else ","  # a single column
    return max(scores, key=scores.__getitem__)


def _cut(path: Path, encoding: str, dialect: Dialect, start: int, size: int) -> Iterator[TextPart]:
    """Parts of about `size` bytes that end with a row. Only a plain UTF-8 file can be read again from an offset."""
    with reading(path), _open_as_utf8(path, encoding) as stream:
        stream.read(start)
        rest = b""
        while fresh := stream.read(size):
            chunk = rest + fresh if rest else fresh
            end = last_row_end(chunk, dialect.separator) if len(fresh) == size else len(chunk)
            if not end and len(chunk) > MAX_PART_BYTES:
                end = len(chunk)  # a quote that never closes, which parsing reports
            if end and stream.seekable():
                yield TextPart(path, dialect, range(start, start + end))
                start = stream.seek(start + end)
                rest = b""
                continue
            if end:
                yield TextPart(path, dialect, chunk[:end])
            rest = chunk[end:]
        if rest:
            yield TextPart(path, dialect, rest)
