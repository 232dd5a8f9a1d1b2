"""Finds the complete cases for a subset of the terms, whatever the other candidate predictors lack."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from reportgen.arrays import Ints
from reportgen.data.blocks import Block, Parsed
from reportgen.data.dataset import ChangedPasses, Dataset
from reportgen.data.filtering.coding import Coding
from reportgen.data.filtering.row_filter import RowFilter, filter_rows, held_out_rows
from reportgen.data.inference.roles import KeyColumn, model_columns
from reportgen.data.keys import KeyCounts, merge_key
from reportgen.data.passes import BlockPasses, BlockView, pack_mask
from reportgen.data.rows import Rows
from reportgen.terms import Term


@dataclass(frozen=True)
class CompleteRows:
    """A callable that builds the complete-case dataset for a subset of the model's terms (`Dataset.complete_in`).

    Levels get the same codes as in the main fit, so the same design fits them. A row with an unseen level stays out.
    """

    parsed: Parsed
    row_filter: RowFilter
    coding: Coding
    passes: BlockPasses  # over the used rows
    singletons: Ints

    def __call__(self, data: Dataset, terms: tuple[Term, ...], keeps_missing: bool) -> Dataset | None:
        formula = replace(self.row_filter.formula, terms=terms, keep=(), focus=None)
        names, roles = model_columns(data.spec, formula), self.passes.roles
        factors = tuple(name for name in self.row_filter.factors if name in names)
        row_filter = replace(self.row_filter, formula=formula, factors=factors, keeps_missing=keeps_missing)
        coding = replace(
            self.coding,
            levels={name: codes for name, codes in self.coding.levels.items() if name in names},
            scales={name: scale for name, scale in self.coding.scales.items() if name in names},
        )
        view_of = partial(_view, row_filter, coding, set(roles.keys.values()), self.singletons)
        views, counts, used = [], [], 0
        for (handle, _), (rows, view, keys) in zip(self.parsed.blocks, self.parsed.map(view_of), strict=True):
            if rows:
                views.append((handle, replace(view, used_before=used)))
                counts.append(keys)
            used += rows
        if not used:
            return None
        sizes = {}
        for role, column in roles.keys.items():
            key, recodes = merge_key([each[column] for each in counts], coding.decimal, are_dates=False)
            sizes[role] = key.sizes
            for (_, view), recode in zip(views, recodes, strict=True):
                view.recodes[column] = recode
        # The design asks for every candidate's column, though no fit of these terms reads the others.
        others = {name: 0 if each.levels else each.mean for name, each in data.columns.items() if name not in names}
        passes = replace(self.passes, views=views, roles=replace(roles, columns=names))
        return replace(
            data,
            rows=replace(data.rows, used=used),
            key_counts={role: len(each) for role, each in sizes.items()},
            key_sizes=sizes,
            put_back=None,
            map=ChangedPasses(passes, partial(_with_constants, others)),
            unimputed=passes,
            imputations=(),
        )


def _view(
    row_filter: RowFilter, coding: Coding, keys: set[KeyColumn], singletons: Ints, rows_before: int, block: Block
) -> tuple[int, BlockView, dict[KeyColumn, KeyCounts]]:
    """Select a block's complete cases for the filter's terms.

    Return their number, a `BlockView` that selects them, and their counts by value of each grouping column in `keys`.
    """
    recodes = coding.recodes(block, {})
    used = held_out_rows(row_filter, block, rows_before)[1] & coding.covers(block, recodes, row_filter.imputable)
    if (bits := filter_rows(row_filter, singletons, rows_before, block).used_bits) is not None:
        used &= np.unpackbits(np.frombuffer(bits, np.uint8), count=block.count).astype(bool)
    view = BlockView(rows_before, 0, pack_mask(used), recodes)
    return int(used.sum()), view, {column: KeyCounts.of(block.keys[column], used) for column in keys}


def _with_constants(constants: dict[str, float | None], rows: Rows) -> Rows:
    filled = {name: np.full(rows.count, value) for name, value in constants.items()}
    return replace(rows, values={**rows.values, **filled})
