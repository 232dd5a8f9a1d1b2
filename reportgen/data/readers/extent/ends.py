"""Describes what a table's ordinary rows look like, judged by the rows at its ends."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats, Mask
from reportgen.data.arrow import is_among, is_numeric, matches, text_array, to_floats
from reportgen.data.parsing.cells import as_text
from reportgen.data.parsing.numbers import PLACEHOLDER, Decimal, is_number, read_numbers, read_typed
from reportgen.data.readers.extent.grid import Row, RowBatch


@dataclass(frozen=True)
class TableEnds:
    """The rows at a table's ends, with masks (rows by columns) of the cells that are numbers and that are words."""

    rows: Sequence[Row]
    numbers: Mask
    words: Mask
    markers: Sequence[str]
    decimal: Decimal

    @classmethod
    def of(cls, rows: Sequence[Row], width: int, markers: Sequence[str]) -> "TableEnds":
        texts = text_array([cell(row, column) for row in rows for column in range(width)])
        present = ~is_among(texts, ["", *markers]) & ~matches(texts, PLACEHOLDER)
        point, comma = is_number(texts, "."), is_number(texts, ",")
        numbers, words = present & (point | comma), present & ~point & ~comma
        decimal: Decimal = "," if comma.sum() > point.sum() else "."
        return cls(rows, numbers.reshape(-1, width), words.reshape(-1, width), markers, decimal)

    @property
    def numeric(self) -> Mask:
        """A mask of the columns that hold more numbers than words."""
        return np.asarray(self.numbers.sum(axis=0) > self.words.sum(axis=0))

    def values(self, batch: RowBatch, columns: Sequence[int]) -> Floats:
        """Return a batch's numbers in these columns as a matrix, with NaN for any other cell."""
        values = np.full((len(batch.numbers), len(columns)), np.nan)
        codes = read_typed(list(self.markers), self.decimal)
        for index, cells in enumerate(batch.cells[column] for column in columns if column < len(batch.cells)):
            values[:, index] = to_floats(cells) if is_numeric(cells) else read_numbers(as_text(cells), self.decimal)
        values[~(np.abs(values) < 1e100) | np.isin(values, codes[np.isfinite(codes)])] = np.nan
        return values

    def is_set_apart(self, row: Row) -> bool:
        """Return whether a row is empty in a column where nearly all other rows have words, as a total often is."""
        usual = np.flatnonzero(self.words.mean(axis=0) > 0.8).tolist()
        return not all(cell(row, column) for column in usual)

    def is_name(self, column: int, but: str) -> bool:
        """Return whether a column is numeric or, like ids, has no repeated cell other than the text `but`."""
        others = [text for row in self.rows if (text := cell(row, column)) and text != but]
        return bool(self.numeric[column]) or len(set(others)) == len(others)


def cell(row: Row, column: int) -> str:
    """Return a row's cell in a column, or "" if the row is too short to have one."""
    return row.cells[column] if column < len(row.cells) else ""
