"""Differences between two JSON values."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

TOLERANCE = 1e-8
# Below this, a number that is zero in exact arithmetic differs between machines by any factor.
_NOISE = 1e-12
_MOST_LINES = 15


@dataclass(frozen=True)
class Difference:
    path: tuple[str, ...]
    first: Any
    second: Any

    def __str__(self) -> str:
        return f"{'.'.join(self.path)}: {_brief(self.first)} -> {_brief(self.second)}"


def _brief(value: Any) -> str:
    text = "(none)" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)
    return text if len(text) <= 90 else f"{text[:87]}..."


def shortened(lines: list[str]) -> list[str]:
    return lines if len(lines) <= _MOST_LINES else [*lines[:_MOST_LINES], f"... and {len(lines) - _MOST_LINES} more"]


def indented(heading: str, lines: list[str]) -> str:
    return "\n  ".join([heading, *shortened(lines)])


def differences(first: Any, second: Any, tolerance: float = 0, path: tuple[str, ...] = ()) -> Iterator[Difference]:
    if isinstance(first, dict) and isinstance(second, dict):
        for key in first | second:
            yield from differences(first.get(key), second.get(key), tolerance, (*path, str(key)))
    elif isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        if all(isinstance(item, str) for item in first) and first != second:
            yield Difference(path, first, second)
            return
        if tolerance and all(isinstance(item, float) for item in first + second):  # a vector is judged as a whole
            allowed = tolerance * max(map(abs, first), default=0)
            second = [a if abs(a - b) <= allowed else b for a, b in zip(first, second, strict=True)]
        for place, pair in enumerate(zip(first, second, strict=True)):
            yield from differences(pair[0], pair[1], tolerance, (*path, str(place)))
    elif first != second and not (tolerance and _close(first, second, tolerance, path[-1:] == ("p_value",))):
        yield Difference(path, first, second)


def _close(first: Any, second: Any, tolerance: float, is_p_value: bool) -> bool:
    if not (isinstance(first, float) and isinstance(second, float)):
        return False
    if is_p_value and first > 0 and second > 0:  # a tiny p-value magnifies the rounding in its statistic
        first, second = math.log(first) - 1, math.log(second) - 1
    return math.isclose(first, second, rel_tol=tolerance, abs_tol=_NOISE)
