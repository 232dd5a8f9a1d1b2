"""Compares two output folders, for `reportgen diff`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from reportgen.audit.compare import Json, differing
from reportgen.audit.manifest import MANIFEST, listed_groups, read_json
from reportgen.audit.migrations import read_results, read_spec
from reportgen.audit.tolerance import Tolerance
from reportgen.families import FAMILIES
from reportgen.spec.models import Spec
from reportgen.spec.yaml_text import read_yaml

# The fields of a column's summary that are compared. The range is left out, since only some runs round it.
_DESCRIBING = ("type", "missing", "mean", "sd", "levels", "counts")
# The manifest's keys for the author's own files, each with what `diff` calls them.
OWN_FILES = {
    "body": "text",
    "notes": "notes",
    "logo": "logo",
    "own_templates": "templates",
    "own_files": "pictures, font or Word template",
}


@dataclass(frozen=True)
class StoredRun:
    """The manifest's inputs, the spec and the results of one output folder, migrated to the current format."""

    folder: Path
    format: int
    inputs: Json
    model: Spec
    report_spec: Spec  # the spec whose `report` made the documents: for a further analysis, the primary one's
    results: Json

    @classmethod
    def read(cls, folder: Path) -> "StoredRun":
        manifest, spec = read_json(folder / MANIFEST, ["inputs"]), read_spec(folder)
        return cls(folder, manifest["format"], manifest["inputs"], spec, spec, read_results(folder))

    def analyses(self) -> dict[str, "StoredRun"]:
        """Return the further analyses by name. They share the primary one's manifest."""
        return {name: self._further(self.folder / each["folder"]) for name, each in self.results["analyses"].items()}

    def _further(self, folder: Path) -> "StoredRun":
        results = read_results(folder)
        inputs = self.inputs | {"data": {key: results["reading"][key] for key in self.inputs["data"]}}
        return replace(self, folder=folder, inputs=inputs, model=read_spec(folder), results=results)

    @cached_property
    def spec(self) -> Json:
        """The spec as JSON, without the data's name and hash, which are among the inputs."""
        spec = self.model.model_dump(mode="json", by_alias=True, exclude={"data": {"path", "sha256"}})
        spec["columns"] = {
            name: {key: value for key, value in each.items() if value} for name, each in spec["columns"].items()
        }
        return spec

    @cached_property
    def stored_keys(self) -> Json:
        """The content of spec.yaml, before any migration."""
        return dict(read_yaml(self.folder / "spec.yaml")[0])

    def column_differs(self, other: "StoredRun", name: str) -> bool:
        """Return whether a column that both runs use has another mean, spread or counts, by more than rounding."""
        first, second = (run.results["columns"].get(name) for run in (self, other))
        if not (first and second):
            return False
        scale = 1e-9 * max(abs(second["mean"] or 0), second["sd"] or 0)
        counts = [dict(zip(each["levels"], each["counts"] or (), strict=False)) for each in (first, second)]
        return counts[0] != counts[1] or any(abs((first[k] or 0) - (second[k] or 0)) > scale for k in ("mean", "sd"))

    @property
    def final(self) -> Json:
        return dict(self.results["models"][self.results["final"]])

    @property
    def is_rounded(self) -> bool:
        """Whether the final model's numbers are rounded for privacy, which no format before 3 did."""
        return f"models.{self.results['final']}" in self.results["privacy"]["rounded"]


def paired_runs(first: Path, second: Path) -> Iterator[tuple[str, StoredRun | None, StoredRun | None]]:
    """Yield the name of each group and analysis that either folder has, with its run in each, or None."""
    old, new = dict(_runs(first)), dict(_runs(second))
    return ((name, old.get(name), new.get(name)) for name in new | old)


def _runs(folder: Path) -> Iterator[tuple[str, StoredRun]]:
    """Yield each analysis in a folder with its name, which is empty for an ordinary folder's primary analysis."""
    groups = listed_groups(folder)
    for group, slug in ({"": ""} if groups is None else groups).items():
        primary = StoredRun.read(folder / slug)
        yield group, primary
        yield from ((f"{group}, {name}" if group else name, run) for name, run in primary.analyses().items())


def compare_stored(a: StoredRun, b: StoredRun) -> dict[str, list[str]]:
    """Return the exact differences between two runs, as lines by heading. Empty headings are left out."""
    a = replace(a, results=Tolerance.of(b.results).capped().align(a.results, b.results))
    sections = {
        "Spec": [*differing(a.spec, b.spec), *_input_changes(a, b, *OWN_FILES)],
        "Data": [*_input_changes(a, b, "data"), *data_changes(a.results, b.results)],
        "Software": [*software_changes(a.inputs, b.inputs)],
        "Model": [*_model(a, b)],
        "Conclusions": [*_influential(a, b), *_conclusions(a.results, b.results)],
    }
    if not any(sections.values()):
        sections["Other results"] = differing(a.results, b.results)
    return {heading: lines for heading, lines in sections.items() if lines}


