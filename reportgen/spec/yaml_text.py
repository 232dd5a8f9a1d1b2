"""Parses YAML into plain dicts, lists and text, and records the line of each key.

Every scalar stays text, so a column called `no` or `2020` keeps its name. The models convert the rest.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from reportgen.errors import SpecError
from reportgen.spec.origin import Key, Origin, SpecProblem

MAX_BYTES = 256_000
MAX_DEPTH = 10

# What a YAML complaint means to someone who typed a spec by hand.
_HINTS = {
    r"'\t'": "YAML does not allow a tab here. Use spaces instead.",
    "double-quoted scalar": "Inside double quotes a backslash starts an escape. Write a Windows path in single quotes, "
    "or with forward slashes, and close every quote.",
    "cannot start any token": "Put the whole value in single quotes.",
    "mapping values are not allowed": "Check the indentation, and put text that holds ': ' in quotes.",
    "flow sequence": "Close the [ ], and put a name that holds ? : [ ] { } or a comma in quotes.",
    "flow mapping": "Close the { }, and put text that holds ? : [ ] { } or a comma in quotes.",
}
_EMPTY_MARKER = 'this entry is empty, since # starts a comment. Put such a marker in quotes: - "#N/A"'
_EMPTY_COLOUR = 'this is empty, since # starts a comment. Put the colour in quotes: "#7a0026"'


def read_yaml(file: Path) -> tuple[Any, Origin, list[SpecProblem]]:
    """Return a spec file's content, the lines of its keys, and problems such as a key that is given twice."""
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise SpecError(f"{file}: cannot read this spec ({error.strerror}). Check its path.") from None
    if len(content) > MAX_BYTES:
        raise SpecError(f"{file}: a spec may have at most {MAX_BYTES:,} bytes. Is this the data file?")
    try:
        builder = _Builder(file, yaml.parse(content, Loader=yaml.BaseLoader))
        return builder.document(), Origin(file, builder.lines, builder.columns), builder.problems
    except yaml.MarkedYAMLError as error:
        complaint = ", ".join(filter(None, [error.context, error.problem]))
        hint = next((hint for sign, hint in _HINTS.items() if sign in complaint), "Check the indentation and quotes.")
        if "\N{NO-BREAK SPACE}".encode() in content:
            hint += " The file also has no-break spaces, as text pasted from a web page does: type those again."
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise SpecError(f"{file}:{line}: this is not valid YAML ({complaint}). {hint}") from None
    except yaml.YAMLError:
        raise SpecError(f"{file}: this is not plain UTF-8 text. Save the spec as UTF-8.") from None
    except (ValueError, OverflowError):  # PyYAML passes an escape's number to chr() unchecked
        raise SpecError(
            f"{file}: a \\U escape names no character. Put text with a backslash in single quotes."
        ) from None


class _Builder:
    """Builds a document from YAML parser events, so that it can refuse deep nesting and aliases at no cost."""

    def __init__(self, file: Path, events: Iterator[yaml.Event]) -> None:
        self.file = file
        self.events = events
        self.lines: dict[Key, int] = {}
        self.columns: dict[Key, int] = {}
        self.problems: list[SpecProblem] = []

    def document(self) -> Any:
        found = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent) and (value := self._value(event, ())):
                if found is not None:
                    raise self._error(event, "a file holds one spec. Remove the '---', or use two files.")
                found = value
        return found

    def _value(self, event: yaml.Event, key: Key) -> Any:
        if isinstance(event, yaml.AliasEvent):
            raise self._error(event, "aliases (*name) are not allowed. Write the value out, or put it in quotes.")
        if getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:str"):
            raise self._error(event, "tags (!name) are not allowed, since a spec is only data. Put the text in quotes.")
        if len(key) > MAX_DEPTH:
            raise self._error(event, f"a spec may nest at most {MAX_DEPTH} levels deep. Check the brackets.")
        if isinstance(event, yaml.ScalarEvent):
            start, end = event.start_mark, event.end_mark
            if key[:1] == ("derive",) and start and end and end.line + 1 == self.lines.get(key):
                self.columns[key] = start.column + 1 + bool(event.style)
            return event.value
        return self._list(key) if isinstance(event, yaml.SequenceStartEvent) else self._mapping(key)

    def _list(self, key: Key) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            self.lines[*key, len(items)] = _line(event)
            if key[-1:] == ("missing",) and isinstance(event, yaml.ScalarEvent) and not (event.style or event.value):
                self.problems.append(((*key, len(items)), _EMPTY_MARKER))
            items.append(self._value(event, (*key, len(items))))
        return items

    def _mapping(self, key: Key) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error(event, "a key must be plain text. Put it in quotes.")
            inner = (*key, event.value)
            if inner in self.lines:
                self.problems.append((inner, f"this key is also on line {self.lines[inner]}. Keep one of them."))
            self.lines[inner] = _line(event)
            start = next(self.events)
            blank = isinstance(start, yaml.ScalarEvent) and not start.style and start.value in ("", "~", "null")
            if inner[-2:] == ("style", "accent") and blank and not getattr(start, "value", ""):
                self.problems.append((inner, _EMPTY_COLOUR))
            mapping[event.value] = None if blank else self._value(start, inner)
        return mapping

    def _error(self, event: yaml.Event, message: str) -> SpecError:
        return SpecError(f"{self.file}:{_line(event)}: {message}")


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1
