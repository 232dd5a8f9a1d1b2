"""Compares an earlier release's results with fresh ones: the rows, terms, estimates, flagged rows and answer."""

from collections.abc import Iterator
from functools import reduce

from reportgen.audit.compare import Difference, Json
from reportgen.audit.corrections import corrections_since
from reportgen.audit.tolerance import Tolerance
from reportgen.audit.verdict import StoredFolder
from reportgen.results.thresholds import RARE_LEVEL

_FIT = ("n", "k", "penalty", "r2", "adj_r2", "sigma", "aic", "aicc", "bic")
_FIT_SINCE_FORMAT_2 = ("within_r2", "deviance", "dispersion", "separated")
_ERRORS = ("std_error", "statistic", "p_value", "ci_low", "ci_high")
_ANSWER = ("estimate", "direction")
_FLAGS = ("high_leverage", "outliers", "influential")


def reading_changes(stored: Json, fresh: Json, folder_format: int) -> list[Difference]:
    """Return the differences in the counts of rows and the columns' summaries between stored and fresh results."""
    before, after = _as_read(stored), _as_read(fresh)
    left_out = fresh["reading"]["left_out"]
    # Format 1 counted notes as rows with missing values, which changed no fit.
    if folder_format == 1 and left_out.keys() == {"note"}:
        for each in (before, after):
            each["rows"] = _only(each["rows"], "used")
            each["columns"] = {name: column | {"missing": None} for name, column in each["columns"].items()}
    return Tolerance.of(fresh).differences(before, after)


def misreading(folder: StoredFolder, stored: Json, fresh: Json) -> str:
    """Return a message that explains why the same file is no longer read as the stored results say."""
    then, now = (each["reading"] | {"columns": each["columns"]} for each in (stored, fresh))
    if corrections := corrections_since(folder.format, then, now):
        rules = " ".join(each.rule for each in corrections)
        return f"reportgen {folder.release} misread the data (see CHANGELOG.md), so run the spec again. {rules}"
    return (
        "The data are not read as results.json says. It was edited, or "
        f"reportgen {folder.release} read them by a rule that has been corrected since: see CHANGELOG.md."
    )


def fit_changes(stored: Json, fresh: Json, folder_format: int) -> list[Difference]:
    """Return how an earlier release's stored model fits and reported effects differ from recomputed ones.

    A number that the earlier release rounded or withheld for privacy does not count as a difference.
    """
    measures = _FIT if folder_format == 1 else _FIT + _FIT_SINCE_FORMAT_2
    before, after = _as_fitted(stored, measures), _as_fitted(fresh, measures)
    # Releases may choose other comparisons to state, and their errors are checked through the coefficients'.
    then, now = _effects(stored), _effects(fresh)
    after["answer"] = {name: _only(now[name], *_ANSWER, "std_error") for name in now if name in then}
    before["answer"] = {name: each | _only(then[name], *_ANSWER) for name, each in after["answer"].items()}
    excused = set(_errors_by_another_rule(stored, fresh)) if folder_format == 1 else set()
    return [
        each
        for each in Tolerance.of(fresh).differences(before, after)
        if not (each.path[:-1] in excused and each.path[-1] in _ERRORS)
        and not _was_hidden(each, after)
        and (each.path[-1], each.second) != ("direction", 0)  # since format 3, it must pass Holm's correction too
    ]


def _was_hidden(difference: Difference, exact: Json) -> bool:
    """Return whether the stored number could be the exact one, rounded or withheld for privacy.

    Releases round estimates to a tenth of their standard errors, and anything else to two digits.
    """
    (*outer, key), stored, value = difference.path, difference.first, difference.second
    if not isinstance(value, float):
        return False
    if stored is None:
        return key == "std_residual"  # of a yes or no, whose sign is the outcome
    if not isinstance(stored, float) or stored != float(f"{stored:.12g}"):  # a rounded number has few digits
        return False
    record = reduce(lambda parent, name: parent[name], outer, exact)
    if key in ("estimate", "ci_low", "ci_high") and record["std_error"]:
        return bool(abs(stored - value) <= record["std_error"] / 10)
    if key == "statistic":  # the ratio of two rounded numbers, rounded again
        return abs(stored - value) <= 0.1 + 0.15 * abs(value)
    return stored == float(f"{stored:.2g}") and abs(stored - value) <= 0.05 * abs(value)


