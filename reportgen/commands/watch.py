"""`reportgen run --watch` builds a report again whenever one of its files changes.

The files are few and known, so they are polled. That treats every editor and file system alike.
"""

import gc
import os
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from reportgen.audit.folder import check_replaceable
from reportgen.audit.manifest import MANIFEST, Files, fingerprint
from reportgen.audit.update import update_folder
from reportgen.data.readers import Source
from reportgen.errors import MissingToolError, OutputError, ReportgenError
from reportgen.group_folder import raise_failures, summary, write_groups
from reportgen.groups import Groups
from reportgen.job import Job
from reportgen.progress import commentary
from reportgen.render.assets import Assets, asset_files
from reportgen.render.content import Content
from reportgen.render.documents import render_documents
from reportgen.render.index import IndexRow
from reportgen.render.terminal import render_summary
from reportgen.render.toolchain import toolchains
from reportgen.sources import analyses_of, open_spec
from reportgen.spec.loading import parse_formats
from reportgen.spec.models import Spec
from reportgen.spec.report import Format
from reportgen.workers import statsmodels_worker

# In seconds: between looks at the files, the quiet that a data file must keep, and between tries of a broken spec.
_POLL, _DATA_QUIET, _RETRY = 0.025, 0.3, 1.0

Stamps = dict[Path, Any]


def main(specs: list[Path], out: Path | None, formats: str | None, data: Path | None, scheduler: str | None) -> int:
    if len(specs) > 1:
        raise OutputError("--watch takes one spec. Start it once for each.")
    wanted = None if formats is None else parse_formats(formats)
    with statsmodels_worker() as worker:
        if hasattr(os, "nice"):  # so that a PDF in the making does not hold up the next HTML
            worker.submit(os.nice, 10)
        return Watcher(specs[0], out or Path("reports", specs[0].stem), worker, wanted, data, scheduler).watch()


