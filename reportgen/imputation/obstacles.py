"""Checks for data that cannot be imputed soundly or within the limits. Each gives a reason and a way out."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.data.deriving.table import raw_columns
from reportgen.data.rows import Rows, is_missing_value
from reportgen.data.wording import quote
from reportgen.design.matrix import Design
from reportgen.imputation.chain import seconds_to_impute

MOST_CELLS = 10_000_000  # of the design matrix, which a chain holds in memory


@dataclass(frozen=True)
class Obstacle:
    """A reason why the missing values cannot be imputed, with a message that says what to do instead."""

    code: str  # templates/gaps.html words it for the report
    message: str


def too_large(data: Dataset, design: Design, most_seconds: float) -> Obstacle | None:
    """Return an obstacle if imputing would take too much memory or time, judged from the columns' summaries alone."""
    n, columns = data.rows.used, (data.columns[name] for name in data.formula.predictor_columns)
    lacking = [(min(each.missing, n), len(each.levels) or 2 * each.zero_one) for each in columns if each.missing]
    if n * design.width <= MOST_CELLS and seconds_to_impute(n, design.width, design.family, lacking) <= most_seconds:
        return None
    return Obstacle(
        "too_large",
        f"imputing {len(lacking):,} columns in {n:,} rows, for {design.width:,} parameters, is past the limit on work. "
        "List fewer predictors, merge the levels of the incomplete ones, or use `drop`.",
    )


def tied_columns(data: Dataset) -> Obstacle | None:
    """Return an obstacle if two incomplete predictors derive from one column, as their imputations would disagree."""
    lacking = [name for name in data.formula.predictor_columns if data.columns[name].missing]
    sources = {name: set(raw_columns(data.spec, [name])) for name in lacking} if data.spec.derive else {}
    for first, second in combinations(sources, 2):
        if sources[first] & sources[second]:
            return Obstacle(
                "derived",
                f"{quote(first)} and {quote(second)} come from the same column, and imputed apart they would "
                "disagree. Use `drop` or, if the derived one is a product, power, log or spline, write it as a term "
                "(a:b, x^2, log(x) or spline(x)).",
            )
    return None


def too_little_known(rows: Rows, design: Design) -> Obstacle | None:
    """Return an obstacle if a column is observed in too few rows, or is mostly missing for whole clusters."""
    clusters = rows.keys.get("cluster")
    for name, column in rows.values.items():
        missing = is_missing_value(column)
        if not missing.any():
            continue
        if (seen := rows.count - int(missing.sum())) < 2 * design.width:
            return Obstacle(
                "too_few_rows",
                f"{seen:,} rows have {quote(name)}, and its imputation model needs {2 * design.width:,}: two for each "
                "parameter. List fewer predictors, or use `drop`.",
            )
        if clusters is not None:
            wholly = (np.bincount(clusters, ~missing) == 0) & (np.bincount(clusters) > 1)
            if wholly[clusters].sum() > missing.sum() / 2:
                return Obstacle(
                    "whole_clusters",
                    f"{quote(name)} is mostly missing for whole clusters, or whole stretches of rows in order. Drawn "
                    "row by row, it would give intervals that are too narrow. Leave that column out, or use `drop`.",
                )
    return None
