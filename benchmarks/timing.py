"""Wall time and peak memory of whole commands, as rows of a Markdown table."""

import contextlib
import os
import statistics
import subprocess
import threading
import time

import psutil

LONG = 20  # seconds


def once(command):
    """Seconds, and the peak of the resident memory of the process and its children together, in MB."""
    # Some machines pin OpenBLAS to an older kernel, or forbid Python its bytecode. Neither is how users run.
    unset = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    start, peak, done = time.perf_counter(), [0], threading.Event()
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=environment)

    def watch():
        while not done.wait(0.05):
            with contextlib.suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak[0] = max(peak[0], sum(each.memory_info().rss for each in family))

    threading.Thread(target=watch, daemon=True).start()
    complaint = process.communicate()[1]
    seconds = time.perf_counter() - start
    done.set()
    if process.returncode:
        raise SystemExit(f"{command} failed:\n{complaint.decode()}")
    return seconds, peak[0] / 1e6


def measure(command, repeats):
    first = once(command)
    runs = [first] if first[0] > LONG or not repeats else [once(command) for _ in range(repeats)]
    return statistics.median(seconds for seconds, _ in runs), max(peak for _, peak in runs)


class Table:
    def __init__(self, title, only, repeats, *more):
        self.only, self.repeats = only, repeats
        self.header = [title, "baseline", "command", "ratio", "peak MB, baseline", "peak MB, command", *more]
        print()
        self._print(self.header)
        self._print(["---"] + ["---:"] * (len(self.header) - 1))

    def add(self, name, prepare):
        """`prepare` returns the baseline's command, ours, and perhaps ours through Python."""
        if not any(word in name for word in self.only):
            return
        (base, base_peak), (ours, peak), *others = (measure(command, self.repeats) for command in prepare())
        row = [name, f"{base:.2f} s", f"{ours:.2f} s", f"{base / ours:.2f}", f"{base_peak:,.0f}", f"{peak:,.0f}"]
        row += [cell for seconds, _ in others for cell in (f"{seconds:.2f} s", f"{base / seconds:.2f}")]
        self._print(row + [""] * (len(self.header) - len(row)))

    @staticmethod
    def _print(cells):
        print("|", " | ".join(cells), "|", flush=True)
