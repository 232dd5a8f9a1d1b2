"""Reads what calamine omits of a worksheet's cells: percent formats, uncalculated formulas, errors and merges."""

import io
import re
import struct
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from reportgen.data.readers.number_formats import percent_formats
from reportgen.data.readers.table import reading

Place = tuple[int, int]  # row and column, from 0

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_MOST_REPEATS = 2**20  # the rows of a sheet
_ODS_ERROR = re.compile(r"#[A-Z/0]{2,}[!?]?|Err:\d+")
# The types of an .xlsb file's records: [MS-XLSB], 2.3.
_ROW, _FORMAT, _STYLE, _SHEET, _CELL_STYLES_START = 0, 44, 47, 156, 617
_CELLS, _SHORT_CELLS = (*range(1, 12), 62), range(12, 19)  # a short one has no column, and follows the one before


@dataclass
class CellFormats:
    """The cells of one sheet whose stored values need correcting, each by its (row, column)."""

    percentages: dict[Place, str] = field(default_factory=dict)  # with each cell's number format
    uncalculated: set[Place] = field(default_factory=set)  # formulas whose values the file does not hold
    errors: set[Place] = field(default_factory=set)  # only of .ods, where one such as #N/A has the value 0
    merged: list[tuple[Place, Place]] = field(default_factory=list)  # only of .ods, where calamine lacks them


def read_formats(path: Path, sheet: str) -> CellFormats:
    """Return the cell formats of one sheet. The workbook's format is told by its content, and not its suffix."""
    with path.open("rb") as file:
        if file.read(len(_OLE_SIGNATURE)) == _OLE_SIGNATURE:
            return _of_xls(path, sheet)
    damage = zipfile.BadZipFile, ElementTree.ParseError, struct.error, LookupError, ValueError
    with reading(path, *damage), zipfile.ZipFile(path) as book:
        if "xl/workbook.xml" in book.namelist():
            return _of_xlsx(book, sheet)
        if "xl/workbook.bin" in book.namelist():
            return _of_xlsb(book, sheet)
        return _of_ods(book, sheet) if "content.xml" in book.namelist() else CellFormats()


def _of_xls(path: Path, name: str) -> CellFormats:
    import xlrd

    with reading(path, xlrd.XLRDError, xlrd.compdoc.CompDocError):
        book = xlrd.open_workbook(path, logfile=io.StringIO(), formatting_info=True, on_demand=True)
        with book:
            codes = percent_formats({key: found.format_str or "" for key, found in book.format_map.items()})
            styles = {style.xf_index: codes[style.format_key] for style in book.xf_list if style.format_key in codes}
            if not styles:
                return CellFormats()
            rows = enumerate(book.sheet_by_name(name).get_rows())
            cells = (((r, c), cell.xf_index) for r, row in rows for c, cell in enumerate(row))
            return CellFormats({place: styles[style] for place, style in cells if style in styles})


def _of_xlsx(book: zipfile.ZipFile, name: str) -> CellFormats:
    workbook = ElementTree.fromstring(book.read("xl/workbook.xml"))
    sheets = {sheet.get("name"): sheet for sheet in workbook.iterfind("{*}sheets/{*}sheet")}
    [relation] = [value for key, value in sheets[name].items() if key.endswith("}id")]
    styles, text = _percent_styles(book), _read_related(book, "workbook.xml", relation)
    found, zeros, formulas = CellFormats(), set(), 0
    if not styles and not re.search(rb"[<:]f[ >/]", text):
        return found
    for place, cell in _xlsx_cells(text):
        if code := styles.get(cell.get("s", "0")):
            found.percentages[place] = code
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


