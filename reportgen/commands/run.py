"""`reportgen run`."""

import sys
from collections import Counter
from concurrent.futures import BrokenExecutor, Executor
from functools import partial
from pathlib import Path

from reportgen.errors import OutputError, ReportgenError
from reportgen.workers import STATSMODELS, preload, start_workers


def main(specs: list[Path], out: Path | None, formats: str | None, data: Path | None, scheduler: str | None) -> int:
    build = partial(_build, formats=formats, data=data, scheduler=scheduler)
    try:
        if len(specs) > 1:
            return _build_many(build, list(dict.fromkeys(specs)), out or Path("reports"))
        # Importing is most of a small report's time, so a second process takes the slowest part of it.
        worker = start_workers(1)
        worker.submit(preload, *STATSMODELS)
        print(build(specs[0], out or Path("reports", specs[0].stem), worker))
        return 0
    except BrokenExecutor:
        raise OutputError("A worker process was killed, perhaps for lack of memory. Run fewer specs at once.") from None


def _build_many(build: "partial[str]", specs: list[Path], parent: Path) -> int:
    from reportgen.data.engine import usable_cores

    if repeated := [stem for stem, count in Counter(spec.stem.casefold() for spec in specs).items() if count > 1]:
        raise OutputError(f"Several specs are called '{repeated[0]}', and would share a folder. Rename one of them.")
    preload("reportgen.job", "reportgen.render.figures", *STATSMODELS)
    workers, status = start_workers(min(len(specs), usable_cores())), 0
    for spec, done in [(spec, workers.submit(build, spec, parent / spec.stem, None)) for spec in specs]:
        try:
            print(done.result(), end="\n\n", flush=True)
        except (ReportgenError, OSError) as error:
            print(error if str(error).startswith(str(spec)) else f"{spec}: {error}", end="\n\n", file=sys.stderr)
            status = 2
    return status


def _build(
    path: Path, folder: Path, worker: Executor | None, formats: str | None, data: Path | None, scheduler: str | None
) -> str:
    """Returns the lines that end a run."""
    from reportgen.audit.folder import check_replaceable
    from reportgen.job import Job, open_spec
    from reportgen.render.html import render_summary
    from reportgen.spec.loading import parse_formats

    spec, source = open_spec(path, data)
    wanted = parse_formats(formats) if formats is not None else spec.report.formats
    check_replaceable(folder)  # now too, and not only after minutes of work
    if worker and "pdf" in wanted:
        worker.submit(preload, "reportgen.render.pdf")
    job = Job.run(spec, source, scheduler, worker)
    job.write(folder, wanted, worker)
    documents = ", ".join(str(folder / f"report.{each}") for each in dict.fromkeys(wanted))
    return f"{render_summary(job.results, job.spec, job.assets)}\nWrote {documents}"
