"""CSV that a spreadsheet opens safely: no text in it is taken for a formula."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from reportgen.render.names import printable

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|\t")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return printable(f"'{value}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value)
    return str(value).lower() if isinstance(value, bool) else value


def _written(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def csv_rows(rows: Iterable[Iterable[Any]]) -> bytes:
    return _written(map(_cell, row) for row in rows)


def csv_columns(columns: Iterable[Sequence[Any] | np.ndarray]) -> bytes:
    """The same for long columns, whose arrays of numbers need no look at each cell. NaN is an empty cell."""

    def cells(column: Sequence[Any] | np.ndarray) -> Iterable[Any]:
        if not isinstance(column, np.ndarray):
            return [cell if not cell or cell.isdigit() else _cell(cell) for cell in column]
        if column.dtype == bool:
            return ["true" if cell else "false" for cell in column.tolist()]
        return [cell if cell == cell else None for cell in column.tolist()]

    return _written(zip(*map(cells, columns), strict=True))
