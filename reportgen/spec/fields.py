"""Pydantic field types and validators that accept values as people type them."""

import datetime
import math
import numbers
import os
import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator


class Section(BaseModel):
    """A group of keys in the spec. It is immutable, refuses unknown keys, and gives a blank key its default."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _blank_means_default(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        known = {field.alias or name for name, field in cls.model_fields.items()}
        return {key: value for key, value in given.items() if value is not None or key not in known}


def _as_text(value: Any) -> Any:
    """Convert a number, date or path to text. A spec from Python may hold these where YAML would give text."""
    return str(value) if isinstance(value, numbers.Real | datetime.date | os.PathLike) else value


def _whole_characters(value: Any) -> Any:
    """Join surrogate pairs, as which JSON (and YAML made from it) escapes a character such as an emoji."""
    try:
        return value.encode("utf-16", "surrogatepass").decode("utf-16") if isinstance(value, str) else value
    except UnicodeError:
        raise ValueError("a \\u escape here is only half of a character. Type the character itself.") from None


def as_list(value: Any) -> Any:
    """Wrap a single value in a list, for a key that takes one value or several."""
    if hasattr(value, "tolist"):  # an array, or a DataFrame's columns
        value = value.tolist()
    return [value] if isinstance(value, str | int | float | datetime.date) else value


def _listed_apart(value: Any) -> Any:
    """Refuse several markers typed without brackets, such as `99.9, 88.8`, but accept one number like `-200,0`.

    YAML reads the former as one string, which would match no cell.
    """
    if isinstance(value, str) and len(items := re.split(r"[,;]\s+|,(?!\d+$)|;", value)) > 1 and all(items):
        listed = ", ".join(f'"{item}"' if "#" in item else item for item in items)
        raise ValueError(f'for several values, write [{listed}]. If this is one value, write ["{value}"].')
    return value


def as_choice(value: Any) -> Any:
    """Normalise a choice's spelling, so that `Best subset` and `best-subset` both become `best_subset`."""
    return "_".join(value.lower().replace("-", " ").split()) if isinstance(value, str) else value


def _without_escapes(path: str) -> str:
    if any(ord(character) < 32 for character in path):
        raise ValueError("a backslash inside double quotes became a control character. Use single quotes.")
    return path


def date_format(format: str) -> str:
    """Return a strftime format unchanged if it has a year, only supported fields, and none of them twice."""
    fields = re.findall("%(.?)", format)
    if not {"Y", "y"} & set(fields) or not set(fields) <= set("YymdbBqjaAHIMSfpz") or len(set(fields)) < len(fields):
        raise ValueError(
            "write the date with %Y for the year (%y for two digits), %m or %b for the month and %d for the day, "
            'each once, such as "%d/%m/%Y".'
        )
    return format


def row_numbers(value: Any) -> Any:
    """Parse one row number or several, such as the command line's `1,2`, into a number or a sorted list."""
    listed = re.findall(r"[^][,\s]+", value) if isinstance(value, str) else value
    if not isinstance(listed, list | tuple):
        return value
    rows = sorted({int(str(row)) for row in listed})
    if not rows:
        raise ValueError("give a row")
    return rows if len(rows) > 1 else rows[0]


def _as_limit(value: Any) -> Any:
    """Parse a rule's limit or a knot, as a finite number or as an ISO date, which stays text."""
    text = str(value).strip()
    try:
        if re.fullmatch(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?", text):
            datetime.datetime.fromisoformat(text)
            return text
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise ValueError(
        f"expected a number, with a point as its decimal mark, or a date such as 2020-01-31, but found {text!r:.60}."
    )


AnyCase = BeforeValidator(as_choice)
OneOrMore = BeforeValidator(as_list)

Text = Annotated[str, BeforeValidator(_whole_characters), BeforeValidator(_as_text)]
Texts = Annotated[list[Text], OneOrMore]
Markers = Annotated[Texts, BeforeValidator(_listed_apart)]
FilePath = Annotated[Text, Field(min_length=1), AfterValidator(_without_escapes)]
Number = Annotated[float, Field(allow_inf_nan=False)]
Limit = Annotated[float | str, BeforeValidator(_as_limit)]
Positive = Annotated[Number, Field(gt=0)]
Share = Annotated[Number, Field(gt=0, lt=1)]
