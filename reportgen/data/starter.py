"""A first spec for a data file, with comments, which runs as it is."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import yaml

from reportgen.data.cells import Field
from reportgen.data.census import Census, take_census
from reportgen.data.decimal_mark import declared_mark, mark_by_default, shown_mark
from reportgen.data.engine import open_engine
from reportgen.data.formats import open_table
from reportgen.data.formats.table import Table
from reportgen.data.notation import Decimal, spell
from reportgen.data.plan import describe
from reportgen.data.survey import Survey, survey_columns
from reportgen.data.wording import quote
from reportgen.errors import DataError, SpecError
from reportgen.spec.grammar import Header, TermError, parse_terms
from reportgen.spec.models import Data, Goal, Spec


def starter_spec(path: Path, response: str, goal: Goal, focus: str | None, stated: Data) -> str:
    """`stated` has the path as the spec is to give it, and whatever the user said of how to read the file."""
    table = open_table(path, stated)
    header = Header(list(table.header.values()))
    outcome = _column_of("--response", response, header)
    if focus is not None and goal != "effect":
        raise SpecError("--focus belongs to --goal effect. Remove it, or change the goal.")

    defaults = Spec(data=stated, goal="prediction", response=response, predictors="all")
    fields = [describe(table, defaults, name) for name, count in header.counts.items() if count == 1]
    with open_engine() as engine:
        census = take_census(table.parts(), fields, engine)
        numeric = {
            field: counted
            for field, counted in census.items()
            if not counted.is_categorical and (field.position not in table.categorical or field.name == outcome)
        }
        decimal, guessed = _decimal_mark(table, numeric, stated)
        surveys = survey_columns(table, fields, {field.name for field in numeric}, decimal, engine)
    if surveys[outcome].profile is None:
        raise DataError(f"Column {quote(outcome)} has no numbers, but the response must. Choose another --response.")

    reasons: dict[str, str | None] = {name: f"is the name of {n} columns" for name, n in header.counts.items()}
    reasons |= {field.name: surveys[field.name].why_left_out(field.name, census[field], decimal) for field in fields}
    del reasons[outcome]
    if focus is not None:
        focus = _column_of("--focus", focus, header)
        if focus == outcome:
            raise SpecError("--focus is the response. Name the predictor whose effect is wanted.")
        reasons[focus] = None
    usable = [name for name, reason in reasons.items() if reason is None]
    if not usable:
        found = "".join(f"\n  {quote(name)} {reason}" for name, reason in reasons.items())
        raise DataError(f"{table.name} has no column that can be a predictor.{found}")

    used = {name: surveys[name] for name in (outcome, *usable)}
    lines = [
        "# yaml-language-server: $schema=reportgen.schema.json",
        "# For help in an editor, write that file beside this one: reportgen schema > reportgen.schema.json",
        *_data_lines(stated, table, surveys, outcome, decimal if guessed else None),
        *_column_lines(used, outcome if table.position(outcome) in table.categorical else None),
        "",
        f"goal: {goal}  # prediction, explanation or effect",
        f"response: {_scalar(response)}",
        "predictors:  # log(x), sqrt(x), x^2 and a*b are terms too",
        *(
            f"  - {_scalar(name)}" if reason is None else f"  # - {_scalar(name)}  # left out: it {_comment(reason)}"
            for name, reason in reasons.items()
        ),
    ]
    if goal == "effect":
        note = "" if focus else "  # only the first usable predictor: name the one whose effect you want"
        lines.append(f"focus: {_scalar(focus or usable[0])}{note}")
    if sum(max(1, len(survey.levels) - 1) for survey in used.values()) >= surveys[outcome].rows:
        lines.append("strategy: forward  # there are too few rows to start from the full model")
    return "\n".join(lines) + "\n"


def _column_of(option: str, text: str, header: Header) -> str:
    try:
        return parse_terms(text, header)[0].columns[0]
    except TermError as error:
        raise SpecError(f"{option}: {error}") from None


def _decimal_mark(table: Table, numeric: Mapping[Field, Census], stated: Data) -> tuple[Decimal | None, bool]:
    """The mark, and whether it is a guess."""
    if declared := declared_mark(stated):
        return declared, False
    try:
        return shown_mark(numeric.values()) or mark_by_default(numeric, table.layout.separator), False
    except DataError:
        return "," if table.layout.separator == ";" else ".", True


def _data_lines(
    stated: Data, table: Table, surveys: Mapping[str, Survey], outcome: str, guess: Decimal | None
) -> Iterator[str]:
    yield "data:"
    yield f"  path: {_scalar(str(stated.path))}  # relative to this spec"
    if table.layout.sheet is not None:
        yield f"  sheet: {_scalar(table.layout.sheet)}"
    if stated.header_row or (table.layout.header_row or 1) > 1:
        yield f"  header_row: {stated.header_row or table.layout.header_row}"
    for key, value in stated.model_dump(exclude_defaults=True, exclude={"path", "sheet", "header_row"}).items():
        yield (
            f"  {key}: [{', '.join(map(_scalar, value))}]" if isinstance(value, list) else f"  {key}: {_scalar(value)}"
        )
    if guess is not None:
        yield f'  decimal: "{guess}"  # CHECK: a guess, since numbers such as 1,234 and 1.234 can be read both ways'
    if ids := [name for name, survey in surveys.items() if name != outcome and survey.could_be_id(name)]:
        yield f"  # id: {_scalar(ids[0])}  # would name rows in the report, where they are otherwise numbered"


def _column_lines(used: Mapping[str, Survey], labelled_response: str | None) -> Iterator[str]:
    entries = []
    for name, survey in used.items():
        settings = ["type: numeric"] if name == labelled_response else []
        if survey.sure_codes:
            settings.append(f"missing: [{', '.join(map(spell, survey.sure_codes))}]")
        if settings:
            note = "  # looks like a code for no value; remove it if it is real" if survey.sure_codes else ""
            entries.append(f"  {_scalar(name)}: {{{', '.join(settings)}}}{note}")
        elif survey.codes:
            codes = ", ".join(map(spell, survey.codes))
            entries.append(f"  # {_scalar(name)}: {{missing: [{codes}]}}  # if that is a code for no value")
    yield from ["columns:", *entries] if entries else []


def _scalar(text: str) -> str:
    """Bare only where any YAML reader takes it for this very text."""
    if re.fullmatch(r"[A-Za-z]([\w ./()-]*[\w)])?", text) and yaml.safe_load(text) == text:
        return text
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=float("inf")).strip()


def _comment(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
