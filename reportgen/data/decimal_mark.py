"""Which of point and comma is a table's decimal mark. One mark holds for the whole table."""

from collections.abc import Iterable, Mapping

from reportgen.data.cells import Field
from reportgen.data.census import Census, Kind
from reportgen.data.notation import OTHER_MARK, Decimal
from reportgen.data.wording import quote
from reportgen.errors import DataError
from reportgen.spec.models import Data


def declared_mark(data: Data) -> Decimal | None:
    if data.decimal is not None and data.decimal == data.thousands:
        raise DataError(f"`data.decimal` and `data.thousands` are both {quote(data.decimal)}. Change one of them.")
    return data.decimal or OTHER_MARK.get(data.thousands or "")


def shown_mark(numeric: Iterable[Census]) -> Decimal | None:
    """The mark of most cells that can be read in only one way."""
    counts = [(census.point.count, census.comma.count) for census in numeric]
    points, commas = sum(point for point, _ in counts), sum(comma for _, comma in counts)
    if not points and not commas:
        return None
    return "." if points >= commas else ","


def mark_by_default(numeric: Mapping[Field, Census], separator: str | None) -> Decimal | None:
    """For a table where no cell shows the mark. None where no cell needs one."""
    # Where commas separate the cells, or the format has real numbers, 1.234 is what it seems.
    points_are_decimal = separator in (",", None)
    for column, census in numeric.items():
        if doubt := census.comma_in_doubt or (None if points_are_decimal else census.point_in_doubt):
            text, row = _first(doubt)
            raise DataError(
                f"Column {quote(column.name)} has {quote(text)} in data row {row:,}, and nothing in the file says "
                'whether that mark sets off decimals or thousands. Set `data.decimal` to "." or ",".'
            )
    return "." if any(census.point_in_doubt for census in numeric.values()) else None


def check_mark(column: Field, census: Census, decimal: Decimal | None) -> None:
    if strays := census.point if decimal == "," else census.comma:
        text, row = _first(strays)
        raise DataError(
            f'Column {quote(column.name)} has {quote(text)} in data row {row:,}, but the decimal mark is "{decimal}". '
            "If that is the wrong mark, set `data.decimal`. If the file mixes both, correct the file."
        )


def _first(kind: Kind) -> tuple[str, int]:
    return next(iter(kind.examples.items()))
