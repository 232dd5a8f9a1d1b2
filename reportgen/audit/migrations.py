"""Reads output folders of earlier formats, by migrating them in memory. The stored files are never rewritten."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import MISSING, Field, dataclass, fields, is_dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, get_args, get_type_hints

from pydantic import TypeAdapter, ValidationError

from reportgen.audit.compare import Json
from reportgen.audit.manifest import MANIFEST, read_json
from reportgen.errors import OutputError
from reportgen.results.analysis import FORMAT, Analysis, plain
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
    """Add what format 1 left unsaid: it had only least squares, intervals of one width, and no absorbed effects."""
    model.update(family="gaussian", spread=[], absorbed=[])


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
    """Add the further analyses, of which format 2 had none, and the shares that go with each arm's counts."""
    results["analyses"] = {}
    for described in (each for arm in results.get("arms", {}).values() for each in arm["columns"].values()):
        described["shares"] = [count / described["n"] for count in described["counts"]] if described["n"] else []


def _unchanged(*content: Json) -> None:
    """Do nothing, as the migration of a file whose fields keep their meaning in the next format."""


@dataclass(frozen=True)
class Migration:
    """The step from one folder format to the next. Each function changes its file's content in place.

    A new field of results.json or model.json needs no step if its default, or else None, is right for an old folder.
    """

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
    """Return the folder format that a release such as (0, 2, 1) writes."""
    return next((start for start, step in MIGRATIONS.items() if release < step.next_release), FORMAT)


def read_results(folder: Path) -> Json:
    """Return the content of a folder's results.json, in today's format."""
    keys = ["models", "final", "rows", "reading"]
    return _read_migrated(folder / "results.json", keys, Analysis, lambda step: step.results)


def read_model(folder: Path) -> Json:
    """Return the content of a folder's model.json, in today's format."""
    return _read_migrated(folder / "model.json", [], Predictor, lambda step: step.model)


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
        steps = steps_from(read_json(file.with_name(MANIFEST), ["run_id"])["format"])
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


def steps_from(start: int) -> list[Migration]:
    return [MIGRATIONS[each] for each in range(start, FORMAT)]


def _read_migrated(
    file: Path, keys: list[str], kind: type, part: Callable[[Migration], Callable[[Json], None]]
) -> Json:
    """Read a JSON file that has these keys, and bring it to today's format, whose fields are those of `kind`."""
    content = read_json(file, keys)
    if content["format"] == FORMAT:
        return content
    try:
        for step in steps_from(content["format"]):
            part(step)(content)
    except (KeyError, TypeError, AttributeError):
        raise OutputError(f"{file} is damaged. Restore it, or run the spec again.") from None
    return dict(_completed(kind, content)) | {"format": FORMAT}


def _completed(kind: Any, value: Any) -> Any:
    """Return a JSON value of the type `kind`, in which each dataclass's missing fields have their defaults, or None."""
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
