"""Places the knots of each spline: those that the spec lists, or quantiles of the used rows."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from reportgen.data.dataset import Passes
from reportgen.data.inference.roles import options
from reportgen.data.parsing.dates import read_typed_dates
from reportgen.data.quantiles import quantiles
from reportgen.data.scales import YearsSince
from reportgen.data.wording import quote
from reportgen.results.data import ColumnSummary
from reportgen.spec.models import Spec
from reportgen.terms import Formula

DEFAULT_KNOTS = 4
# Harrell's rule (Regression Modeling Strategies): the outermost quantile, with the others evenly between.
_OUTERMOST = {3: 0.10, 4: 0.05, 5: 0.05, 6: 0.05, 7: 0.025}


def with_knots(
    columns: Mapping[str, ColumnSummary], spec: Spec, formula: Formula, passes: Passes
) -> dict[str, ColumnSummary]:
    """Return the columns' summaries with `knots` set for each column that has a spline."""
    wanted = {name: options(spec, name).knots or DEFAULT_KNOTS for name in formula.spline_columns}
    counts = {name: count for name, count in wanted.items() if isinstance(count, int)}
    shares = {name: np.linspace(_OUTERMOST[count], 1 - _OUTERMOST[count], count) for name, count in counts.items()}
    placed, found = dict(columns), quantiles(passes, shares, "Placing knots")
    for name, own in wanted.items():
        knots = found[name] if isinstance(own, int) else [_on_its_scale(spec, columns[name], knot) for knot in own]
        placed[name] = replace(columns[name], knots=tuple(sorted(set(knots))))
        _check(spec, placed[name], listed=not isinstance(own, int))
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
