"""Reads Excel and OpenDocument workbooks."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from reportgen.data.arrow import Array, text_array
from reportgen.data.parsing.numbers import spell
from reportgen.data.readers.cell_formats import CellFormats, Place, read_formats
from reportgen.data.readers.extent.header import ROWS_SEARCHED, find_header, listed_rows
from reportgen.data.readers.memory import memory_table
from reportgen.data.readers.number_formats import shows_percent
from reportgen.data.readers.table import FileLayout, Table, reading
from reportgen.data.wording import quote, some_quoted
from reportgen.errors import DataError
from reportgen.spec.models import Data


def open_excel(path: Path, data: Data) -> Table:
    """Open one sheet of a workbook, with its cells as the spreadsheet shows them."""
    from python_calamine import CalamineError

    with reading(path, CalamineError):
        sheet = _choose_sheet(_open_workbook(path), data.sheet)
        rows = sheet.to_python(skip_empty_area=False)
    formats = read_formats(path, sheet.name) if rows else CellFormats()
    _as_shown(rows, formats)
    filled = _fill_merged(rows, _merged_ranges(sheet) or formats.merged)
    first_rows = [list(map(_spell_cell, row)) for row in rows[: max([ROWS_SEARCHED, *listed_rows(data.header_row)])]]
    found = find_header(f"Sheet {quote(sheet.name)} of {path.name}", first_rows, data.header_row)
    header, header_row = found.names, found.last_row
    columns = [_to_arrow([row[place] for row in rows[header_row:]]) for place in range(len(header))]
    table = memory_table(path.name, FileLayout("excel", header_row=found.rows, sheet=sheet.name), header, columns, data)

    def in_the_data(places: Iterable[Place]) -> list[Place]:
        return [(row, column) for row, column in places if row >= header_row and not table.extent.excludes(row + 1)]

    unreadable = {
        column: f"has a formula that was never calculated, in row {row + 1:,}. Open the workbook and save it"
        for row, column in sorted(in_the_data(formats.uncalculated), reverse=True)
    }
    table = replace(table, other_rows=found.other_rows, header_pair=found.pair)
    return replace(table, unreadable=unreadable, merged_cells=len(in_the_data(filled)))


def _as_shown(rows: list[list[Any]], formats: CellFormats) -> None:
    """Correct cells in place to what the spreadsheet shows.

    A percentage is stored as a fraction, and becomes text such as "12%". An error, or a formula that was never
    calculated, may be stored as 0, and becomes empty.
    """
    without_value = formats.uncalculated | formats.errors
    for row, column in formats.percentages.keys() | without_value:
        if row < len(rows) and column < len(rows[row]):
            cell = rows[row][column]
            if (row, column) in without_value:
                rows[row][column] = ""
            elif type(cell) in (float, int) and shows_percent(formats.percentages[row, column], cell):
                rows[row][column] = _among_text(float(f"{100 * cell:.15g}")) + "%"  # Excel keeps 15 digits


def _merged_ranges(sheet: Any) -> list[tuple[Place, Place]]:
    from python_calamine import MergedCellsNotLoaded, MergedCellsNotSupported

    with suppress(MergedCellsNotLoaded, MergedCellsNotSupported):
        return list(sheet.merged_cell_ranges)
    return []


def _fill_merged(rows: list[list[Any]], ranges: Iterable[tuple[Place, Place]]) -> list[Place]:
    """Copy each merged cell's value down the rows that it spans, and return the positions that were filled.

    A cell merged across columns is a title or a note, and is not copied sideways.
    """
    filled = []
    for (top, left), (bottom, _) in ranges:
        if top < len(rows) and left < len(rows[top]) and rows[top][left] != "":
            for row in range(top + 1, min(bottom + 1, len(rows))):
                if any(cell != "" for cell in rows[row]):
                    rows[row][left] = rows[top][left]
                    filled.append((row, left))
    return filled


def _open_workbook(path: Path) -> Any:
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError

    # By content first, since exports often have the wrong suffix. Only by suffix does calamine say why it fails.
    with suppress(CalamineError), path.open("rb") as file:
        return CalamineWorkbook.from_filelike(file)
    try:
        return CalamineWorkbook.from_path(str(path))
    except PasswordError:
        raise DataError(f"{path.name} is protected by a password. Open it, and save a copy without one.") from None


def _choose_sheet(workbook: Any, wanted: str | None) -> Any:
    """Return the sheet that the spec names, or else the first visible one with more than one row and column."""
    from python_calamine import MergedCellsNotSupported, SheetVisibleEnum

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
    with suppress(MergedCellsNotSupported):
        return workbook.get_sheet_by_name(name, load_merged_cells=True)
    return open_sheet(name)


def _spell_cell(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, datetime | time | timedelta):
        return str(_to_the_second(cell))
    return spell(cell) if isinstance(cell, float) else str(cell)


def _to_the_second(cell: datetime | time | timedelta) -> date | time | timedelta:
    """Round a time to the second. A workbook stores a fraction of a day, so 18:00 may arrive as 17:59:59.999."""
    if isinstance(cell, timedelta):
        return timedelta(seconds=round(cell.total_seconds()))
    moment = datetime.combine(date.min, cell) if isinstance(cell, time) else cell
    rounded = (min(moment, datetime.max.replace(microsecond=0)) + timedelta(seconds=0.5)).replace(microsecond=0)
    if isinstance(cell, time):
        return rounded.time()
    return rounded.date() if rounded.time() == time.min else rounded  # as calamine gives an exact midnight


def _to_arrow(cells: Sequence[Any]) -> Array:
    if all(type(cell) in (float, int) or cell == "" for cell in cells):
        return pa.array([None if cell == "" else float(cell) for cell in cells], pa.float64())
    return text_array([_among_text(cell) if isinstance(cell, float) else _spell_cell(cell) for cell in cells])


def _among_text(number: float) -> str:
    """Format a number for a column of mixed cells. 1.234 becomes 1.2340, so that it cannot be read as thousands."""
    return re.sub(r"\.\d{3}$", r"\g<0>0", spell(number))
