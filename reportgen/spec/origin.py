"""Records where a spec came from, so that relative paths resolve and errors point at a line."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

from reportgen.errors import SpecError

Key = tuple[str | int, ...]
SpecProblem = tuple[Key, str]


@dataclass(frozen=True)
class Origin:
    """The file that a spec was read from, and the line of each of its keys."""

    file: Path | None = None  # None for a mapping from Python
    lines: Mapping[Key, int] = field(default_factory=dict)
    columns: Mapping[Key, int] = field(default_factory=dict)  # where each one-line expression starts, from 1

    @property
    def folder(self) -> Path:
        return self.file.parent if self.file else Path()

    def resolve(self, path: str) -> Path:
        """Resolve a path against the spec's folder. A backslash separates folders everywhere, since specs travel."""
        return self.folder / Path(path.replace("\\", "/")).expanduser()

    def error(self, key: Key, message: str) -> SpecError:
        return self.errors([(key, message)])

    def errors(self, problems: Iterable[SpecProblem]) -> SpecError:
        """Return one SpecError that lists the problems in the order of their lines, without repeats."""
        ordered = sorted(dict.fromkeys(problems), key=lambda problem: self._line(problem[0]))
        return SpecError("\n".join(self._describe(*problem) for problem in ordered))

    def _line(self, key: Key) -> int:
        """Return the line number of a key, or of its section if the spec leaves the key out."""
        return next((self.lines[key[:end]] for end in range(len(key), 0, -1) if key[:end] in self.lines), 1)

    def _describe(self, key: Key, message: str) -> str:
        location = f"{self.file}:{self._line(key)}" if self.file else "spec"
        if key[:-1] in self.columns and isinstance(key[-1], int):  # an offset inside an expression
            location += f":{self.columns[key[:-1]] + key[-1]}"
        name = ".".join(part for part in key if isinstance(part, str))
        return ": ".join(filter(None, [location, name, message]))


def suggest(typed: str, choices: Iterable[str], noun: str) -> str:
    """Return a sentence that suggests the choice nearest to a misspelling, or else lists the choices."""
    by_lower = {choice.casefold(): choice for choice in choices}
    if near := get_close_matches(typed.casefold(), by_lower, n=1):
        return f"Did you mean '{by_lower[near[0]]}'?"
    names = list(by_lower.values())
    more = f", and {len(names) - 20} more" if len(names) > 20 else ""
    return f"The {noun} are: {', '.join(names[:20])}{more}."
