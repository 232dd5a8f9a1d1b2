"""What each goal decides. Its wording is in templates/goal_NAME.html."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from reportgen.results.findings import Severity


@dataclass(frozen=True)
class Goal:
    final: Literal["full", "selected"]  # the default
    answer: Literal["error", "effects"]  # what page one states, and the checks repeat
    has_focus: bool
    drops_collinear_terms: bool  # in a check. Beside a focus, a collinear term may be a confounder
    severities: Mapping[str, Severity | None]  # of the findings whose weight depends on the goal; None for no finding


GOALS = {
    "prediction": Goal(
        final="selected",
        answer="error",
        has_focus=False,
        drops_collinear_terms=True,
        severities={
            "no_better_than_chance": None,
            "no_full_model": "caution",
            "lone_clusters": "note",
            "collinear": "note",
            "aliased": "note",
            "optimistic": None,
            "unstable": "note",
            "too_few_to_resample": "note",
        },
    ),
    "explanation": Goal(
        final="full",
        answer="effects",
        has_focus=False,
        drops_collinear_terms=True,
        severities={
            "no_better_than_chance": "serious",
            "no_full_model": "serious",
            "lone_clusters": "caution",
            "collinear": "caution",
            "aliased": "caution",
            "optimistic": "caution",
            "unstable": "caution",
            "too_few_to_resample": "caution",
        },
    ),
    "effect": Goal(
        final="selected",
        answer="effects",
        has_focus=True,
        drops_collinear_terms=False,
        severities={
            "no_better_than_chance": None,
            "no_full_model": "serious",
            "lone_clusters": "caution",
            "collinear": None,
            "aliased": "note",
            "optimistic": None,
            "unstable": None,
            "too_few_to_resample": "note",
        },
    ),
}
