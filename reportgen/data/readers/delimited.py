"""Opens CSV and other delimited text, and cuts it into parts."""

import codecs
from collections.abc import Iterator
from pathlib import Path

from reportgen.data.readers.encoding import detect_encoding
from reportgen.data.readers.extent.finder import find_extent
from reportgen.data.readers.extent.grid import Extent
from reportgen.data.readers.quoting import last_row_end, split_records
from reportgen.data.readers.table import FileLayout, Table, block_rows, named
from reportgen.data.readers.text_grid import MAX_PART_BYTES, TextGrid, open_as_utf8
from reportgen.data.readers.text_head import read_head
from reportgen.data.readers.text_part import TextPart
from reportgen.errors import DataError
from reportgen.progress import track
from reportgen.spec.models import Data

HEAD_BYTES = 2**20
SAMPLE_BYTES = 2**16


def open_delimited(path: Path, data: Data) -> Table:
    """Open a text file: find its encoding, separator and header, and the rows under it that are not data."""
    path = path.absolute()
    encoding = data.encoding or detect_encoding(path)
    with open_as_utf8(path, encoding) as stream:
        first = stream.read(HEAD_BYTES)
    text = first.removeprefix(codecs.BOM_UTF8)
    if b"\0" in text:
        raise DataError(
            f"{path.name} has NUL bytes, which text does not. If it is in another format, give it that suffix. "
            "If it is UTF-16, set `data.encoding: utf-16-le`."
        )
    header, header_end, dialect = read_head(path.name, text, data)
    body = text[header_end:]
    grid = TextGrid(path, encoding, dialect.separator, len(first) - len(body), header.last_row)
    extent = find_extent(path.name, grid, dialect.named_width, data)

    whole = len(first) < HEAD_BYTES and len(body) <= SAMPLE_BYTES
    sample = body if whole else body[: last_row_end(body[:SAMPLE_BYTES], dialect.separator)]
    sample = _data_rows(split_records(sample, dialect.separator), header.last_row + 1, extent)
    row_bytes = len(body) / max(1, body.count(b"\n"), body.count(b"\r"))
    size = max(1, min(int(row_bytes * block_rows(dialect.width)), MAX_PART_BYTES))

    def parts() -> Iterator[TextPart]:
        return (TextPart(path, dialect, content) for content in _contents(grid, size, extent))

    return Table(
        path.name,
        FileLayout("csv", dialect.separator, encoding, header.rows),
        named(header.names),
        sample=TextPart(path, dialect, sample),
        parts=lambda: track(parts(), "Reading", 1 + path.stat().st_size // size),
        grid=grid,
        extent=extent,
        encoding_guessed=not data.encoding and not encoding.startswith("utf"),
        other_rows=header.other_rows,
        header_pair=header.pair,
    )


def _contents(grid: TextGrid, size: int, extent: Extent) -> Iterator[bytes | range]:
    """Cut a text file into chunks of about `size` bytes, and yield each one's text without the rows that are not data.

    A chunk that can be read again from the file unchanged is yielded as its byte range.
    """
    number = grid.header_row + 1
    for text, byte_range in grid.chunks(size):
        records = [] if extent.is_whole else split_records(bytes(text), grid.separator)
        if any(map(extent.excludes, range(number, number + len(records)))):
            yield _data_rows(records, number, extent)
        else:
            yield byte_range or bytes(text)
        number += len(records)


def _data_rows(records: list[bytes], first_number: int, extent: Extent) -> bytes:
    return b"".join(record for number, record in enumerate(records, first_number) if not extent.excludes(number))