def software_changes(first: Json, second: Json) -> Iterator[str]:
    """Yield a line for each difference in the software that two manifests' `inputs` record."""
    yield from differing(first["versions"], second["versions"])
    if first["templates"] != second["templates"]:
        yield "the built-in templates differ"
    if first["versions"] == second["versions"] and first.get("requirements") != second.get("requirements"):
        yield "requirements.txt lists other versions"


def data_changes(first: Json, second: Json) -> Iterator[str]:
    """Yield a line for each difference in the counts of rows of two results or, with none, in their columns."""
    for count in ("read", "used"):
        if first["rows"][count] != second["rows"][count]:
            yield f"rows {count}: {first['rows'][count]:,} -> {second['rows'][count]:,}"
    if first["rows"] == second["rows"]:  # otherwise every column differs
        for name in [name for name in first["columns"] if name in second["columns"]]:
            if changed := _field_changes(first["columns"][name], second["columns"][name], _DESCRIBING):
                yield f"column {name}: {'; '.join(changed[:3])}"


def _field_changes(first: Json, second: Json, keys: Iterable[str]) -> list[str]:
    return [line for key in keys for line in differing(first[key], second[key], key)]


def _input_changes(a: StoredRun, b: StoredRun, *keys: str) -> Iterator[str]:
    """Yield the differences in these entries of the two manifests' `inputs`."""
    for key in keys:  # an earlier format lacks some, which is the same as having none
        yield from differing(a.inputs.get(key) or None, b.inputs.get(key) or None, key)


def _set_changes(what: str, first: list[str], second: list[str]) -> Iterator[str]:
    """Yield the lines that say what the second list gained and lost, such as "terms lost: x3"."""
    for verb, items, others in (("gained", second, first), ("lost", first, second)):
        if names := [item for item in items if item not in set(others)]:
            yield f"{what} {verb}: {', '.join(names[:20])}{', ...' * (len(names) > 20)}"


def _model(a: StoredRun, b: StoredRun) -> Iterator[str]:
    """Yield the differences in the final models' terms and, where they can be compared, in their numbers."""
    first, second = a.final, b.final
    yield from differing(a.results["final"], b.results["final"], "final model")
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
    changes = [line for key in measures for line in differing(first[key], second[key], names.get(key, key))]
    yield from changes
    if changes and not comparable:
        yield "the data, rows or weights differ, so AIC and BIC cannot be compared"
    for name in [name for name in first["coefficients"] if name in second["coefficients"]]:
        changes = _field_changes(first["coefficients"][name], second["coefficients"][name], ("estimate", "std_error"))
        yield from (f"{name}.{line}" for line in changes[:1])


def _link(run: StoredRun) -> tuple[Any, ...]:
    """Return the family, event and exposure, which together define what the linear predictor means."""
    return run.spec["family"], run.spec["event"] or "1", run.spec["exposure"]


def _same_rows(a: StoredRun, b: StoredRun) -> bool:
    """Return whether two runs used the same rows, judged by the data's hash, the count and the response's summary.

    The specs cannot tell, since many lead to the same rows, and neither can the count alone.
    """
    first, second = ((run.inputs["data"]["sha256"], run.results["rows"]["used"]) for run in (a, b))
    response = a.results["layout"]["response"]["column"]
    return first == second and not _field_changes(
        a.results["columns"][response], b.results["columns"][response], ("mean", "sd", "counts")
    )


def _influential(a: StoredRun, b: StoredRun) -> Iterator[str]:
    """Yield the changes in the list of influential rows, or in their number if the runs name rows differently."""
    first, second = ((run.results["diagnostics"] or {}).get("influential", []) for run in (a, b))
    if a.spec["data"]["id"] == b.spec["data"]["id"]:
        yield from _set_changes("influential rows", first, second)
    else:  # the same row has two names
        yield from differing(len(first), len(second), "influential rows")


def _conclusions(first: Json, second: Json) -> Iterator[str]:
    """Yield the changes in the findings, the effects' directions, the checks' verdicts and the validated error."""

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
    yield from differing(summary(first), summary(second))
    if first["layout"]["response"] == second["layout"]["response"] and first["validation"] and second["validation"]:
        yield from differing(first["validation"]["rmse"], second["validation"]["rmse"], "error on new data")
