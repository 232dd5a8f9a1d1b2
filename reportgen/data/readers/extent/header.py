"""Finding the header among a sheet's or a text file's first rows."""

from collections.abc import Sequence

from reportgen.data.arrow import text_array
from reportgen.data.parsing.numbers import looks_numeric
from reportgen.errors import DataError

ROWS_SEARCHED = 100


def count_filled(row: Sequence[str]) -> int:
    return sum(map(bool, map(str.strip, row)))


def count_numbers(row: Sequence[str]) -> int:
    return int(looks_numeric(text_array([cell.strip() for cell in row])).sum())


def find_header(name: str, rows: Sequence[Sequence[str]], declared: int | None) -> int:
    """The header's row, from 1. Titles, notes and headings of groups of columns fill fewer cells than it does."""
    if declared is not None:
        if not 1 <= declared <= len(rows) or not count_filled(rows[declared - 1]):
            raise DataError(f"{name} has no column names in row {declared}. Correct `data.header_row`, or remove it.")
        return declared
    filled = {number: count for number, row in enumerate(rows[:ROWS_SEARCHED], 1) if (count := count_filled(row))}
    if not filled:
        raise DataError(f"{name} is empty. It needs a row of column names, and then the data.")
    later = sorted(list(filled.values())[len(filled) // 2 :])
    width = later[3 * len(later) // 4]
    first_full = next(number for number, count in filled.items() if count >= width)
    if count_numbers(rows[first_full - 1]):
        # That may be data already, under a header that leaves a column unnamed, as R's and pandas's row names are.
        for number in range(first_full - 1, 0, -1):
            if 2 * filled.get(number, 0) >= width and not count_numbers(rows[number - 1]):
                return number
        above = rows[first_full - 2] if first_full > 1 else []
        if len(above) > 2 and not above[0].strip() and count_filled(above) == width - 1:
            return first_full - 1
    return first_full
