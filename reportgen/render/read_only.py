"""Copies of the results and the spec that a template can read and cannot change."""

from typing import Any

from jinja2.sandbox import SandboxedEnvironment, modifies_known_mutable


class _ReadOnlyDict(dict[str, Any]):
    """A dictionary that the sandbox does not let a template change."""


class _ReadOnlyList(list[Any]):
    """A list that the sandbox does not let a template change."""


def read_only(value: Any) -> Any:
    """Return a deep copy of nested dictionaries and lists that templates cannot change."""
    if isinstance(value, dict):
        return _ReadOnlyDict({key: read_only(item) for key, item in value.items()})
    if isinstance(value, list):
        return _ReadOnlyList(map(read_only, value))
    return value


class Sandbox(SandboxedEnvironment):
    """A Jinja sandbox that forbids changes to `read_only` data.

    Jinja's own immutable sandbox would also stop a template from filling a list that it made itself.
    """

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        if obj is dict:  # as in dict.update(r, ...)
            return False
        if isinstance(obj, _ReadOnlyDict | _ReadOnlyList) and modifies_known_mutable(obj, attr):
            return False
        return super().is_safe_attribute(obj, attr, value)