def _effects(results: Json) -> Json:
    """Return the answer's estimates, each under a name that says what it compares, such as "age step 1"."""

    def name(comparison: Json) -> str:
        parts = [comparison[key] for key in ("name", "kind", "start", "end", "step")]
        return " ".join(f"{part:.6g}" if isinstance(part, float) else part for part in parts if part is not None)

    return {name(effect["comparison"]): effect["value"] for effect in results["answer"]["effects"]}


def _only(record: Json, *keys: str) -> Json:
    return {key: record[key] for key in keys}


def _as_read(results: Json) -> Json:
    """Return the parts of results.json that say how the data were read, and that every release stores alike."""
    columns = {
        name: _only(column, "type", "missing", "mean", "sd")
        | {"levels": dict(zip(column["levels"], column["counts"], strict=False))}  # a survey counts 0 and 1 too
        for name, column in results["columns"].items()
    }
    removed = [_only(removal, "kind", "count") for removal in results["rows"]["removed"] if removal["count"]]
    return {"rows": _only(results["rows"], "read", "used") | {"removed": removed}, "columns": columns}


def _as_fitted(results: Json, measures: tuple[str, ...]) -> Json:
    """Return the parts of results.json that describe the fits, with only these measures of fit, such as "aic"."""
    models = {
        name: _only(model, *measures)
        | {key: sorted(model[key]) for key in ("terms", "aliased")}
        | {"coefficients": {key: _only(each, "estimate", *_ERRORS) for key, each in model["coefficients"].items()}}
        for name, model in _models(results).items()
    }
    return {"final": results["final"], "models": models, "diagnostics": _flagged(results["diagnostics"])}


def _models(results: Json) -> Json:
    return {name: results["models"][name] for name in ("full", "selected", "refit") if results["models"][name]}


def _flagged(diagnostics: Json | None) -> Json | None:
    """Return the flagged rows keyed by id, since two releases may list them in different orders."""
    if diagnostics is None:
        return None
    rows = {row["id"]: _only(row, "leverage", "std_residual", "cooks_distance") for row in diagnostics["flagged"]}
    return {flag: sorted(diagnostics[flag]) for flag in _FLAGS} | {"flagged": rows}


def _has_rare_level(column: Json, rows: int) -> bool:
    zero_to_one = (column["minimum"], column["maximum"]) == (0, 1)
    counts = [column["mean"] * rows, (1 - column["mean"]) * rows] if zero_to_one else column["counts"]
    return any(round(count) < RARE_LEVEL for count in counts)


def _errors_by_another_rule(stored: Json, fresh: Json) -> Iterator[tuple[str, ...]]:
    """Yield the path of each coefficient whose format 1 robust error is now withheld or, for a rare level, widened."""
    sparse = {name for name, column in fresh["columns"].items() if _has_rare_level(column, fresh["rows"]["used"])}
    for name, model in _models(fresh).items():
        before = (stored["models"][name] or {}).get("coefficients", {})
        for key in model["coefficients"].keys() & before.keys():
            old, new = before[key]["std_error"], model["coefficients"][key]["std_error"]
            # The intercept has no column of its own, and stands for every reference level.
            columns = {piece["column"] for piece in fresh["layout"]["coefficients"].get(key, [])} or sparse
            if new is None or (model["standard_errors"] == "hc3" and columns & sparse and new > (old or 0)):
                yield "models", name, "coefficients", key
