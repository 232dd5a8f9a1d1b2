"""Finds where rows end in delimited text, given that a quoted cell may hold line ends."""

import csv
import io
import re
from functools import cache
from typing import NamedTuple

_TAIL = 2**12  # bytes before the last quote, in which a place outside quotes is sought

csv.field_size_limit(2**30)


class _Patterns(NamedTuple):
    sound_rows: re.Pattern[bytes]
    record: re.Pattern[bytes]
    outside_quotes: re.Pattern[bytes]


@cache
def _patterns(separator: str) -> _Patterns:
    """Return the patterns of a run of well-quoted rows, of any one row, and of a place outside quotes."""
    edge = re.escape(separator) + r"\r\n"
    one_line = r'"(?:[^"\r\n]++|"")*+"'
    # Over several lines, the closing quote must end the cell, or two stray quotes would swallow the rows between.
    many_lines = rf'"(?:[^"]++|"")*+"(?= *[{edge}])'
    literal = rf'(?<=[^{edge}])"'
    row = rf'(?:[^"\r\n]++|{literal}|{one_line}|{many_lines})*+'
    record = rf"(?:{row}|[^\r\n]*+)(?:\r\n|[\r\n])"
    # A lone quote after ordinary text either closes a cell or is a literal, so what follows is outside quotes.
    outside = rf'[^"{edge}]"(?=[{edge}])'
    return _Patterns(*(re.compile(pattern.encode()) for pattern in (rf"(?:{row}[\r\n])*+", record, outside)))


def split_records(text: bytes, separator: str) -> list[bytes]:
    """Split text into rows, each with its line end. A row with an unclosed quote ends with its line."""
    if b'"' not in text:
        return text.splitlines(keepends=True)
    if text.endswith((b"\n", b"\r")):
        return _patterns(separator).record.findall(text)
    *whole, last = _patterns(separator).record.findall(text + b"\n")
    return [*whole, last[:-1]]


def split_cells(record: bytes, separator: str, errors: str) -> list[str]:
    """Split one row into cells. `errors` is the `bytes.decode` handler for bytes that are not UTF-8."""
    line = record.decode(errors=errors).rstrip(" \r\n" if separator == " " else "\r\n")
    if '"' not in line and separator != " ":
        return line.split(separator) if line else []
    return next(csv.reader(io.StringIO(line, newline=""), delimiter=separator, skipinitialspace=True), [])


def end_of_sound_rows(text: bytes | bytearray, separator: str, start: int = 0) -> int:
    """Return the offset where the last whole row ends, or where the first row with an unclosed quote begins."""
    match = _patterns(separator).sound_rows.match(text, start)
    return match.end() if match else start


def last_line_end(text: bytes | bytearray) -> int:
    """Return the offset after the last line end, or 0. A final CR does not count, since an LF may follow it."""
    newline = text.rfind(b"\n")
    return max(newline, text.rfind(b"\r", newline + 1, -1)) + 1


def last_row_end(text: bytes | bytearray, separator: str) -> int:
    """Return the offset after the last whole row, or 0, in text that starts with a row and may be cut anywhere."""
    last_quote = text.rfind(b'"')
    if last_quote < 0:
        return last_line_end(text)
    if text.endswith(b"\r"):  # perhaps half of a line end
        text = text[:-1]
    outside = _patterns(separator).outside_quotes.search(text, max(0, last_quote - _TAIL))
    if outside and (end := end_of_sound_rows(text, separator, outside.end())) > outside.end():
        return end
    return end_of_sound_rows(text, separator)
