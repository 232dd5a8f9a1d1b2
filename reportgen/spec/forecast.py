"""The rules on which keys can stand beside `forecast`."""

from collections.abc import Iterator

from reportgen.spec.models import Spec
from reportgen.spec.origin import SpecProblem


def forecast_conflicts(spec: Spec) -> Iterator[SpecProblem]:
    """Yield a problem for each key that a forecast needs and lacks, or cannot have."""
    if (forecast := spec.forecast) is None:
        return
    if (forecast.path is None) == (forecast.periods is None) or (forecast.sha256 and not forecast.path):
        yield ("forecast",), "give either the `path` of a file with the coming periods, or a count of `periods`."
    if spec.goal != "prediction":
        yield ("forecast",), "a forecast needs `goal: prediction`. Change the goal, or remove this."
    if spec.time is None:
        yield ("forecast",), "a forecast needs the rows' order. Name their date or period under `time`."
    if not spec.resampling.folds or spec.resampling.fold_column:
        why = "a forecast's intervals come from tests on later periods."
        yield ("forecast",), f"{why} Leave `resampling.folds` above 0, and remove any `fold_column`."
