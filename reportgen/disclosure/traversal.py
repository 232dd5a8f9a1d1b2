"""Walking and rewriting nested dataclasses, dicts and sequences."""

from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

from reportgen.results.privacy import KeyPath

T = TypeVar("T")


def _children(node: Any) -> dict[Any, Any]:
    """Return the parts of a sequence by index, of a dataclass by field name, or of a dict by key."""
    if isinstance(node, float | int | str):  # most nodes are, and `is_dataclass` is slow
        return {}
    if isinstance(node, tuple | list):
        return dict(enumerate(node))
    if is_dataclass(node):
        return {field.name: getattr(node, field.name) for field in fields(node)}
    return node if isinstance(node, dict) else {}


def walk(node: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Yield the node and all its parts at any depth, each with its path."""
    yield path, node
    for key, child in _children(node).items():
        yield from walk(child, (*path, str(key)))


def rewrite(node: T, rule: Callable[[Any, KeyPath], Any], path: KeyPath = ()) -> T:
    """Return a copy of the node with each outermost part replaced by `rule(part, path)`, where that is not None."""
    result: Any = rule(node, path)
    if result is None:
        parts = {key: rewrite(child, rule, (*path, str(key))) for key, child in _children(node).items()}
        if not parts:
            result = node
        elif isinstance(node, tuple | list):
            result = type(node)(parts.values())
        else:
            result = parts if isinstance(node, dict) else type(node)(**parts)
    rewritten: T = result
    return rewritten
