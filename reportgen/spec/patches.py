"""Lays a patch over a spec's keys, and finds the patch between two specs. All of this works on plain mappings."""

import posixpath
from collections.abc import Iterator, Mapping
from pathlib import PureWindowsPath
from typing import Any

from reportgen.spec.fields import as_list
from reportgen.spec.origin import Key, SpecProblem
from reportgen.spec.report import is_font_file

Keys = Mapping[str, Any]

_EXCLUDE = ("data", "exclude")
_PATHS = {
    *((section, "path") for section in ("data", "holdout", "forecast")),
    *(("report", name) for name in ("logo", "notes", "body", "templates", "word_template")),
}
_FONTS = {("report", "style", name) for name in ("font", "bold_font")}  # each is a file or an installed family


def merged(base: Keys, patch: Keys, at: Key = ()) -> dict[str, Any]:
    """Return `base` with `patch` laid over it: mappings merge by key, None removes, and anything else replaces.

    Rules under `data.exclude` are added to those of the base. Inside an entry of `analyses`, which is itself a patch
    that is yet to be applied, None is kept.
    """
    keys, is_in_analysis = dict(base), at[:1] == ("analyses",) and len(at) > 1
    for name, value in patch.items():
        old = keys.get(name)
        if value is None and not is_in_analysis:
            keys.pop(name, None)
        elif isinstance(value, Mapping):
            keys[name] = merged(old if isinstance(old, Mapping) else {}, value, (*at, name))
        elif _in_spec((*at, name)) == _EXCLUDE and isinstance(old, list) and isinstance(value, list):
            keys[name] = [*old, *value]
        else:
            keys[name] = value
    return keys


def difference(base: Keys, target: Keys, at: Key = ()) -> dict[str, Any]:
    """Return the smallest patch that turns `base` into `target`."""
    patch: dict[str, Any] = {name: None for name in base if name not in target}
    for name, value in target.items():
        old = base.get(name)
        if isinstance(value, Mapping) and isinstance(old, Mapping):
            if inner := difference(old, value, (*at, name)):
                patch[name] = inner
        elif (*at, name) == _EXCLUDE and old and value != old:
            patch[name] = [rule for rule in value if not any(_is_within(rule, each) for each in old)] if value else None
        elif value != old:
            patch[name] = value
    return patch


def _is_within(rule: Keys, other: Keys) -> bool:
    """Return whether an exclusion rule equals `other`, except that its lists of ids or values may be subsets."""
    lists = {key for key, value in rule.items() if isinstance(value, list)}
    same = rule.keys() == other.keys() and all(rule[key] == other[key] for key in rule.keys() - lists)
    return same and all(set(rule[key]) <= set(other[key]) for key in lists)


def lookup(keys: Any, *path: str | int) -> Any:
    """Return the value at a path in nested mappings, or None if there is none."""
    for name in path:
        keys = keys.get(name) if isinstance(keys, Mapping) else None
    return keys


def widenings(base: Keys, result: Keys) -> Iterator[SpecProblem]:
    """Yield a problem for each column whose row filter `data.only` allows a value in `result` that `base` does not."""
    before = lookup(base, "data", "only")
    for name, values in before.items() if isinstance(before, Mapping) else ():
        old, new = as_list(values), as_list(lookup(result, "data", "only", name))
        if isinstance(old, list) and not (isinstance(new, list) and {*map(str, new)} <= {*map(str, old)}):
            kept = ", ".join(repr(str(value)) for value in old)
            yield ("data", "only", name), f"a patch can only narrow `data.only`. Choose among {kept}."


def with_paths_from(folder: str, keys: Keys, at: Key = ()) -> dict[str, Any]:
    """Return a base file's keys with each relative path prefixed by that file's `folder`."""

    def moved(key: Key, value: Any) -> Any:
        if isinstance(value, Mapping):
            return with_paths_from(folder, value, key)
        if not value or not isinstance(value, str) or value[0] == "~" or PureWindowsPath(value).anchor:
            return value
        is_font = key in _FONTS and is_font_file(value)
        return posixpath.join(folder, value) if is_font or _in_spec(key) in _PATHS else value

    return {name: moved((*at, name), value) for name, value in keys.items()}


def _in_spec(key: Key) -> Key:
    """Return a key without the prefix `analyses.NAME`, if it has one."""
    return key[2:] if key[:1] == ("analyses",) else key
