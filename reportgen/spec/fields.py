"""Field types that take values as people type them."""

import datetime
import numbers
import os
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field


def _as_text(value: Any) -> Any:
    """A mapping from Python may hold a number, a date or a path where YAML would give text."""
    return str(value) if isinstance(value, numbers.Real | datetime.date | os.PathLike) else value


def _whole_characters(value: Any) -> Any:
    """JSON, and YAML made from it, escapes a character such as an emoji as a pair of surrogates."""
    try:
        return value.encode("utf-16", "surrogatepass").decode("utf-16") if isinstance(value, str) else value
    except UnicodeError:
        raise ValueError("a \\u escape here is only half of a character. Type the character itself.") from None


def _as_list(value: Any) -> Any:
    if hasattr(value, "tolist"):  # an array, or a DataFrame's columns
        value = value.tolist()
    return [value] if isinstance(value, str | int | float) else value


def as_choice(value: Any) -> Any:
    """`Best subset`, `best-subset` and `best_subset` are one choice."""
    return "_".join(value.lower().replace("-", " ").split()) if isinstance(value, str) else value


def _without_escapes(path: str) -> str:
    if any(ord(character) < 32 for character in path):
        raise ValueError("a backslash inside double quotes became a control character. Use single quotes.")
    return path


AnyCase = BeforeValidator(as_choice)
OneOrMore = BeforeValidator(_as_list)

Text = Annotated[str, BeforeValidator(_whole_characters), BeforeValidator(_as_text)]
Texts = Annotated[list[Text], OneOrMore]
FilePath = Annotated[Text, Field(min_length=1), AfterValidator(_without_escapes)]
Number = Annotated[float, Field(allow_inf_nan=False)]
Positive = Annotated[Number, Field(gt=0)]
Share = Annotated[Number, Field(gt=0, lt=1)]
