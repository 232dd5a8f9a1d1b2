"""What a `measure` other than the difference needs: the log of a ratio, or the response's pooled standard deviation."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from reportgen.arrays import Floats
from reportgen.data.rows import Rows
from reportgen.design.matrix import Design
from reportgen.design.scenarios import Change
from reportgen.models.fit import UnpenalisedFit
from reportgen.results.answer import Comparison
from reportgen.stages.context import Context


def log_ratios(context: Context, fit: UnpenalisedFit, changes: Sequence[Change]) -> tuple[Floats, Floats] | None:
    """Return the log of each change's ratio and a row with its gradient, or None where the measure needs no such thing.

    The differences of a log response are already the logs of ratios.
    """
    measure, transform = context.spec.measure, context.design.response.transform
    if measure == "odds_ratio":
        return UnpenalisedFit.differences(fit, changes)  # in the linear predictor
    if measure != "ratio" or transform == "log":
        return None
    (before, of_before), (difference, of_difference) = fit.baselines(changes), fit.differences(changes)
    after, power = before + difference, 2 if transform == "sqrt" else 1
    if (np.minimum(before, after) <= 1e-12 * np.abs(difference)).any():
        problem = "the model puts a mean at zero or below, so there is no ratio. Use difference, or another family."
        raise context.spec.origin.error(("measure",), problem)
    gradients = (of_before + of_difference) / after[:, None] - of_before / before[:, None]
    return power * np.log1p(difference / before), power * gradients


def refuse_averaged_odds_ratio(context: Context, comparisons: Sequence[Comparison]) -> None:
    """Raise if an odds ratio is wanted of a focus that interacts, since the model then has a different one by row."""
    if context.spec.measure == "odds_ratio" and any(each.averaged for each in comparisons):
        problem = "the focus is in a product, so the model has no one odds ratio. Use ratio, or `by` for the product."
        raise context.spec.origin.error(("measure",), problem)


def pooled_sd(context: Context) -> float:
    """Return the modelled response's standard deviation, pooled within the focus's groups if it has any (Cohen's d)."""
    focus = context.formula.focus_column
    groups = len(context.data.columns[focus].groups) if focus else 0
    visit = partial(_sums, context.design, focus if groups else None, groups or 1, context.sample.mean_response)
    weights, totals, squares = np.asarray(sum(context.data.map(visit, "Averaging")))
    within = squares.sum() - (totals**2 / weights).sum()
    if not within > 1e-12 * squares.sum():
        problem = "the response does not vary within the groups, so it has no standard deviation. Use difference."
        raise context.spec.origin.error(("measure",), problem)
    return math.sqrt(within / weights.sum() * context.n / (context.n - len(weights)))


def _sums(design: Design, focus: str | None, groups: int, centre: float, rows: Rows) -> Floats:
    """Return, by group, the weighted sums of 1, of the response less `centre`, and of the square of that."""
    codes = rows.values[focus].astype(np.int64) if focus else np.zeros(rows.count, np.int64)
    weights, deviations = design.sampling_weights(rows.values), design.observed(rows.values) - centre
    return np.array([np.bincount(codes, weights * deviations**power, groups) for power in range(3)])
