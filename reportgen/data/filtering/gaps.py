"""Missing cells: their patterns, and what stands in them until they are imputed."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from reportgen.arrays import Mask
from reportgen.data.dataset import ChangedPasses, Passes
from reportgen.data.rows import Rows, is_gap
from reportgen.results.data import ColumnSummary

_MOST_PATTERNS = 1000  # of each block, so that scattered gaps in many columns cannot fill the memory


def count_patterns(missing: Mapping[str, Mask], included: Mask) -> Counter[tuple[str, ...]]:
    """The incomplete rows, by the columns that they lack."""
    names = [name for name, mask in missing.items() if mask.any()]
    if not names:
        return Counter()
    cells = np.column_stack([missing[name] for name in names])
    cells = cells[included & cells.any(axis=1)]
    packed = np.ascontiguousarray(np.packbits(cells, axis=1))
    _, firsts, counts = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_PATTERNS]
    return Counter(
        {tuple(names[at] for at in np.flatnonzero(cells[firsts[each]])): int(counts[each]) for each in commonest}
    )


def with_placeholders(passes: Passes, columns: Mapping[str, ColumnSummary], names: tuple[str, ...]) -> Passes:
    """A typical value in each gap. It serves the checks that come before imputation, and no reported fit."""
    typical = {name: _typical(columns[name]) for name in names if columns[name].missing}
    return ChangedPasses(passes, partial(_fill, typical)) if typical else passes


def _typical(column: ColumnSummary) -> float:
    if column.mean is None:
        return int(np.argmax(column.counts))
    return round(column.mean) if column.zero_one else column.mean


def _fill(typical: Mapping[str, float], rows: Rows) -> Rows:
    filled = {name: np.where(is_gap(rows.values[name]), value, rows.values[name]) for name, value in typical.items()}
    return replace(rows, values={**rows.values, **filled})
