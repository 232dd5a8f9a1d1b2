"""What every release must agree on: the rows, terms, coefficients, errors, fit and flagged rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from reportgen.arrays import Floats
from reportgen.audit.compare import Difference, differences
from reportgen.audit.corrections import corrections_since
from reportgen.audit.verdict import StoredFolder
from reportgen.prediction.new_rows import stored_predictor
from reportgen.results.predictor import Predictor
from reportgen.results.thresholds import RARE_LEVEL

Json = dict[str, Any]

_FIT = ("n", "k", "penalty", "r2", "adj_r2", "sigma", "aic", "aicc", "bic")
_FIT_SINCE_FORMAT_2 = ("within_r2", "deviance", "dispersion", "separated")
_ERRORS = ("std_error", "statistic", "p_value", "ci_low", "ci_high")
_FLAGS = ("high_leverage", "outliers", "influential")


def reading_changes(stored: Json, fresh: Json, tolerance: float, folder_format: int) -> list[Difference]:
    before, after = _as_read(stored), _as_read(fresh)
    left_out = fresh["reading"]["left_out"]
    # Format 1 counted notes as rows with missing values, which changed no fit.
    if folder_format == 1 and left_out.keys() == {"note"}:
        for each in (before, after):
            each["rows"] = _only(each["rows"], "used")
            each["columns"] = {name: column | {"missing": None} for name, column in each["columns"].items()}
    return list(differences(before, after, tolerance))


def misreading(folder: StoredFolder, stored: Json, fresh: Json) -> str:
    """Why the same file is no longer read as the stored results say."""
    then, now = (each["reading"] | {"columns": each["columns"]} for each in (stored, fresh))
    if corrections := corrections_since(folder.format, then, now):
        rules = " ".join(each.rule for each in corrections)
        return f"reportgen {folder.release} misread the data, so run the spec again. {rules}"
    return (
        "The data are not read as results.json says. It was edited, or "
        f"reportgen {folder.release} read them by a rule that has been corrected since: see the changelog."
    )


def fit_changes(stored: Json, fresh: Json, tolerance: float, folder_format: int) -> list[Difference]:
    """Each by its path in the fresh results, where its step of rounding can be looked up."""
    measures = _FIT if folder_format == 1 else _FIT + _FIT_SINCE_FORMAT_2
    places = {row["id"]: place for place, row in enumerate((fresh["diagnostics"] or {}).get("flagged", []))}
    found = differences(_as_fitted(stored, measures, places), _as_fitted(fresh, measures, places), tolerance)
    excused = set(_errors_by_another_rule(stored, fresh)) if folder_format == 1 else set()
    return [each for each in found if not (each.path[:-1] in excused and each.path[-1] in _ERRORS)]


def predictor_changes(stored: Predictor, fresh: Predictor, tolerance: float) -> list[Difference]:
    """Two releases may measure the columns from other origins, so their equations are compared on made-up rows."""

    def outline(model: Predictor) -> Json:
        columns = {column.name: list(column.levels) for column in model.columns}
        return {"terms": [term.name for term in model.terms], "columns": columns, "size": len(model.coefficients)}

    if changes := list(differences(outline(stored), outline(fresh), tolerance)):
        return changes
    rows = _made_up_rows(fresh)
    before, after = (stored_predictor(model).equations.evaluate(rows).fitted for model in (stored, fresh))
    worst = int(np.argmax(np.abs(before - after)))
    agree = abs(before[worst] - after[worst]) <= tolerance * np.abs(after).max()
    found = [] if agree else [Difference(("coefficients", "a prediction"), float(before[worst]), float(after[worst]))]
    return [*found, *differences({"sigma": stored.sigma}, {"sigma": fresh.sigma}, tolerance)]


def _made_up_rows(model: Predictor) -> dict[str, Floats]:
    """Enough to reach every level, and every pair of levels."""
    random, count = np.random.default_rng(0), 20 * len(model.coefficients)
    return {model.response.column: np.ones(count)} | {
        column.name: random.integers(len(column.levels), size=count).astype(np.float64)
        if column.levels
        else random.uniform(column.minimum or 0, column.maximum or 0, count)
        for column in model.columns
    }


def _only(record: Json, *keys: str) -> Json:
    return {key: record[key] for key in keys}


def _as_read(results: Json) -> Json:
    columns = {
        name: _only(column, "type", "missing", "mean", "sd")
        | {"levels": dict(zip(column["levels"], column["counts"], strict=True))}
        for name, column in results["columns"].items()
    }
    removed = [_only(removal, "kind", "count") for removal in results["rows"]["removed"] if removal["count"]]
    return {"rows": _only(results["rows"], "read", "used") | {"removed": removed}, "columns": columns}


def _as_fitted(results: Json, measures: tuple[str, ...], places: dict[str, int]) -> Json:
    models = {
        name: _only(model, *measures)
        | {key: sorted(model[key]) for key in ("terms", "aliased")}
        | {"coefficients": {key: _only(each, "estimate", *_ERRORS) for key, each in model["coefficients"].items()}}
        for name, model in _models(results).items()
    }
    return {"final": results["final"], "models": models, "diagnostics": _flagged(results["diagnostics"], places)}


def _models(results: Json) -> Json:
    return {name: results["models"][name] for name in ("full", "selected", "refit") if results["models"][name]}


def _flagged(diagnostics: Json | None, places: dict[str, int]) -> Json | None:
    """Rows are matched by id, since two releases may list them in different orders."""
    if diagnostics is None:
        return None
    rows = {
        places.get(row["id"], f"row {row['id']}"): _only(row, "leverage", "std_residual", "cooks_distance")
        for row in diagnostics["flagged"]
    }
    return {flag: sorted(diagnostics[flag]) for flag in _FLAGS} | {"flagged": rows}


def _has_rare_level(column: Json, rows: int) -> bool:
    zero_to_one = (column["minimum"], column["maximum"]) == (0, 1)
    counts = [column["mean"] * rows, (1 - column["mean"]) * rows] if zero_to_one else column["counts"]
    return any(round(count) < RARE_LEVEL for count in counts)


def _errors_by_another_rule(stored: Json, fresh: Json) -> Iterator[tuple[str, ...]]:
    """The coefficients whose robust error in format 1 is now withheld or, for a level of few rows, widened."""
    sparse = {name for name, column in fresh["columns"].items() if _has_rare_level(column, fresh["rows"]["used"])}
    for name, model in _models(fresh).items():
        before = (stored["models"][name] or {}).get("coefficients", {})
        for key in model["coefficients"].keys() & before.keys():
            old, new = before[key]["std_error"], model["coefficients"][key]["std_error"]
            # The intercept has no column of its own, and stands for every reference level.
            columns = {piece["column"] for piece in fresh["layout"]["coefficients"].get(key, [])} or sparse
            if new is None or (model["standard_errors"] == "hc3" and columns & sparse and new > (old or 0)):
                yield "models", name, "coefficients", key
