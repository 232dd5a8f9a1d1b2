"""Reruns every group of a `for_each` folder, and compares its reports and its index, for `reportgen verify`."""

from functools import partial
from pathlib import Path

from reportgen.audit.compare import differing, indented
from reportgen.audit.manifest import MANIFEST, listed_groups
from reportgen.audit.migrations import read_results, read_spec
from reportgen.audit.verdict import Verification
from reportgen.errors import ReportgenError
from reportgen.groups import Groups, label
from reportgen.progress import track
from reportgen.render.index import IndexRow
from reportgen.replay import checked, identify_data, noted_data, replay
from reportgen.sources import with_noted_files
from reportgen.spec.resolved import resolved_keys
from reportgen.workers import map_in_workers


def replay_groups(verdict: Verification, workers: int) -> None:
    """Rerun the stored spec, and record in the verdict each way in which a group's folder or the index differs."""
    folder, spec = verdict.folder, read_spec(verdict.folder.path)
    file, stored = verdict.data or noted_data(spec), listed_groups(folder.path) or {}
    source, same_data = identify_data(verdict, file, spec.data.sha256)
    verdict.check_unlisted([file])
    if not same_data:
        return
    if folder.is_of_earlier_release:  # which may have worded the index in another way, and had other groups fail
        verdict.software_differs = True
        verdict.faults += [
            f"{slug}: {fault}" for slug in stored.values() for fault in checked(folder.path / slug, file, replay).faults
        ]
        verdict.unchecked.append(
            f"reportgen {folder.release} wrote this folder. Each group's rows, fit and estimated effects were "
            "recomputed. For the rest only the hashes vouch, and whoever edits a file can update its hash."
        )
        return
    groups, rows = Groups(with_noted_files(spec), source), []
    verdicts = map_in_workers(partial(_check_group, groups, folder.path, stored), list(groups.sizes), workers)
    for row, faults, unchecked in track(verdicts, "Checking", len(groups.sizes)):
        rows.append(row)
        verdict.faults += [f"{row.folder}: {each}" for each in faults]
        verdict.unchecked += [f"{row.folder}: {each}" for each in unchecked]
    written = {row.value: row.folder for row in rows if row.folder}
    if stored != written:
        verdict.faults.append(f"The groups that {MANIFEST} lists are not those that the data give.")
    if verdict.faults:
        return
    files = groups.index(rows, spec.report.formats)[0]
    if folder.listed.keys() != {*files, *(f"{slug}/{MANIFEST}" for slug in written.values())}:
        verdict.faults.append(f"The files that {MANIFEST} lists are not those that the run writes.")
    for name in ("index.html", "index.csv"):
        if folder.files.get(name) != files[name]:
            verdict.faults.append(f"{name} is not what the groups' results give.")
    verdict.notes.append(f"Each of its {len(written):,} reports was checked in the same way, and so was the index.")


def _check_group(
    groups: Groups, parent: Path, stored: dict[str, str], value: str
) -> tuple[IndexRow, list[str], list[str]]:
    """Verify one group's folder against a rerun, and return its row of the index, its faults, and what is unchecked."""
    job, slug = groups.analyse(value), groups.slugs[value]
    folder, unanswered = parent / slug, IndexRow(value, label(value), slug)
    if isinstance(job, IndexRow):
        return job, [], []
    if value not in stored:  # the author's text may be false for this group, which then has no report
        try:
            job.folder_files(folder)
        except ReportgenError as error:
            return groups.failed(value, error), [], []
    if not (folder / MANIFEST).is_file():
        return unanswered, ["this group's report is missing."], []
    own = checked(folder, None, partial(replay, job=job))
    if own.faults:
        return unanswered, own.faults, own.unchecked
    spec = read_spec(folder)
    # The analyses' own folders have been compared, so only their names are compared here.
    keys = resolved_keys(spec) | {"analyses": list(spec.analyses)}
    changes = differing(keys, resolved_keys(job.stored_spec(spec.report.formats)) | {"analyses": list(job.further)})
    faults = [indented("spec.yaml is not this group's. Stored -> now:", changes)] if changes else []
    return groups.row_of(value, job, read_results(folder), spec.report.formats), faults, own.unchecked
