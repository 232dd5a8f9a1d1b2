"""Finds the rows of a block that match a rule under `data.exclude` or `holdout`."""

import numpy as np

from reportgen.arrays import Floats, Mask
from reportgen.data.arrow import is_among, text_array
from reportgen.data.blocks import Block
from reportgen.data.inference.plan import Plan
from reportgen.data.parsing.dates import read_typed_dates
from reportgen.data.parsing.numbers import read_numbers, read_typed
from reportgen.spec.models import Rule


def listed(rule: Rule) -> tuple[str, list[str]]:
    """Return an exclusion rule's list with its key, such as ("in", ["A", "B"]), or ("", []) if it has no list.

    The key is "ids", "in" or "not_in".
    """
    lists = {"ids": rule.ids, "in": rule.in_, "not_in": rule.not_in}
    return next(((key, items) for key, items in lists.items() if items is not None), ("", []))


def apply_rule(rule: Rule, block: Block, rows_before: int, plan: Plan) -> tuple[Mask, set[str]]:
    """Return a mask of the block's rows that an exclusion or holdout rule matches, and the ids or values found.

    The second result has those of the rule's `ids`, `in` or `not_in` that occur in this block.
    """
    key, items = listed(rule)
    if key == "ids":
        hit = _has_id(block, rows_before, items)
        return hit, set(block.name_flagged(rows_before, hit))
    name = str(rule.column)
    if key:
        hit, found = _has_value(block, name, items, plan)
        return (hit if key == "in" else ~hit), found
    hit = np.zeros(block.count, bool)
    if rule.above is not None:
        hit |= _past(block.as_written(name), rule.above) > 0
    if rule.below is not None:
        hit |= _past(block.as_written(name), rule.below) < 0
    return hit, set()


def _past(values: Floats, limit: float | str) -> Floats:
    """Return each value minus a limit. A date with no time of day stands for its whole day."""
    if isinstance(limit, float):
        return values - limit
    return np.asarray((values if ":" in limit else np.floor(values)) - read_typed_dates([limit])[0])


def _has_id(block: Block, rows_before: int, ids: list[str]) -> Mask:
    if block.ids is not None:
        return is_among(block.ids, ids)
    numbers = [float(text) for text in ids if text.isdecimal()]
    return np.isin(np.arange(1, block.count + 1) + rows_before, numbers)


def _has_value(block: Block, name: str, items: list[str], plan: Plan) -> tuple[Mask, set[str]]:
    """Return a mask of the rows whose column has one of `items`, and the items that were found."""
    field = plan.column(name)
    wanted = read_typed([field.code(item) for item in items], plan.decimal)
    if name not in block.levels:
        values = block.as_written(name)
        if name in plan.formats:
            wanted = read_typed_dates(items, plan.formats[name])
            values = values if any(":" in item for item in items) else np.floor(values)
        found = np.isin(wanted, values)
        return np.isin(values, wanted), {item for item, there in zip(items, found, strict=True) if there}
    column = block.levels[name]
    names, levels = text_array(column.names), [field.level(item) for item in items]
    # A level is named by its text or, if it is a number, by its value: `in: [20]` finds `020`.
    values = read_numbers(names, plan.decimal or ".")
    chosen = is_among(names, levels) | np.isin(values, wanted)
    found = is_among(text_array(levels), column.names) | np.isin(wanted, values)
    hit = np.isin(column.codes, np.flatnonzero(chosen))
    return hit, {item for item, there in zip(items, found, strict=True) if there}
