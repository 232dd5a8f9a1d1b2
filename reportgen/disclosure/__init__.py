"""What the handed-over files may say: the results, with whatever would give a row away rounded.

Verdicts and findings are decided before this, on exact values. `report.row_values` turns all of it off, but
for the withholding of small groups.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from reportgen.disclosure.rounding import interval_end, rounded_ratio, to_step, to_tenth_of, two_digits, widen
from reportgen.disclosure.small_groups import without_small_groups
from reportgen.disclosure.traversal import rewrite, walk
from reportgen.results.analysis import Analysis
from reportgen.results.answer import Check, Estimate, Rechecked
from reportgen.results.comparisons import NestedModel
from reportgen.results.data import ColumnSummary
from reportgen.results.diagnostics import Diagnostics, FlaggedRow
from reportgen.results.holdout import Holdout
from reportgen.results.models import Coefficient, Model
from reportgen.results.predictor import Geometry, Predictor
from reportgen.results.rows import RowData
from reportgen.results.selection import Validation
from reportgen.spec.models import Report


def disclose(analysis: Analysis, report: Report) -> Analysis:
    analysis = _round_beside_withheld(without_small_groups(analysis, report.min_group))
    if report.row_values:
        return analysis
    sizes = {node.n for _, node in walk(analysis) if isinstance(node, Model | Check)}
    revealing = _revealing_sizes(sizes, analysis.rows.used, report.min_group)

    def rule(node: Any) -> Any:
        if isinstance(node, Model | Check):
            return rewrite(node, _round_fit) if node.n in revealing else node
        if isinstance(node, Holdout) and node.n < report.min_group:  # its bias and share would give their values
            return rewrite(node, _round_fit)
        return _round_single_rows(node)

    return rewrite(analysis, rule)


def disclose_predictor(predictor: Predictor, report: Report) -> Predictor:
    return predictor if report.row_values else rewrite(predictor, _round_single_rows)


def disclose_columns(columns: dict[str, ColumnSummary], report: Report) -> dict[str, ColumnSummary]:
    return columns if report.row_values else rewrite(columns, _round_single_rows)


def disclose_figure_data(rows: RowData, diagnostics: Diagnostics | None, report: Report) -> RowData:
    """Figures put their dots on a grid and round their axes, but a bar would show its exact height."""
    if report.row_values or not (rows.residuals and diagnostics):
        return rows
    distances = np.array([two_digits(distance) for distance in rows.residuals.largest_cooks])
    return replace(rows, residuals=replace(rows.residuals, largest_cooks=distances))


def _round_beside_withheld(analysis: Analysis) -> Analysis:
    """A test that groups differ, or the fit of a model of their means alone, tells how far apart they lie."""

    def nested(model: NestedModel) -> NestedModel:
        return rewrite(model, _round_fit) if model.withheld and len(model.terms) == 1 else model

    tests = {
        name: rewrite(test, _round_fit) if any(level.withheld for level in analysis.by[name].values()) else test
        for name, test in analysis.by_tests.items()
    }
    models = {name: nested(model) for name, model in analysis.nested_models.items()}
    return replace(analysis, by_tests=tests, nested_models=models)


def _revealing_sizes(sizes: set[int], reported: int, min_group: int) -> set[int]:
    """The sizes of the fits to round, against a differencing attack: two fits' coefficients reveal sums over the rows
    that they differ by.

    Two fits differ by at least the difference in their sizes, and by just that where one holds the other's rows.
    Fits on the reported rows stay exact, so it is the other of such a pair that is rounded.
    """
    return {n for n in sizes - {reported} if any(0 < abs(n - other) < min_group for other in sizes)}


def _round_fit(node: Any) -> Any:
    """Estimates to a tenth of their standard errors, and two digits of anything else."""
    if isinstance(node, Coefficient):
        rounded = _round_estimate(node)
        # Two digits of a small t would give the estimate more finely than its own step.
        statistic = (
            rounded_ratio(rounded.estimate, rounded.std_error) if rounded.std_error else two_digits(node.statistic)
        )
        return replace(rounded, statistic=statistic)
    if isinstance(node, Rechecked):
        return replace(node, value=node.value and _round_effect(node.value), shift=to_step(node.shift, 0.1))
    return two_digits(node) if isinstance(node, float) else None


def _round_estimate(value: Any) -> Any:
    """A Coefficient or an Estimate."""
    return replace(
        value,
        estimate=to_tenth_of(value.estimate, value.std_error),
        std_error=two_digits(value.std_error),
        p_value=two_digits(value.p_value),
        ci_low=interval_end(value.ci_low, value.std_error),
        ci_high=interval_end(value.ci_high, value.std_error),
    )


def _round_effect(value: Estimate) -> Estimate:
    def error_as_shown(shown: float, modelled: float) -> float:
        return value.std_error * abs(shown / modelled) if modelled else value.std_error

    rounded: Estimate = _round_estimate(value)
    return replace(
        rounded,
        shown=to_tenth_of(value.shown, error_as_shown(value.shown, value.estimate)),
        shown_low=interval_end(value.shown_low, error_as_shown(value.shown_low, value.ci_low)),
        shown_high=interval_end(value.shown_high, error_as_shown(value.shown_high, value.ci_high)),
    )


def _round_single_rows(node: Any) -> Any:
    """The numbers that belong to one row."""
    if isinstance(node, ColumnSummary) and node.minimum is not None and node.maximum is not None:
        minimum, maximum = widen(node.minimum, node.maximum)
        return replace(node, minimum=minimum, maximum=maximum)
    if isinstance(node, Diagnostics):
        flagged: tuple[FlaggedRow, ...] = rewrite(node.flagged, _round_fit)
        return replace(node, flagged=flagged, largest_cooks_distance=two_digits(node.largest_cooks_distance))
    if isinstance(node, Validation):  # of up to a hundred rows, the worst hundredth is one
        return replace(node, worst_share=two_digits(node.worst_share))
    if isinstance(node, Geometry):  # upwards, so that no fitted row counts as far from the data
        return replace(node, reach=two_digits(node.reach, math.ceil))
    return None
