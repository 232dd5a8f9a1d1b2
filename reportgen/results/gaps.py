"""What is missing, and how it was imputed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Pattern:
    columns: tuple[str, ...]  # these rows lack just these. Empty for all the rare patterns together
    count: int


@dataclass(frozen=True)
class Gaps:
    """Among the rows that no rule excludes or holds out."""

    rows: int
    incomplete: int
    patterns: tuple[Pattern, ...]  # the commonest first
    imputed: int  # the used rows that have an imputed value
    imputations: int  # of the reported fit or of its check; 0 where there were none
    agreeing: int | None  # the imputations in which the search chose the reported terms; None without a search
    searched: int | None  # those in which it was run
    unchecked: str | None  # why the check with imputed values was wanted and not made: templates/gaps.html words each
