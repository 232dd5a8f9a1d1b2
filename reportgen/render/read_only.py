"""Copies of the results and the spec that a template can read and cannot change."""

from typing import Any

from jinja2.sandbox import SandboxedEnvironment, modifies_known_mutable


class _GivenDict(dict[str, Any]):
    pass


class _GivenList(list[Any]):
    pass


def read_only(value: Any) -> Any:
    if isinstance(value, dict):
        return _GivenDict({key: read_only(item) for key, item in value.items()})
    if isinstance(value, list):
        return _GivenList(map(read_only, value))
    return value


class Sandbox(SandboxedEnvironment):
    """Jinja's own immutable sandbox would also stop a template from filling a list that it made itself."""

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        if obj is dict:  # as in dict.update(r, ...)
            return False
        if isinstance(obj, _GivenDict | _GivenList) and modifies_known_mutable(obj, attr):
            return False
        return super().is_safe_attribute(obj, attr, value)
