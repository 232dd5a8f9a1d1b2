"""Writes the folder of a spec with `for_each`. The groups share the cores, and the folder is replaced as a whole."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from reportgen.audit.compare import printable
from reportgen.audit.folder import replacing, write_files
from reportgen.audit.manifest import MANIFEST, with_manifests
from reportgen.data.wording import some_quoted
from reportgen.errors import ModelError, ReportgenError
from reportgen.groups import Groups
from reportgen.job import Job, relative_paths
from reportgen.progress import track
from reportgen.render.index import IndexRow
from reportgen.spec.report import Format
from reportgen.workers import map_in_workers


def write_groups(
    groups: Groups,
    folder: Path,
    formats: Sequence[Format] | None = None,
    analysed: Mapping[str, Job | IndexRow] | None = None,
    workers: int = 1,
) -> list[IndexRow]:
    """Write each group's report and the index, and return the index's rows.

    A group that is not among `analysed` is analysed now and then forgotten, so that memory does not grow.
    """
    formats = list(dict.fromkeys(formats or groups.spec.report.formats))
    with replacing(folder) as new:
        writer = partial(_write_group, groups, analysed or {}, new, folder, formats)
        values = list(groups.sizes)
        rows = list(track(map_in_workers(writer, values, workers), "Writing the groups", len(values)))
        if not any(row.folder for row in rows):
            raise_failures(rows)  # the spec itself is then the likely cause, and so any earlier reports stay
        files, inputs = groups.index(rows, formats)
        written = {row.value: row.folder for row in rows if row.folder}
        manifests = {f"{slug}/{MANIFEST}": (new / slug / MANIFEST).read_bytes() for slug in written.values()}
        paths = relative_paths(groups.paths(), folder)
        write_files(new, with_manifests({**files, **manifests}, inputs, {}, paths, groups=written))
    return rows


def summary(rows: Sequence[IndexRow]) -> str:
    """Return a terminal line for each `for_each` group: its conclusion's first two sentences, or why it has none."""
    return "\n".join(printable(f"{row.label}: {row.reason or ' '.join(row.sentences[:2])}") for row in rows)


def raise_failures(rows: Sequence[IndexRow], folder: Path | None = None) -> None:
    """Raise one error for all the groups that failed for another reason than too few rows."""
    by_message: dict[str, list[str]] = {}
    for row in rows:
        if row.error:
            by_message.setdefault(row.error, []).append(row.label)
    if by_message:
        lines = [f"For {some_quoted(labels)}:\n{message}" for message, labels in by_message.items()]
        raise ModelError("\n".join([*lines, f"The rest is in {folder}."] if folder else lines))


def _write_group(
    groups: Groups, analysed: Mapping[str, Job | IndexRow], new: Path, folder: Path, formats: list[Format], value: str
) -> IndexRow:
    """Write one group's report under `new`, which later replaces `folder`, and return its row of the index page."""
    job, slug = analysed.get(value) or groups.analyse(value), groups.slugs[value]
    if isinstance(job, IndexRow):
        return job
    try:
        files, written, lacking = job.folder_files(folder / slug, formats)
    except ReportgenError as error:  # such as an `expect` in the author's text that is false for this group
        return groups.failed(value, error)
    write_files(new / slug, files)
    return replace(groups.row_of(value, job, job.results, written), error=str(lacking) if lacking else None)
