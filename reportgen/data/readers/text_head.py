"""Finds the separator and the header from the first lines of delimited text."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from reportgen.data.readers.extent.header import (
    ROWS_SEARCHED,
    HeaderRows,
    count_filled,
    count_numbers,
    find_header,
    listed_rows,
)
from reportgen.data.readers.quoting import split_cells, split_records
from reportgen.data.readers.table import named
from reportgen.data.readers.text_part import Dialect
from reportgen.data.wording import quote
from reportgen.errors import DataError
from reportgen.spec.models import Data

SEPARATORS = "\t;|,"  # in order of preference: a comma is the likeliest to stand inside a cell

Cells = list[str]


def read_head(name: str, text: bytes, data: Data) -> tuple[HeaderRows, int, Dialect]:
    """Return the header in a file's first bytes, the offset at which it ends, and how rows are split into cells.

    The separator and the header's row are detected, unless the spec gives them.
    """
    separator = data.separator or _detect_separator(text)
    if not separator.isascii() or separator in '"\r\n\0':
        raise DataError(f'{quote(separator)} cannot separate cells. Set `data.separator` to one such as ";" or `tab`.')
    records = split_records(text, separator)
    comments = _count_comments(records, separator)
    rows = _cells(records[: ROWS_SEARCHED + max([comments, *listed_rows(data.header_row)])], separator)
    header = find_header(name, rows, data.header_row, comments)
    row = header.last_row
    names = [cell.encode(errors="surrogateescape").decode() for cell in header.names]
    under = [cells for cells in rows[row:] if count_filled(cells) > 1]
    if separator == " " and names[0] == "#":
        names = names[1:]
    if _has_row_names(names, under, separator, quoted=all(record[:1] == b'"' for record in records[row : row + 2])):
        names = ["", *names]
    if not named(names):
        raise DataError(f"{name} has no column names in row {row}. Set `data.header_row` to the row that has them.")
    dialect = Dialect(separator, max(named(names)) + 1, len(names))
    return replace(header, names=names), sum(map(len, records[:row])), dialect


def _cells(records: Sequence[bytes], separator: str) -> list[Cells]:
    return [split_cells(record, separator, "surrogateescape") for record in records]


def _count_comments(records: Sequence[bytes], separator: str) -> int:
    """Count the leading lines that start with # or are empty, less a last one that is the header, as NumPy writes."""
    count = next((n for n, record in enumerate(records) if record.strip() and not record.startswith(b"#")), 0)
    if not count:
        return 0
    last, after = _cells(records[count - 1 : count + 1], separator)
    mark_is_a_cell = separator == " " and last[:1] == ["#"]
    has_the_rows_width = len(last) - mark_is_a_cell == len(after) > 1
    is_header = has_the_rows_width and (count_numbers(after) > 0 or last[0] == "#")
    return count - is_header


def _has_row_names(names: Cells, rows: Sequence[Cells], separator: str, *, quoted: bool) -> bool:
    """Return whether each row starts with a name for which the header has no cell, as R's write.table gives.

    Between commas, a decimal comma also gives a cell too many, so there the names must be in quotes.
    """
    longer = [cells for cells in rows if len(cells) == len(names) + 1]
    if len(longer) < max(2, 0.9 * len(rows)) or (separator == "," and not quoted):
        return False
    firsts = [cells[0].strip() for cells in longer]
    are_names = count_numbers(firsts) in (0, sum(first.isdecimal() for first in firsts))
    return are_names and len(set(firsts)) == len(firsts) and any(cells[-1].strip() for cells in longer)


def _detect_separator(text: bytes) -> str:
    """Return the separator that cuts the most rows into equally many cells."""
    lines = text.splitlines(keepends=True)
    comments = next((n for n, line in enumerate(lines) if line.strip() and not line.startswith(b"#")), 0)
    start = b"".join(lines[max(0, comments - 1) : comments + 3 * ROWS_SEARCHED])
    scores = {mark: _regularity(start, mark) for mark in SEPARATORS if mark.encode() in start}
    best = max(scores, key=lambda mark: scores[mark].rows, default=",")
    if best not in scores or not scores[best].has_header:
        spaces = _regularity(start, " ")
        if spaces.has_header and spaces.has_numbers and spaces.rows >= (scores[best].rows if scores else 2):
            return " "
    if not any(score.rows for score in scores.values()):
        return ";" if b"," in text else ","  # a single column
    return best


@dataclass(frozen=True)
class _Regularity:
    """How well a candidate separator cuts the first lines into a table."""

    rows: int = 0  # of the commonest length
    has_header: bool = False  # a row of words, about as long
    has_numbers: bool = False  # as a column of its own, in nearly all of those rows


def _regularity(text: bytes, separator: str) -> _Regularity:
    rows = [row for row in _cells(split_records(text, separator)[:ROWS_SEARCHED], separator) if len(row) > 1]
    # Rows of nothing but numbers have no header: those are decimal commas.
    if not any(count_numbers(row) < count_filled(row) for row in rows):
        return _Regularity()
    length, count = Counter(map(len, rows)).most_common(1)[0]
    has_header = any(abs(len(row) - length) <= 1 and not count_numbers(row) for row in rows[:20])
    columns = zip(*(row for row in rows if len(row) == length), strict=True)
    has_numbers = separator == " " and any(count_numbers(cells) >= max(1, 0.8 * (count - 1)) for cells in columns)
    return _Regularity(count, has_header, has_numbers)
