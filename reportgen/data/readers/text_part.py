"""Splits a part of a delimited file into columns, with pyarrow where it can, and otherwise with the `csv` module."""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from reportgen.data.arrow import Array, is_numeric, select, text_array, to_floats
from reportgen.data.readers.extent.grid import filled_rows
from reportgen.data.readers.quoting import end_of_sound_rows
from reportgen.data.readers.table import Batch, Request, RowError, reading
from reportgen.data.wording import quote

_PIECE_BYTES = 2**18  # fits the processor's cache


def _split_rows(text: bytes, separator: str, errors: str) -> Iterator[list[str]]:
    """Split text into rows of cells. `errors` is the `bytes.decode` handler for bytes that are not UTF-8."""
    lines: Iterable[str] = io.StringIO(text.decode(errors=errors), newline="")
    if separator == " ":
        lines = (line.rstrip(" \r\n") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _has_leading_zero(text: bytes, separator: str) -> bool:
    """Return whether any cell starts with a zero and another digit. The search takes a few percent of a parse."""
    codes = np.frombuffer(text, np.uint8)
    for start in range(0, len(codes), _PIECE_BYTES):
        piece = codes[start : start + _PIECE_BYTES + 2]
        before = piece[:-2]
        opens_a_cell = (before <= ord('"')) | (before == ord(separator))  # a line end, a space or a quote
        if (opens_a_cell & (piece[1:-1] == ord("0")) & (piece[2:] - ord("0") < 10)).any():
            return True
    return text[:1] == b"0" and text[1:2].isdigit()


def read_with_arrow(text: bytes, separator: str, width: int, request: Request) -> list[Array] | None:
    """Return the requested columns of rows of `width` cells, or None if pyarrow refuses them or would misread them."""
    # pyarrow takes spaces before a quote for text, and each of several spaces for a separator.
    has_quotes = b'"' in text
    if not text or separator == " " or (has_quotes and f'{separator} "'.encode() in text):
        return None
    types = {str(index): pa.float64() if index in request.numeric else pa.string() for index in request.positions}
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text),
            pyarrow.csv.ReadOptions(column_names=list(map(str, range(width))), use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=has_quotes, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=["", *request.markers],
                decimal_point=request.decimal or "\x01",  # with no mark settled, neither may pass
            ),
        )
    except pa.ArrowInvalid:
        return None
    return [table[name].combine_chunks() for name in types]


class Dialect(NamedTuple):
    """A delimited file's separator, and the number of cells in its header."""

    separator: str
    named_width: int  # up to the last column that has a name
    width: int


@dataclass(frozen=True)
class TextPart:
    """Some whole rows of a delimited file."""

    path: Path
    dialect: Dialect
    content: bytes | range  # the text as UTF-8, or its byte range in the file

    def read(self, request: Request) -> Iterator[Batch]:
        with reading(self.path):
            text = self._bytes()
            if request.may_be_codes and _has_leading_zero(text, self.dialect.separator):
                request = replace(request, numeric=request.numeric - request.may_be_codes)
            batch = self._read_plain(text, request) or self._read_untidy(text, request)
            if b'"' in text:
                self._check_quotes(text, batch)
        yield batch

    def _bytes(self) -> bytes:
        if isinstance(self.content, bytes):
            text = self.content
        else:
            with self.path.open("rb") as file:
                file.seek(self.content.start)
                text = file.read(len(self.content))
        return text if text.endswith((b"\n", b"\r")) or not text else text + b"\n"

    def _read_plain(self, text: bytes, request: Request) -> Batch | None:
        """Read the requested columns, with pyarrow converting numbers. Return None if any cell needs a closer look."""
        separator, named_width, width = self.dialect
        columns = read_with_arrow(text, separator, width, request) if named_width == width else None
        if not columns or not (filled := filled_rows(columns)).all():
            return None
        if any(is_numeric(cells) and (~np.isfinite(to_floats(cells))).sum() > cells.null_count for cells in columns):
            return None
        return Batch(len(filled), dict(zip(request.positions, columns, strict=True)))

    def _read_untidy(self, text: bytes, request: Request) -> Batch:
        """Read every column as text, and drop the empty rows, which only the whole row reveals."""
        separator, _, width = self.dialect
        every_column = Request(tuple(range(width)))
        columns = read_with_arrow(text, separator, width, every_column) or self._row_by_row(text, request)
        filled = filled_rows(columns)
        wanted = {position: select(columns[position], filled) for position in request.positions}
        return Batch(int(filled.sum()), wanted, int((~filled).sum()))

    def _row_by_row(self, text: bytes, request: Request) -> list[Array]:
        """Split the text with the `csv` module, which takes the rows of unequal length that pyarrow refuses."""
        width, rows, number = self.dialect.width, [], 0
        for row in _split_rows(text, self.dialect.separator, "surrogateescape"):
            if any(map(str.strip, row)):
                number += 1
                self._check_length(row, number)
            rows.append(row[:width] + [""] * (width - len(row)))
        columns = list(zip(*rows, strict=True)) or [()] * width
        for position in request.positions:
            "".join(columns[position]).encode()  # fails on bytes that were not UTF-8
        return [text_array(cells) for cells in columns]

    def _check_length(self, row: list[str], number: int) -> None:
        """Raise at a row with too many or too few cells, whose values would be misplaced. A single cell is a note."""
        dialect = self.dialect
        if any(map(str.strip, row[dialect.width :])) or 1 < len(row) < dialect.named_width:
            raise RowError(
                number,
                f"has {len(row)} cells, and the header {dialect.named_width}: {quote(dialect.separator.join(row))}. "
                "If the file was cut into cells wrongly, set `data.separator` or `data.header_row`.",
            )

    def _check_quotes(self, text: bytes, batch: Batch) -> None:
        """Raise at a quote that is never closed, after which pyarrow would silently drop rows."""
        last_line = text[max(text.rfind(b"\n", 0, -2), 0) :]
        one_line_each = text.count(b"\n") == batch.count + batch.empty_rows and last_line.count(b'"') % 2 == 0
        if not one_line_each and (end := end_of_sound_rows(text, self.dialect.separator)) < len(text):
            before = _split_rows(text[:end], self.dialect.separator, "replace")
            raise RowError(
                1 + sum(any(map(str.strip, row)) for row in before),
                f"opens a quote that is not closed: {quote(text[end : end + 200].decode(errors='replace'))}.",
            )
