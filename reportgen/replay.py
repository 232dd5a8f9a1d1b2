"""Reruns an output folder's spec, and compares the results with the stored files, for `reportgen verify`."""

from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from reportgen.audit.compare import Difference, Json, differences, differing, indented, same_structure
from reportgen.audit.diff import data_changes, software_changes
from reportgen.audit.earlier import fit_changes, misreading, reading_changes
from reportgen.audit.equation import equation_changes
from reportgen.audit.manifest import MANIFEST, Files
from reportgen.audit.migrations import read_model, read_predictor, read_results, read_spec
from reportgen.audit.software import REQUIREMENTS
from reportgen.audit.tolerance import Tolerance
from reportgen.audit.verdict import StoredFolder, Verification
from reportgen.data.readers import Source
from reportgen.data.readers.hashing import content_hash
from reportgen.data.second_files import find_second_files
from reportgen.disclosure import disclose_predictor
from reportgen.disclosure.traversal import T, rewrite
from reportgen.errors import DataError, MissingToolError, ModelError, OutputError, ReportgenError, SpecError
from reportgen.job import Job
from reportgen.render.content import Content
from reportgen.render.toolchain import toolchains
from reportgen.results.analysis import Analysis, plain, to_json
from reportgen.results.predictor import Predictor
from reportgen.sources import find_data, with_noted_files
from reportgen.spec.models import Spec

_NUDGE = 1e-9
_OTHER_STRUCTURE = "its keys, their order or their types differ"


def checked(folder: Path, data: Path | None, recompute: Callable[[Verification], None]) -> Verification:
    """Check a folder's hashes and software, have `recompute` check the rest, and return the verdict."""
    verdict = Verification(StoredFolder(folder), data)
    try:
        verdict.check_hashes()
        verdict.check_software()
        recompute(verdict)
    except ReportgenError as error:
        if not verdict.faults:
            heading = f"The hashes in {folder} hold, but its results cannot be recomputed."
            raise OutputError(indented(heading, str(error).splitlines())) from None
        verdict.notes.append(f"The results could not be recomputed: {error}")
    except (KeyError, TypeError, AttributeError, ValueError):  # an edit can break a file's shape in any way
        verdict.faults.append(f"results.json, model.json or {MANIFEST} lacks parts that every run writes.")
    return verdict


def replay(verdict: Verification, worker: Executor | None = None, job: Job | None = None) -> None:
    """Rerun the stored spec on its data, and record in the verdict each way in which the folder differs.

    For a group that is checked with all the others, `job` is the rerun, on data that are known to be the same.
    """
    folder = verdict.folder
    spec, stored = read_spec(folder.path), read_results(folder.path)
    verdict.check_format()
    if {stored["reading"]["sha256"], folder.inputs["data"]["sha256"]} != {spec.data.sha256}:
        verdict.faults.append(f"spec.yaml, results.json and {MANIFEST} do not name the same data.")
    if job:
        verdict.check_unlisted([])
        _check_whole(verdict, spec, job, same_data=True)
        return
    file = verdict.data or noted_data(spec)
    source, same_data = identify_data(verdict, file, spec.data.sha256)
    # Other data are analysed all the same, which shows where they differ.
    unpinned = with_noted_files(spec.with_keys("data", sha256=None))
    second_files = find_second_files(unpinned, file)
    verdict.check_unlisted([file, *second_files.values()])
    for section, path in second_files.items():
        if {content_hash(path), folder.inputs[section]["sha256"]} != {spec.second_files[section].sha256}:
            what = "holdout" if section == "holdout" else f"{section} file"
            verdict.faults.append(f"The {what} has changed: {path} does not have the SHA-256 that the run recorded.")
            return
        unpinned = unpinned.with_keys(section, path=str(path.absolute()))
    run = partial(Job.run, source=source, worker=worker)
    if not folder.is_of_earlier_release:
        _check_whole(verdict, spec, run(unpinned), same_data)
        return
    verdict.software_differs = True
    try:
        _check_earlier(verdict, _as_compared(unpinned, stored), stored, run, same_data)
    except (DataError, SpecError, ModelError) as error:
        refusal = f"reportgen {folder.release} accepted these data, but this release does not (see CHANGELOG.md)"
        verdict.faults.append(f"{refusal}: {error}")


