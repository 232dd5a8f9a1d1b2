"""`reportgen verify` checks a folder's hashes, then its numbers against the data, then its documents."""

from concurrent.futures import Executor
from functools import partial
from pathlib import Path

from reportgen.progress import commentary
from reportgen.workers import STATSMODELS, preload, statsmodels_worker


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
    from reportgen.replay import checked, replay
    from reportgen.replay_groups import replay_groups

    folder = run_folder(folder)
    if not (folder / MANIFEST).exists() and any((folder / name).exists() for name in ("results.json", "index.csv")):
        print(f"{folder} does not verify.\n{MANIFEST} is missing.")
        return 1
    is_single = listed_groups(folder) is None
    recompute = partial(replay, worker=worker) if is_single else partial(replay_groups, workers=workers)
    print(verdict := checked(folder, data, recompute))
    return verdict.exit_code
