"""Walking and rewriting nested dataclasses, dicts and sequences."""

from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

T = TypeVar("T")
KeyPath = tuple[str, ...]


def _children(node: Any) -> dict[Any, Any]:
    if isinstance(node, tuple | list):
        return dict(enumerate(node))
    if is_dataclass(node):
        return {field.name: getattr(node, field.name) for field in fields(node)}
    return node if isinstance(node, dict) else {}


def walk(node: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    yield path, node
    for key, child in _children(node).items():
        yield from walk(child, (*path, str(key)))


def rewrite(node: T, rule: Callable[[Any], Any]) -> T:
    """A copy in which `rule` has replaced each part that it gives an answer for, at any depth."""
    result: Any = rule(node)
    if result is None:
        children = {key: rewrite(child, rule) for key, child in _children(node).items()}
        if not children:
            result = node
        elif isinstance(node, tuple | list):
            result = type(node)(children.values())
        else:
            result = children if isinstance(node, dict) else type(node)(**children)
    rewritten: T = result
    return rewritten