def noted_data(spec: Spec) -> Path:
    """Return the path of the data that a folder's spec was run on, as its private manifest notes it."""
    try:
        return find_data(spec)
    except SpecError:
        raise OutputError(f"The data ({spec.data.path}) were not found. Give them with --data FILE.") from None


def identify_data(verdict: Verification, file: Path, sha256: str | None) -> tuple[Source, bool]:
    """Return the source to analyse, and whether it has the hash of the data that the run recorded."""
    if content_hash(file) == sha256:
        return file, True
    if verdict.folder.inputs["data"]["format"] != "frame":
        verdict.faults.append(f"The data have changed: {file} does not have the SHA-256 that the run recorded.")
        return file, False
    import pandas as pd

    # A DataFrame's hash is of its names and values, so pandas must read the file back to the same frame.
    with suppress(ValueError, OSError, DataError):
        is_parquet = file.suffix.lower() == ".parquet"
        frame = pd.read_parquet(file) if is_parquet else pd.read_csv(file, low_memory=False)
        if content_hash(frame) == sha256:
            return frame, True
    verdict.unchecked.append(
        f"The run was given a DataFrame, and {file} does not read back as the same one, so its hash and the account "
        "of how it was read were not checked. Ask the author to save the DataFrame with `to_parquet`, and give that "
        "file with --data."
    )
    return file, False


@dataclass(frozen=True)
class _Rerun:
    """One analysis of an output folder, beside the same analysis run again."""

    prefix: str  # of its files' paths in the folder: "" or, for a further analysis, "analyses/NAME/"
    job: Job
    content: Content  # what its part of the documents is rendered from
    stored: Json  # its results.json
    fresh: Json  # the same, recomputed

    def result_changes(self, tolerance: Tolerance) -> list[str]:
        """Return a line for each way in which the stored results.json differs from the recomputed one."""
        found = _beyond_nudges(tolerance.differences(self.stored, self.fresh), self.stored, self._nudged_results)
        return found if found or same_structure(self.stored, self.fresh) else [_OTHER_STRUCTURE]

    def model_changes(self, stored: Json, tolerance: Tolerance) -> list[str]:
        """Return how the stored model.json differs from the recomputed one. Coefficients are judged by predictions."""
        fresh = self.job.outcome.predictor
        if not same_structure(stored, expected := plain(fresh)):
            return [_OTHER_STRUCTURE]
        others = tolerance.differences(stored | {"coefficients": expected["coefficients"]}, expected)
        found = _beyond_nudges(others, stored, self._nudged_model)
        if stored["coefficients"] != expected["coefficients"]:
            as_stored = replace(fresh, coefficients=tuple(stored["coefficients"]))
            found += map(str, equation_changes(as_stored, fresh, tolerance))
        return found

    def _nudged_results(self, factor: float) -> Analysis:
        outcome = self.job.outcome
        return replace(outcome, exact=_multiplied(outcome.exact, factor)).finish(self.job.second_fit())

    def _nudged_model(self, factor: float) -> Predictor:
        outcome = self.job.outcome
        exact = _multiplied(outcome.exact_predictor, factor)
        return disclose_predictor(exact, self._nudged_results(factor), outcome.facts, outcome.spec.report)

    def as_stored(self, files: Files) -> Content:
        """Return the report's content with the folder's own results and figures in place of the recomputed ones."""
        figures = {name: files.get(self.figure(name), svg) for name, svg in self.content.figures.items()}
        return replace(self.content, results=self.stored, figures=figures)

    def figure(self, name: str) -> str:
        return f"{self.prefix}figures/{name}.svg"


