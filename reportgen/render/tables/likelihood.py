"""The tables for a binary or count response. The report's views use their ratios and cut-offs too."""

import math
from collections.abc import Mapping
from typing import Any

from reportgen.render.tables.tidy import TidyTable, tidy

_LARGEST_LOG = 700  # past this, a ratio is no floating-point number


def ratios(model: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return the odds or rate ratios with their intervals: exp of each coefficient other than the intercept."""

    def ratio(log: float | None) -> float | None:
        return None if log is None or abs(log) > _LARGEST_LOG else math.exp(log)

    return [
        {"name": name, "term": each["term"], "ratio": ratio(each["estimate"]), "p_value": each["p_value"]}
        | {end: ratio(each[end]) for end in ("ci_low", "ci_high")}
        for name, each in model["coefficients"].items()
        if each["term"] is not None
    ]


def cut_offs(scored: Mapping[str, Any] | None) -> list[dict[str, Any]]:
    """Return the counts, sensitivity, false alarm rate and precision at each cut-off of a validation or holdout."""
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


def probability_tables(results: Mapping[str, Any]) -> dict[str, TidyTable]:
    """Return the cut-off, calibration and holdout tables of a binary response, or nothing for another response."""
    scored = {
        name: results[name] for name in ("validation", "holdout") if (results.get(name) or {}).get("probabilities")
    }
    if not scored:
        return {}
    return {
        "cut_offs": tidy(
            "rows risk flagged caught missed false_alarms sensitivity false_alarm_rate precision",
            ({"rows": name, **cut} for name, each in scored.items() for cut in cut_offs(each)),
        ),
        "calibration": tidy(
            "rows n predicted observed",
            ({"rows": name, **bin_} for name, each in scored.items() for bin_ in each["probabilities"]["calibration"]),
        ),
        "holdout": tidy("n brier auc calibration_slope rmse bias", filter(None, [scored.get("holdout")])),
    }


def likelihood_tables(results: Mapping[str, Any]) -> dict[str, TidyTable]:
    """Return a GLM's table of ratios, and its versions of the tables that otherwise hold least-squares measures."""
    models = ({"model": name, **model} for name, model in results["models"].items() if model)
    found = {
        "ratios": tidy("name term ratio ci_low ci_high p_value", ratios(results["models"][results["final"]])),
        "fit": tidy(
            "model n k deviance deviance_explained dispersion aic aicc bic penalty separated",
            ({**model, "deviance_explained": model["r2"]} for model in models),
        ),
        "checks": tidy(
            "name subject n deviance_explained verdict error shift gains loses",
            ({**check, "deviance_explained": check["r2"]} for check in results["checks"]),
        ),
        "collinear_refits": tidy("term vif partner correlation dropped aic", results["collinearity"]["terms"]),
    }
    if (holdout := results.get("holdout")) and not holdout["probabilities"]:
        found["holdout"] = tidy("n deviance rmse bias coverage rmse_share bias_share", [holdout])
    return found
