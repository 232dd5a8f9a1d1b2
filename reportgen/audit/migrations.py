"""Reads output folders of earlier formats, by migrating them in memory. The stored files are never rewritten."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from reportgen.audit.compare import Json
from reportgen.audit.manifest import MANIFEST, read_json
from reportgen.errors import OutputError
from reportgen.results.analysis import FORMAT
from reportgen.results.predictor import Predictor
from reportgen.spec.loading import load_spec
from reportgen.spec.models import Spec
from reportgen.spec.yaml_text import read_yaml


def _spec_1_to_2(spec: Json) -> None:
    """Write into the spec the old value of each default that format 2 changed."""
    spec.setdefault("data", {}).setdefault("singletons", "keep")
    spec.setdefault("family", "gaussian")
    spec["standard_errors"] = "cr1" if spec.get("cluster") else spec.get("standard_errors", "classical")
    spec.setdefault("serial_correlation", False)


def _columns_1_to_2(spec: Json, results: Json) -> None:
    """Add column options that accept what format 1 only warned of, and keep labelled columns' reference levels."""

    def column(name: str) -> Json:
        options: Json = spec.setdefault("columns", {}).setdefault(name, {})
        return options

    for finding in results["findings"]:
        details = finding["details"]
        if finding["code"] == "missing_code":
            column(details["column"]).setdefault("valid", []).append(details["value"])
        elif finding["code"] == "id_like":
            column(details["column"])["type"] = "numeric"
    if results["reading"]["format"] in ("spss", "stata", "sas"):
        for name, summary in results["columns"].items():
            if summary["reference"] is not None:
                column(name)["reference"] = summary["reference"]


def _model_1_to_2(model: Json) -> None:
    """Add the fields that format 1 lacked: its intervals had one width, with no smearing, time or absorbed effects."""
    model.update(spread=[], smearing=None, horizon=None, absorbed=[])
    model.update(family="gaussian", exposure=None, gaps=None)


def _spec_2_to_3(spec: Json) -> None:
    """Turn off the safeguards, which format 2 did not have."""
    spec.setdefault("safeguards", [])


def _columns_2_to_3(spec: Json, results: Json) -> None:
    """Write each column's levels and reference into the spec, since format 2 sorted even an ordered category."""
    if results["reading"]["format"] in ("parquet", "frame"):
        for name, summary in results["columns"].items():
            if summary["reference"] is not None:
                options = spec.setdefault("columns", {}).setdefault(name, {})
                options.update(levels=summary["levels"], reference=summary["reference"])


def _results_2_to_3(results: Json) -> None:
    """Add the fields that format 2 lacked: flags, a guessed encoding, two-digit years, time zones and privacy."""
    results["reading"].update(flags={}, encoding_guessed=False, two_digit_years={}, utc_offsets={})
    results["analyses"] = {}
    results.update(safeguards=[], safeguard_trials={}, safeguard_patch={})
    results["survey"] = None
    for described in (each for arm in results.get("arms", {}).values() for each in arm["columns"].values()):
        described["shares"] = [count / described["n"] for count in described["counts"]] if described["n"] else []
    results["privacy"] = None  # it did not record what it rounded
    results["forecast"] = None
    if results["validation"]:
        results["validation"]["naive"] = None
    if results.get("holdout"):
        results["holdout"]["withheld"] = False


def _unchanged(*content: Json) -> None:
    """Do nothing, as the migration of a file whose fields keep their meaning in the next format."""


@dataclass(frozen=True)
class Migration:
    """The step from one folder format to the next. Each function changes its file's content in place."""

    next_release: tuple[int, ...]  # the first release that wrote the next format
    spec: Callable[[Json], None] = _unchanged
    columns: Callable[[Json, Json], None] = _unchanged  # changes the spec, by what the stored results say
    results: Callable[[Json], None] = _unchanged
    model: Callable[[Json], None] = _unchanged


# The migrations, keyed by the format that each starts from.
MIGRATIONS = {
    1: Migration(next_release=(0, 2, 0), spec=_spec_1_to_2, columns=_columns_1_to_2, model=_model_1_to_2),
    2: Migration(next_release=(0, 3, 0), spec=_spec_2_to_3, columns=_columns_2_to_3, results=_results_2_to_3),
}


def format_written_by(release: tuple[int, ...]) -> int:
    return next((start for start, step in MIGRATIONS.items() if release < step.next_release), FORMAT)


def read_results(folder: Path) -> Json:
    return _read_migrated(folder / "results.json", ["models", "final", "rows", "reading"], lambda step: step.results)


def read_model(folder: Path) -> Json:
    return _read_migrated(folder / "model.json", [], lambda step: step.model)


def read_predictor(folder: Path) -> Predictor:
    try:
        return TypeAdapter(Predictor).validate_python(read_model(folder))
    except ValidationError:
        raise OutputError(f"{folder / 'model.json'} is damaged. Restore it, or run the spec again.") from None


def read_spec(folder: Path) -> Spec:
    return with_release_defaults(load_spec(folder / "spec.yaml"))


def with_release_defaults(spec: Spec) -> Spec:
    """Return an output folder's spec with the defaults of the release that wrote it, and any other spec unchanged."""
    file = spec.origin.file
    if file is None or file.name != "spec.yaml" or not spec.data.sha256 or not file.with_name(MANIFEST).is_file():
        return spec
    try:
        steps = _steps_from(read_json(file.with_name(MANIFEST), ["run_id"])["format"])
    except OutputError:  # some other program's manifest
        return spec
    if not steps:
        return spec
    keys = read_yaml(file)[0]
    for step in steps:
        step.spec(keys)
        with suppress(OutputError, KeyError, TypeError):  # damaged results are for `verify` to report
            step.columns(keys, read_json(file.with_name("results.json"), []))
    migrated = load_spec(keys)
    migrated._origin = spec.origin
    return migrated


def _steps_from(start: int) -> list[Migration]:
    return [MIGRATIONS[each] for each in range(start, FORMAT)]


def _read_migrated(file: Path, keys: list[str], part: Callable[[Migration], Callable[[Json], None]]) -> Json:
    content = read_json(file, keys)
    try:
        for step in _steps_from(content["format"]):
            part(step)(content)
    except (KeyError, TypeError, AttributeError):
        raise OutputError(f"{file} is damaged. Restore it, or run the spec again.") from None
    return content | {"format": FORMAT}