def _check_whole(verdict: Verification, spec: Spec, job: Job, same_data: bool) -> None:
    """Verify an output folder written by this same release against the rerun `job`, recording faults in `verdict`.

    The results, the inputs, the stored model and every rendered file are compared.
    """
    for each in (job, *job.further.values()):  # the data may have been renamed since
        if each.outcome.draft.reading.sha256 == job.outcome.draft.reading.sha256:
            each.stored_name = spec.data.path
    folder, content = verdict.folder, job.content(spec.report.formats)
    if software := list(software_changes(folder.inputs, content.inputs)):
        verdict.software_differs = True
        verdict.notes.append(indented("The software has changed since the run:", software))
    further = [(f"{job.folder_of(name)}/", each, content.analyses[name]) for name, each in job.further.items()]
    reruns = []
    for prefix, own, own_content in [("", job, content), *further]:
        stored = read_results(folder.path / prefix)
        reading = own.results["reading"] | {"name": own.stored_name or own.results["reading"]["name"]}
        fresh = own.results | {"reading": reading if same_data else stored["reading"]}
        reruns.append(_Rerun(prefix, own, own_content, stored, fresh))
        if not _check_results(verdict, reruns[-1], same_data):
            return
    _check_inputs(verdict, content.inputs, reruns[0].fresh["reading"])

    # The files are rendered again from the stored numbers and figures, so that they match to the byte on any machine.
    primary, *others = (each.as_stored(folder.files) for each in reruns)
    text, analyses = (folder.path / "spec.yaml").read_bytes().decode(), dict(zip(job.further, others, strict=True))
    whole = replace(primary, spec=spec, spec_text=text, inputs=folder.inputs, run_id=folder.run_id, analyses=analyses)
    # requirements.txt describes the run's machine, and `check_software` has checked it.
    files = {**_rendered(job, whole, verdict), REQUIREMENTS: folder.files.get(REQUIREMENTS, b"")}
    for rerun in reruns:
        files |= {rerun.figure(name): svg for name, svg in rerun.content.figures.items()}
        model = read_model(folder.path / rerun.prefix)
        if not rerun.model_changes(model, Tolerance.of(rerun.fresh)):
            files[f"{rerun.prefix}model.json"] = to_json(model)
            _note_precision(verdict, rerun, model)
    same_bits = all(each.stored == each.fresh for each in reruns)
    verdict.check_rendering(files, toolchains(spec.report.formats), same_bits=same_bits)


def _check_results(verdict: Verification, rerun: _Rerun, same_data: bool) -> bool:
    """Return whether an analysis's results.json agrees with the recomputed one, and otherwise record how it differs."""
    tolerance = Tolerance.of(rerun.fresh)
    if not (changes := rerun.result_changes(tolerance)):
        return True
    heading = f"{rerun.prefix}results.json is not what the data give. {verdict.cause}"
    if not same_data:
        heading = "These data give other results."
        changes = [*data_changes(tolerance.align(rerun.stored, rerun.fresh), rerun.fresh)] or changes
    verdict.faults.append(indented(f"{heading} Stored -> now:", changes))
    return False


def _note_precision(verdict: Verification, rerun: _Rerun, model: Json) -> None:
    """Record how closely the results agree, or that the fit is too ill-conditioned to rule out an edit.

    The tolerance of such a fit has room for differences that matter, so only identical arithmetic can settle it.
    """
    strict = Tolerance.of(rerun.fresh).capped()
    if doubts := rerun.result_changes(strict) or rerun.model_changes(model, strict):
        heading = (
            "This fit is so ill-conditioned that either rounding or an edit could explain these differences. "
            "Check it on the kind of processor that the run used. Stored -> now:"
        )
        verdict.unchecked.append(indented(heading, doubts))
    elif not rerun.prefix:
        verdict.notes.append(
            f"The recomputed results agree, within {strict.relative:.0e} of each number's scale. "
            "The title, question, labels and units in spec.yaml are the author's own words."
        )


def _check_inputs(verdict: Verification, fresh: Json, reading: Json) -> None:
    """Check the manifest's inputs, which the report prints. Only those that describe the software may differ."""
    recorded = verdict.folder.inputs
    expected = fresh | {key: recorded[key] for key in ("spec", "templates", "requirements")}
    expected["versions"] = {name: recorded["versions"].get(name) for name in fresh["versions"]}
    expected["data"] = {key: reading[key] for key in fresh["data"]}
    if changes := differing(recorded, expected):
        verdict.faults.append(indented(f"The inputs are not those that {MANIFEST} records. Recorded -> now:", changes))


