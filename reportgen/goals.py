"""The defaults and checks that depend on the spec's goal. Each goal's wording is in templates/goal_NAME.html."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from reportgen.results.findings import Severity


@dataclass(frozen=True)
class Goal:
    """The settings that differ between the goals of prediction, explanation and effect."""

    final: Literal["full", "selected"]  # the default final model
    answer: Literal["error", "effects"]  # what page one states and the sensitivity checks repeat
    has_focus: bool
    severities: Mapping[str, Severity | None]  # by finding code, where it depends on the goal; None omits it


GOALS = {
    "prediction": Goal(
        final="selected",
        answer="error",
        has_focus=False,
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
