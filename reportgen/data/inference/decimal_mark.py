"""Decides whether a table's decimal mark is a point or a comma. One mark holds for the whole table."""

from collections.abc import Iterable, Mapping, Sequence

from reportgen.data.engines import Engine
from reportgen.data.inference.types import CellKinds, Kind, kinds_of
from reportgen.data.parsing.cells import Field
from reportgen.data.parsing.numbers import OTHER_MARK, Decimal
from reportgen.data.readers.table import FaultyRowError, Table
from reportgen.data.wording import leave_out, quote
from reportgen.errors import DataError
from reportgen.spec.models import Data


class DoubtfulMarkError(DataError):
    """Raised when a number such as 1,234 has two readings, and nothing says which is meant."""


def choose_mark(data: Data, table: Table, numeric: Mapping[Field, CellKinds], engine: Engine) -> Decimal | None:
    """Return the decimal mark, or None if no cell needs one.

    The spec decides first, then the numeric columns' cells, the format's custom, and the other columns' cells.
    """
    if mark := _declared_mark(data) or _shown_mark(numeric.values()):
        return mark
    try:
        return _mark_by_default(numeric, table.layout.separator)
    except DoubtfulMarkError:
        every_column = [Field(name, at) for at, name in table.header.items() if at not in table.unreadable]
        kinds = kinds_of(table, every_column, engine, whole=True)
        if mark := _shown_mark(counted for counted in kinds.values() if not counted.words):
            return mark
        raise


def choose_mark_for_new_rows(data: Data, table: Table, numeric: Sequence[Field], engine: Engine) -> Decimal | None:
    """Return a second file's decimal mark: that of its first rows or, if they show none, that of all its rows.

    Its cells outrank the spec, which describes another file.
    """
    if not numeric:
        return None
    for whole in (False, True):
        kinds = kinds_of(table, numeric, engine, whole=whole)
        if mark := _shown_mark(kinds.values()):
            return mark
    return _declared_mark(data) or _mark_by_default(kinds, table.layout.separator)


def _declared_mark(data: Data) -> Decimal | None:
    if data.decimal is not None and data.decimal == data.thousands:
        raise DataError(f"`data.decimal` and `data.thousands` are both {quote(data.decimal)}. Change one of them.")
    return data.decimal or OTHER_MARK.get(data.thousands or "")


def _shown_mark(numeric: Iterable[CellKinds]) -> Decimal | None:
    """Return the decimal mark of most of the unambiguous cells, or None if there are none."""
    counts = [(kinds.point.count, kinds.comma.count) for kinds in numeric]
    points, commas = sum(point for point, _ in counts), sum(comma for _, comma in counts)
    if not points and not commas:
        return None
    return "." if points >= commas else ","


def _mark_by_default(numeric: Mapping[Field, CellKinds], separator: str | None) -> Decimal | None:
    """Return the customary mark where no cell shows it, or None if none is needed. Raise if it stays ambiguous."""
    # Where commas separate the cells, or the format has real numbers, 1.234 is what it seems.
    points_are_decimal = separator in (",", None)
    for column, kinds in numeric.items():
        if doubt := kinds.comma_in_doubt or (None if points_are_decimal else kinds.point_in_doubt):
            text, row = _first(doubt)
            raise DoubtfulMarkError(
                f"Column {quote(column.name)} has {quote(text)} in data row {row:,}, and nothing in the file says "
                'whether that mark sets off decimals or thousands. Set `data.decimal` to "." or ",".'
            )
    return "." if any(kinds.point_in_doubt for kinds in numeric.values()) else None


def check_mark(numeric: Mapping[Field, CellKinds], decimal: Decimal | None) -> None:
    """Raise if a numeric column has a number that can be read only with the other decimal mark."""
    for column, kinds in numeric.items():
        if strays := kinds.with_other_mark(decimal):
            text, row = _first(strays)
            found = f'has {quote(text)} in data row {row:,}, but the decimal mark is "{decimal}"'
            ways_out = f"set `data.decimal`. To do without the column, {leave_out(column.name)}"
            raise FaultyRowError(f"Column {quote(column.name)} {found}. If that is the wrong mark, {ways_out}.", row)


def _first(kind: Kind) -> tuple[str, int]:
    return next(iter(kind.examples.items()))
