"""Reruns every group of a `for_each` folder, and compares its reports and its index, for `reportgen verify`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from reportgen.audit.compare import differences, indented
from reportgen.audit.manifest import MANIFEST, listed_groups
from reportgen.audit.migrations import read_results, read_spec
from reportgen.audit.verdict import Verification
from reportgen.errors import ReportgenError
from reportgen.groups import Groups, label
from reportgen.job import Job
from reportgen.progress import track
from reportgen.render.index import IndexRow
from reportgen.replay import identify_data, noted_data
from reportgen.sources import with_noted_files
from reportgen.spec.resolved import resolved_keys
from reportgen.workers import map_in_workers

CheckFolder = Callable[[Path, Job], Verification]


def replay_groups(verdict: Verification, check_folder: CheckFolder, workers: int) -> None:
    """Rerun the stored spec, and record in the verdict each way in which a group's folder or the index differs."""
    folder, spec = verdict.folder, read_spec(verdict.folder.path)
    file = verdict.data or noted_data(spec)
    source, same_data = identify_data(verdict, file, spec.data.sha256)
    verdict.check_unlisted([file])
    if not same_data:
        return
    groups, stored = Groups(with_noted_files(spec), source), listed_groups(folder.path) or {}
    check, rows = _GroupCheck(groups, folder.path, stored, check_folder), []
    for row, faults, unchecked in track(
        map_in_workers(check, list(groups.sizes), workers), "Checking", len(groups.sizes)
    ):
        rows.append(row)
        verdict.faults += faults
        verdict.unchecked += unchecked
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


@dataclass(frozen=True)
class _GroupCheck:
    """A callable that verifies the output folder of one `for_each` group against a rerun.

    It returns the group's row of the index page, the faults found, and what could not be checked.
    """

    groups: Groups
    folder: Path
    stored: dict[str, str]
    check_folder: CheckFolder

    def __call__(self, value: str) -> tuple[IndexRow, list[str], list[str]]:
        job, slug = self.groups.analyse(value), self.groups.slugs[value]
        if isinstance(job, IndexRow):
            return job, [], []
        if value not in self.stored:  # the author's text may be false for this group, which then has no report
            try:
                job.folder_files(self.folder / slug)
            except ReportgenError as error:
                return self.groups.failed(value, error), [], []
        if not (self.folder / slug / MANIFEST).is_file():
            return IndexRow(value, label(value), slug), [f"{slug}: this group's report is missing."], []
        own = self.check_folder(self.folder / slug, job)
        row = IndexRow(value, label(value), slug)
        if not own.faults:
            spec = read_spec(self.folder / slug)
            row = self.groups.row_of(value, job, read_results(self.folder / slug), spec.report.formats)
            stored, expected = resolved_keys(spec), resolved_keys(job.stored_spec(spec.report.formats))
            stored["analyses"] = list(spec.analyses)  # their own folders have been compared, and YAML gives only text
            if changes := [*map(str, differences(stored, expected | {"analyses": list(job.further)}))]:
                own.faults.append(indented("spec.yaml is not this group's. Stored -> now:", changes))
        return row, [f"{slug}: {each}" for each in own.faults], [f"{slug}: {each}" for each in own.unchecked]
