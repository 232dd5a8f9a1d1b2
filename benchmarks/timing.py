"""Wall time and peak memory of whole commands, as rows of a Markdown table."""

import contextlib
import os
import random
import statistics
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

LONG = 20  # seconds


def start_process(command):
    # Some machines pin OpenBLAS to an older kernel, or forbid Python its bytecode. Neither is how users run.
    unset = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    return psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=environment)


@dataclass(frozen=True)
class Edit:
    """A command that watches a text. What is timed runs from saving the text until the report has its words."""

    command: list
    text: Path
    report: Path

    def measure(self):
        self.text.write_text("Draft 0.")
        process = start_process(self.command)
        try:
            seconds = [self._save(process, f"Draft {number}.") for number in range(10)]
            return statistics.median(seconds[1:]), process.memory_info().rss / 1e6
        finally:
            process.kill()

    def _save(self, process, words):
        time.sleep(random.uniform(0.5, 1))  # so that saves fall anywhere between the watcher's looks
        self.text.write_text(words)
        start = time.perf_counter()
        while process.poll() is None:
            with contextlib.suppress(FileNotFoundError):
                if words in self.report.read_text():
                    return time.perf_counter() - start
            time.sleep(0.01)
        raise SystemExit(f"{self.command} failed:\n{process.stderr.read().decode()}")


def once(command):
    """Seconds, and the peak of the resident memory of the process and its children together, in MB."""
    start, peak, done = time.perf_counter(), [0], threading.Event()
    process = start_process(command)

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
    if isinstance(command, Edit):
        return command.measure()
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
