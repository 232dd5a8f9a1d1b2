"""Which rows of a block the spec's `data.exclude` removes."""

import numpy as np

from reportgen.arrays import Mask
from reportgen.data.arrow import is_among, text_array
from reportgen.data.blocks import Block
from reportgen.data.parsing.numbers import Decimal, read_numbers, read_typed
from reportgen.spec.models import Exclusion


def listed(rule: Exclusion) -> tuple[str, list[str]]:
    """The key under which a rule lists ids or values, and that list."""
    lists = {"ids": rule.ids, "in": rule.in_, "not_in": rule.not_in}
    return next(((key, items) for key, items in lists.items() if items is not None), ("", []))


def apply_rule(rule: Exclusion, block: Block, rows_before: int, decimal: Decimal | None) -> tuple[Mask, set[str]]:
    """The rows that a rule removes, and which of its listed ids or values the block has."""
    key, items = listed(rule)
    if key == "ids":
        hit = _has_id(block, rows_before, items)
        return hit, set(block.name_flagged(rows_before, hit))
    name = str(rule.column)
    if key:
        hit, found = _has_value(block, name, items, decimal)
        return (hit if key == "in" else ~hit), found
    above = np.inf if rule.above is None else float(rule.above)
    below = -np.inf if rule.below is None else float(rule.below)
    return (block.numbers[name] > above) | (block.numbers[name] < below), set()


def _has_id(block: Block, rows_before: int, ids: list[str]) -> Mask:
    if block.ids is not None:
        return is_among(block.ids, ids)
    numbers = [float(text) for text in ids if text.isdecimal()]
    return np.isin(np.arange(1, block.count + 1) + rows_before, numbers)


def _has_value(block: Block, name: str, items: list[str], decimal: Decimal | None) -> tuple[Mask, set[str]]:
    wanted = read_typed(items, decimal)
    if name not in block.levels:
        values = block.numbers[name]
        found = np.isin(wanted, values)
        return np.isin(values, wanted), {item for item, there in zip(items, found, strict=True) if there}
    column = block.levels[name]
    names = text_array(column.names)
    # A level is named by its text or, if it is a number, by its value: `in: [20]` finds `020`.
    values = read_numbers(names, decimal or ".")
    chosen = is_among(names, items) | np.isin(values, wanted)
    found = is_among(text_array(items), column.names) | np.isin(wanted, values)
    hit = np.isin(column.codes, np.flatnonzero(chosen))
    return hit, {item for item, there in zip(items, found, strict=True) if there}
