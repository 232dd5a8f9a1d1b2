"""`reportgen run` builds the output folder for each spec."""

import sys
from collections import Counter
from concurrent.futures import Executor
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from reportgen.errors import OutputError, ReportgenError
from reportgen.progress import commentary
from reportgen.workers import STATSMODELS, pdf_worker, preload, start_workers, statsmodels_worker

if TYPE_CHECKING:
    from reportgen.data.readers import Source
    from reportgen.spec.models import Spec
    from reportgen.spec.report import Format


def main(specs: list[Path], out: Path | None, formats: str | None, data: Path | None, scheduler: str | None) -> int:
    if len(specs) > 1:
        return _build_many(
            partial(build, formats=formats, data=data, scheduler=scheduler),
            list(dict.fromkeys(specs)),
            out or Path("reports"),
        )
    with statsmodels_worker() as worker:
        print(build(specs[0], out or Path("reports", specs[0].stem), worker, formats, data, scheduler))
    return 0


def _build_many(build: "partial[str]", specs: list[Path], parent: Path) -> int:
    """Build several specs at once in worker processes, each into a folder under `parent`. Return the exit code."""
    from reportgen.data.engines import usable_cores

    if repeated := [stem for stem, count in Counter(spec.stem.casefold() for spec in specs).items() if count > 1]:
        raise OutputError(f"Several specs are called '{repeated[0]}', and would share a folder. Rename one of them.")
    preload("reportgen.job", "reportgen.render.figures", *STATSMODELS)
    status = 0
    with start_workers(min(len(specs), usable_cores())) as workers:
        for spec, done in [(spec, workers.submit(build, spec, parent / spec.stem, None)) for spec in specs]:
            try:
                print(done.result(), end="\n\n", flush=True)
            except (ReportgenError, OSError, MemoryError) as error:
                cause = str(error) or "there is not enough memory for this model."
                print(cause if cause.startswith(str(spec)) else f"{spec}: {cause}", end="\n\n", file=sys.stderr)
                status = 2
    return status


def build(
    path: Path, folder: Path, worker: Executor | None, formats: str | None, data: Path | None, scheduler: str | None
) -> str:
    """Run one spec and write its folder, and return the summary to print.

    `worker` makes the cross-check. With it, a further process makes the PDF, so that both import during the analysis.
    """
    from reportgen.audit.folder import check_replaceable
    from reportgen.sources import open_spec
    from reportgen.spec.loading import parse_formats

    spec, source = open_spec(path, data)
    wanted = parse_formats(formats) if formats is not None else spec.report.formats
    check_replaceable(folder)  # now too, and not only after minutes of work
    if spec.for_each:
        return _build_groups(spec, source, folder, wanted, scheduler, worker)
    with pdf_worker() if worker and "pdf" in wanted else nullcontext() as printer, commentary(str(path)):
        from reportgen.job import Job
        from reportgen.render.index import answer_sentences
        from reportgen.render.terminal import render_summary

        job = Job.run(spec, source, scheduler, worker)
        job.write(folder, wanted, printer)
    paths = (folder / f"{part}.{each}" for part in ("report", "appendix") for each in dict.fromkeys(wanted))
    documents = ", ".join(str(path) for path in paths if path.exists())
    summary = render_summary(job.results, job.spec, job.assets, job.outcome.rows.unnamed)
    lines = [
        f"{name}: {' '.join(answer_sentences(each.results, each.spec, each.assets))}"
        for name, each in job.further.items()
    ]
    return "\n".join([summary, *lines, f"Wrote {documents}"])


def _build_groups(
    spec: "Spec",
    source: "Source",
    folder: Path,
    formats: "list[Format]",
    scheduler: str | None,
    worker: Executor | None,
) -> str:
    """Write a report for each group, and return the summary to print. Without `worker`, this is itself a worker."""
    from reportgen.data.engines import usable_cores
    from reportgen.group_folder import raise_failures, summary, write_groups
    from reportgen.groups import Groups

    groups = Groups(spec, source, scheduler)
    preload("reportgen.render.figures", *STATSMODELS)
    if worker:
        worker.shutdown()  # its threads must end before the groups' own workers are forked
    with commentary(str(spec.origin.file)):
        rows = write_groups(groups, folder, formats, workers=usable_cores() if worker and not scheduler else 1)
    raise_failures(rows, folder)
    return f"{summary(rows)}\nWrote {folder / 'index.html'}"
