"""Finds rows of words at a table's ends: units or question texts under the header, and notes at the foot."""

import re
from itertools import takewhile

import numpy as np

from reportgen.data.readers.extent.ends import TableEnds, cell
from reportgen.data.readers.extent.grid import Row

MOST_HEADINGS = 3

_NOTE = re.compile(r"[#*†‡©]|(sources?|notes?|quelle|fuente|fonte|bron|key|legend)\s*:|\(\d+ rows?\b", re.IGNORECASE)
_PROSE = re.compile(r"[^\W\d]{2,}\W+[^\W\d]{2,}")


def headings(ends: TableEnds) -> list[Row]:
    """Return the rows just under the header that have words in the numeric columns and no number, as units do."""
    numeric = ends.numeric

    def is_heading(index: int) -> bool:
        row, words = ends.rows[index], ends.words[index]
        if ends.numbers[index].any() or not (words & numeric).any():
            return False
        # A first answer of "refused" is told from a heading by the ordinary levels beside it.
        later = ends.rows[MOST_HEADINGS:]
        texts = np.flatnonzero(words & ~numeric).tolist()
        return not any(cell(row, column) == cell(other, column) for column in texts for other in later)

    if ends.words.shape[1] < 2:
        return []
    return [ends.rows[index] for index in takewhile(is_heading, range(min(MOST_HEADINGS, len(ends.rows) - 1)))]


def footnotes(ends: TableEnds) -> list[Row]:
    """Return the first note under the last row of data, and all the rows that follow it."""
    if ends.words.shape[1] < 2:
        return []
    numeric = ends.numeric
    foot = list(takewhile(lambda index: not _has_data(ends, index), range(len(ends.rows) - 1, 0, -1)))
    for index in reversed(foot):
        row = ends.rows[index]
        first = next(filter(None, row.cells))
        after_empty_row = row.number > ends.rows[index - 1].number + 1
        out_of_place = (ends.words[index] & numeric).any() or len(row.cells) != len(numeric)
        is_prose = _PROSE.search(first) and (out_of_place or len(first) > 2 * _longest(ends, min(foot)))
        if _NOTE.match(first) or is_prose or (ends.words[index].any() and (after_empty_row or len(row.cells) == 1)):
            return list(ends.rows[index:])
    return []


def _has_data(ends: TableEnds, index: int) -> bool:
    """Return whether a row looks like data, and not like "Source: survey, 2020" split into a word and a number."""
    row, numbers, words = ends.rows[index], ends.numbers[index], ends.words[index]
    if not any(row.cells[: len(numbers)]):
        return False
    if _NOTE.match(next(filter(None, row.cells))) and 2 * (numbers & ends.numeric).sum() <= ends.numeric.sum():
        return _is_like_the_first(ends, row) and bool(numbers.any())
    if numbers.any():
        return not (len(row.cells) < len(numbers) and words[0] and ends.numeric[0] and _PROSE.search(row.cells[0]))
    return bool(words.sum() > 1 and not (words & ends.numeric).any() and len(row.cells) == len(words))


def _is_like_the_first(ends: TableEnds, row: Row) -> bool:
    """Return whether a row starts with the same symbol as the first row, as ids that all start with # do."""
    return cell(ends.rows[0], 0)[:1] == row.cells[0][:1] and not row.cells[0][:1].isalpha()


def _longest(ends: TableEnds, rows: int) -> int:
    return max(len(text) for row in ends.rows[:rows] for text in row.cells)
