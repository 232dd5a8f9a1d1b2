"""Excel and OpenDocument workbooks."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from reportgen.data.arrow import Array, text_array
from reportgen.data.parsing.numbers import spell
from reportgen.data.readers.header import ROWS_SEARCHED, find_header
from reportgen.data.readers.memory import memory_table
from reportgen.data.readers.table import FileLayout, Table, reading
from reportgen.data.wording import quote, some_quoted
from reportgen.errors import DataError
from reportgen.spec.models import Data


def open_excel(path: Path, data: Data) -> Table:
    from python_calamine import CalamineError

    with reading(path, CalamineError):
        sheet, rows = _choose_sheet(_open_workbook(path), data.sheet)
    first_rows = [list(map(_spell_cell, row)) for row in rows[: max(ROWS_SEARCHED, data.header_row or 0)]]
    header_row = find_header(f"Sheet {quote(sheet)} of {path.name}", first_rows, data.header_row)
    header = first_rows[header_row - 1]
    columns = [_to_arrow([row[place] for row in rows[header_row:]]) for place in range(len(header))]
    return memory_table(path.name, FileLayout("excel", header_row=header_row, sheet=sheet), header, columns)


def _open_workbook(path: Path) -> Any:
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError

    # By content first, since exports often have the wrong suffix. Only by suffix does calamine say why it fails.
    with suppress(CalamineError), path.open("rb") as file:
        return CalamineWorkbook.from_filelike(file)
    try:
        return CalamineWorkbook.from_path(str(path))
    except PasswordError:
        raise DataError(f"{path.name} is protected by a password. Open it, and save a copy without one.") from None


def _choose_sheet(workbook: Any, wanted: str | None) -> tuple[str, list[list[Any]]]:
    """The one that the spec names, else the first visible one that holds more than a column of notes."""
    from python_calamine import SheetVisibleEnum

    names = workbook.sheet_names
    open_sheet = partial(workbook.get_sheet_by_name, load_merged_cells=False)
    if wanted is None:
        visible = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = map(open_sheet, visible)
        name = next((sheet.name for sheet in sheets if min(sheet.width, sheet.height) > 1), (visible or names)[0])
    else:
        name = next((name for name in names if name.strip().casefold() == wanted.strip().casefold()), None)
        if name is None:
            raise DataError(f"There is no sheet {quote(wanted)}. Set `data.sheet` to one of {some_quoted(names)}.")
    return name, open_sheet(name).to_python(skip_empty_area=False)


def _spell_cell(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    return spell(cell) if isinstance(cell, float) else str(cell)


def _to_arrow(cells: Sequence[Any]) -> Array:
    if all(type(cell) in (float, int) or cell == "" for cell in cells):
        return pa.array([None if cell == "" else float(cell) for cell in cells], pa.float64())
    # Among text, a true number gets a fourth decimal if it has three, so that it cannot pass for thousands.
    return text_array(
        [
            re.sub(r"\.\d{3}$", r"\g<0>0", spell(cell)) if isinstance(cell, float) else _spell_cell(cell)
            for cell in cells
        ]
    )
