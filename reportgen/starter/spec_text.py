"""Writes a draft as YAML, with comments."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import yaml

from reportgen.data.parsing.numbers import spell
from reportgen.spec.models import Data, GoalName
from reportgen.starter.draft import Draft
from reportgen.starter.screening import Screening


@dataclass(frozen=True)
class InitOptions:
    """What the user asked of `reportgen init`."""

    data: Data
    response: str  # as it was typed
    goal: GoalName
    focus: str | None
    doubt: str | None  # about rows that `data` skips on a guess


def spec_text(options: InitOptions, screening: Screening, draft: Draft) -> str:
    """Return the YAML text of a first spec. Guesses are marked CHECK, and suggestions are commented out."""
    lines = [
        "# yaml-language-server: $schema=reportgen.schema.json",
        "# For help in an editor, write that file beside this one: reportgen schema > reportgen.schema.json",
        *_data_lines(options, screening, draft),
        *_column_lines(screening, draft),
        *(["derive:"] if draft.derive else []),
        *(f"  {_scalar(name)}: {_scalar(expression)}" for name, expression in draft.derive.items()),
        "",
        f"goal: {options.goal}  # prediction, explanation or effect",
        f"response: {_scalar(options.response)}",
    ]
    if draft.event is not None:
        lines.append(
            f"event: {_scalar(draft.event)}  # CHECK: the value whose probability is modelled; this is the rarer"
        )
    lines += _predictor_lines(draft.objections)
    if options.goal == "effect":
        note = "" if options.focus else "  # only the first usable predictor: name the one whose effect you want"
        lines.append(f"focus: {_scalar(draft.focus or draft.predictors[0])}{note}")
    if draft.is_wide:
        lines.append("strategy: forward  # there are too few rows to start from the full model")
    return "\n".join([*lines, *_suggestions(options, screening, draft)]) + "\n"


def _data_lines(options: InitOptions, screening: Screening, draft: Draft) -> Iterator[str]:
    stated, layout = options.data, screening.table.layout
    yield "data:"
    yield f"  path: {_scalar(str(stated.path))}  # relative to this spec"
    if layout.sheet is not None:
        yield f"  sheet: {_scalar(layout.sheet)}"
    if stated.header_row or (layout.header_row or 1) != 1:
        yield f"  header_row: {stated.header_row or layout.header_row}"
    if screening.table.encoding_guessed:
        yield f"  encoding: {layout.encoding}  # a guess; correct it if names or levels look garbled"
    for key, value in stated.model_dump(exclude_defaults=True, exclude={"path", "sheet", "header_row"}).items():
        text = f"[{', '.join(map(_scalar, value))}]" if isinstance(value, list) else _scalar(value)
        note = f"  # CHECK: {_comment(options.doubt)}" if key == "skip_rows" and options.doubt else ""
        yield f"  {key}: {text}{note}"
    if guess := screening.guessed_mark:
        yield f'  decimal: "{guess}"  # CHECK: a guess, since numbers such as 1,234 and 1.234 can be read both ways'
    if draft.id is not None:
        yield f"  # id: {_scalar(draft.id)}  # would name rows in the report, where they are otherwise numbered"


def _column_lines(screening: Screening, draft: Draft) -> Iterator[str]:
    table, entries = screening.table, []
    numeric = {column.name for column in screening.parsed.plan.numbers}
    for name in (screening.response, *draft.predictors):
        settings = ["type: numeric"] if name in numeric and table.position(name) in table.categorical else []
        notes = []
        for key, is_code, note in (
            ("missing", True, "looks like a code for no value; if it is real, list it under valid"),
            ("valid", False, "CHECK: if it is a code for no value, list it under missing"),
        ):
            if codes := [spell(code) for code, sure in draft.codes.get(name, {}).items() if sure == is_code]:
                settings.append(f"{key}: [{', '.join(codes)}]")
                notes.append(f"  # {note}")
        if settings:
            entries.append(f"  {_scalar(name)}: {{{', '.join(settings)}}}{''.join(notes[-1:])}")
    yield from ["columns:", *entries] if entries else []


def _suggestions(options: InitOptions, screening: Screening, draft: Draft) -> Iterator[str]:
    if time := draft.time or next(iter(screening.dates), None):
        mark = "" if draft.time else "# "
        yield f"{mark}time: {_scalar(time)}  # orders the rows, so that validation tests on the future"
    if draft.unit is not None:
        yield f"# cluster: {_scalar(draft.unit)}  # if rows that share it are not independent"
        if options.goal != "prediction":
            yield f"# absorb: [{_scalar(draft.unit)}]  # or this, to compare rows only within each"


def _predictor_lines(objections: Mapping[str, str | None]) -> Iterator[str]:
    yield "predictors:  # log(x), sqrt(x), x^2 and a*b are terms too"
    for name, objection in objections.items():
        if objection is None:
            yield f"  - {_scalar(name)}"
        else:
            yield f"  # - {_scalar(name)}  # left out: it {_comment(objection)}"


def _scalar(text: str | int) -> str:
    """Format a YAML scalar, in quotes unless every YAML reader would take it bare for this very text."""
    if isinstance(text, int):
        return str(text)
    if re.fullmatch(r"[A-Za-z]([\w ./()-]*[\w)])?", text) and yaml.safe_load(text) == text:
        return text
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=float("inf")).strip()


def _comment(text: str) -> str:
    """Return text that is safe in a one-line YAML comment."""
    return "".join(character if character.isprintable() else " " for character in text)
