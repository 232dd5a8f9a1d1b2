"""Which columns hold dates, and in what format. The order of day and month is one that the column settles."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

import numpy as np

from reportgen.data.arrow import select, text_array
from reportgen.data.engines import Engine
from reportgen.data.inference.batches import map_batches
from reportgen.data.inference.roles import bounded_columns, options
from reportgen.data.inference.types import CellKinds
from reportgen.data.parsing.cells import Field
from reportgen.data.parsing.dates import FORMATS, ISO, day_parts, distinct_texts, read_day
from reportgen.data.readers.table import Batch, Request, TablePart
from reportgen.data.wording import quote
from reportgen.errors import DataError
from reportgen.spec.models import Spec
from reportgen.terms import Formula

_TRIED = 30  # texts that suggest the formats worth trying on the rest
_MOST_TEXTS = 50_000


def find_dates(
    spec: Spec,
    formula: Formula,
    kinds: Mapping[Field, CellKinds],
    parts: Callable[[], Iterable[TablePart]],
    engine: Engine,
) -> dict[str, str]:
    """The format of each of these columns that holds dates."""
    formats = {}
    for column, counted in kinds.items():
        if _holds_dates(spec, formula, column.name, counted):
            _check_roles(spec, formula, column.name)
            given = options(spec, column.name).format
            formats[column.name] = given or date_format(column, parts(), engine)
    return formats


def _holds_dates(spec: Spec, formula: Formula, name: str, kinds: CellKinds) -> bool:
    declared = options(spec, name)
    if declared.type == "date" or declared.format or name in bounded_columns(spec, str):
        return True
    if declared.type == "numeric" or not kinds.is_categorical:
        return False
    # Months such as 2020-01 may be meant as levels, so in a predictor they are dates only where the spec says so.
    return name == spec.time or are_full_dates(kinds)


def _check_roles(spec: Spec, formula: Formula, name: str) -> None:
    if name in (formula.response.column, spec.weights, spec.exposure):
        raise DataError(f"Column {quote(name)} holds dates, but its place in the spec needs amounts. Choose another.")
    if name in bounded_columns(spec, float):
        raise DataError(
            f"Column {quote(name)} holds dates, but a rule compares it with a number. Give a date, such as 2020-01-31."
        )


def are_full_dates(kinds: CellKinds) -> bool:
    """Whether most of the first words have a day, a month and a year."""
    texts = day_parts(text_array(list(kinds.words.examples))).to_pylist()
    found = [any("%d" in each and not np.isnan(read_day(text, each)) for each in FORMATS) for text in texts]
    return sum(found) > len(found) / 2


def _day_texts(parts: Iterable[TablePart], column: Field, engine: Engine) -> list[str]:
    """The column's distinct cells, without any time of day, in order of appearance."""
    found: dict[str, None] = {}
    for _, texts in map_batches(partial(_days_in_batch, column), parts, Request((column.position,)), engine):
        found |= dict.fromkeys(texts)
        if len(found) > _MOST_TEXTS:
            break
    return list(found)[:_MOST_TEXTS]


def _days_in_batch(column: Field, batch: Batch) -> list[str]:
    _, texts, present = distinct_texts(batch.columns[column.position], column)
    return list(day_parts(select(texts, present)).unique().to_pylist())


def date_format(column: Field, parts: Iterable[TablePart], engine: Engine) -> str:
    """The format that reads the most texts. A cell that it cannot read is reported later, with its row."""
    name = column.name
    others = [text for text in _day_texts(parts, column, engine) if np.isnan(read_day(text, ISO))]
    if not others:
        return ISO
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


def _is_far_fetched(rival: str, best: str) -> bool:
    """With slashes or points, nobody puts a two-digit year first, unless nothing else reads."""
    return rival.startswith(("%y/", "%y.")) and not best.startswith("%y")
