"""Describes how the data file was read, which rows were used, and what each column holds."""

from dataclasses import dataclass, field
from typing import Any, Literal

# The reason of a "missing" removal that says nothing of the data's quality.
TOO_EARLY = "too early to have the past values that the model uses"


@dataclass(frozen=True)
class Removal:
    """The rows that were removed for one reason. A row is counted once, under the first reason that applies."""

    reason: str  # an exclusion's own reason, or a few plain words: "missing value", "zero weight"
    count: int
    kind: Literal["rule", "ids", "holdout", "missing", "zero_weight", "singleton", "no_comparison"]
    rule: dict[str, Any] | None = None  # for "rule" and "holdout": the column and its above, below, in or not_in
    ids: tuple[str, ...] = ()  # for "ids"


@dataclass(frozen=True)
class RowAccount:
    """The numbers of rows that were read and used, and the reasons for the difference."""

    read: int
    used: int
    removed: tuple[Removal, ...]

    def count_removed(self, *kinds: str) -> int:
        return sum(removal.count for removal in self.removed if removal.kind in kinds)


@dataclass(frozen=True)
class ColumnSummary:
    """The type and descriptive statistics of one data column. All but `missing` describe the used rows."""

    name: str
    label: str  # the spec's label, else the file's, else the name
    unit: str | None
    type: Literal["numeric", "categorical"]
    missing: int  # among the rows that no rule excludes
    minimum: float | None = None
    maximum: float | None = None
    mean: float | None = None
    sd: float | None = None
    levels: tuple[str, ...] = ()  # in order, and in the file's spelling; a row's code is its level's index here
    counts: tuple[int, ...] = ()  # rows at each level and, in a survey, at 0 and at 1
    reference: str | None = None
    knots: tuple[float, ...] = ()  # of its spline
    zero_one: bool = False  # whether its values are 0 and 1 alone
    fractional: bool = False  # whether some value is not a whole number
    years_since: str | None = None  # for dates: the first day, in ISO form. All the numbers are years since then

    @property
    def groups(self) -> tuple[str, ...]:
        """The column's levels in the order of their codes, or "0" and "1" for a 0/1 column. Other numbers have none."""
        return ("0", "1") if self.zero_one else self.levels

    def ones(self, rows: int) -> int:
        """Return how many of the used rows have a 1 in this column of 0 and 1."""
        return self.counts[1] if self.counts else round(rows * (self.mean or 0))


# The fields of `Reading` that a run writes into its stored spec, where they are keys of `data`.
READING_KEYS = ("separator", "decimal", "thousands", "encoding", "header_row", "sheet")


@dataclass(frozen=True)
class Reading:
    """How the file was read. None marks what does not apply to its format."""

    name: str  # the file's bare name
    format: str  # csv, excel, parquet, spss, stata, sas or frame
    sha256: str
    separator: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str | None = None
    header_row: int | list[int] | None = None  # several where their cells were joined
    sheet: str | None = None
    empty_rows: int = 0  # skipped, and not counted as read
    # Other skipped rows, by kind: heading (a second one, or units), note, summary, or declared (by the spec).
    left_out: dict[str, int] = field(default_factory=dict)
    merged_cells: int = 0  # took the value of the cell that they are merged with
    placeholders: tuple[str, ...] = ()  # cells such as "?" that stood for a missing number
    signs: tuple[str, ...] = ()  # currency and percent signs that were taken off numbers
    encoding_guessed: bool = False
    flags: dict[str, dict[str, int]] = field(default_factory=dict)  # by column and flag: numbers read that had it
    utc_offsets: dict[str, float] = field(default_factory=dict)  # by column with time zones: its clock, in hours
    two_digit_years: dict[str, tuple[int, int]] = field(default_factory=dict)  # by column: the first and last, as read
