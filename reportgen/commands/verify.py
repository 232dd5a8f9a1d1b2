"""`reportgen verify` checks a folder's hashes, then its numbers against the data, then its documents."""

from concurrent.futures import Executor
from pathlib import Path

from reportgen.errors import OutputError, ReportgenError
from reportgen.progress import commentary
from reportgen.workers import statsmodels_worker


def main(folder: Path, data: Path | None) -> int:
    with statsmodels_worker() as worker, commentary(str(folder)):
        return verify(folder, data, worker)


def verify(folder: Path, data: Path | None, worker: Executor | None = None) -> int:
    """Verify an output folder, print the verdict, and return the exit code."""
    from reportgen.audit.compare import indented
    from reportgen.audit.manifest import MANIFEST
    from reportgen.audit.verdict import StoredFolder, Verification
    from reportgen.replay import replay

    if not (folder / MANIFEST).exists() and (folder / "results.json").exists():
        print(f"{folder} does not verify.\n{MANIFEST} is missing.")
        return 1
    verdict = Verification(StoredFolder(folder), data)
    try:
        verdict.check_hashes()
        verdict.check_software()
        replay(verdict, worker)
    except ReportgenError as error:
        if not verdict.faults:
            heading = f"The hashes in {folder} hold, but its results cannot be recomputed."
            raise OutputError(indented(heading, str(error).splitlines())) from None
        verdict.notes.append(f"The results could not be recomputed: {error}")
    except (KeyError, TypeError, AttributeError, ValueError):  # an edit can break a file's shape in any way
        verdict.faults.append(f"results.json, model.json or {MANIFEST} lacks parts that every run writes.")
    print(verdict)
    return verdict.exit_code
