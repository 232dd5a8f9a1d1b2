"""Rewords Pydantic's validation errors as messages that name the cause and the way out."""

from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from reportgen.spec.models import Spec
from reportgen.spec.origin import Key, SpecProblem, suggest

# Keys whose value has several forms get one sentence, in place of a complaint for each form.
_FORMS = {
    ("predictors",): "give a list of terms, such as [age, log(income)], or the word all.",
    ("for_each",): "give the name of one column. To split by two, join them under `derive`.",
    ("penalty",): "give min, 1se or a number above 0.",
    ("thresholds", "leverage"): "give 2(p+1)/n, 2p/n or a number above 0 and at most 1.",
    ("serial_correlation",): "give auto, true or false.",
    ("safeguards",): "give auto, [] for none, or a list among staggered, repeats, trends, curves and gaps.",
    ("version",): "this release reads version 1. Upgrade reportgen, or set version: 1.",
    ("data", "sha256"): "give all 64 hexadecimal digits, as `sha256sum` prints them.",
    ("data", "header_row"): "give a row's number, from 1, or a list such as [1, 2].",
    ("data", "separator"): "give one character in quotes, or the word tab.",
}
_EXPECTED = {
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number, with a point as its decimal mark",
    "finite": "a finite number",
    "string": "text (put it in quotes if it holds a colon or brackets)",
    "list": "a list, in [ ] or with a dash before each entry",
    "dict": "a group of `key: value` pairs",
    "model": "a group of `key: value` pairs",
}


def problems_in(error: ValidationError) -> Iterator[SpecProblem]:
    """Yield the key and the reworded message of each error that Pydantic found in a spec."""
    for details in error.errors():
        key: Key = details["loc"]
        if key[:1] == ("columns",) and key[2:3] == ("knots",):
            yield key[:3], "give a count from 3 to 7, or a list of 3 to 20 values."
        elif known := next((start for start in _FORMS if key[: len(start)] == start), None):
            yield known, _FORMS[known]
        else:
            yield key, _reword(details)


def _reword(details: ErrorDetails) -> str:
    kind, given, key = details["type"], details["input"], details["loc"]
    if kind == "extra_forbidden":
        return f"unknown key. {_way_out_of_unknown(key, given)}"
    if kind == "missing":
        return f"this key is required. Add `{key[-1]}:` with its value."
    if kind == "literal_error":
        choices = details["ctx"]["expected"].replace(" or ", ", ")
        names = [choice.strip("'") for choice in choices.split(", ")]
        hint = suggest(str(given), names, "choices")
        guess = f" {hint}" if hint.startswith("Did") else ""
        return f"{given!r:.60} is not a choice.{guess} Use one of {choices}."
    if kind == "value_error":
        return str(details["ctx"]["error"])
    if kind in ("string_pattern_mismatch", "string_too_short", "too_short"):
        return "this may not be empty. Give it a value."
    if kind == "too_long":
        return f"this has {len(given):,} entries, and may have {details['ctx']['max_length']:,}. Remove some."
    if expected := _EXPECTED.get(kind.split("_")[0]):
        return f"expected {expected}, but found {given!r:.60}."
    return f"{given!r:.60} is out of range: {details['msg'].replace('Input', 'it')}."


def _way_out_of_unknown(key: Key, value: Any) -> str:
    """Return advice on an unknown key: the section that it belongs in, a likely cause, or the nearest key."""
    sections = dict(keys_by_section())
    here = tuple(part for part in key[:-1] if isinstance(part, str))
    here = here[:1] if here[:1] == ("columns",) else here
    name = str(key[-1])
    if (here, name) == (("holdout",), "reason"):
        return "A holdout needs no reason. Remove it."
    for section, names in sections.items():
        if name in names:
            return f"It belongs under `{'.'.join(section)}`." if section else "It belongs at the top level, unindented."
    if "\N{NO-BREAK SPACE}" in name:
        return "It holds a no-break space, as text pasted from a web page does. Type the spaces again."
    if value is None and " " in name:
        return "If this is the rest of a sentence, put the whole sentence in quotes: inside { } a comma ends it."
    return suggest(name, sections[here], "keys here")


def keys_by_section(
    model: type[BaseModel] = Spec, section: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    """Yield the path of each section of the spec, with the keys that it allows."""
    yield section, [field.alias or name for name, field in model.model_fields.items()]
    for name, field in model.model_fields.items():
        if inner := _model_in(field.annotation):
            yield from keys_by_section(inner, (*section, name))


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
