"""The facts that disclosure control needs from the stages, and its record of what it rounded and withheld."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from reportgen.results.diagnostics import FlaggedRow

KeyPath = tuple[str, ...]  # the keys that lead to a value in results.json, such as ("models", "full")

# Above this leverage, a fit's value for a row is all but the row's own response.
REVEALING_LEVERAGE = 0.99
# Above this share of a column's sum of squares, a row's value follows from the column's mean and standard deviation.
DOMINANT_SHARE = 0.9

RoundingReason = Literal["leverage", "nearby_fit", "nearby_analysis", "small_group", "dominant"]


class RowId(str):
    """The id of a row that a stage singles out. Disclosure control finds these by type, anywhere in the results."""


@dataclass(frozen=True)
class ExposedRow:
    """A row that the report may not name, since a reader who knew it could work out its values from the statistics."""

    id: str
    reason: Literal["leverage", "dominant", "small_group"]
    columns: tuple[str, ...] = ()  # the column that it dominates, or those that define its group


@dataclass(frozen=True)
class RowFacts:
    """How far single rows and small groups stand out in an analysis. None of this is published."""

    # The largest leverage of each fit, by its path in the results. Zero stands for any under REVEALING_LEVERAGE.
    leverages: dict[KeyPath, float]
    shares: dict[str, float]  # by numeric column: the largest share of its sum of squares that one row has
    # Each group of under `min_group` rows, as its level of each column that defines it. The level None stands for the
    # rows at which a numeric column is not zero.
    small_groups: tuple[dict[str, str | None], ...]
    exposed: tuple[ExposedRow, ...]
    most_leveraged: tuple[FlaggedRow, ...]  # the flagged rows, had only leverage chosen and ordered them
    sigma: float  # the root of the final model's dispersion, without any penalty
    residual_size: float  # under `weights`, the standard deviation of the unweighted residuals; otherwise zero
    # Under "by" and "holdout_by", the rows in each combination of the `by` columns' levels: one such table for each arm
    # of the focus, or one for all the rows. The level None is one that no used row has.
    crossed: dict[str, list[Counter[tuple[str | None, ...]]]]
    # For each earlier analysis of the same report: the number of rows that only one of the two uses, and whether the
    # two have the same response.
    other_analyses: tuple[tuple[int, bool], ...] = ()


@dataclass(frozen=True)
class Privacy:
    """A record of what was rounded or left unnamed to protect individuals' data, beyond what every report rounds.

    Every report rounds the columns' ranges and the influence measures of unusual rows.
    """

    rounded: dict[str, RoundingReason] = field(default_factory=dict)  # by path, such as "models.refit" or "checks.0"
    dominated_columns: tuple[str, ...] = ()  # their means and standard deviations are rounded
    errors_rounded_up: tuple[str, ...] = ()  # the columns whose small groups have their standard errors rounded up
    unnamed_rows: int = 0  # flagged rows that the lists of ids leave out, whatever the response is
    hides_outcomes: bool = False  # the response is a yes or no, so no row is named for its residual or influence
