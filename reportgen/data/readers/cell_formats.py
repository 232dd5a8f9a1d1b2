"""What a sheet says of its cells beyond their values, which is all that calamine gives."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from reportgen.data.readers.table import reading

Place = tuple[int, int]  # row and column, from 0

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_BUILT_IN_PERCENT = {"9": "0%", "10": "0.00%"}  # ECMA-376, 18.8.30
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_MOST_REPEATS = 2**20  # the rows of a sheet


@dataclass
class CellFormats:
    percentages: set[Place] = field(default_factory=set)
    uncalculated: set[Place] = field(default_factory=set)  # formulas whose values the file does not hold
    merged: list[tuple[Place, Place]] = field(default_factory=list)  # only of .ods, where calamine lacks them


def read_formats(path: Path, sheet: str) -> CellFormats:
    with path.open("rb") as file:
        if file.read(len(_OLE_SIGNATURE)) == _OLE_SIGNATURE:
            return _of_xls(path, sheet)
    with reading(path, zipfile.BadZipFile, ElementTree.ParseError, KeyError, ValueError), zipfile.ZipFile(path) as book:
        if "xl/workbook.xml" in book.namelist():
            return _of_xlsx(book, sheet)
        return _of_ods(book, sheet) if "content.xml" in book.namelist() else CellFormats()


def _is_percent(number_format: str) -> bool:
    """A sign in quotes or after a backslash is only text, and does not multiply by 100."""
    return "%" in re.sub(r'"[^"]*"|[\\_*].|\[[^]]*]', "", number_format)


def _of_xls(path: Path, name: str) -> CellFormats:
    import xlrd

    with reading(path, xlrd.XLRDError, xlrd.compdoc.CompDocError):
        book = xlrd.open_workbook(path, logfile=io.StringIO(), formatting_info=True, on_demand=True)
        with book:
            codes = {key for key, found in book.format_map.items() if _is_percent(found.format_str or "")}
            styles = {style.xf_index for style in book.xf_list if style.format_key in codes}
            if not styles:
                return CellFormats()
            rows = enumerate(book.sheet_by_name(name).get_rows())
            return CellFormats({(r, c) for r, row in rows for c, cell in enumerate(row) if cell.xf_index in styles})


def _of_xlsx(book: zipfile.ZipFile, name: str) -> CellFormats:
    workbook = ElementTree.fromstring(book.read("xl/workbook.xml"))
    styles, text = _percent_styles(book), book.read(_sheet_member(book, workbook, name))
    found, zeros, formulas = CellFormats(), set(), 0
    if not styles and not re.search(rb"[<:]f[ >/]", text):
        return found
    for place, cell in _xlsx_cells(text):
        if cell.get("s", "0") in styles:
            found.percentages.add(place)
        if cell.find("{*}f") is not None:
            formulas += 1
            if not (value := cell.findtext("{*}v")) and cell.get("t") not in ("str", "inlineStr"):
                found.uncalculated.add(place)
            elif value == "0":
                zeros.add(place)
    # Libraries that write formulas give each the value 0, and ask Excel to calculate on opening.
    calculation = workbook.find("{*}calcPr")
    if len(zeros) == formulas and calculation is not None and calculation.get("fullCalcOnLoad") in ("1", "true"):
        found.uncalculated |= zeros
    return found


def _percent_styles(book: zipfile.ZipFile) -> set[str]:
    if "xl/styles.xml" not in book.namelist():
        return set()
    styles = ElementTree.fromstring(book.read("xl/styles.xml"))
    own = {each.get("numFmtId", ""): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/*")}
    codes = {key for key, code in {**_BUILT_IN_PERCENT, **own}.items() if _is_percent(code)}
    return {str(n) for n, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")) if style.get("numFmtId") in codes}


def _sheet_member(book: zipfile.ZipFile, workbook: Element, name: str) -> str:
    sheets = {sheet.get("name"): sheet for sheet in workbook.iterfind("{*}sheets/{*}sheet")}
    relations = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
    targets = {relation.get("Id"): relation.get("Target", "") for relation in relations}
    [target] = [targets[value] for key, value in sheets[name].items() if key.endswith("}id")]
    return str(PurePosixPath("/xl", target)).lstrip("/")


def _xlsx_cells(text: bytes) -> Iterator[tuple[Place, Element]]:
    """A row or a cell with no reference follows the one before it."""
    number = 0
    for _, row in ElementTree.iterparse(io.BytesIO(text)):
        if row.tag.rpartition("}")[2] == "row":
            number, column = int(row.get("r", number + 1)), 0
            for cell in row:
                letters = cell.get("r", "").rstrip("0123456789")
                column = sum(26**n * (ord(letter) - 64) for n, letter in enumerate(letters[::-1])) or column + 1
                yield (number - 1, column - 1), cell
            row.clear()


def _of_ods(book: zipfile.ZipFile, name: str) -> CellFormats:
    found = CellFormats()
    tables = ElementTree.fromstring(book.read("content.xml")).iter(f"{_ODS_TABLE}table")
    for (row, column), cell in _ods_cells({table.get(f"{_ODS_TABLE}name"): table for table in tables}[name]):
        if cell.get(_ODS_VALUE_TYPE) == "percentage":
            found.percentages.add((row, column))
        if cell.get(f"{_ODS_TABLE}formula") and not cell.get(_ODS_VALUE_TYPE) and not len(cell):
            found.uncalculated.add((row, column))
        if (span := _count(cell, "rows-spanned")) > 1:
            found.merged.append(((row, column), (row + span - 1, column)))
    return found


def _ods_cells(table: Element) -> Iterator[tuple[Place, Element]]:
    """Those with a value or a formula. Equal neighbours are stored once, with a count."""
    top = 0
    for row in table.iter(f"{_ODS_TABLE}table-row"):
        left, height = 0, _count(row, "rows-repeated")
        for cell in row:
            width = _count(cell, "columns-repeated")
            if cell.get(_ODS_VALUE_TYPE) or cell.get(f"{_ODS_TABLE}formula"):
                yield from (((top + down, left + right), cell) for down in range(height) for right in range(width))
            left += width
        top += height


def _count(element: Element, what: str) -> int:
    return min(int(element.get(f"{_ODS_TABLE}number-{what}", 1)), _MOST_REPEATS)
