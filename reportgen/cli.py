"""The command line. Each command is a module in commands/, imported only when it runs."""

import argparse
import gc
import glob
import importlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from reportgen.errors import ReportgenError
from reportgen.streams import prepare_streams
from reportgen.version import VERSION

# The keys under `data` that `init` takes as options.
_READING_OPTIONS = {
    "--separator": ("CHAR", "the character between cells, or tab"),
    "--decimal": ("MARK", "the decimal mark"),
    "--thousands": ("MARK", "the mark between thousands"),
    "--encoding": ("NAME", "such as utf-8 or windows-1252"),
    "--header-row": ("N", "the line or sheet row that holds the column names"),
    "--last-row": ("N", "the last line or sheet row of the data"),
    "--sheet": ("NAME", "the sheet of a workbook"),
}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="reportgen", description="A short YAML spec in, a regression report out.")
    parser.add_argument("--version", action="version", version=f"reportgen {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose)

    run = command("run", "Build the report for each spec")
    check = command("check", "Validate specs and their data, and show the columns as read")
    for each in (run, check):
        each.add_argument("specs", nargs="+", type=Path, metavar="SPEC")
    run.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="by default reports/<spec name>; several specs get a folder each under it",
    )
    run.add_argument("--format", dest="formats", metavar="html,pdf,docx", help="in place of the spec's formats")
    run.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler, whose workers read the data")
    run.add_argument("--watch", action="store_true", help="run again whenever the spec, data or text changes")

    init = command("init", "Write a commented spec for a data file")
    init.add_argument("data", type=Path, metavar="DATA")
    init.add_argument("--response", required=True, metavar="Y", help="the column to model")
    init.add_argument("--goal", required=True, type=str.lower, choices=["prediction", "explanation", "effect"])
    init.add_argument("--focus", metavar="X", help="with --goal effect: the column whose effect is wanted")
    init.add_argument("--out", type=Path, metavar="FILE", help="by default the spec goes to standard output")
    reading = init.add_argument_group("how to read DATA, where it leaves doubt")
    for option, (value, purpose) in _READING_OPTIONS.items():
        reading.add_argument(option, metavar=value, help=purpose)
    reading.add_argument("--skip-rows", nargs="*", metavar="N", help="lines or sheet rows that are not data")
    reading.add_argument("--missing", action="append", metavar="TEXT", help="marks a missing cell; may be repeated")

    predict = command("predict", "Predict new rows from an output folder")
    verify = command("verify", "Check an output folder's hashes, and recompute it")
    for each in (predict, verify):
        each.add_argument("folder", type=Path, metavar="DIR")
    predict.add_argument("new", type=Path, metavar="NEW")
    predict.add_argument("--out", type=Path, metavar="FILE", help="by default the CSV goes to standard output")
    for each in (run, check, verify):
        each.add_argument("--data", type=Path, metavar="FILE", help="in place of the spec's data.path")

    diff = command("diff", "Say what changed between two output folders")
    diff.add_argument("first", type=Path, metavar="OLD")
    diff.add_argument("second", type=Path, metavar="NEW")
    diff.add_argument("--out", type=Path, metavar="FILE", help="write a note for the client, as .pdf, .html or .docx")
    diff.add_argument("--exact", action="store_true", help="also list the model's numbers in full, by their keys")
    values = command("values", "List the names that a report's text can quote, with their values")
    values.add_argument("folder", type=Path, metavar="DIR")
    command("schema", "Print the spec's JSON Schema, for editors")
    return parser


def _expand(pattern: Path) -> list[Path]:
    """Expand a pattern such as `*.yaml`, which Windows shells do not. With no match it stays, to be reported."""
    matches = [] if os.path.lexists(pattern) else glob.glob(str(pattern))  # noqa: PTH207 (Path.glob takes no root)
    return sorted(map(Path, matches)) or [pattern]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code.

    0 means done, 1 that verify or diff found a difference, 2 that the user has something to fix, 3 that verify could
    check only in part, and 130 that the user interrupted.
    """
    options = vars(build_parser().parse_args(arguments))
    if options.pop("watch", False):
        options["command"] = "watch"
    if "specs" in options:
        options["specs"] = [spec for pattern in options["specs"] for spec in _expand(pattern)]
    try:
        status = importlib.import_module(f"reportgen.commands.{options.pop('command')}").main(**options)
        sys.stdout.flush()
        return int(status)
    except ReportgenError as error:
        message = str(error)
    except MemoryError:
        message = "There is not enough memory for this model. List fewer predictors, or merge rare levels."
    except BrokenPipeError:  # `predict --out` named a pipe, whose reader has all it wants
        return 0
    except OSError as error:
        message = (
            f"{error.filename or 'A file'}: {error.strerror or error}. Check its path, permissions and disk space."
        )
    except KeyboardInterrupt:
        print("Interrupted. Any earlier report is untouched.", file=sys.stderr)
        return 130
    print(message, file=sys.stderr)
    return 2


def main_and_exit() -> NoReturn:
    """Run the command line and end the process, with settings that suit a short run that is mostly imports."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # they would only be started and then limited to one
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # Arrow's own keeps a third more memory
    os.environ.pop("NUMBA_DISABLE_JIT", None)  # set to debug other programs; the searches would crawl
    gc.set_threshold(400_000, 25, 100)  # a small report then ends before the first collection
    prepare_streams()
    status = main()
    sys.stderr.flush()
    os._exit(status)  # every file is closed by now, and unloading the libraries would take a fifth of a second
