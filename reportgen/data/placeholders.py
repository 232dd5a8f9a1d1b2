"""Puts typical values in place of missing ones until they are imputed."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from reportgen.data.dataset import ChangedPasses, Passes
from reportgen.data.rows import Rows, is_missing_value
from reportgen.results.data import ColumnSummary


def with_placeholders(passes: Passes, columns: Mapping[str, ColumnSummary], names: tuple[str, ...]) -> Passes:
    """Return passes in which each missing value is replaced by its column's mean or mode.

    They serve the checks that come before imputation, and no reported fit.
    """
    typical = {name: _typical(columns[name]) for name in names if columns[name].missing}
    return ChangedPasses(passes, partial(_fill, typical)) if typical else passes


def _typical(column: ColumnSummary) -> float:
    if column.mean is None:
        return int(np.argmax(column.counts))
    return round(column.mean) if column.zero_one else column.mean


def _fill(typical: Mapping[str, float], rows: Rows) -> Rows:
    filled = {
        name: np.where(is_missing_value(rows.values[name]), value, rows.values[name]) for name, value in typical.items()
    }
    return replace(rows, values={**rows.values, **filled})
