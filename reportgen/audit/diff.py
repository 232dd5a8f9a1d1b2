"""Compares two output folders, for `reportgen diff`."""

from collections.abc import Iterable, Iterator
from dataclasses import MISSING, Field, dataclass, fields, is_dataclass, replace
from functools import cached_property
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, get_args, get_type_hints

from reportgen.audit.compare import Json, differences
from reportgen.audit.manifest import MANIFEST, listed_groups, read_json
from reportgen.audit.migrations import read_results, read_spec
from reportgen.audit.tolerance import Tolerance
from reportgen.errors import OutputError
from reportgen.families import FAMILIES
from reportgen.results.analysis import FORMAT, Analysis, plain
from reportgen.spec.models import Spec
from reportgen.spec.yaml_text import read_yaml

# The fields of a column's summary that are compared. The range is left out, since only some runs round it.
_DESCRIBING = ("type", "missing", "mean", "sd", "levels", "counts")
_OWN_FILES = ("body", "notes", "logo", "own_templates", "own_files")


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
        folders = {name: self.folder / each["folder"] for name, each in (self.results.get("analyses") or {}).items()}
        runs = {name: (folder, read_spec(folder), read_results(folder)) for name, folder in folders.items()}
        return {
            name: replace(self, folder=folder, model=spec, results=results, inputs=self.inputs | _data_of(results))
            for name, (folder, spec, results) in runs.items()
        }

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

    def completed_results(self) -> Json:
        """Return the results with each field that their format lacked, at its default or else None."""
        return self.results if self.format == FORMAT else dict(_completed(Analysis, self.results))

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
        return f"models.{self.results['final']}" in (self.results.get("privacy") or {}).get("rounded", {})


def _data_of(results: Json) -> Json:
    return {"data": {key: results["reading"][key] for key in ("name", "format", "sha256")}}


def _completed(kind: Any, value: Any) -> Any:
    """Return a JSON value of the type `kind`, with the missing fields of each dataclass in it filled in."""
    inner = [each for each in get_args(kind) if each not in (NoneType, ...)]
    if isinstance(kind, UnionType):
        return _completed(inner[0], value) if len(inner) == 1 else value
    if is_dataclass(kind) and isinstance(value, dict):
        hints = get_type_hints(kind)
        return value | {
            each.name: _completed(hints[each.name], value[each.name]) if each.name in value else _default(each)
            for each in fields(kind)
        }
    if inner and isinstance(value, dict):
        return {key: _completed(inner[-1], each) for key, each in value.items()}
    return [_completed(inner[0], each) for each in value] if inner and isinstance(value, list) else value


def _default(field: "Field[Any]") -> Any:
    if field.default_factory is not MISSING:
        return plain(field.default_factory())
    return None if field.default is MISSING else plain(field.default)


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
    try:
        a = replace(a, results=Tolerance.of(b.results).capped().align(a.results, b.results))
        sections = {
            "Spec": [*map(str, differences(a.spec, b.spec)), *_changed(a, b, *_OWN_FILES)],
            "Data": [*_changed(a, b, "data"), *data_changes(a.results, b.results)],
            "Software": [*software_changes(a.inputs, b.inputs)],
            "Model": [*_model(a, b)],
            "Conclusions": [*_influential(a, b), *_conclusions(a.results, b.results)],
        }
    except (KeyError, TypeError, AttributeError):
        raise OutputError(
            f"The results in {a.folder} or {b.folder} are damaged. `reportgen verify` says which."
        ) from None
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
    for key in keys:  # an earlier format lacks some, which is the same as having none
        yield from map(str, differences(a.inputs.get(key) or None, b.inputs.get(key) or None, (key,)))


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
