"""Records where a spec came from, so that relative paths resolve and errors point at a line."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from reportgen.errors import SpecError

Key = tuple[str | int, ...]
SpecProblem = tuple[Key, str]
T = TypeVar("T")


@dataclass(frozen=True)
class Origin:
    """The file that a spec was read from, and the line of each of its keys."""

    file: Path | None = None  # None for a mapping from Python
    lines: Mapping[Key, int] = field(default_factory=dict)
    columns: Mapping[Key, int] = field(default_factory=dict)  # where each one-line expression starts, from 1
    sources: Mapping[Key, Path] = field(default_factory=dict)  # the file of each key that came through `extends`
    bases: tuple[Path, ...] = ()  # the files that the spec extends, the nearest first
    analysis: str | None = None  # the spec's name under `analyses`, if it is a further analysis

    def over(self, base: "Origin", patch: Any, rules_before: int) -> "Origin":
        """Return the file and line of every key after this file's keys (`patch`) are merged over the file it extends.

        `base` locates that file's keys. It has `rules_before` exclusion rules, after which this file's are numbered.
        """
        own = {_after_rules(key, rules_before): line for key, line in self.lines.items()}
        inherited = {key: line for key, line in base.lines.items() if key not in own and not _sets(patch, key)}
        files = {key: file for key in inherited if (file := base.sources.get(key, base.file))}
        bases = tuple(filter(None, [base.file, *base.bases]))
        return Origin(self.file, inherited | own, {**base.columns, **self.columns}, files, bases)

    def of_analysis(self, name: str, rules_before: int) -> "Origin":
        """Return the file and line of every key of the entry `name` of `analyses`: its own line, or else the spec's.

        The main spec has `rules_before` exclusion rules, after which the entry's are numbered.
        """

        def overlaid(by_key: Mapping[Key, T]) -> dict[Key, T]:
            own = {key[2:]: value for key, value in by_key.items() if key[:2] == ("analyses", name)}
            return {**by_key, **{_after_rules(key, rules_before): value for key, value in own.items()}}

        files = overlaid({key: self.sources.get(key, self.file) for key in self.lines})
        sources = {key: file for key, file in files.items() if file}
        return replace(self, lines=overlaid(self.lines), sources=sources, analysis=name)

    @property
    def folder(self) -> Path:
        return self.file.parent if self.file else Path()

    def resolve(self, path: str) -> Path:
        """Resolve a path against the spec's folder. A backslash separates folders everywhere, since specs travel."""
        return self.folder / Path(path.replace("\\", "/")).expanduser()

    def error(self, key: Key, message: str) -> SpecError:
        """Return a SpecError about one key, such as ("data", "path"), that names its file and line."""
        return self.errors([(key, message)])

    def errors(self, problems: Iterable[SpecProblem]) -> SpecError:
        """Return one SpecError that lists the problems in the order of their lines, without repeats."""
        ordered = sorted(dict.fromkeys(problems), key=lambda problem: self._locate(problem[0])[1])
        error = SpecError("\n".join(self._describe(*problem) for problem in ordered))
        error.problems = tuple(ordered)
        return error

    def _locate(self, key: Key) -> tuple[Path | None, int]:
        """Return the file and line of a key, or of its section if the spec leaves the key out."""
        known = next((key[:end] for end in range(len(key), 0, -1) if key[:end] in self.lines), ())
        return self.sources.get(known, self.file), self.lines.get(known, 1)

    def _describe(self, key: Key, message: str) -> str:
        file, line = self._locate(key)
        location = f"{file}:{line}" if file else "spec"
        if key[:-1] in self.columns and isinstance(key[-1], int):  # an offset inside an expression
            location += f":{self.columns[key[:-1]] + key[-1]}"
        path = key if self.analysis is None else ("analyses", self.analysis, *key)
        name = ".".join(part for part in path if isinstance(part, str))
        return ": ".join(filter(None, [location, name, message]))


def _after_rules(key: Key, count: int) -> Key:
    """Return a patch's key as the merged spec has it, where the patch's exclusion rules follow `count` others."""
    is_in_rule = key[:2] == ("data", "exclude") and len(key) > 2
    return (*key[:2], key[2] + count, *key[3:]) if is_in_rule and isinstance(key[2], int) else key


def _sets(patch: Any, key: Key) -> bool:
    """Return whether merging the overrides in `patch` into a spec would replace or remove the value at path `key`.

    Rules under `data.exclude` are appended, and so replace nothing.
    """
    for name in key:
        if not isinstance(patch, Mapping):
            return key[:2] != ("data", "exclude") or patch is None
        if name not in patch:
            return False
        patch = patch[name]
    return True


def suggest(typed: str, choices: Iterable[str], noun: str) -> str:
    """Return a sentence that suggests the choice nearest to a misspelling, or else lists the choices."""
    by_lower = {choice.casefold(): choice for choice in choices}
    if near := get_close_matches(typed.casefold(), by_lower, n=1):
        return f"Did you mean '{by_lower[near[0]]}'?"
    names = list(by_lower.values())
    more = f", and {len(names) - 20} more" if len(names) > 20 else ""
    return f"The {noun} are: {', '.join(names[:20])}{more}."
