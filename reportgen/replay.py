"""A stored run, done again from its own spec and compared with what it wrote."""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import Any

from reportgen.audit.compare import TOLERANCE, Difference, differences, indented
from reportgen.audit.diff import data_changes, result_changes, software_changes
from reportgen.audit.earlier import fit_changes, misreading, predictor_changes, reading_changes
from reportgen.audit.manifest import MANIFEST, Files
from reportgen.audit.migrations import read_model, read_predictor, read_results, read_spec
from reportgen.audit.verdict import Rendering, Verification
from reportgen.data.holdout import find_holdout_file
from reportgen.data.readers.hashing import content_hash
from reportgen.disclosure.rounding import rounding_steps, within_a_step
from reportgen.errors import DataError, MissingToolError, OutputError, SpecError
from reportgen.job import Job, find_data, with_noted_holdout
from reportgen.render.content import Content
from reportgen.render.toolchain import toolchains
from reportgen.results.analysis import Analysis, plain, to_json
from reportgen.results.predictor import Predictor
from reportgen.spec.models import Spec

Json = dict[str, Any]


def replay(verdict: Verification, data: Path | None, worker: Executor | None) -> None:
    folder = verdict.folder
    spec, stored = read_spec(folder.path), read_results(folder.path)
    verdict.check_format()
    if {stored["reading"]["sha256"], folder.inputs["data"]["sha256"]} != {spec.data.sha256}:
        verdict.faults.append(f"spec.yaml, results.json and {MANIFEST} do not name the same data.")
    source = data or _noted_data(spec)
    same_data = content_hash(source) == spec.data.sha256
    # A DataFrame had no bytes, so a file of it is judged by the results alone.
    if not same_data and folder.inputs["data"]["format"] != "frame":
        verdict.faults.append(f"The data have changed: {source} does not have the SHA-256 that the run recorded.")
    # Other data are analysed all the same, which shows where they differ.
    unpinned = spec.model_copy(update={"data": spec.data.model_copy(update={"sha256": None})})
    unpinned = with_noted_holdout(unpinned)
    holdout, pinned = find_holdout_file(unpinned, source), spec.holdout and spec.holdout.sha256
    if holdout and {content_hash(holdout), folder.inputs["holdout"]["sha256"]} != {pinned}:
        verdict.faults.append(f"The holdout has changed: {holdout} does not have the SHA-256 that the run recorded.")
        return
    if not folder.is_of_earlier_release:
        _check_whole(verdict, spec, stored, Job.run(unpinned, source, worker=worker), same_data)
        return
    try:
        job = Job.run(_as_compared(unpinned, folder.format), source, worker=worker)
        _check_earlier(verdict, stored, job, same_data)
    except (DataError, SpecError) as error:
        verdict.faults.append(f"reportgen {folder.release} accepted these data, but this release does not: {error}")


def _check_whole(verdict: Verification, spec: Spec, stored: Json, job: Job, same_data: bool) -> None:
    folder, content = verdict.folder, job.content(spec.report.formats)
    if software := list(software_changes(folder.inputs, content.inputs)):
        verdict.notes.append(indented("The software has changed since the run:", software))
    cause = (
        "It was edited, or the software is the cause." if software else "The software is the same, so it was edited."
    )
    reading = content.results["reading"] | {"name": stored["reading"]["name"]} if same_data else stored["reading"]
    fresh, tolerance = content.results | {"reading": reading}, _tolerance(content.results)
    if changes := _beyond_rounding(result_changes(stored, fresh, tolerance), job.outcome.draft):
        if same_data:
            verdict.faults.append(indented(f"results.json is not what the data give. {cause} Stored -> now:", changes))
        else:
            found = [*data_changes(stored, fresh)] or changes
            verdict.faults.append(indented("These data give other results. Stored -> now:", found))
        return
    verdict.notes.append(f"The recomputed results agree, within a relative tolerance of {tolerance:.0e}.")
    for key in ("notes", "logo", "own_templates"):
        if folder.inputs[key] != content.inputs[key]:
            verdict.faults.append(f"inputs/ does not hold the {key.replace('_', ' ')} that the run recorded.")

    files = _as_stored(verdict, job, replace(content, results=stored, spec=spec))
    model = read_model(folder.path)
    if not _beyond_rounding(differences(model, plain(job.outcome.predictor), tolerance), job.outcome.predictor):
        files = {**files, "model.json": to_json(model)}
    verdict.check_rendering(Rendering(files, toolchains(spec.report.formats), fresh == stored, cause))