@dataclass
class Watcher:
    """Keeps one spec's output folder up to date, and keeps its analysis between changes."""

    path: Path
    folder: Path
    worker: Executor
    formats: list[Format] | None = None
    data: Path | None = None
    scheduler: str | None = None

    _seen: Stamps = field(default_factory=dict)  # each watched file, as it was before it was last read
    _basis: Any = None  # the spec's keys and the data files' stamps from which the kept analysis was made
    _job: Job | None = None
    _groups: tuple[Groups, dict[str, Job | IndexRow]] | None = None  # in place of `_job`, under `for_each`
    _written: Stamps | None = None  # the manifest's stamp, while the folder holds the kept analysis
    _pending: "tuple[Future[Any], Files, Content] | None" = None  # the PDF and Word files that the worker is making
    _spec_error: tuple[str, float] | None = None  # why the spec cannot be opened, and when that was last tried

    def watch(self) -> int:
        """Build the report, and again after each change, until Ctrl-C. Return the exit code."""
        try:
            self._attempt(self._build)
            print("Watching for changes. Press Ctrl-C to stop.", flush=True)
            while True:
                time.sleep(_POLL)
                # A broken spec does not tell which files it needs, so it is simply tried again.
                is_due = self._spec_error and time.monotonic() > self._spec_error[1] + _RETRY
                if is_due or _stamps(self._seen) != self._seen:
                    _wait_for_quiet(self._seen, _POLL)
                    self._attempt(self._build)
                elif self._pending and self._pending[0].done():
                    self._attempt(self._finish)
        except KeyboardInterrupt:
            if self._pending:  # so that the folder is one whole report. A second Ctrl-C ends the wait
                print("Finishing the report.", flush=True)
                self._attempt(self._finish)
            print("Stopped watching.", file=sys.stderr)
            return 130

    @staticmethod
    def _attempt(step: Callable[[], None]) -> None:
        try:
            step()
        except (ReportgenError, OSError, MemoryError) as error:
            print(str(error) or "There is not enough memory for this model.", file=sys.stderr, flush=True)

    def _build(self) -> None:
        """Read the spec again and write the report. The analysis is repeated only if its keys or data changed."""
        before = self._seen = _stamps([self.path, *self._seen])
        try:
            spec, source = open_spec(self.path, self.data)
            data_files = _data_files(spec, source)
        except ReportgenError as error:
            said, self._spec_error = self._spec_error, (str(error), time.monotonic())
            if said and said[0] == str(error):
                return
            raise
        self._spec_error = None
        now = _stamps([self.path, *spec.origin.bases, *data_files, *asset_files(spec)])
        self._seen = {file: before.get(file, stamp) for file, stamp in now.items()}
        formats = list(dict.fromkeys(self.formats or spec.report.formats))
        keys = spec.model_dump(exclude={"title", "report"}), spec.report.row_values, spec.report.min_group
        if (keys, _stamps(data_files)) != self._basis:
            self._analyse(spec, source, keys, data_files)
        if self._groups:
            self._write_groups(spec, formats, *self._groups)
        elif self._job:
            self._write(self._job.with_report(spec), formats)

    def _analyse(self, spec: Spec, source: Source, keys: Any, data_files: list[Path]) -> None:
        if self._pending:
            self._attempt(self._finish)
        self._basis = self._job = self._groups = self._written = None
        check_replaceable(self.folder)
        stamps = _wait_for_quiet(data_files, _DATA_QUIET)  # or half a file could become a report
        self._seen |= stamps
        if spec.for_each:
            groups = Groups(spec, source, self.scheduler)
            self._groups = groups, {value: groups.analyse(value) for value in groups.sizes}
        else:
            with commentary(str(self.path)):
                self._job = Job.run(spec, source, self.scheduler, self.worker)
        self._basis = keys, stamps

    def _write_groups(self, spec: Spec, formats: list[Format], groups: Groups, jobs: dict[str, Job | IndexRow]) -> None:
        groups.spec, groups.assets = spec, Assets.read(spec)
        jobs |= {value: job.with_report(groups.spec_of(value)) for value, job in jobs.items() if isinstance(job, Job)}
        rows = write_groups(groups, self.folder, formats, jobs)
        raise_failures(rows, self.folder)
        print(f"{summary(rows)}\nWrote {self.folder / 'index.html'}", flush=True)

    def _write(self, job: Job, formats: list[Format]) -> None:
        """Write or refresh the output folder in watch mode.

        A new analysis is written whole. Otherwise the HTML is updated at once, and a worker renders the PDF and Word
        files.
        """
        self._job = job
        if self._written != _stamps([self.folder / MANIFEST]):
            self._write_whole(job, formats)
            return
        content = job.content(formats)
        files = job.files(replace(content, skipped=("pdf", "docx")))
        if self._pending:
            self._pending[0].cancel()
        # The rest is ordered before the folder changes, so that Ctrl-C at any later moment can finish the report.
        self._pending = self.worker.submit(_paged_documents, content), files, content
        update_folder(self.folder, files)
        self._written = _stamps([self.folder / MANIFEST])
        self._announce(each for each in formats if each == "html")

    def _write_whole(self, job: Job, formats: list[Format]) -> None:
        self._pending = None
        job.write(self.folder, formats, self.worker)
        self._written = _stamps([self.folder / MANIFEST])
        print(render_summary(job.results, job.spec, job.assets, job.outcome.rows.unnamed))
        self._announce(formats)
        gc.collect()  # while nobody waits. Left to Python, it would treble the time of some later edit

    def _finish(self) -> None:
        """Complete the folder with the pending documents. An error drops them, and Ctrl-C leaves them pending."""
        assert self._pending
        try:
            self._complete_folder(*self._pending)
        except Exception:
            self._pending = None
            raise
        self._pending = None

    def _complete_folder(self, future: "Future[Any]", files: Files, content: Content) -> None:
        """Wait for the worker's documents, and write them with the other files and a new manifest."""
        assert self._job
        try:
            documents, renderers = future.result()
        except MissingToolError:  # as in any run, the folder then has the other formats, and the error is printed
            self._write_whole(self._job, content.spec.report.formats)
            return
        record = {"run_id": fingerprint(content.inputs), "inputs": content.inputs, "renderers": renderers}
        update_folder(self.folder, {**files, **documents}, record)
        self._written = _stamps([self.folder / MANIFEST])
        self._announce(each for each in content.spec.report.formats if each != "html")

    def _announce(self, formats: Iterable[str]) -> None:
        if names := [str(self.folder / f"report.{each}") for each in formats]:
            print(f"Wrote {', '.join(names)}", flush=True)


def _paged_documents(content: Content) -> tuple[Files, dict[str, Any]]:
    """Return the PDF and Word files, and the versions of the tools for the manifest. This runs on the worker."""
    return render_documents(replace(content, skipped=("html",)), None), toolchains(content.spec.report.formats)


def _data_files(spec: Spec, source: Source) -> list[Path]:
    """Return the data, holdout and forecast files of the spec and of its further analyses."""
    files = [source] if isinstance(source, Path) else []
    for each in analyses_of(spec).values():
        paths = [
            each.data.path != spec.data.path and each.data.path,
            *(file.path for file in each.second_files.values()),
        ]
        files += [each.origin.resolve(path) for path in paths if path]
    return files


def _stamps(paths: Iterable[Path]) -> Stamps:
    """Return, for each file or folder, a value that changes when it does. Editors' hidden files do not count."""

    def stamp(path: Path) -> Any:
        with suppress(OSError):
            if path.is_dir():
                return {each.name: stamp(each) for each in path.iterdir() if not each.name.startswith(".")}
            status = path.stat()
            return status.st_mtime_ns, status.st_size, status.st_ino
        return None

    return {path: stamp(path) for path in paths}


def _wait_for_quiet(paths: Iterable[Path], seconds: float) -> Stamps:
    """Wait until the files have not changed for this long, and return their stamps."""
    before, now = None, _stamps(paths)
    while now != before:
        time.sleep(seconds)
        before, now = now, _stamps(now)
    return now
