"""Finds the header among a sheet's or a text file's first rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from reportgen.data.arrow import text_array
from reportgen.data.parsing.numbers import looks_numeric
from reportgen.errors import DataError
from reportgen.spec.grammar import JOINER

ROWS_SEARCHED = 100
_FILLERS = ("Response", "Open-Ended Response")  # what SurveyMonkey writes under a question that has no parts

Cells = Sequence[str]


@dataclass(frozen=True)
class HeaderRows:
    """The row or rows taken as the header, the column names that they give, and the rows around them."""

    rows: int | list[int]  # as `data.header_row` gives them
    names: list[str]
    other_rows: dict[int, Cells]  # by number: those above and just below, where a name that is not found may stand
    pair: list[int] | None  # two rows that look like one header, of which only one was taken

    @property
    def last_row(self) -> int:
        return self.rows if isinstance(self.rows, int) else self.rows[-1]


def count_filled(row: Sequence[str]) -> int:
    """Return the number of a row's cells that are not blank."""
    return sum(map(bool, map(str.strip, row)))


def count_numbers(row: Sequence[str]) -> int:
    """Return the number of a row's cells that are numbers under either decimal mark."""
    return int(looks_numeric(text_array([cell.strip() for cell in row])).sum())


def listed_rows(declared: int | list[int] | None) -> list[int]:
    """Return `data.header_row` as a list of row numbers, which is empty if it is not set."""
    return [declared] if isinstance(declared, int) else declared or []


def find_header(name: str, rows: Sequence[Cells], declared: int | list[int] | None, comments: int = 0) -> HeaderRows:
    """Return the header that the spec declares, or else the one found under the first `comments` rows."""
    numbers = listed_rows(declared) or [comments + _find_row(name, rows[comments:])]
    for number in numbers:
        if number > len(rows) or not count_filled(rows[number - 1]):
            raise DataError(f"{name} has no column names in row {number}. Correct `data.header_row`, or remove it.")
    last = numbers[-1]
    others = {number: row for number, row in enumerate([*rows, []][: last + 1], 1) if number not in numbers}
    if len(numbers) > 1:
        return HeaderRows(numbers, _joined([rows[number - 1] for number in numbers]), others, None)
    pairs = ([top, top + 1] for top in (last - 1, last) if top > comments and _completes(rows, top, last))
    return HeaderRows(last, list(rows[last - 1]), others, next(pairs, None))


def _joined(rows: Sequence[Cells]) -> list[str]:
    """Return column names from a header of several rows, joined top down. A heading spans empty cells to its right."""
    names, above = [], [""] * len(rows)
    for column in zip_longest(*rows, fillvalue=""):
        cells = [cell.strip() for cell in column]
        first = next((index for index, cell in enumerate(cells) if cell), 0)
        above = above[:first] + cells[first:]
        parts = [part for part in dict.fromkeys(above) if part]
        names.append(JOINER.join([part for part in parts if part not in _FILLERS] or parts))
    return names


def _completes(rows: Sequence[Cells], top: int, taken: int) -> bool:
    """Return whether rows `top` and `top + 1` form a two-row header that is better than the single row `taken`.

    It is better if it gives more columns a name, and no two the same. Rows are numbered from 1.
    """
    if top + 2 > len(rows):
        return False
    upper, lower, *below = rows[top - 1 : top + 4]
    may_be_data = taken == top and (count_numbers(lower) or not any(map(count_numbers, below)))
    if count_filled(upper) < 2 or count_numbers(upper) or may_be_data:
        return False
    own, joined = ([name for name in names if name.strip()] for names in (rows[taken - 1], _joined([upper, lower])))
    # An unnamed first column holds row names, as R and pandas write them.
    has_row_names = taken == top and not upper[0].strip() and len(own) + 1 == len(joined)
    return len(set(own)) < len(set(joined)) == len(joined) and not has_row_names


def _find_row(name: str, rows: Sequence[Cells]) -> int:
    """Return the header's row number, from 1. Titles, notes and headings of column groups fill fewer cells than it."""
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
