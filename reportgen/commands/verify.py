"""`reportgen verify`: first the hashes, then the numbers against the data, then the documents against the numbers."""

import json
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from reportgen.audit.compare import TOLERANCE, differences, wording
from reportgen.audit.diff import data_changes, result_changes, shortened, software_changes
from reportgen.audit.folder import files_in
from reportgen.audit.manifest import MANIFEST, Files, fingerprint, listed_files, read_json, sha256
from reportgen.errors import MissingToolError, OutputError, ReportgenError, SpecError
from reportgen.spec.loading import load_spec
from reportgen.workers import STATSMODELS, preload, start_workers


@dataclass
class Verdict:
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def fault(self, heading: str, lines: list[str]) -> None:
        self.faults.append("\n  ".join([heading, *shortened(lines)]))


def main(folder: Path, data: Path | None) -> int:
    if not (folder / MANIFEST).exists() and (folder / "results.json").exists():
        print(f"{folder} does not verify.\n{MANIFEST} is missing.")
        return 1
    worker = start_workers(1)
    worker.submit(preload, *STATSMODELS)
    verdict, manifest = Verdict(), read_json(folder / MANIFEST, ["run_id", "inputs"])
    stored = _check_hashes(folder, manifest, verdict)
    try:
        _recompute(folder, data, manifest, stored, verdict, worker)
    except ReportgenError as error:
        if not verdict.faults:
            raise OutputError(f"The hashes in {folder} hold, but its results cannot be recomputed.\n{error}") from None
        verdict.notes.append(f"The results could not be recomputed: {error}")
    except (KeyError, TypeError, AttributeError, ValueError):
        verdict.faults.append(f"results.json or {MANIFEST} lacks parts that every run writes.")
    agreed = f"verifies: all {len(stored)} files are as written, and its results follow from its data."
    print(f"{folder} {'does not verify.' if verdict.faults else agreed}", *verdict.faults, *verdict.notes, sep="\n")
    return int(bool(verdict.faults))


def _check_hashes(folder: Path, manifest: dict[str, Any], verdict: Verdict) -> Files:
    listed = listed_files(folder / MANIFEST)
    stored = {name: (folder / name).read_bytes() for name in listed if (folder / name).is_file()}
    for name, digest in listed.items():
        if name not in stored:
            verdict.faults.append(f"{name} is missing.")
        elif sha256(stored[name]) != digest:
            verdict.faults.append(f"{name} has been changed: its hash is not the one in {MANIFEST}.")
    if fingerprint(manifest["inputs"]) != manifest["run_id"]:
        verdict.faults.append(f"{MANIFEST} has been changed: its inputs do not give its run id.")
    others = [name for name in files_in(folder) if name not in (*listed, MANIFEST) and not name.startswith("private/")]
    if others:
        verdict.notes.append(f"Not part of the report, and not checked: {', '.join(shortened(others))}.")
    return stored


