"""`reportgen check` validates specs and their data, and prints the columns as they were read."""

import sys
from pathlib import Path

from reportgen.analyses import naming_analysis
from reportgen.data.engines import open_engine
from reportgen.data.loading import load
from reportgen.errors import ReportgenError
from reportgen.group_folder import raise_failures, summary
from reportgen.groups import Groups, label
from reportgen.render.assets import Assets
from reportgen.render.index import IndexRow
from reportgen.render.terminal import render_check
from reportgen.safeguards.staggered import find_rollout, with_rollout
from reportgen.sources import DataFiles, analyses_of, open_files, open_spec
from reportgen.spec.models import Spec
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
    if not spec.for_each:
        return _check_analyses(spec, open_files(spec, source), Assets.read(spec))
    groups, rows = Groups(spec, source), []
    for value in groups.sizes:
        try:
            _check_analyses(groups.spec_of(value), groups.files, groups.assets)
            rows.append(IndexRow(value, label(value), reason=f"{groups.sizes[value]:,} rows. Ready."))
        except ReportgenError as error:
            rows.append(groups.too_few_rows(value, error) or groups.failed(value, error))
    raise_failures(rows)
    return summary(rows)


def _check_analyses(spec: Spec, files: DataFiles, assets: Assets) -> str:
    """Return how the primary analysis's data were read, and a line for each further analysis."""
    lines = []
    with open_engine() as engine:
        for name, each in analyses_of(spec).items():
            with naming_analysis(name):
                data = load(each, files[name], engine)
                data = check_ready(with_rollout(data, find_rollout(data))).data
            lines.append(
                render_check(data, assets) if name is None else f"{name}: {data.rows.used:,} rows will be used."
            )
    return "\n".join(lines)
