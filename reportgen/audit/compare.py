"""Finds the differences between two JSON values, and formats them for the terminal."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

Json = dict[str, Any]  # a JSON object, such as the content of results.json

_MOST_LINES = 15


@dataclass(frozen=True)
class Difference:
    """One value that differs between two JSON documents, with the keys that lead to it."""

    path: tuple[str, ...]
    first: Any
    second: Any

    def __str__(self) -> str:
        return f"{'.'.join(self.path)}: {_brief(self.first)} -> {_brief(self.second)}"


def _brief(value: Any) -> str:
    text = in_words(value)
    return text if len(text) <= 90 else f"{text[:87]}..."


def in_words(value: Any) -> str:
    """Return a JSON value as text without brackets or quotes: {"above": [1, 2]} gives "above 1, 2"."""
    if isinstance(value, dict):
        value = [f"{key} {in_words(item)}" for key, item in value.items()]
    if isinstance(value, list | tuple):
        return ", ".join(map(in_words, value)) or "(empty)"
    if isinstance(value, bool):
        return str(value).lower()
    return "(none)" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value)


def shortened(lines: list[str]) -> list[str]:
    """Return the first 15 lines, followed by a count of any others."""
    return lines if len(lines) <= _MOST_LINES else [*lines[:_MOST_LINES], f"... and {len(lines) - _MOST_LINES} more"]


def indented(heading: str, lines: list[str]) -> str:
    """Join a heading and its indented lines, escaped so that text quoted from a folder cannot pass for ours."""
    return "\n  ".join(map(printable, [heading, *shortened(lines)]))


def printable(text: str) -> str:
    """Return the text with line breaks and other control characters escaped, so that it cannot steer a terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def differences(first: Any, second: Any, path: tuple[str, ...] = ()) -> Iterator[Difference]:
    """Yield a Difference for each value that is not exactly equal. A record on only one side is given key by key."""
    if first == second:
        return
    given = [each for each in (first, second) if each is not None]
    if all(isinstance(each, dict) for each in given) and any(given):
        first, second = first or {}, second or {}
        for key in first | second:
            yield from differences(first.get(key), second.get(key), (*path, str(key)))
    elif all(isinstance(each, list) for each in given) and _go_by_position(first or [], second or []):
        for index, pair in enumerate(zip_longest(first or [], second or [])):
            yield from differences(*pair, (*path, str(index)))
    else:
        yield Difference(path, first, second)


def differing(first: Any, second: Any, *path: str) -> list[str]:
    """Return the `differences` between two JSON values as lines, such as "rows.used: 534 -> 511"."""
    return [str(each) for each in differences(first, second, path)]


def _go_by_position(first: list[Any], second: list[Any]) -> bool:
    """Return whether to compare two lists item by item, as for records or equally many numbers, but not names."""
    items = first + second
    if any(isinstance(item, dict) and item for item in items):
        return True
    return len(first) == len(second) and not all(isinstance(item, str) for item in items)


def same_structure(first: Any, second: Any) -> bool:
    """Return whether two JSON values have the same types throughout, and the same keys in the same order."""
    if type(first) is not type(second):
        return False
    if isinstance(first, dict):
        return list(first) == list(second) and all(map(same_structure, first.values(), second.values()))
    return not isinstance(first, list) or (len(first) == len(second) and all(map(same_structure, first, second)))
