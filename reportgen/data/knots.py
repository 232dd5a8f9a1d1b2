"""Places the knots of each spline: those that the spec lists, or quantiles of the used rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.data.dataset import Passes
from reportgen.data.inference.roles import options
from reportgen.data.parsing.dates import read_typed_dates
from reportgen.data.rows import Rows
from reportgen.data.scales import YearsSince
from reportgen.data.wording import quote
from reportgen.numerics.distribution import Distribution, coarse
from reportgen.results.data import ColumnSummary
from reportgen.spec.models import Spec
from reportgen.terms import Formula

DEFAULT_KNOTS = 4
# Harrell's rule (Regression Modeling Strategies): the outermost quantile, with the others evenly between.
_OUTERMOST = {3: 0.10, 4: 0.05, 5: 0.05, 6: 0.05, 7: 0.025}


def with_knots(
    columns: Mapping[str, ColumnSummary], spec: Spec, formula: Formula, passes: Passes, used: int
) -> dict[str, ColumnSummary]:
    """Return the columns' summaries with `knots` set for each column that has a spline."""
    placed = dict(columns)
    for name in formula.spline_columns:
        column, wanted = columns[name], options(spec, name).knots or DEFAULT_KNOTS
        if isinstance(wanted, int):
            shares = np.linspace(_OUTERMOST[wanted], 1 - _OUTERMOST[wanted], wanted)
            knots = _quantiles(passes, column, used, shares.tolist())
        else:
            knots = [_on_its_scale(spec, column, knot) for knot in wanted]
        placed[name] = replace(column, knots=tuple(sorted(set(knots))))
        _check(spec, placed[name], listed=not isinstance(wanted, int))
    return placed


def _on_its_scale(spec: Spec, column: ColumnSummary, knot: float | str) -> float:
    """Return a listed knot on the model's scale: a date becomes years since the column's origin."""
    if not isinstance(knot, str):
        return knot
    if column.years_since is None:
        problem = f"column {quote(column.name)} does not hold dates. Give its knots as numbers."
        raise spec.origin.error(("columns", column.name, "knots"), problem)
    first, day = read_typed_dates([column.years_since, knot]).tolist()
    return float(YearsSince(first)(np.array(day)))


def _check(spec: Spec, column: ColumnSummary, *, listed: bool) -> None:
    name, knots, low, high = column.name, column.knots, column.minimum or 0, column.maximum or 0
    if listed and (len(knots) < 3 or not all(low < knot < high for knot in knots[1:-1])):
        problem = f"give three or more different knots, with all but the outermost between {low:g} and {high:g}."
        raise spec.origin.error(("columns", name, "knots"), problem)
    if len(knots) < 3 or column.zero_one:
        raise spec.origin.error(
            ("predictors",),
            f"column {quote(name)} has too few different values for a spline. Use it as it is, "
            f"or as `type: categorical`, or list three or more knots under `columns.{name}.knots`.",
        )


def _quantiles(passes: Passes, column: ColumnSummary, used: int, shares: Sequence[float]) -> list[float]:
    """Return a column's exact quantiles (R's type 7) in bounded memory.

    One pass finds the histogram bin of each order statistic, and a second collects the values in those bins.
    """
    name, mean = column.name, column.mean or 0.0
    binned = Distribution(used)
    for bins in passes(partial(_bins, name, mean), "Placing knots"):
        binned.add(bins)
    indices = [1 + share * (binned.count - 1) for share in shares]
    indices = [round(index) if math.isclose(index, round(index), rel_tol=1e-14) else index for index in indices]
    ranks = {rank for index in indices for rank in (math.floor(index), math.ceil(index))}
    wanted = np.array([binned.smallest(rank) for rank in ranks])
    found = list(passes(partial(_in_bins, name, mean, wanted), "Placing knots"))
    values, counts = (np.concatenate(each) for each in zip(*found, strict=True))
    order = np.argsort(values)
    values, counts = values[order], counts[order]

    def smallest(rank: int) -> float:
        its_bin = binned.smallest(rank)
        inside = coarse(values - mean) == its_bin
        up_to = binned.count_up_to(its_bin) - counts[inside].sum() + np.cumsum(counts[inside])
        return float(values[inside][np.searchsorted(up_to, rank)])

    ends = [(smallest(math.floor(index)), smallest(math.ceil(index)), index % 1) for index in indices]
    return [low + share * (high - low) for low, high, share in ends]


def _observed(name: str, rows: Rows) -> Floats:
    return rows.values[name][~np.isnan(rows.values[name])]


def _bins(name: str, mean: float, rows: Rows) -> Floats:
    return coarse(_observed(name, rows) - mean)


def _in_bins(name: str, mean: float, wanted: Floats, rows: Rows) -> tuple[Floats, Ints]:
    """Return the distinct values that fall in the wanted bins, and their counts."""
    return np.unique(_observed(name, rows)[np.isin(_bins(name, mean, rows), wanted)], return_counts=True)
