"""Checks whether two stored models make the same predictions."""

from typing import Any

import numpy as np

from reportgen.arrays import Floats
from reportgen.audit.compare import Difference, differences
from reportgen.audit.tolerance import Tolerance
from reportgen.prediction.new_rows import stored_predictor
from reportgen.results.predictor import Predictor


def equation_changes(stored: Predictor, fresh: Predictor, tolerance: Tolerance) -> list[Difference]:
    """Return the differences between two models, whose coefficients are compared by predictions for random rows.

    Each coefficient has units of its own, and two releases may measure the columns from other origins. Predictions
    have one unit, and no origin.
    """
    if changes := list(differences(_outline(stored), _outline(fresh))):
        return changes
    rows = _made_up_rows(fresh)
    before, after = (stored_predictor(model).equations.evaluate(rows).fitted for model in (stored, fresh))
    worst = int(np.argmax(np.abs(before - after)))
    scale = min(tolerance.response_spread(), fresh.sigma or np.inf)
    if abs(before[worst] - after[worst]) <= tolerance.allowance(np.abs(after).max(), scale):
        return tolerance.differences({"sigma": stored.sigma}, {"sigma": fresh.sigma})
    return [Difference(("coefficients", "a prediction"), float(before[worst]), float(after[worst]))]


def _outline(model: Predictor) -> dict[str, Any]:
    columns = {column.name: list(column.levels) for column in model.columns}
    return {"terms": [term.name for term in model.terms], "columns": columns, "size": len(model.coefficients)}


def _made_up_rows(model: Predictor) -> dict[str, Floats]:
    """Return random rows within the columns' ranges, enough to reach every level and every pair of levels."""
    random, count = np.random.default_rng(0), 20 * len(model.coefficients)
    return {model.response.column: np.ones(count)} | {
        column.name: random.integers(len(column.levels), size=count).astype(np.float64)
        if column.levels
        else random.uniform(column.minimum or 0, column.maximum or 0, count)
        for column in model.columns
    }
