"""The results as tidy tables, for tables/*.csv and for DataFrames."""

from collections.abc import Iterable, Mapping
from typing import Any

from reportgen.data.arrow import take, text_array
from reportgen.render.comparison_tables import comparison_records
from reportgen.render.csv_text import csv_columns, csv_rows
from reportgen.render.likelihood_tables import cut_offs, ratios
from reportgen.render.wordings import wordings
from reportgen.results.rows import LevelEffects, Observations, RowData

TidyTable = tuple[list[str], list[list[Any]]]


def _table(header: str, records: Iterable[Mapping[str, Any]]) -> TidyTable:
    def cell(value: Any) -> Any:
        return "; ".join(value) if isinstance(value, list) else value

    return header.split(), [[cell(record.get(key)) for key in header.split()] for record in records]


def tables(results: Mapping[str, Any]) -> dict[str, TidyTable]:
    models = {name: model for name, model in results["models"].items() if model}
    selection, collinearity, effects = results["selection"], results["collinearity"], results["answer"]["effects"]
    diagnostics, stability = results["diagnostics"] or {}, results["stability"] or {}
    inference = "estimate std_error statistic p_value ci_low ci_high"

    def by_model(key: str) -> list[tuple[str, str, Any]]:
        return [(model, name, value) for model in models for name, value in models[model][key].items()]

    final = models[results["final"]]["coefficients"]
    found = {
        "coefficients": _table(f"name term {inference}", ({"name": name, **row} for name, row in final.items())),
        "all_coefficients": _table(
            f"model name term {inference}",
            ({"model": model, "name": name, **row} for model, name, row in by_model("coefficients")),
        ),
        "fit": _table(
            "model n k r2 adj_r2 sigma aic aicc bic aic_rss bic_rss penalty within_r2",
            ({"model": name, **model} for name, model in models.items()),
        ),
        "term_tests": _table(
            "model term statistic df df_residual p_value",
            ({"model": model, "term": term, **test} for model, term, test in by_model("term_tests")),
        ),
        "effects": _table(
            "name kind start end step estimate std_error p_value ci_low ci_high shown shown_low shown_high importance",
            ({**effect, **effect["comparison"], **effect["value"]} for effect in effects),
        ),
        "checks": _table("name subject n r2 verdict error shift gains loses", results["checks"]),
        "holdout": _table(
            "n rmse bias coverage rmse_share bias_share median_ratio cod prd", filter(None, [results.get("holdout")])
        ),
        "missing_patterns": _table("columns count", (results.get("gaps") or {}).get("patterns", [])),
        **{name: _table(*table) for name, table in comparison_records(results).items()},
        "findings": _table("code severity", results["findings"]),
        "columns": _table(
            "name label unit type missing minimum maximum mean sd reference", results["columns"].values()
        ),
        "steps": _table("action term k p_value value", selection["steps"]),
        "left_out": _table("term reason needs change p_value", selection["left_out"]),
        "rivals": _table("terms adds drops value difference", selection["rivals"]),
        "stability": (["term", "inclusion"], [list(pair) for pair in (stability.get("inclusion") or {}).items()]),
        "flagged_rows": _table("id leverage std_residual cooks_distance flags", diagnostics.get("flagged", [])),
        "vif": (["model", "term", "vif"], [list(row) for row in by_model("vif")]),
        "collinear_refits": _table("term vif partner correlation dropped adj_r2 aic", collinearity["terms"]),
        "aliased": (
            ["model", "column", "other", "multiple"],
            [[model, name, *pair] for model, name, sum_ in by_model("relations") for pair in sum_.items() or [("", 0)]],
        ),
    }
    return found | _of_probabilities(results) | (_of_likelihoods(results) if "likelihood" in wordings(results) else {})


def _of_probabilities(results: Mapping[str, Any]) -> dict[str, TidyTable]:
    scored = {
        name: results[name] for name in ("validation", "holdout") if (results.get(name) or {}).get("probabilities")
    }
    if not scored:
        return {}
    return {
        "cut_offs": _table(
            "rows risk flagged caught missed false_alarms sensitivity false_alarm_rate precision",
            ({"rows": name, **cut} for name, each in scored.items() for cut in cut_offs(each)),
        ),
        "calibration": _table(
            "rows n predicted observed",
            ({"rows": name, **bin_} for name, each in scored.items() for bin_ in each["probabilities"]["calibration"]),
        ),
        "holdout": _table("n brier auc calibration_slope rmse bias", filter(None, [scored.get("holdout")])),
    }


def _of_likelihoods(results: Mapping[str, Any]) -> dict[str, TidyTable]:
    """The ratios, and what takes the place of the tables that name measures of least squares."""
    models = ({"model": name, **model} for name, model in results["models"].items() if model)
    found = {
        "ratios": _table("name term ratio ci_low ci_high p_value", ratios(results["models"][results["final"]])),
        "fit": _table(
            "model n k deviance deviance_explained dispersion aic aicc bic penalty separated",
            ({**model, "deviance_explained": model["r2"]} for model in models),
        ),
        "checks": _table(
            "name subject n deviance_explained verdict error shift gains loses",
            ({**check, "deviance_explained": check["r2"]} for check in results["checks"]),
        ),
        "collinear_refits": _table("term vif partner correlation dropped aic", results["collinearity"]["terms"]),
    }
    if (holdout := results.get("holdout")) and not holdout["probabilities"]:
        found["holdout"] = _table("n deviance rmse bias coverage rmse_share bias_share", [holdout])
    return found


def csv_files(results: Mapping[str, Any], rows: RowData) -> dict[str, bytes]:
    files = {
        f"tables/{name}.csv": csv_rows([header, *body]) for name, (header, body) in tables(results).items() if body
    }
    names, matrix = rows.correlations
    # Six decimals are the same on any machine, so that `verify` can compare the bytes.
    files["tables/correlations.csv"] = csv_rows([["column", *names]]) + csv_columns(
        [text_array(names), *(matrix.round(6) + 0.0)]
    )
    return files


def private_files(rows: RowData) -> dict[str, bytes]:
    files = {"private/observations.csv": observations_csv(rows.observations)} if rows.observations else {}
    if rows.level_effects:
        header = csv_rows([["column", "level", "rows", "effect"]])
        files["private/absorbed_effects.csv"] = header + b"".join(map(_effects_csv, rows.level_effects))
    return files


def _effects_csv(found: LevelEffects) -> bytes:
    names = take(text_array([found.column]), 0 * found.rows)
    return csv_columns([names, found.levels, found.rows, found.effects])


def observations_csv(observations: Observations) -> bytes:
    return csv_rows([["id", *observations.measures]]) + csv_columns(
        [text_array(observations.ids), *observations.measures.values()]
    )