def _percent_styles(book: zipfile.ZipFile) -> dict[str, str]:
    """Return an .xlsx workbook's number formats that show percentages, by the index of the cell style."""
    if "xl/styles.xml" not in book.namelist():
        return {}
    styles = ElementTree.fromstring(book.read("xl/styles.xml"))
    own = {int(each.get("numFmtId", 0)): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/*")}
    codes, keys = percent_formats(own), (int(each.get("numFmtId", 0)) for each in styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(style): codes[key] for style, key in enumerate(keys) if key in codes}


def _read_related(book: zipfile.ZipFile, workbook: str, relation: str) -> bytes:
    """Return the bytes of the part, such as a sheet, that a workbook refers to by this relationship id."""
    relations = ElementTree.fromstring(book.read(f"xl/_rels/{workbook}.rels"))
    targets = {each.get("Id"): each.get("Target", "") for each in relations}
    return book.read(str(PurePosixPath("/xl", targets[relation])).lstrip("/"))


def _xlsx_cells(text: bytes) -> Iterator[tuple[Place, Element]]:
    """Yield the position and element of each cell in a sheet's XML. One with no reference follows the one before."""
    number = 0
    for _, row in ElementTree.iterparse(io.BytesIO(text)):
        if row.tag.rpartition("}")[2] == "row":
            number, column = int(row.get("r", number + 1)), 0
            for cell in row:
                letters = cell.get("r", "").rstrip("0123456789")
                column = sum(26**n * (ord(letter) - 64) for n, letter in enumerate(letters[::-1])) or column + 1
                yield (number - 1, column - 1), cell
            row.clear()


def _of_xlsb(book: zipfile.ZipFile, name: str) -> CellFormats:
    own, keys, found = {}, list[int](), CellFormats()
    for kind, body in _xlsb_records(book.read("xl/styles.bin") if "xl/styles.bin" in book.namelist() else b""):
        if kind == _FORMAT:
            own[struct.unpack_from("<H", body)[0]] = _xlsb_text(body[2:])[0]
        elif kind == _CELL_STYLES_START:  # the styles before this record are named ones, which cells do not refer to
            keys = []
        elif kind == _STYLE:
            keys.append(struct.unpack_from("<H", body, 2)[0])
    codes = percent_formats(own)
    if not (styles := {style: codes[key] for style, key in enumerate(keys) if key in codes}):
        return found
    sheets = (_xlsb_text(body[8:]) for kind, body in _xlsb_records(book.read("xl/workbook.bin")) if kind == _SHEET)
    relations = {_xlsb_text(rest)[0]: relation for relation, rest in sheets}
    for place, style in _xlsb_cells(_read_related(book, "workbook.bin", relations[name])):
        if style in styles:
            found.percentages[place] = styles[style]
    return found


def _xlsb_cells(sheet: bytes) -> Iterator[tuple[Place, int]]:
    """Yield the position and the style index of each cell in an .xlsb sheet."""
    row, column = 0, -1
    for kind, body in _xlsb_records(sheet):
        if kind == _ROW:
            row, column = struct.unpack_from("<I", body)[0], -1
        elif kind in _CELLS:
            column = struct.unpack_from("<I", body)[0]
            yield (row, column), int.from_bytes(body[4:7], "little")
        elif kind in _SHORT_CELLS:
            column += 1
            yield (row, column), int.from_bytes(body[:3], "little")


def _xlsb_records(content: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield each .xlsb record's type and body. The type and the size are little-endian numbers of seven bits a byte."""
    stream = io.BytesIO(content)

    def number() -> int:
        value = shift = 0
        while (byte := stream.read(1)[0]) > 127:
            value, shift = value | (byte & 127) << shift, shift + 7
        return value | byte << shift

    while stream.tell() < len(content):
        yield number(), stream.read(number())


def _xlsb_text(body: bytes) -> tuple[str, bytes]:
    """Return the length-prefixed UTF-16 text at the start of `body`, and the bytes after it."""
    end = 4 + 2 * struct.unpack_from("<I", body)[0]
    return body[4:end].decode("utf-16-le", "replace"), body[end:]


def _of_ods(book: zipfile.ZipFile, name: str) -> CellFormats:
    found = CellFormats()
    tables = ElementTree.fromstring(book.read("content.xml")).iter(f"{_ODS_TABLE}table")
    for (row, column), cell in _ods_cells({table.get(f"{_ODS_TABLE}name"): table for table in tables}[name]):
        shown = "".join(text for paragraph in cell.iterfind("{*}p") for text in paragraph.itertext())
        if _ODS_ERROR.fullmatch(shown) and (cell.get(f"{_ODS_TABLE}formula") or cell.get(_ODS_VALUE_TYPE) != "string"):
            found.errors.add((row, column))
        # Under a format with conditions, a cell of this type may show a bare number.
        elif cell.get(_ODS_VALUE_TYPE) == "percentage" and ("%" in shown or not re.search(r"\d", shown)):
            found.percentages[row, column] = "0%"
        if cell.get(f"{_ODS_TABLE}formula") and not cell.get(_ODS_VALUE_TYPE) and not len(cell):
            found.uncalculated.add((row, column))
        if (span := _count(cell, "rows-spanned")) > 1:
            found.merged.append(((row, column), (row + span - 1, column)))
    return found


def _ods_cells(table: Element) -> Iterator[tuple[Place, Element]]:
    """Yield the position and element of each .ods cell with a value or a formula, expanding repeated cells."""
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
