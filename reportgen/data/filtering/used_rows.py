"""Decides which rows of a parsed table the model uses, and gives their levels the same codes in every block."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.arrays import Ints
from reportgen.data.blocks import Parsed
from reportgen.data.engines import Handle
from reportgen.data.filtering.block_statistics import BlockStatistics
from reportgen.data.filtering.checks import check_limits, check_rows
from reportgen.data.filtering.coding import Coding, on_the_models_scales, settle_coding
from reportgen.data.filtering.row_filter import RowFilter, filter_rows
from reportgen.data.inference.roles import KeyColumn, key_columns
from reportgen.data.keys import Key, merge_key
from reportgen.data.passes import BlockView


@dataclass(frozen=True)
class UsedRows:
    """The rows that a model uses: their statistics, coding and keys, and a view of each block that has any."""

    stats: BlockStatistics
    coding: Coding
    keys: dict[KeyColumn, Key]
    views: list[tuple[Handle, BlockView]]

    def among_rows_read(self, indices: Ints) -> Ints:
        """Convert sorted indices among the used rows to indices among all the rows that were read."""
        starts = np.searchsorted(indices, [view.used_before for _, view in self.views[1:]])
        found = []
        for (_, view), own in zip(self.views, np.split(indices, starts), strict=True):
            inside, used = own - view.used_before, view.indices()
            found.append(view.rows_before + (inside if used is None else used[inside]))
        return np.concatenate(found)


def find_used_rows(row_filter: RowFilter, parsed: Parsed, singletons: Ints) -> UsedRows:
    """Filter every block, and raise if the rows that are left cannot be modelled.

    `singletons` are indices, among all the rows read, of rows of leverage 1, which are dropped too.
    """
    stats, blocks, views = BlockStatistics(), [], []
    found = parsed.map(partial(filter_rows, row_filter, singletons))
    for (handle, rows_before), block in zip(parsed.blocks, found, strict=True):
        if block.stats.used:
            blocks.append((block.names, block.keys))
            views.append((handle, BlockView(rows_before, stats.used, block.used_bits, {})))
        stats.add(block.stats)
        check_limits(row_filter, stats)
    check_rows(row_filter, stats, parsed.count)
    coding, plan, keys = settle_coding(row_filter, stats), parsed.plan, {}
    for name, codes in coding.levels.items():
        for (_, view), (levels, _) in zip(views, blocks, strict=True):
            view.recodes[name] = np.array([codes.get(level, -1) for level in levels[name]], np.int32)
    for column in dict.fromkeys(key_columns(row_filter.spec).values()):
        are_dates = column.is_time and column.name in plan.formats
        order = plan.column(column.name).order if column.name in row_filter.spec.by else ()
        keys[column], recodes = merge_key([counts[column] for _, counts in blocks], plan.decimal, are_dates, order)
        for (_, view), recode in zip(views, recodes, strict=True):
            view.recodes[column] = recode
    return UsedRows(on_the_models_scales(stats, coding, row_filter.formula.response.column), coding, keys, views)
