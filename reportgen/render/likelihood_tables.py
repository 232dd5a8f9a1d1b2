"""What follows by arithmetic from the results of a yes/no response or a count, for the pages and tables/ alike."""

import math
from collections.abc import Mapping
from typing import Any

_LARGEST_LOG = 700  # past this, a ratio is no floating-point number


def ratios(model: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Odds or rate ratios: the exponentials of the coefficients, but for the intercept."""

    def ratio(log: float | None) -> float | None:
        return None if log is None or abs(log) > _LARGEST_LOG else math.exp(log)

    return [
        {"name": name, "term": each["term"], "ratio": ratio(each["estimate"]), "p_value": each["p_value"]}
        | {end: ratio(each[end]) for end in ("ci_low", "ci_high")}
        for name, each in model["coefficients"].items()
        if each["term"] is not None
    ]


def cut_offs(scored: Mapping[str, Any] | None) -> list[dict[str, Any]]:
    """What each cut-off catches and costs, in a validation or a holdout."""
    if not (found := scored and scored.get("probabilities")):
        return []
    events, others = found["events"], found["others"]
    return [
        {
            **cut,
            "flagged": cut["caught"] + cut["false_alarms"],
            "missed": events - cut["caught"],
            "sensitivity": cut["caught"] / events if events else None,
            "false_alarm_rate": cut["false_alarms"] / others if others else None,
            "precision": cut["caught"] / (cut["caught"] + cut["false_alarms"]),
        }
        for cut in found["cut_offs"]
    ]
