"""Says in plain words how two runs' specs differ, and tells the author's changes from those that a run resolved."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from pydantic import ValidationError

from reportgen.audit.compare import Json, in_words
from reportgen.audit.diff import OWN_FILES, StoredRun
from reportgen.audit.migrations import steps_from
from reportgen.results.data import READING_KEYS
from reportgen.spec.models import Spec
from reportgen.spec.patches import lookup

Key = tuple[str, ...]

# A run writes these and READING_KEYS into the stored spec from the data, whether or not the author did.
_COLUMN_KEYS = {"knots", "levels", "format", "years_from", "utc_offset"}
_RESULT_KEYS = {("standard_errors",), ("lags",), ("serial_correlation",), ("family",), ("event",)}
# The paths of the copies in inputs/, and the hashes, say nothing. `file_changes` compares the files themselves.
_PASSED_OVER: set[Key] = {("report", key) for key in ("body", "notes", "logo", "templates", "word_template")}
_PASSED_OVER |= {("holdout", "sha256"), ("forecast", "sha256"), ("data", "encoding_guessed"), ("analyses",)}


def spec_changes(old: StoredRun, new: StoredRun) -> Iterator[tuple[Key, Any, Any, bool]]:
    """Yield the key, old value and new value of each setting that differs, and whether the author changed it.

    The others follow from the data, or from another release's defaults. A default that only follows from another
    key, as `final` does from `goal`, is left out.
    """
    for key, before, after in _leaves(old.spec, new.spec, ()):
        if _is_default(old, key) and _is_default(new, key):
            if old.format != new.format and before is not None and after is not None:
                yield key, before, after, False
        else:
            yield key, before, after, not _may_follow_from_data(old, new, key)


def file_changes(old: StoredRun, new: StoredRun) -> Iterator[str]:
    """Yield a sentence for each kind of the author's own files that was added, removed or edited."""
    for key, name in OWN_FILES.items():
        before, after = old.inputs.get(key) or None, new.inputs.get(key) or None
        if before != after:
            verb = "changed" if before and after else "added" if after else "removed"
            yield f"The author {verb} the report’s {name}."


def setting_sentence(key: Key, before: Any, after: Any) -> str:
    """Return a sentence on one changed setting, which names it by its key in the spec."""
    name = f"The setting “{key[2]}” of {key[1]}" if key[0] == "columns" else f"The setting “{'.'.join(key)}”"
    if isinstance(before, list) and isinstance(after, list) and before and after:
        gained, lost = [each for each in after if each not in before], [each for each in before if each not in after]
        parts = [f"now has {in_words(gained)}"] * bool(gained) + [f"no longer has {in_words(lost)}"] * bool(lost)
        if parts and key[-1] != "knots":
            return f"{name} {', and '.join(parts)}."
    if before in (None, []):
        return f"{name} is now {_quoted(after)}."
    return (
        f"{name} was {_quoted(before)}, and is {'no longer set' if after in (None, []) else 'now ' + _quoted(after)}."
    )


def _quoted(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(each, float) for each in value):
        return ", ".join(f"{each:g}" for each in value)
    return f"“{value}”" if isinstance(value, str) else in_words(value)


def _leaves(first: Any, second: Any, key: Key) -> Iterator[tuple[Key, Any, Any]]:
    """Yield the key and both values of each setting that differs. A list is one setting."""
    if first == second or key in _PASSED_OVER:
        return
    if isinstance(first or second, dict):
        first, second = first or {}, second or {}
        for name in first | second:
            yield from _leaves(first.get(name), second.get(name), (*key, name))
    elif first or second or None not in (first, second):
        yield key, first, second


def _is_default(run: StoredRun, key: Key) -> bool:
    """Return whether a setting would have the same value, in the run's own release, if its spec left it out."""
    keys: Json = deepcopy(run.stored_keys)
    section = lookup(keys, *key[:-1])
    if not isinstance(section, dict) or section.pop(key[-1], None) is None:
        return True
    for step in steps_from(run.format):
        step.spec(keys)
    try:
        without = Spec.model_validate(keys).model_dump(mode="json", by_alias=True)
    except ValidationError:  # the key is required
        return False
    return bool(lookup(without, *key) == lookup(run.spec, *key))


def _may_follow_from_data(old: StoredRun, new: StoredRun, key: Key) -> bool:
    """Return whether a setting is one that a run fills in, and what it is filled in from has changed too."""
    other_file = old.inputs["data"]["sha256"] != new.inputs["data"]["sha256"]
    if key[0] == "data":
        return other_file and key[-1] in READING_KEYS
    other_rows = other_file or old.results["rows"]["used"] != new.results["rows"]["used"]
    if key[0] == "columns":
        return key[-1] in _COLUMN_KEYS and (other_rows or old.spec["predictors"] != new.spec["predictors"])
    other_model = any(old.spec[name] != new.spec[name] for name in ("response", "goal", "cluster", "time", "absorb"))
    return key in _RESULT_KEYS and (other_rows or other_model or old.format != new.format)
