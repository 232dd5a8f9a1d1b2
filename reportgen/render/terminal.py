"""The few lines that `run` and `check` print."""

from collections.abc import Mapping, Sequence
from typing import Any

from reportgen.data.dataset import Dataset
from reportgen.render.assets import Assets
from reportgen.render.context import render_template
from reportgen.results.analysis import plain
from reportgen.results.privacy import ExposedRow
from reportgen.spec.models import Spec


def render_summary(results: Mapping[str, Any], spec: Spec, assets: Assets, unnamed: Sequence[ExposedRow]) -> str:
    """Return the lines that end a run. They are for the analyst, and so can name rows that the report does not."""
    return render_template("terminal.txt", results, spec, assets, unnamed=plain(unnamed)).rstrip()


def render_check(data: Dataset, assets: Assets) -> str:
    """Return what `reportgen check` prints about how the data were read."""
    read = {"reading": data.reading, "rows": data.rows, "columns": dict(data.columns), "findings": data.findings}
    return render_template("check.txt", plain(read), data.spec, assets).rstrip()
