"""Compares two output folders, for `reportgen diff`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from reportgen.audit.compare import Json, differences
from reportgen.audit.manifest import MANIFEST, read_json
from reportgen.audit.migrations import read_results, read_spec
from reportgen.audit.tolerance import Tolerance
from reportgen.errors import OutputError
from reportgen.families import FAMILIES

# The fields of a column's summary that are compared. The range is left out, since only some runs round it.
_DESCRIBING = ("type", "missing", "mean", "sd", "levels", "counts")


@dataclass(frozen=True)
class StoredRun:
    """The manifest's inputs, the spec and the results of one output folder, migrated to the current format."""

    inputs: Json
    spec: Json
    results: Json

    @classmethod
    def read(cls, folder: Path) -> "StoredRun":
        inputs = read_json(folder / MANIFEST, ["inputs"])["inputs"]
        spec = read_spec(folder).model_dump(mode="json", by_alias=True, exclude={"data": {"path", "sha256"}})
        spec["columns"] = {
            name: {key: value for key, value in each.items() if value} for name, each in spec["columns"].items()
        }
        return cls(inputs, spec, read_results(folder))

    @property
    def final(self) -> Json:
        return dict(self.results["models"][self.results["final"]])

    @property
    def is_rounded(self) -> bool:
        """Whether the final model's numbers are rounded for privacy, which no format before 3 did."""
        return f"models.{self.results['final']}" in (self.results.get("privacy") or {}).get("rounded", {})


def compare_runs(first: Path, second: Path) -> dict[str, list[str]]:
    """Return the differences between two output folders, as lines by heading. Empty headings are left out."""
    a, b = StoredRun.read(first), StoredRun.read(second)
    try:
        a = replace(a, results=Tolerance.of(b.results).capped().align(a.results, b.results))
        sections = {
            "Spec": [*map(str, differences(a.spec, b.spec)), *_changed(a, b, "notes", "logo", "own_templates")],
            "Data": [*_changed(a, b, "data"), *data_changes(a.results, b.results)],
            "Software": [*software_changes(a.inputs, b.inputs)],
            "Model": [*_model(a, b)],
            "Conclusions": [*_influential(a, b), *_conclusions(a.results, b.results)],
        }
    except (KeyError, TypeError, AttributeError):
        raise OutputError(f"The results in {first} or {second} are damaged. `reportgen verify` says which.") from None
    if not any(sections.values()):
        sections["Other results"] = [*map(str, differences(a.results, b.results))]
    return {heading: lines for heading, lines in sections.items() if lines}


def software_changes(first: Json, second: Json) -> Iterator[str]:
    yield from map(str, differences(first["versions"], second["versions"]))
    if first["templates"] != second["templates"]:
        yield "the built-in templates differ"
    if first["versions"] == second["versions"] and first.get("requirements") != second.get("requirements"):
        yield "requirements.txt lists other versions"


def data_changes(first: Json, second: Json) -> Iterator[str]:
    for count in ("read", "used"):
        if first["rows"][count] != second["rows"][count]:
            yield f"rows {count}: {first['rows'][count]:,} -> {second['rows'][count]:,}"
    if first["rows"] == second["rows"]:  # otherwise every column differs
        for name in [name for name in first["columns"] if name in second["columns"]]:
            if changed := _column_changes(first["columns"][name], second["columns"][name], _DESCRIBING):
                yield f"column {name}: {'; '.join(changed[:3])}"


def _column_changes(first: Json, second: Json, keys: Iterable[str]) -> list[str]:
    return [str(each) for key in keys for each in differences(first[key], second[key], (key,))]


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
            "so the measures of fit, errors and coefficients cannot be compared"
        )
        return
    if _link(a) != _link(b):
        yield "the family, event or exposure differs, so the measures of fit and the coefficients cannot be compared"
        return
    if a.is_rounded != b.is_rounded:
        yield f"only the {'first' if a.is_rounded else 'second'} model is rounded for privacy, which moves its numbers"
    comparable = _same_rows(a, b) and a.spec["weights"] == b.spec["weights"]
    names = {"r2": "deviance explained"} if a.spec["family"] in FAMILIES else {}
    measures = ["r2", "adj_r2", "sigma", *(["aic", "bic"] if comparable else [])]
    changes = [str(each) for key in measures for each in differences(first[key], second[key], (names.get(key, key),))]
    yield from changes
    if changes and not comparable:
        yield "the data, rows or weights differ, so AIC and BIC cannot be compared"
    for name in [name for name in first["coefficients"] if name in second["coefficients"]]:
        pair = first["coefficients"][name], second["coefficients"][name]
        found = (differences(pair[0][key], pair[1][key], (name, key)) for key in ("estimate", "std_error"))
        yield from [str(each) for changed in found for each in changed][:1]


def _link(run: StoredRun) -> tuple[Any, ...]:
    """Return the family, event and exposure, which together define what the linear predictor means."""
    return run.spec["family"], run.spec["event"] or "1", run.spec["exposure"]


def _same_rows(a: StoredRun, b: StoredRun) -> bool:
    """Return whether two runs used the same rows, judged by the data's hash, the count and the response's summary.

    The specs cannot tell, since many lead to the same rows, and neither can the count alone.
    """
    first, second = ((run.inputs["data"]["sha256"], run.results["rows"]["used"]) for run in (a, b))
    response = a.results["layout"]["response"]["column"]
    return first == second and not _column_changes(
        a.results["columns"][response], b.results["columns"][response], ("mean", "sd", "counts")
    )


def _influential(a: StoredRun, b: StoredRun) -> Iterator[str]:
    first, second = ((run.results["diagnostics"] or {}).get("influential", []) for run in (a, b))
    if a.spec["data"]["id"] == b.spec["data"]["id"]:
        yield from _set_changes("influential rows", first, second)
    else:  # the same row has two names
        yield from map(str, differences(len(first), len(second), path=("influential rows",)))


def _conclusions(first: Json, second: Json) -> Iterator[str]:
    def summary(results: Json) -> Json:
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
    yield from map(str, differences(summary(first), summary(second)))
    if first["layout"]["response"] == second["layout"]["response"] and first["validation"] and second["validation"]:
        errors = first["validation"]["rmse"], second["validation"]["rmse"]
        yield from map(str, differences(*errors, ("error on new data",)))
