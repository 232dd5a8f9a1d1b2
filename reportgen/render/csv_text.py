"""The writing of CSV that is safe to open in a spreadsheet: no text in it is taken for a formula."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from reportgen.data.arrow import Array, from_numpy, matches, text_array
from reportgen.render.names import printable

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|\t")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_SURELY_HARMLESS = r"^([[:alnum:]][[:print:]]*)?$"


def _cell(value: Any) -> Any:
    """Return a value as a CSV cell. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(value, str):
        return printable(f"'{value}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value)
    return str(value).lower() if isinstance(value, bool) else value


def csv_rows(rows: Iterable[Iterable[Any]]) -> bytes:
    """Return rows of Python values as spreadsheet-safe CSV."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode()


def csv_columns(columns: Iterable[np.ndarray | Array]) -> bytes:
    """Return long columns (NumPy numbers or Arrow text) as spreadsheet-safe CSV, with no header. NaN is left empty."""

    def safe(column: np.ndarray | Array) -> Array:
        if isinstance(column, np.ndarray):
            return from_numpy(column)
        return column if matches(column, _SURELY_HARMLESS).all() else text_array(list(map(_cell, column.to_pylist())))

    arrays, file = list(map(safe, columns)), pa.BufferOutputStream()
    table = pa.Table.from_arrays(arrays, list(map(str, range(len(arrays)))))
    pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))
    return bytes(file.getvalue())
