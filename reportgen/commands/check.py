"""`reportgen check`."""

import sys
from pathlib import Path

from reportgen.data.engines import open_engine
from reportgen.data.loading import load
from reportgen.errors import ReportgenError
from reportgen.job import open_spec
from reportgen.render.assets import Assets
from reportgen.render.terminal import render_check
from reportgen.stages.fit import refuse_aliased_focus
from reportgen.stages.select import refuse_too_few_rows
from reportgen.stages.singletons import reduce_without_singletons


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
        dataset = load(spec, source, engine)
        context = reduce_without_singletons(dataset, dataset.formula)
    refuse_too_few_rows(context)
    if not context.selector.scope.is_wide(context.n):
        refuse_aliased_focus(context, context.selector.scope.pool)
    return render_check(context.data, assets)
