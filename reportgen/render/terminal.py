"""The few lines that `run` and `check` print."""

from collections.abc import Mapping
from typing import Any

from reportgen.data.dataset import Dataset
from reportgen.render.assets import Assets
from reportgen.render.context import render_template
from reportgen.results.analysis import plain
from reportgen.spec.models import Spec


def render_summary(results: Mapping[str, Any], spec: Spec, assets: Assets) -> str:
    return render_template("terminal.txt", results, spec, assets).rstrip()


def render_check(data: Dataset, assets: Assets) -> str:
    read = {"reading": data.reading, "rows": data.rows, "columns": dict(data.columns), "findings": data.findings}
    return render_template("check.txt", plain(read), data.spec, assets).rstrip()
