"""Describes the missing values, and how they were imputed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Pattern:
    """A missing-data pattern: a set of columns, and the number of rows that lack exactly those."""

    columns: tuple[str, ...]  # empty for the entry that counts all the rare patterns together
    count: int


@dataclass(frozen=True)
class MissingValues:
    """A summary of the missing values among the rows that no rule excludes or holds out."""

    rows: int
    incomplete: int  # the number of those rows that lack a value
    patterns: tuple[Pattern, ...]  # the commonest first
    imputed: int  # the used rows that have an imputed value
    imputations: int  # of the reported fit or of its check; 0 where there were none
    agreeing: int | None  # the imputations in which the search chose the reported terms; None without a search
    searched: int | None  # the imputations in which the search was run
    unchecked: str | None  # why the check with imputed values was wanted and not made: templates/gaps.html words each