def _beyond_rounding(found: Iterable[Difference], fresh: Analysis | Predictor) -> list[str]:
    """A number that is rounded for privacy may fall to the next step on another machine."""
    steps = rounding_steps(fresh)
    return [str(each) for each in found if not within_a_step(steps, each.path, each.first, each.second)]


def _as_stored(verdict: Verification, job: Job, content: Content) -> Files:
    """From the stored numbers and figures, the page must match to the byte on any machine."""
    folder = verdict.folder
    as_stored = replace(
        content,
        spec_text=(folder.path / "spec.yaml").read_bytes().decode(),
        inputs=folder.inputs,
        run_id=folder.run_id,
        figures={name: folder.files.get(f"figures/{name}.svg", svg) for name, svg in content.figures.items()},
    )
    figures = {f"figures/{name}.svg": svg for name, svg in content.figures.items()}
    return {**_rendered(job, as_stored, verdict), **figures}


def _rendered(job: Job, content: Content, verdict: Verification) -> Files:
    try:
        return job.files(content)
    except MissingToolError as error:
        verdict.skipped.append(f"report.{error.format}")
        verdict.unchecked.append(f"For report.{error.format}, only its hash vouches. {error}")
        return _rendered(job, replace(content, skipped=(*content.skipped, error.format)), verdict)


def _as_compared(spec: Spec, folder_format: int) -> Spec:
    """The bootstrap is not compared, so it is not run. Format 1 rounded and withheld nothing."""
    report = spec.report.model_copy(update={"row_values": True, "min_group": 1}) if folder_format == 1 else spec.report
    return spec.model_copy(update={"report": report, "resampling": spec.resampling.model_copy(update={"bootstrap": 0})})


def _check_earlier(verdict: Verification, stored: Json, job: Job, same_data: bool) -> None:
    folder, fresh, tolerance = verdict.folder, job.results, _tolerance(job.results)
    if changes := [*map(str, reading_changes(stored, fresh, tolerance, folder.format))]:
        fault = misreading(folder, stored, fresh) if same_data else "These data give other results."
    elif changes := _beyond_rounding(fit_changes(stored, fresh, tolerance, folder.format), job.outcome.draft):
        fault = "results.json is not what the data give."
    else:
        changes = [*map(str, predictor_changes(read_predictor(folder.path), job.outcome.predictor, tolerance))]
        fault = "model.json is not what the data give."
    if changes:
        verdict.faults.append(indented(f"{fault} Stored -> now:", changes))
    else:
        verdict.notes.append("The rows, terms, coefficients, errors, fit and flagged rows were recomputed, and agree.")
    verdict.unchecked.append(
        "For the documents, tables, figures, verdicts, findings and resampling, only the hashes vouch, and whoever "
        f"edits a file can update its hash. To check those, run `verify` with reportgen {folder.release}."
    )


def _noted_data(spec: Spec) -> Path:
    try:
        return find_data(spec)
    except SpecError:
        raise OutputError(f"The data ({spec.data.path}) were not found. Give them with --data FILE.") from None


def _tolerance(results: Json) -> float:
    """Rounding grows with the design's condition."""
    condition = results["assumptions"]["recomputation"]["condition"] if results["assumptions"] else 1
    return max(TOLERANCE, 1e-13 * float(condition or 1))