def _beyond_nudges(found: list[Difference], stored: Json, nudged: Callable[[float], object]) -> list[str]:
    """Return a line for each difference, unless it is a rounded number that has only fallen to the next step.

    A number that is rounded for privacy and lies on the edge of a step may fall either way on another machine. So it
    may also be as in `nudged(factor)`, which is what is published if every exact number is slightly larger or smaller.
    """
    for factor in (1 + _NUDGE, 1 - _NUDGE) if found else ():
        still = {each.path for each in differences(stored, plain(nudged(factor)))}
        found = [each for each in found if each.path in still or not isinstance(each.second, float)]
    return [*map(str, found)]


def _multiplied(record: T, factor: float) -> T:
    return rewrite(record, lambda node, _: node * factor if isinstance(node, float) else None)


def _rendered(job: Job, content: Content, verdict: Verification) -> Files:
    """Render the folder's files, skipping and noting in the verdict any format whose tool is missing."""
    try:
        return job.files(content)
    except MissingToolError as error:
        verdict.skipped += [f"{part}.{error.format}" for part in ("report", "appendix")]
        verdict.unchecked.append(f"For report.{error.format}, only its hash vouches. {error}")
        return _rendered(job, replace(content, skipped=(*content.skipped, error.format)), verdict)


def _as_compared(spec: Spec, stored: Json) -> Spec:
    """Return an earlier release's spec without the options that this release may render or resample differently.

    A penalty that cross-validation chose is taken as given, since other folds would choose another. Further analyses
    are not compared, and so are not run.
    """
    spec = spec.with_keys("resampling", bootstrap=0).with_keys("report", templates=None, notes=None, logo=None)
    is_rounded = "models.selected" in stored["privacy"]["rounded"]  # its penalty would then give another fit
    penalty = None if is_rounded else stored["models"]["selected"]["penalty"]
    return spec.model_copy(update={"analyses": {}, "penalty": penalty or spec.penalty})


def _check_earlier(
    verdict: Verification, spec: Spec, stored: Json, run: Callable[[Spec], Job], same_data: bool
) -> None:
    """Check the main numbers of a folder that an earlier release wrote.

    Releases differ in what they round and withhold, so a stored number may match the exact or the published value.
    """
    folder = verdict.folder
    exact, published = run(spec.with_keys("report", row_values=True, min_group=1)), cache(lambda: run(spec))

    def unexplained(compare: Callable[[Job], list[Difference]]) -> list[str]:
        found = compare(exact)
        paths = {each.path for each in compare(published())} if found else set()
        return [str(each) for each in found if each.path in paths]

    def model_changes(job: Job) -> list[Difference]:
        return equation_changes(read_predictor(folder.path), job.outcome.predictor, Tolerance.of(job.results))

    cause = (
        f"is not what the data give. It was edited, or reportgen {folder.release} had an error that has been corrected "
        "since: see CHANGELOG.md. If that release verifies the folder, run the spec again for the corrected report."
    )
    if changes := unexplained(lambda job: reading_changes(stored, job.results, folder.format)):
        fault = misreading(folder, stored, exact.results) if same_data else "These data give other results."
    elif changes := unexplained(lambda job: fit_changes(stored, job.results, folder.format)):
        fault = f"results.json {cause}"
    else:
        changes, fault = unexplained(model_changes), f"model.json {cause}"
    if changes:
        verdict.faults.append(indented(f"{fault} Stored -> now:", changes))
        return
    verdict.notes.append("The rows, terms, coefficients, errors, fit, flagged rows and estimated effects agree.")
    verdict.unchecked.append(
        f"reportgen {folder.release} wrote this folder. For its {'further analyses, ' * bool(stored['analyses'])}"
        "documents, tables, figures, verdicts, findings and resampling, only the hashes vouch, and whoever edits a "
        "file can update its hash."
    )
