"""A first spec for a data file, with comments, which runs as it is."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import yaml

from reportgen.data.engines import Engine, open_engine
from reportgen.data.inference.decimal_mark import DoubtfulMarkError, choose_mark
from reportgen.data.inference.plan import describe
from reportgen.data.inference.types import CellKinds, count_cell_kinds
from reportgen.data.parsing.cells import Field
from reportgen.data.parsing.numbers import Decimal, spell
from reportgen.data.readers import open_table
from reportgen.data.readers.table import Table
from reportgen.data.wording import quote
from reportgen.errors import DataError, SpecError
from reportgen.spec.grammar import Header, TermError, parse_terms
from reportgen.spec.models import Data, GoalName, Spec
from reportgen.starter.screening import ScreenedColumn, screen_columns


@dataclass(frozen=True)
class _Screening:
    columns: dict[str, ScreenedColumn]
    objections: dict[str, str | None]  # why each column but the response is no predictor; None where it is one
    guessed_mark: Decimal | None  # only where the file leaves the decimal mark in doubt


def starter_spec(path: Path, response: str, goal: GoalName, focus: str | None, stated: Data) -> str:
    """`stated` has the path as the spec is to give it, and whatever the user said of how to read the file."""
    table = open_table(path, stated)
    header = Header(list(table.header.values()))
    outcome = _column_of("--response", response, header)
    if focus is not None and goal != "effect":
        raise SpecError("--focus belongs to --goal effect. Remove it, or change the goal.")

    screening = _screen(table, header, outcome, stated)
    objections = dict(screening.objections)
    if focus is not None:
        focus = _column_of("--focus", focus, header)
        if focus == outcome:
            raise SpecError("--focus is the response. Name the predictor whose effect is wanted.")
        objections[focus] = None
    predictors = _usable_columns(table, objections)
    used = {name: screening.columns[name] for name in (outcome, *predictors)}

    lines = [
        "# yaml-language-server: $schema=reportgen.schema.json",
        "# For help in an editor, write that file beside this one: reportgen schema > reportgen.schema.json",
        *_data_lines(stated, table, screening, outcome),
        *_column_lines(used, outcome if table.position(outcome) in table.categorical else None),
        "",
        f"goal: {goal}  # prediction, explanation or effect",
        f"response: {_scalar(response)}",
        *_predictor_lines(objections),
    ]
    if goal == "effect":
        note = "" if focus else "  # only the first usable predictor: name the one whose effect you want"
        lines.append(f"focus: {_scalar(focus or predictors[0])}{note}")
    parameters = sum(max(1, len(column.levels) - 1) for column in used.values())  # the response counts as the intercept
    if parameters >= used[outcome].rows:
        lines.append("strategy: forward  # there are too few rows to start from the full model")
    return "\n".join(lines) + "\n"


def _screen(table: Table, header: Header, outcome: str, stated: Data) -> _Screening:
    defaults = Spec(data=stated, goal="prediction", response=outcome, predictors="all")
    fields = [describe(table, defaults, name) for name, count in header.counts.items() if count == 1]
    with open_engine() as engine:
        kinds = count_cell_kinds(table.parts(), fields, engine)
        numeric = {
            field: counted
            for field, counted in kinds.items()
            if not counted.is_categorical and (field.position not in table.categorical or field.name == outcome)
        }
        decimal, guessed = _decimal_mark(stated, table, numeric, engine)
        columns = screen_columns(table, fields, {field.name for field in numeric}, decimal, engine)
    if columns[outcome].profile is None:
        raise DataError(f"Column {quote(outcome)} has no numbers, but the response must. Choose another --response.")

    objections: dict[str, str | None] = {name: f"is the name of {n} columns" for name, n in header.counts.items()}
    for field in fields:
        objections[field.name] = columns[field.name].why_left_out(field.name, kinds[field], decimal)
    del objections[outcome]
    return _Screening(columns, objections, decimal if guessed else None)


def _usable_columns(table: Table, objections: Mapping[str, str | None]) -> list[str]:
    if usable := [name for name, objection in objections.items() if objection is None]:
        return usable
    found = "".join(f"\n  {quote(name)} {objection}" for name, objection in objections.items())
    raise DataError(f"{table.name} has no column that can be a predictor.{found}")


def _column_of(option: str, text: str, header: Header) -> str:
    try:
        return parse_terms(text, header)[0].columns[0]
    except TermError as error:
        raise SpecError(f"{option}: {error}") from None


def _decimal_mark(
    stated: Data, table: Table, numeric: Mapping[Field, CellKinds], engine: Engine
) -> tuple[Decimal | None, bool]:
    """The mark, and whether it is a guess."""
    try:
        return choose_mark(stated, table, numeric, engine), False
    except DoubtfulMarkError:
        return "," if table.layout.separator == ";" else ".", True


def _data_lines(stated: Data, table: Table, screening: _Screening, outcome: str) -> Iterator[str]:
    yield "data:"
    yield f"  path: {_scalar(str(stated.path))}  # relative to this spec"
    if table.layout.sheet is not None:
        yield f"  sheet: {_scalar(table.layout.sheet)}"
    if stated.header_row or (table.layout.header_row or 1) > 1:
        yield f"  header_row: {stated.header_row or table.layout.header_row}"
    for key, value in stated.model_dump(exclude_defaults=True, exclude={"path", "sheet", "header_row"}).items():
        text = f"[{', '.join(map(_scalar, value))}]" if isinstance(value, list) else _scalar(value)
        yield f"  {key}: {text}"
    if guess := screening.guessed_mark:
        yield f'  decimal: "{guess}"  # CHECK: a guess, since numbers such as 1,234 and 1.234 can be read both ways'
    if ids := [name for name, column in screening.columns.items() if name != outcome and column.could_be_id(name)]:
        yield f"  # id: {_scalar(ids[0])}  # would name rows in the report, where they are otherwise numbered"


def _column_lines(used: Mapping[str, ScreenedColumn], labelled_response: str | None) -> Iterator[str]:
    entries = []
    for name, column in used.items():
        settings = ["type: numeric"] if name == labelled_response else []
        if column.sure_codes:
            settings.append(f"missing: [{', '.join(map(spell, column.sure_codes))}]")
        if settings:
            note = "  # looks like a code for no value; remove it if it is real" if column.sure_codes else ""
            entries.append(f"  {_scalar(name)}: {{{', '.join(settings)}}}{note}")
        elif column.codes:
            codes = ", ".join(map(spell, column.codes))
            entries.append(f"  # {_scalar(name)}: {{missing: [{codes}]}}  # if that is a code for no value")
    yield from ["columns:", *entries] if entries else []


def _predictor_lines(objections: Mapping[str, str | None]) -> Iterator[str]:
    yield "predictors:  # log(x), sqrt(x), x^2 and a*b are terms too"
    for name, objection in objections.items():
        if objection is None:
            yield f"  - {_scalar(name)}"
        else:
            yield f"  # - {_scalar(name)}  # left out: it {_comment(objection)}"


def _scalar(text: str) -> str:
    """Bare only where any YAML reader takes it for this very text."""
    if re.fullmatch(r"[A-Za-z]([\w ./()-]*[\w)])?", text) and yaml.safe_load(text) == text:
        return text
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=float("inf")).strip()


def _comment(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
