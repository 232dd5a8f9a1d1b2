"""What changed between two runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reportgen.audit.compare import TOLERANCE, differences
from reportgen.audit.manifest import MANIFEST, read_json
from reportgen.audit.migrations import read_results, read_spec
from reportgen.errors import OutputError


@dataclass(frozen=True)
class StoredRun:
    inputs: dict[str, Any]
    spec: dict[str, Any]
    results: dict[str, Any]

    @classmethod
    def read(cls, folder: Path) -> "StoredRun":
        inputs = read_json(folder / MANIFEST, ["inputs"])["inputs"]
        spec = read_spec(folder).model_dump(by_alias=True, exclude={"data": {"path", "sha256"}})
        spec["columns"] = {
            name: {key: value for key, value in each.items() if value} for name, each in spec["columns"].items()
        }
        return cls(inputs, spec, read_results(folder))

    @property
    def final(self) -> dict[str, Any]:
        return dict(self.results["models"][self.results["final"]])


def compare_runs(first: Path, second: Path) -> dict[str, list[str]]:
    """Lines under each heading that has any."""
    a, b = StoredRun.read(first), StoredRun.read(second)
    try:
        sections = {
            "Spec": [*map(str, differences(a.spec, b.spec)), *_changed(a, b, "notes", "logo", "own_templates")],
            "Data": [*_changed(a, b, "data"), *data_changes(a.results, b.results)],
            "Software": [*software_changes(a.inputs, b.inputs)],
            "Model": [*_model(a, b)],
            "Conclusions": [*_conclusions(a.results, b.results)],
        }
    except (KeyError, TypeError, AttributeError):
        raise OutputError(f"The results in {first} or {second} are damaged. `reportgen verify` says which.") from None
    if not any(sections.values()):
        sections["Other results"] = result_changes(a.results, b.results, TOLERANCE)
    return {heading: lines for heading, lines in sections.items() if lines}


def result_changes(first: dict[str, Any], second: dict[str, Any], tolerance: float) -> list[str]:
    # How closely statsmodels agreed is itself rounding, and differs between machines.
    rounding = ("assumptions", "recomputation")
    found = differences(first, second, tolerance)
    return [str(each) for each in found if each.path[:2] != rounding or not _both_tiny(each.first, each.second, second)]


def _both_tiny(first: Any, second: Any, results: dict[str, Any]) -> bool:
    allowed = results["assumptions"]["recomputation"]["tolerance"]
    return isinstance(first, float) and isinstance(second, float) and abs(first - second) <= allowed * max(1, second)


def software_changes(first: dict[str, Any], second: dict[str, Any]) -> Iterator[str]:
    yield from map(str, differences(first["versions"], second["versions"]))
    if first["templates"] != second["templates"]:
        yield "the built-in templates differ"


def data_changes(first: dict[str, Any], second: dict[str, Any]) -> Iterator[str]:
    for count in ("read", "used"):
        if first["rows"][count] != second["rows"][count]:
            yield f"rows {count}: {first['rows'][count]:,} -> {second['rows'][count]:,}"
    if first["rows"] == second["rows"]:  # otherwise every column differs
        for name in [name for name in first["columns"] if name in second["columns"]]:
            found = differences(first["columns"][name], second["columns"][name], TOLERANCE)
            if changed := [str(each) for each in found if each.path[0] not in ("label", "unit", "reference")]:
                yield f"column {name}: {'; '.join(changed[:3])}"


def _changed(a: StoredRun, b: StoredRun, *keys: str) -> Iterator[str]:
    return (str(each) for key in keys for each in differences(a.inputs[key], b.inputs[key], path=(key,)))


def _set_changes(what: str, first: list[str], second: list[str]) -> Iterator[str]:
    for verb, items, others in (("gained", second, first), ("lost", first, second)):
        if names := [item for item in items if item not in set(others)]:
            yield f"{what} {verb}: {', '.join(names[:20])}{', ...' * (len(names) > 20)}"


def _model(a: StoredRun, b: StoredRun) -> Iterator[str]:
    first, second = a.final, b.final
    yield from map(str, differences(a.results["final"], b.results["final"], path=("final model",)))
    yield from _set_changes("terms", first["terms"], second["terms"])
    selected = [run.results["models"]["selected"]["terms"] for run in (a, b)]
    if selected != [first["terms"], second["terms"]]:
        yield from _set_changes("selected terms", *selected)
    if a.results["layout"]["response"] != b.results["layout"]["response"]:
        yield (
            f"the responses differ ({a.spec['response']} and {b.spec['response']}), "
            "so AIC, BIC, R-squared, errors and coefficients cannot be compared"
        )
        return
    same_rows = (a.inputs["data"]["sha256"], a.results["rows"]) == (b.inputs["data"]["sha256"], b.results["rows"])
    comparable = same_rows and (a.spec["weights"], a.spec["data"]) == (b.spec["weights"], b.spec["data"])
    measures = ["r2", "adj_r2", "sigma", *(["aic", "bic"] if comparable else [])]
    changes = [str(each) for key in measures for each in differences(first[key], second[key], TOLERANCE, (key,))]
    yield from changes
    if changes and not comparable:
        yield "the data, rows or weights differ, so AIC and BIC cannot be compared"
    for name in [name for name in first["coefficients"] if name in second["coefficients"]]:
        pair = first["coefficients"][name], second["coefficients"][name]
        found = (differences(pair[0][key], pair[1][key], TOLERANCE, (name, key)) for key in ("estimate", "std_error"))
        yield from [str(each) for changed in found for each in changed][:1]


def _conclusions(first: dict[str, Any], second: dict[str, Any]) -> Iterator[str]:
    def summary(results: dict[str, Any]) -> dict[str, Any]:
        directions = {1: "clearly positive", -1: "clearly negative", 0: "direction unclear"}
        comparisons = [(effect["comparison"], effect["value"]) for effect in results["answer"]["effects"]]
        return {
            "answer": {
                each["name"] + f"[{each['end']}]" * (each["kind"] == "level"): directions[value["direction"]]
                for each, value in comparisons
            },
            "check": {
                " ".join(filter(None, [each["name"], each["subject"]])): each["verdict"] for each in results["checks"]
            },
        }

    yield from _set_changes("findings", *([each["code"] for each in run["findings"]] for run in (first, second)))
    yield from _set_changes(
        "influential rows", *((run["diagnostics"] or {}).get("influential", []) for run in (first, second))
    )
    yield from map(str, differences(summary(first), summary(second)))
    if first["layout"]["response"] == second["layout"]["response"] and first["validation"] and second["validation"]:
        errors = first["validation"]["rmse"], second["validation"]["rmse"]
        yield from map(str, differences(*errors, TOLERANCE, ("error on new data",)))
