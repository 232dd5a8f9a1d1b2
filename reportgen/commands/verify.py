"""`reportgen verify` checks a folder's hashes, then its numbers against the data, then its documents."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from reportgen.errors import OutputError, ReportgenError
from reportgen.progress import commentary
from reportgen.workers import STATSMODELS, preload, statsmodels_worker

if TYPE_CHECKING:
    from reportgen.audit.verdict import Verification
    from reportgen.job import Job


def main(folder: Path, data: Path | None) -> int:
    if (folder / "index.csv").exists():  # its groups have workers of their own
        from reportgen.data.engines import usable_cores

        preload("reportgen.render.figures", *STATSMODELS)
        return verify(folder, data, workers=usable_cores())
    with statsmodels_worker() as worker, commentary(str(folder)):
        return verify(folder, data, worker)


def verify(folder: Path, data: Path | None, worker: Executor | None = None, workers: int = 1) -> int:
    """Verify an output folder, print the verdict, and return the exit code. `workers` share its groups, if any."""
    from reportgen.audit.manifest import MANIFEST, listed_groups, run_folder
    from reportgen.replay import replay
    from reportgen.replay_groups import replay_groups

    folder = run_folder(folder)
    if not (folder / MANIFEST).exists() and any((folder / name).exists() for name in ("results.json", "index.csv")):
        print(f"{folder} does not verify.\n{MANIFEST} is missing.")
        return 1
    if listed_groups(folder) is None:
        verdict = _checked(folder, data, partial(replay, worker=worker))
    else:
        verdict = _checked(folder, data, partial(replay_groups, check_folder=_checked_group, workers=workers))
    print(verdict)
    return verdict.exit_code


def _checked_group(folder: Path, job: "Job") -> "Verification":
    from reportgen.replay import replay

    return _checked(folder, None, partial(replay, worker=None, job=job))


def _checked(folder: Path, data: Path | None, recompute: Callable[["Verification"], None]) -> "Verification":
    """Check a folder's hashes and software, have `recompute` check the rest, and return the verdict."""
    from reportgen.audit.compare import indented
    from reportgen.audit.manifest import MANIFEST
    from reportgen.audit.verdict import StoredFolder, Verification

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
