"""`reportgen check` validates specs and their data, and prints the columns as they were read."""

import sys
from pathlib import Path

from reportgen.data.engines import open_engine
from reportgen.data.loading import load
from reportgen.errors import ReportgenError
from reportgen.job import open_spec
from reportgen.render.assets import Assets
from reportgen.render.terminal import render_check
from reportgen.stages.readiness import check_ready


def main(specs: list[Path], data: Path | None) -> int:
    status = 0
    for path in specs:
        try:
            print(f"{path} is ready to run.\n{_check(path, data)}\n")
        except ReportgenError as error:
            print(error, file=sys.stderr)
            status = 2
    return status


def _check(path: Path, data: Path | None) -> str:
    spec, source = open_spec(path, data)
    assets = Assets.read(spec)
    with open_engine() as engine:
        context = check_ready(load(spec, source, engine))
    return render_check(context.data, assets)
