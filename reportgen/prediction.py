"""Predictions for new rows, from a saved model alone."""

from dataclasses import dataclass, fields

import numpy as np

from reportgen.arrays import Floats, Mask
from reportgen.data.arrow import Array, take, text_array
from reportgen.data.rows import NewRows
from reportgen.design.matrix import Design
from reportgen.numerics.relations import breaks_relations
from reportgen.results.predictor import Predictor
from reportgen.transforms import outside_domain, untransformed

_UNSEEN = "a combination of values that the data do not cover"


@dataclass(frozen=True)
class Predictions:
    """The columns of `reportgen predict`."""

    id: Array
    prediction: Floats
    pi_low: Floats
    pi_high: Floats
    extrapolation: Mask
    reason: Array  # why a prediction or its interval is empty, or why the row is flagged

    @classmethod
    def columns(cls) -> list[str]:
        return [field.name for field in fields(cls)]


def predict(model: Predictor, rows: NewRows) -> Predictions:
    count, columns = len(rows.ids), {column.name: column for column in model.columns}
    centres = {(centre.column, centre.transform): centre.value for centre in model.centres}
    design = Design(model.response, model.terms, columns, centres, model.weights)
    reasons = _undefined_terms(model, rows) | rows.problems
    with np.errstate(all="ignore"):  # unusable rows are computed along with the rest, and blanked below
        x = design.matrix(rows.values, response=False) if model.terms else np.ones((count, 1))
        fitted = x @ np.array(model.coefficients)
        leverage, flags = _position(model, x)
        if model.geometry and model.geometry.lone_leverage is None:
            reasons = dict.fromkeys(np.flatnonzero(flags[_UNSEEN]).tolist(), _UNSEEN) | reasons
        fitted[list(reasons)] = np.nan
        weights = rows.values.get(model.weights, np.full(count, np.nan)) if model.weights else np.ones(count)
        variance = 1 / np.where(weights > 0, weights, np.nan)
        scale = np.sqrt(variance) if model.sigma is None else model.sigma * np.sqrt(variance + leverage)
    margins = (np.nan if model.multiplier is None else model.multiplier) * scale

    used = {name for term in model.terms for name in term.columns}
    for column in model.columns:
        if column.name in used and column.minimum is not None and column.maximum is not None:
            values = rows.values[column.name]
            flags[f"{column.name} is outside the fitted range"] = (values < column.minimum) | (values > column.maximum)
    predicted = np.isfinite(fitted)
    extrapolation = np.any([np.zeros(count, dtype=bool), *flags.values()], axis=0) & predicted
    if model.multiplier is None:
        flags["no interval: the model was selected without validation"] = predicted
    else:
        flags[f"no interval: it needs a positive weight in {model.weights}"] = np.isnan(variance)
    flags["the values are too large to compute with"] = ~predicted
    for row in np.flatnonzero(np.any(list(flags.values()), axis=0)).tolist():
        reasons.setdefault(row, "; ".join(reason for reason, mask in flags.items() if mask[row]))
    fitted[~predicted] = np.nan
    middle, low, high = (untransformed(fitted + each, model.response.transform) for each in (0, -margins, margins))
    codes = np.zeros(count, dtype=np.int64)
    codes[list(reasons)] = np.arange(1, len(reasons) + 1)
    return Predictions(rows.ids, middle, low, high, extrapolation, take(text_array(["", *reasons.values()]), codes))


def _undefined_terms(model: Predictor, rows: NewRows) -> dict[int, str]:
    return {
        row: f"{part.name} is undefined at {rows.values[part.column][row]:g}"
        for term in model.terms
        for part in term.parts
        if part.transform
        for row in np.flatnonzero(outside_domain(rows.values[part.column], part.transform)).tolist()
    }


def _position(model: Predictor, x: Floats) -> tuple[Floats, dict[str, Mask]]:
    """Each row's leverage per unit of weight, and the rows that lie away from the data."""
    if (geometry := model.geometry) is None:
        return np.zeros(len(x)), {}
    independent, dependent = x[:, list(geometry.columns)], x[:, list(geometry.dependent)]
    leverage = ((independent @ np.array(geometry.inverse_root)) ** 2).sum(axis=1)
    relations = np.array(geometry.relations).reshape(-1, len(geometry.columns)).T
    breaks = breaks_relations(dependent, independent, relations)
    flags = {
        "far from the data by leverage": leverage > geometry.reach * (1 + 1e-6),
        _UNSEEN: breaks,
    }
    return leverage + breaks * (geometry.lone_leverage or 0), flags
