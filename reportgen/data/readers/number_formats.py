"""Decides whether a spreadsheet's number format shows a value as a percentage (ECMA-376, 18.8.31)."""

import operator
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

_BUILT_IN_PERCENT = {9: "0%", 10: "0.00%"}  # ECMA-376, 18.8.30
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')  # a percent sign in these is only text, and does not multiply by 100
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) *([-+]?\d*\.?\d+(?:[eE][-+]?\d+)?) *]")
_TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq, "<>": operator.ne}


class _Section(NamedTuple):
    test: Callable[[float, float], bool]
    limit: float
    is_percent: bool


def percent_formats(own: Mapping[int, str]) -> dict[int, str]:
    """Return, by id, the workbook's own and built-in number formats that show some value as a percentage."""
    formats = {**_BUILT_IN_PERCENT, **own}
    return {key: code for key, code in formats.items() if any(section.is_percent for section in _sections(code))}


def shows_percent(code: str, value: float) -> bool:
    """Return whether a number format, such as "0.0%", shows this value as a percentage."""
    return next((section.is_percent for section in _sections(code) if section.test(value, section.limit)), False)


@lru_cache(1000)
def _sections(code: str) -> list[_Section]:
    """Split a format at its semicolons. A value is shown by the first section whose condition it meets.

    Without conditions such as `[<1]`, the sections are for positive numbers, negative numbers and zero, and the last
    one takes all that is left. A section for text (`@`, or the fourth) shows no number.
    """
    texts = [text for text in _LITERAL.sub("", code).split(";")[:3] if "@" not in text]
    sections = []
    for index, text in enumerate(texts):
        if condition := _CONDITION.search(text):
            sign, limit = condition[1], float(condition[2])
        elif index == len(texts) - 1:
            sign, limit = "<=", float("inf")
        else:
            sign, limit = "<" if index else ">" if len(texts) == 3 else ">=", 0
        sections.append(_Section(_TESTS[sign], limit, "%" in re.sub(r"\[[^]]*]", "", text)))
    return sections
