"""The results as tidy tables, for tables/*.csv and for DataFrames."""

from collections.abc import Mapping
from typing import Any

from reportgen.data.arrow import take, text_array
from reportgen.render.csv_text import csv_columns, csv_rows
from reportgen.render.tables.comparisons import comparison_tables
from reportgen.render.tables.likelihood import likelihood_tables, probability_tables
from reportgen.render.tables.tidy import TidyTable, tidy
from reportgen.render.wordings import wordings
from reportgen.results.rows import LevelEffects, Observations, RowData


def tables(results: Mapping[str, Any]) -> dict[str, TidyTable]:
    """Return the result tables by name, each as a header and rows. Some may have no rows."""
    models = {name: model for name, model in results["models"].items() if model}
    selection, collinearity, effects = results["selection"], results["collinearity"], results["answer"]["effects"]
    diagnostics, stability = results["diagnostics"] or {}, results["stability"] or {}
    inference = "estimate std_error statistic p_value ci_low ci_high"
    forecast, coming = results.get("forecast") or {}, "periods_ahead prediction pi_low pi_high"

    def by_model(key: str) -> list[tuple[str, str, Any]]:
        return [(model, name, value) for model in models for name, value in models[model][key].items()]

    final = models[results["final"]]["coefficients"]
    found = {
        "coefficients": tidy(f"name term {inference}", ({"name": name, **row} for name, row in final.items())),
        "all_coefficients": tidy(
            f"model name term {inference}",
            ({"model": model, "name": name, **row} for model, name, row in by_model("coefficients")),
        ),
        "fit": tidy(
            "model n k r2 adj_r2 sigma aic aicc bic aic_rss bic_rss penalty within_r2",
            ({"model": name, **model} for name, model in models.items()),
        ),
        "term_tests": tidy(
            "model term statistic df df_residual p_value",
            ({"model": model, "term": term, **test} for model, term, test in by_model("term_tests")),
        ),
        "effects": tidy(
            "name kind start end step estimate std_error p_value ci_low ci_high shown shown_low shown_high importance "
            "holm_p_value",
            ({**effect, **effect["comparison"], **effect["value"]} for effect in effects),
        ),
        "checks": tidy("name subject n r2 verdict error shift gains loses", results["checks"]),
        "holdout": tidy(
            "n rmse bias coverage rmse_share bias_share median_ratio cod prd", filter(None, [results.get("holdout")])
        ),
        "forecast": tidy(f"time {'unit ' * bool(forecast.get('totals'))}{coming}", forecast.get("rows", [])),
        "forecast_totals": tidy(f"time {coming}", forecast.get("totals", [])),
        "missing_patterns": tidy("columns count", (results.get("gaps") or {}).get("patterns", [])),
        **comparison_tables(results),
        "findings": tidy("code severity", results["findings"]),
        "columns": tidy("name label unit type missing minimum maximum mean sd reference", results["columns"].values()),
        "steps": tidy("action term k p_value value", selection["steps"]),
        "left_out": tidy("term reason needs change p_value", selection["left_out"]),
        "rivals": tidy("terms adds drops value difference", selection["rivals"]),
        "stability": (["term", "inclusion"], [list(pair) for pair in (stability.get("inclusion") or {}).items()]),
        "flagged_rows": tidy("id leverage std_residual cooks_distance flags", diagnostics.get("flagged", [])),
        "vif": (["model", "term", "vif"], [list(row) for row in by_model("vif")]),
        "collinear_refits": tidy("term vif partner correlation dropped adj_r2 aic", collinearity["terms"]),
        "aliased": (
            ["model", "column", "other", "multiple"],
            [[model, name, *pair] for model, name, sum_ in by_model("relations") for pair in sum_.items() or [("", 0)]],
        ),
    }
    return (
        found | probability_tables(results) | (likelihood_tables(results) if "likelihood" in wordings(results) else {})
    )


def csv_files(results: Mapping[str, Any], rows: RowData) -> dict[str, bytes]:
    """Return the contents of the tables/*.csv files, by path. A table with no rows gets no file."""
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
    """Return the contents of the private/*.csv files, which describe single rows or levels, by path."""
    files = {"private/observations.csv": observations_csv(rows.observations)} if rows.observations else {}
    if rows.level_effects:
        header = csv_rows([["column", "level", "rows", "effect"]])
        files["private/absorbed_effects.csv"] = header + b"".join(map(_effects_csv, rows.level_effects))
    if rows.unnamed:
        listed = [[row.id, row.reason, "; ".join(row.columns)] for row in rows.unnamed]
        files["private/unnamed_rows.csv"] = csv_rows([["id", "reason", "columns"], *listed])
    return files


def _effects_csv(found: LevelEffects) -> bytes:
    names = take(text_array([found.column]), 0 * found.rows)
    return csv_columns([names, found.levels, found.rows, found.effects])


def observations_csv(observations: Observations) -> bytes:
    """Return a CSV file with each row's id and its diagnostics."""
    return csv_rows([["id", *observations.measures]]) + csv_columns(
        [text_array(observations.ids), *observations.measures.values()]
    )
