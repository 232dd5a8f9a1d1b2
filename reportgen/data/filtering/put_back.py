"""Collects the rows excluded by id that the model could use, for the sensitivity check that puts them back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from reportgen.data.arrow import take
from reportgen.data.blocks import Block
from reportgen.data.filtering.coding import Coding
from reportgen.data.inference.roles import KeyColumn
from reportgen.data.keys import Key
from reportgen.data.passes import BlockView, Roles, rows_of
from reportgen.data.rows import Rows, is_missing_value


def rows_to_put_back(
    blocks: Sequence[Block], coding: Coding, roles: Roles, keys: Mapping[KeyColumn, Key], used: int
) -> Rows | None:
    """Return the rows that the spec excludes by id, for a sensitivity check that refits with them; or None.

    They get the fitted rows' category codes, and indices from `used` on. An unseen cluster or absorbed level gets a new
    code after the rest. A row with another unseen value stays out.
    """
    roles = replace(roles, keys={role: column for role, column in roles.keys.items() if role != "fold"})
    labels = {column: keys[column].labels for column in roles.keys.values()}
    parts = []
    newcomers = {role: dict[str, int]() for role in roles.keys if role.partition(":")[0] in ("cluster", "absorb")}
    for block in blocks:
        recodes = coding.recodes(block, labels)
        rows = rows_of(roles, BlockView(0, 0, None, recodes), block)
        for role, new in newcomers.items():
            column = roles.keys[role]
            unseen, cells = np.flatnonzero(rows.keys[role] < 0), block.keys[column]
            names = take(cells.values, cells.codes[unseen]).cast(pa.string()).to_pylist()
            numbers = [new.setdefault(name, len(new)) for name in names]
            rows.keys[role][unseen] = len(labels[column]) + np.array(numbers, np.int64)
        columns = (*rows.values.values(), *rows.keys.values())
        known = coding.covers(block, recodes) & ~np.any([is_missing_value(each) for each in columns], axis=0)
        if known.any():
            parts.append(rows.take(np.flatnonzero(known)))
    if not parts:
        return None
    rows = Rows.join(parts)
    return replace(rows, indices=used + np.arange(rows.count))
