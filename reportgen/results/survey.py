"""The design of a sample survey, as results.json describes it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SurveyDesign:
    """The strata that have used rows, with all their sampling units, whether or not those have used rows."""

    strata: int
    units: int
    df: int  # the degrees of freedom of every interval and test: units less strata
    effective_rows: int  # Kish's (sum of weights)² / (sum of squared weights), over the used rows
