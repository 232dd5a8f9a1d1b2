"""Infers which columns hold dates, and in what format. A column's own cells must settle the order of day and month."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from reportgen.data.arrow import Array, select, text_array
from reportgen.data.engines import Engine
from reportgen.data.inference.batches import map_cells
from reportgen.data.inference.roles import bounded_columns, options
from reportgen.data.inference.types import CellKinds
from reportgen.data.parsing.cells import Field
from reportgen.data.parsing.dates import FORMATS, ISO, DateFormat, day_parts, distinct_texts, read_dates, read_day
from reportgen.data.parsing.periods import months_since_1970
from reportgen.data.readers.table import Table, TablePart
from reportgen.data.wording import quote
from reportgen.errors import DataError
from reportgen.spec.models import Column, Spec
from reportgen.terms import Formula

_TRIED = 30  # texts that suggest the formats worth trying on the rest
_LAST_SHORT_YEAR = 2049


def find_dates(
    spec: Spec,
    formula: Formula,
    kinds: Mapping[Field, CellKinds],
    table: Table,
    engine: Engine,
    whole: Container[str],
) -> dict[str, DateFormat]:
    """Return the date format of each column that holds dates, by name.

    `kinds` counts each candidate column's words and numbers. The columns in `whole` are judged by all their rows, and
    the others by their first.
    """
    formats = {}
    for column, counted in kinds.items():
        name = column.name
        if _holds_dates(spec, formula, name, counted):
            _check_roles(spec, formula, name)
            formats[name] = date_format(column, options(spec, name), table, engine, whole=name in whole)
    return formats


def _holds_dates(spec: Spec, formula: Formula, name: str, kinds: CellKinds) -> bool:
    """Return whether a column is read as dates, by the spec or by its cells."""
    declared = options(spec, name)
    if declared.type == "date" or declared.format or name in bounded_columns(spec, str):
        return True
    if declared.stated_type == "numeric" or not kinds.is_categorical:
        return False
    # Months such as 2020-01 may be meant as levels, so in a predictor they are dates only where the spec says so.
    return name == spec.time or are_dates(kinds)


def _check_roles(spec: Spec, formula: Formula, name: str) -> None:
    """Raise if a column of dates stands where the spec needs numbers."""
    if name in (formula.response.column, spec.weight_column, spec.exposure):
        raise DataError(f"Column {quote(name)} holds dates, but its place in the spec needs amounts. Choose another.")
    if name in bounded_columns(spec, float):
        raise DataError(
            f"Column {quote(name)} holds dates, but a rule compares it with a number. Give a date, such as 2020-01-31."
        )


def are_dates(kinds: CellKinds, *, with_day: bool = True) -> bool:
    """Return whether most of a column's example words are dates. Without `with_day`, months and quarters count too."""
    patterns = [each for each in FORMATS if "%d" in each or not with_day]
    texts = day_parts(text_array(list(kinds.words.examples))).to_pylist()
    found = [any(not np.isnan(read_day(text, each)) for each in patterns) for text in texts]
    return sum(found) > len(found) / 2


def date_format(column: Field, given: Column, table: Table, engine: Engine, *, whole: bool) -> DateFormat:
    """Return a column's date format: what the spec gives, completed from the first rows or, if `whole`, from all."""
    parts = partial(table.parts_to_judge, whole=whole)
    format = replace(DateFormat.of(given), pattern=given.format or _best_pattern(column, parts(), engine))
    # Until the century is chosen, two-digit years are read as 2000 to 2099.
    found = map_cells(partial(_years_and_offset, replace(format, years_from=2000)), column, parts(), engine)
    short, full = {year for each in found for year in each[0]}, {year for each in found for year in each[1]}
    if not whole and (short or given.years_from or "%y" in format.pattern):  # any row may widen the span of years
        return date_format(column, given, table, engine, whole=True)
    if short:
        first = given.years_from or century_start(short, full)
        years = [first + (year - first) % 100 for year in short]
        format = replace(format, years_from=first, years=(min(years), max(years)))
    if format.utc_offset is None:
        format = replace(format, utc_offset=next((hours for *_, hours in found if hours is not None), None))
    return format


def _years_and_offset(format: DateFormat, cells: Array, column: Field) -> tuple[set[int], set[int], float | None]:
    """Return a batch's two-digit years, its four-digit years, and its first offset from UTC in hours."""
    _, texts, present = distinct_texts(cells, column)
    clock, offset, short_year = read_dates(select(texts, present), format)
    full = 1970 + months_since_1970(clock[np.isfinite(clock) & np.isnan(short_year)]) // 12
    short, offsets = short_year[np.isfinite(short_year)].astype(np.int64), offset[np.isfinite(offset)]
    return set(short.tolist()), set(full.tolist()), float(offsets[0]) / 3600 if len(offsets) else None


def century_start(short: set[int], full: set[int]) -> int:
    """Return the first of the hundred years into which a column's two-digit years fall.

    They take the shortest span that ends before 2050 and holds the column's four-digit years, and of equal spans the
    latest. The hundred years are centred on it, so that a year of another file is read as the one nearest to the span.
    """
    ends = range(_LAST_SHORT_YEAR, _LAST_SHORT_YEAR - 100, -1)
    known = [year for year in full if ends[-1] - 100 < year <= ends[0]]  # and so not a code such as 9999
    readings = ([end - (end - year) % 100 for year in short] for end in ends)
    years = min(readings, key=lambda each: max(each + known) - min(each + known))
    return min(years) - (99 - max(years) + min(years)) // 2


def _best_pattern(column: Field, parts: Iterable[TablePart], engine: Engine) -> str:
    """Return the `strptime` pattern that reads the most cells, and raise if day and month could be either way round.

    A cell that the pattern cannot read is reported later, with its row.
    """
    name = column.name
    texts = dict.fromkeys(text for batch in map_cells(_distinct_days, column, parts, engine) for text in batch)
    others = [text for text in texts if np.isnan(read_day(text, ISO))]
    plausible = [each for each in FORMATS if any(not np.isnan(read_day(text, each)) for text in others[:_TRIED])]
    if not plausible:
        return ISO
    readings = {each: np.array([read_day(text, each) for text in others]) for each in plausible}
    most = max(np.isfinite(days).sum() for days in readings.values())
    best, *rivals = [each for each, days in readings.items() if np.isfinite(days).sum() == most]
    for rival in rivals:
        if (differs := np.abs(readings[best] - readings[rival]) > 0).any() and not _is_far_fetched(rival, best):
            raise DataError(
                f"Column {quote(name)} has dates such as {quote(others[int(differs.argmax())])}, and nothing in it "
                f'says which number is the day. Set `columns.{name}.format` to "{best}" or "{rival}".'
            )
    return best


def _distinct_days(cells: Array, column: Field) -> list[str]:
    """Return the distinct cells without any time of day, in order of appearance."""
    _, texts, present = distinct_texts(cells, column)
    return list(day_parts(select(texts, present)).unique().to_pylist())


def _is_far_fetched(rival: str, best: str) -> bool:
    """Return whether a rival pattern can be dismissed, since it puts a two-digit year before a slash or a point."""
    return rival.startswith(("%y/", "%y.")) and not best.startswith("%y")
