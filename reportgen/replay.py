"""A stored run, done again from its own spec and compared with what it wrote."""

from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import Any

from reportgen.audit.compare import TOLERANCE, indented
from reportgen.audit.diff import data_changes, result_changes, software_changes
from reportgen.audit.earlier import fit_changes, predictor_changes, reading_changes
from reportgen.audit.manifest import Files
from reportgen.audit.migrations import read_model, read_results, read_spec
from reportgen.audit.verdict import Latitude, Verdict
from reportgen.data.hashing import content_hash
from reportgen.errors import MissingToolError, OutputError, SpecError
from reportgen.job import Job, find_data
from reportgen.render.content import Content
from reportgen.results.analysis import plain
from reportgen.spec.models import Spec


def replay(verdict: Verdict, data: Path | None, worker: Executor | None) -> None:
    folder = verdict.folder
    spec, stored = read_spec(folder.path), read_results(folder.path)
    verdict.check_format()
    source = data or _noted_data(spec)
    same_data = content_hash(source) == spec.data.sha256
    # A DataFrame had no bytes, so a file of it is judged by the results alone.
    if not same_data and folder.inputs["data"]["format"] != "frame":
        verdict.faults.append(f"The data have changed: {source} does not have the SHA-256 that the run recorded.")
    # Other data are analysed all the same, which shows where they differ.
    unpinned = spec.model_copy(update={"data": spec.data.model_copy(update={"sha256": None})})
    if folder.is_of_earlier_release:
        _check_earlier(verdict, stored, Job.run(_unrounded(unpinned), source, worker=worker))
        return
    job = Job.run(unpinned, source, worker=worker)
    content = job.content(spec.report.formats)

    if software := list(software_changes(folder.inputs, content.inputs)):
        verdict.notes.append(indented("The software has changed since the run:", software))
    reading = content.results["reading"] | {"name": stored["reading"]["name"]} if same_data else stored["reading"]
    fresh, tolerance = content.results | {"reading": reading}, _tolerance(content.results)
    if changes := result_changes(stored, fresh, tolerance):
        cause = "The software may be the cause." if software else "The software is the same, so it was edited."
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

    releases = [(inputs["versions"]["reportgen"], inputs["templates"]) for inputs in (folder.inputs, content.inputs)]
    latitude = Latitude(tolerance, releases[0] == releases[1], not software, fresh == stored)
    # From the stored numbers and figures, the page must match to the byte on any machine.
    as_stored = replace(
        content,
        results=stored if latitude.same_release else fresh,
        spec=spec,
        spec_text=(folder.path / "spec.yaml").read_bytes().decode(),
        inputs=folder.inputs,
        run_id=folder.run_id,
        figures={name: folder.files.get(f"figures/{name}.svg", svg) for name, svg in content.figures.items()},
    )
    figures = {f"figures/{name}.svg": svg for name, svg in content.figures.items()}
    verdict.check_rendering({**_rendered(job, as_stored, verdict), **figures}, latitude)


def _unrounded(spec: Spec) -> Spec:
    """Format 1 rounded and withheld nothing. The bootstrap is not compared, so it is not run."""
    report = spec.report.model_copy(update={"row_values": True, "min_group": 1})
    return spec.model_copy(update={"report": report, "resampling": spec.resampling.model_copy(update={"bootstrap": 0})})


def _check_earlier(verdict: Verdict, stored: dict[str, Any], job: Job) -> None:
    folder, fresh, tolerance = verdict.folder, job.results, _tolerance(job.results)
    model = plain(job.outcome.predictor)
    if changes := reading_changes(stored, fresh, tolerance) or fit_changes(stored, fresh, tolerance):
        verdict.faults.append(indented("results.json is not what the data give. Stored -> now:", [*map(str, changes)]))
    elif changes := predictor_changes(read_model(folder.path), model, tolerance):
        verdict.faults.append(indented("model.json is not what the data give. Stored -> now:", [*map(str, changes)]))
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


def _tolerance(results: dict[str, Any]) -> float:
    """Rounding grows with the design's condition."""
    condition = results["assumptions"]["recomputation"]["condition"] if results["assumptions"] else 1
    return max(TOLERANCE, 1e-13 * float(condition or 1))


def _rendered(job: Job, content: Content, verdict: Verdict) -> Files:
    try:
        return job.files(content)
    except MissingToolError as error:
        verdict.notes.append(f"report.{error.format} was checked by its hash alone. {error}")
        return _rendered(job, replace(content, skipped=(*content.skipped, error.format)), verdict)