def _recompute(
    folder: Path, data: Path | None, manifest: dict[str, Any], stored: Files, verdict: Verdict, worker: Executor
) -> None:
    from reportgen.data.hashing import content_hash
    from reportgen.job import Job, find_data

    spec, recorded = load_spec(folder / "spec.yaml"), manifest["inputs"]
    try:
        source = data or find_data(spec)
    except SpecError:
        raise OutputError(f"The data, {spec.data.path}, are not where they were. Give them with --data FILE.") from None
    try:
        job, same_bytes = Job.run(spec, source, worker=worker), True
    except SpecError:
        if content_hash(source) == spec.data.sha256:
            raise
        # Going on shows which columns changed. A DataFrame has no bytes, so its file is judged by the results alone.
        same_bytes = False
        if recorded["data"]["format"] != "frame":
            verdict.faults.append(f"The data have changed: {source} does not have the SHA-256 that the run recorded.")
        unpinned = spec.model_copy(update={"data": spec.data.model_copy(update={"sha256": None})})
        job = Job.run(unpinned, source, worker=worker)

    content, results = job.content(spec.report.formats), read_json(folder / "results.json", ["rows", "reading"])
    software = list(software_changes(recorded, content.inputs))
    if software:
        verdict.notes.append("\n  ".join(["The software has changed since the run:", *software]))
    fresh = {**content.results, "reading": results["reading"]} if not same_bytes else _renamed(content.results, results)
    tolerance = _tolerance(fresh)
    if changes := result_changes(results, fresh, tolerance):
        if not same_bytes:
            verdict.fault(
                "These data give other results (recorded -> now):", [*data_changes(results, fresh)] or changes
            )
        else:
            cause = "The software may be the cause." if software else "The software is the same, so it was edited."
            verdict.fault(f"results.json is not what the data give. {cause} Recorded -> recomputed:", changes)
        return
    verdict.notes.append(f"The recomputed results agree, within a relative tolerance of {tolerance:.0e}.")
    for key in ("notes", "logo", "own_templates"):
        if recorded[key] != content.inputs[key]:
            verdict.faults.append(f"The run recorded other {key.replace('_', ' ')} than those in inputs/.")
    if "spec.yaml" in stored and sha256(stored["spec.yaml"]) != recorded["spec"]:
        verdict.faults.append("spec.yaml is not the spec that the run recorded.")

    # Rendered from the stored numbers and figures, the documents must match to the byte, on any machine.
    figures = {name: stored.get(f"figures/{name}.svg", figure) for name, figure in content.figures.items()}
    text = (folder / "spec.yaml").read_text(encoding="utf-8")
    restored = replace(
        content, results=results, spec=spec, spec_text=text, inputs=recorded, run_id=manifest["run_id"], figures=figures
    )
    expected = {
        **_files(job, restored, verdict),
        **{f"figures/{name}.svg": svg for name, svg in content.figures.items()},
    }
    same_release = (recorded["versions"]["reportgen"], recorded["templates"]) == (
        content.inputs["versions"]["reportgen"],
        content.inputs["templates"],
    )
    _compare_files(expected, stored, manifest["outputs"], tolerance, same_release, bool(software), verdict)


def _renamed(fresh: dict[str, Any], results: dict[str, Any]) -> dict[str, Any]:
    """The same bytes under another file name are the same data."""
    return {**fresh, "reading": {**fresh["reading"], "name": results["reading"]["name"]}}


def _tolerance(results: dict[str, Any]) -> float:
    """Rounding grows with the design's condition."""
    condition = results["assumptions"]["recomputation"]["condition"] if results["assumptions"] else 1
    return max(TOLERANCE, 1e-13 * float(condition or 1))


def _files(job: Any, content: Any, verdict: Verdict) -> Files:
    try:
        return dict(job.files(content))
    except MissingToolError as error:
        verdict.notes.append(f"report.{error.format} was checked by its hash alone. {error}")
        return _files(job, replace(content, skipped=(*content.skipped, error.format)), verdict)


def _compare_files(
    expected: Files,
    stored: Files,
    listed: dict[str, str],
    tolerance: float,
    same_release: bool,
    software_changed: bool,
    verdict: Verdict,
) -> None:
    unconfirmed = []
    for name, content in expected.items():
        if name not in listed and same_release:
            verdict.faults.append(f"{name} is missing, and {MANIFEST} no longer lists it.")
        elif (
            name not in stored or sha256(stored[name]) != listed[name] or _same(name, stored[name], content, tolerance)
        ):
            continue
        elif same_release and not (software_changed and name.endswith((".svg", ".pdf"))):
            verdict.faults.append(f"{name} is not what the results give: it was edited, and its hash updated to match.")
        else:
            unconfirmed.append(name)
    if unconfirmed:
        verdict.notes.append(
            f"This software renders these differently, so only their hashes hold: {', '.join(unconfirmed)}."
        )


def _same(name: str, stored: bytes, expected: bytes, tolerance: float) -> bool:
    if stored == expected or name == "results.json":
        return True
    if name == "model.json":
        return not any(differences(json.loads(stored), json.loads(expected), tolerance))
    # Fonts, pandoc and the last bits of a coordinate differ between machines, but the text does not.
    return name.endswith((".pdf", ".docx", ".svg")) and wording(name, stored) == wording(name, expected)
