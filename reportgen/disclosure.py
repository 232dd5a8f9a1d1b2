"""What the handed-over files may say: the results, with whatever would give a row away rounded.

Verdicts and findings are decided before this, on exact values. `report.row_values` turns all of it off, but
for the withholding of small groups.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass, replace
from decimal import Decimal
from typing import Any, TypeVar

import numpy as np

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
from reportgen.small_groups import without_small_groups
from reportgen.spec.models import Report

T = TypeVar("T")
Path = tuple[str, ...]
Direction = Callable[[Decimal], int]

# A range is widened to a round step of at most this share of it.
_RANGE_STEP = 1 / 10


class Rounded(float):
    """A number that remembers the step that it was rounded to."""

    step: float


def disclose(analysis: Analysis, report: Report) -> Analysis:
    analysis = _round_beside_withheld(without_small_groups(analysis, report.min_group))
    if report.row_values:
        return analysis
    sizes = {node.n for _, node in _walk(analysis) if isinstance(node, Model | Check)}
    revealing = _revealing_sizes(sizes, analysis.rows.used, report.min_group)

    def rule(node: Any) -> Any:
        if isinstance(node, Model | Check):
            return _rewrite(node, _round_fit) if node.n in revealing else node
        if isinstance(node, Holdout) and node.n < report.min_group:  # its bias and share would give their values
            return _rewrite(node, _round_fit)
        return _round_single_rows(node)

    return _rewrite(analysis, rule)


def disclose_predictor(predictor: Predictor, report: Report) -> Predictor:
    return predictor if report.row_values else _rewrite(predictor, _round_single_rows)


def disclose_columns(columns: dict[str, ColumnSummary], report: Report) -> dict[str, ColumnSummary]:
    return columns if report.row_values else _rewrite(columns, _round_single_rows)


def disclose_figure_data(rows: RowData, diagnostics: Diagnostics | None, report: Report) -> RowData:
    """Figures put their dots on a grid and round their axes, but a bar would show its exact height."""
    if report.row_values or not (rows.residuals and diagnostics):
        return rows
    distances = np.array([_two_digits(distance) for distance in rows.residuals.largest_cooks])
    return replace(rows, residuals=replace(rows.residuals, largest_cooks=distances))


def rounding_steps(disclosed: Analysis | Predictor) -> dict[Path, float]:
    """The step of each rounded number, by its path in results.json or model.json.

    A value at the edge of a step can fall to either side on another machine, so `verify` allows this much.
    """
    return {path: node.step for path, node in _walk(disclosed) if isinstance(node, Rounded)}


def within_a_step(steps: dict[Path, float], path: Path, first: Any, second: Any) -> bool:
    if path not in steps or not (isinstance(first, float) and isinstance(second, float)):
        return False
    return abs(first - second) <= steps[path] * (1 + 1e-6)


def _round_beside_withheld(analysis: Analysis) -> Analysis:
    """A test that groups differ, or the fit of a model of their means alone, tells how far apart they lie."""

    def nested(model: NestedModel) -> NestedModel:
        return _rewrite(model, _round_fit) if model.withheld and len(model.terms) == 1 else model

    tests = {
        name: _rewrite(test, _round_fit) if any(level.withheld for level in analysis.by[name].values()) else test
        for name, test in analysis.by_tests.items()
    }
    models = {name: nested(model) for name, model in analysis.nested_models.items()}
    return replace(analysis, by_tests=tests, nested_models=models)


def _revealing_sizes(sizes: set[int], reported: int, min_group: int) -> set[int]:
    """X'X times the difference between two fits is the sum over the rows that they differ by.

    Two fits differ by at least the difference in their sizes, and by just that where one holds the other's rows.
    Fits on the reported rows stay exact, so it is the other of such a pair that is rounded.
    """
    return {n for n in sizes - {reported} if any(0 < abs(n - other) < min_group for other in sizes)}


def _round_fit(node: Any) -> Any:
    """Estimates to a tenth of their standard errors, and two digits of anything else."""
    if isinstance(node, Coefficient):
        rounded = _round_estimate(node)
        # Two digits of a small t would give the estimate more finely than its own step.
        statistic = rounded.estimate / rounded.std_error if rounded.std_error else node.statistic
        return replace(rounded, statistic=_two_digits(statistic))
    if isinstance(node, Rechecked):
        return replace(node, value=node.value and _round_effect(node.value), shift=_to_step(node.shift, 0.1))
    return _two_digits(node) if isinstance(node, float) else None


def _round_estimate(value: Any) -> Any:
    """A Coefficient or an Estimate."""
    return replace(
        value,
        estimate=_to_tenth_of(value.estimate, value.std_error),
        std_error=_two_digits(value.std_error),
        p_value=_two_digits(value.p_value),
        ci_low=_interval_end(value.ci_low, value.std_error),
        ci_high=_interval_end(value.ci_high, value.std_error),
    )


def _round_effect(value: Estimate) -> Estimate:
    def error_as_shown(shown: float, modelled: float) -> float:
        return value.std_error * abs(shown / modelled) if modelled else value.std_error

    rounded: Estimate = _round_estimate(value)
    return replace(
        rounded,
        shown=_to_tenth_of(value.shown, error_as_shown(value.shown, value.estimate)),
        shown_low=_interval_end(value.shown_low, error_as_shown(value.shown_low, value.ci_low)),
        shown_high=_interval_end(value.shown_high, error_as_shown(value.shown_high, value.ci_high)),
    )


def _round_single_rows(node: Any) -> Any:
    """The numbers that belong to one row."""
    if isinstance(node, ColumnSummary) and node.minimum is not None and node.maximum is not None:
        minimum, maximum = _widen(node.minimum, node.maximum)
        return replace(node, minimum=minimum, maximum=maximum)
    if isinstance(node, Diagnostics):
        flagged: tuple[FlaggedRow, ...] = _rewrite(node.flagged, _round_fit)
        return replace(node, flagged=flagged, largest_cooks_distance=_two_digits(node.largest_cooks_distance))
    if isinstance(node, Validation):  # of up to a hundred rows, the worst hundredth is one
        return replace(node, worst_share=_two_digits(node.worst_share))
    if isinstance(node, Geometry):  # upwards, so that no fitted row counts as far from the data
        return replace(node, reach=_two_digits(node.reach, math.ceil))
    return None


def _widen(low: float, high: float) -> tuple[float, float]:
    """The step follows the range, not the size, so timestamps keep their meaning and 0 to 1 stays as it is."""
    if not 0 < high - low < math.inf:
        return low, high
    step = _round_step(_RANGE_STEP * (high - low))
    start = _to_step(low, step, math.floor)
    if start == 0 < low:  # a positive column stays so, for its logarithm
        start = 10.0 ** math.floor(math.log10(low))
    return start, _to_step(high, step, math.ceil)


def _interval_end(value: float, std_error: float) -> float:
    """Stays on its side of zero, so that the interval agrees with the verdict."""
    rounded = _to_tenth_of(value, std_error)
    if rounded == 0 != value:
        return _to_tenth_of(value, std_error, math.ceil if value > 0 else math.floor)
    return rounded


def _to_tenth_of(value: float, std_error: float, direction: Direction = round) -> float:
    if not 0 < std_error < math.inf:
        return _two_digits(value, direction)
    return _to_step(value, _round_step(std_error / 10), direction)


def _two_digits(value: float, direction: Direction = round) -> float:
    if value == 0 or not math.isfinite(value):
        return value
    return _to_step(value, Decimal(1).scaleb(_decimal(value).adjusted() - 1), direction)


def _round_step(most: float) -> Decimal:
    """1, 2 or 5 times a power of ten. A step that was itself exact could be read off its multiples."""
    limit = Decimal(f"{most:.6g}")
    return max(step for digit in (1, 2, 5) if (step := Decimal(digit).scaleb(limit.adjusted())) <= limit)


def _to_step(value: float, step: Decimal | float, direction: Direction = round) -> float:
    """In decimal arithmetic, where 0.3 is a whole number of steps of 0.1."""
    if not math.isfinite(value):
        return value
    size = Decimal(str(step))
    rounded = Rounded(direction(_decimal(value) / size) * size)
    rounded.step = float(step)
    return rounded


def _decimal(value: float) -> Decimal:
    return Decimal(repr(float(value)))


def _children(node: Any) -> dict[Any, Any]:
    if isinstance(node, tuple | list):
        return dict(enumerate(node))
    if is_dataclass(node):
        return {field.name: getattr(node, field.name) for field in fields(node)}
    return node if isinstance(node, dict) else {}


def _walk(node: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    yield path, node
    for key, child in _children(node).items():
        yield from _walk(child, (*path, str(key)))


def _rewrite(node: T, rule: Callable[[Any], Any]) -> T:
    """A copy in which `rule` has replaced each part that it gives an answer for, at any depth."""
    result: Any = rule(node)
    if result is None:
        children = {key: _rewrite(child, rule) for key, child in _children(node).items()}
        if not children:
            result = node
        elif isinstance(node, tuple | list):
            result = type(node)(children.values())
        else:
            result = children if isinstance(node, dict) else type(node)(**children)
    rewritten: T = result
    return rewritten
