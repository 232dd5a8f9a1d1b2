"""Predictions for new rows, from a saved model alone."""

from dataclasses import dataclass, fields, replace
from itertools import compress
from statistics import NormalDist

import numpy as np

from reportgen.arrays import Floats, Mask
from reportgen.data.arrow import Array, take, text_array
from reportgen.data.rows import NewRows, Values, is_missing_value
from reportgen.design.matrix import Design
from reportgen.errors import OutputError
from reportgen.numerics.patterns import distinct_rows
from reportgen.numerics.relations import breaks_relations
from reportgen.prediction.equations import Equations, Linear
from reportgen.prediction.families import family_of
from reportgen.prediction.missing_values import ImputedRows
from reportgen.prediction.rows import Predicted, RowPredictor
from reportgen.prediction.smearing import smeared_mean
from reportgen.results.predictor import Predictor
from reportgen.transforms import outside_domain

_UNSEEN = "a combination of values that the data do not cover"
_SELDOM_SEEN = "a level, or a combination of values, that the data have once or never"


@dataclass(frozen=True)
class Predictions:
    """The predictions for new rows. The fields are the columns that `reportgen predict` writes."""

    id: Array
    prediction: Floats
    pi_low: Floats
    pi_high: Floats
    extrapolation: Mask
    reason: Array  # why a prediction or its interval is empty, or why the row is flagged
    mean: Floats | None  # for a log or root response, whose prediction is a median

    @property
    def columns(self) -> dict[str, Floats | Mask | Array]:
        return {name: column for name, column in vars(self).items() if column is not None}


def column_names(*, with_mean: bool) -> list[str]:
    """Return the names of the columns that `reportgen predict` writes."""
    return [field.name for field in fields(Predictions) if with_mean or field.name != "mean"]


def _refuse_absorbed(model: Predictor) -> None:
    """Raise an error for a model with absorbed fixed effects, which cannot predict new rows."""
    if model.absorbed:
        raise OutputError(
            f"This model cannot predict: it absorbed the effects of {' and '.join(model.absorbed)}, which say nothing "
            "of a new unit and are not stored with it. To predict, move `absorb` to `predictors` and run again."
        )


def predict(model: Predictor, rows: NewRows) -> Predictions:
    """Return each new row's prediction, interval and extrapolation flag, with the reason for any blank or flag."""
    _refuse_absorbed(model)
    values, predictor = _with_weights(model, rows), stored_predictor(model)
    imputed = ImputedRows(model.gaps, values) if model.gaps else None
    values = imputed.values if imputed else values
    reasons = _undefined_terms(model, rows) | _without_exposure(model, rows) | rows.problems
    with np.errstate(all="ignore"):  # unusable rows are computed along with the rest, and blanked below
        linear, flags = predictor.equations.evaluate(values), _away_from_data(model, predictor.equations.design, values)
        if model.geometry and model.geometry.lone_leverage is None:  # the data do not determine such a row's prediction
            reasons = dict.fromkeys(np.flatnonzero(flags[_UNSEEN]).tolist(), _UNSEEN) | reasons
        elif model.geometry and model.geometry.lone_leverage and model.sigma:  # the fit had such singleton rows
            flags[_SELDOM_SEEN] = flags.pop(_UNSEEN)
            linear = _widened(linear, flags[_SELDOM_SEEN] * model.geometry.lone_leverage * model.sigma**2)
        linear.fitted[list(reasons)] = np.nan
        usable = np.isfinite(linear.fitted)
        linear.fitted[~usable] = np.nan
        predicted = Predicted(predictor, values, linear)
        prediction, mean = predicted.prediction, _mean(model, predicted)
        low, high = _allowing_for_imputation(predicted, imputed) if imputed else predicted.interval

    flags |= _outside_ranges(model, values) | _beyond_horizon(model, rows)
    extrapolation = np.any([np.zeros_like(usable), *flags.values()], axis=0) & usable
    flags |= _without_interval(model, predictor, values, usable) | _with_imputed_values(model, predictor, rows, usable)
    flags["the values are too large to compute with"] = ~usable
    reason = _reason_column(reasons, flags, len(usable))
    return Predictions(rows.ids, prediction, low, high, extrapolation, reason, mean)


def _widened(linear: Linear, variance: Floats) -> Linear:
    """Return the linear predictor with `variance` added to each row's squared standard error."""
    return replace(linear, std_error=np.sqrt(linear.std_error**2 + variance))


def _beyond_horizon(model: Predictor, rows: NewRows) -> dict[str, Mask]:
    """Flag the rows that lie further ahead in time than forward validation tested."""
    if model.horizon is None or rows.times is None:
        return {}
    return {f"{model.horizon.column} is further ahead than the model was tested": rows.times > model.horizon.until}


def _without_interval(model: Predictor, predictor: RowPredictor, values: Values, usable: Mask) -> dict[str, Mask]:
    """Return a mask of the rows that get a prediction but no interval, keyed by the message that says why."""
    if model.multiplier is None and predictor.family.intervals != "none":
        return {"no interval: the model was selected without validation": usable}
    if model.weights:
        return {f"no interval: it needs a positive weight in {model.weights}": np.isnan(values[model.weights])}
    return {}


def _allowing_for_imputation(predicted: Predicted, imputed: ImputedRows) -> tuple[Floats, Floats]:
    """Return the prediction intervals, widened by the uncertainty of imputed values.

    Only least squares has a formula for this, so in other families a row with an imputed value gets no interval.
    """
    by, linear = predicted.by, predicted.linear
    variance = imputed.variance(lambda values: by.equations.evaluate(values).fitted)
    if by.family.intervals != "textbook":
        low, high = (np.where(variance > 0, np.nan, end) for end in predicted.interval)
        return low, high
    scale = NormalDist().inv_cdf((1 + imputed.model.level) / 2) / (by.multiplier * predicted.spread)
    return replace(predicted, linear=_widened(linear, np.where(variance > 0, variance * scale**2, 0))).interval


def _with_imputed_values(model: Predictor, predictor: RowPredictor, rows: NewRows, usable: Mask) -> dict[str, Mask]:
    """Flag the rows in which a predictor was imputed, with one flag for each such column."""
    names = dict.fromkeys(name for term in model.terms for name in term.columns) if model.gaps else {}
    also = ", so there is no interval" if predictor.family.intervals == "calibrated" else ""
    return {f"{name} is missing and was imputed{also}": is_missing_value(rows.values[name]) & usable for name in names}


def _with_weights(model: Predictor, rows: NewRows) -> Values:
    """Return the rows' values, with a column of NaN for the weights if the new data have none.

    An unweighted model gets that column under the response's name, so that even a model with no term can count rows.
    """
    absent = np.full(len(rows.ids), np.nan)
    return {model.weights or model.response.column: absent, **rows.values}


def stored_predictor(model: Predictor) -> RowPredictor:
    """Rebuild the `RowPredictor` of a model from the contents of its model.json."""
    centres = {(centre.column, centre.transform): centre.value for centre in model.centres}
    columns = {each.name: each for each in model.columns}
    design = Design(model.response, model.terms, columns, centres, model.weights, {}, model.exposure, model.family)
    design = replace(design, of_amounts=model.of_amounts)
    sigma = 1.0 if model.sigma is None else model.sigma
    equations = Equations(design, np.arange(design.width), np.array([model.coefficients]), np.array([sigma]))
    if model.geometry and model.sigma is not None:
        r_inverse = np.zeros((design.width, len(model.geometry.columns)))
        r_inverse[list(model.geometry.columns)] = model.geometry.inverse_root
        equations = replace(equations, r_inverses=(r_inverse,))
    multiplier = np.nan if model.multiplier is None else model.multiplier
    return RowPredictor(equations, family_of(design), multiplier, model.spread)


def _mean(model: Predictor, predicted: Predicted) -> Floats | None:
    """Return the predicted means of a log or root response, by smearing, or None for any other response."""
    if not (model.smearing and model.response.transform):
        return None
    return smeared_mean(model.response.transform, model.smearing, predicted.linear.fitted, predicted.spread)


def _reason_column(reasons: dict[int, str], flags: dict[str, Mask], count: int) -> Array:
    """Return the `reason` column: why a row has no prediction, or else all its flags, joined by semicolons."""
    marks = np.array(list(flags.values()))
    flagged = np.flatnonzero(marks.any(axis=0))
    patterns, pattern_of_row = distinct_rows(marks[:, flagged].T)
    joined = ["; ".join(compress(flags, pattern)) for pattern in patterns]
    codes = np.zeros(count, dtype=np.int64)
    codes[flagged] = 1 + pattern_of_row
    codes[list(reasons)] = 1 + len(joined) + np.arange(len(reasons))
    return take(text_array(["", *joined, *reasons.values()]), codes)


def _outside_ranges(model: Predictor, values: Values) -> dict[str, Mask]:
    """Flag the rows in which a numeric predictor is outside the range that the model was fitted on."""
    used = {name for term in model.terms for name in term.columns}
    return {
        f"{name} is outside the fitted range": (values[name] < low) | (values[name] > high)
        for name, low, high in ((column.name, column.minimum, column.maximum) for column in model.columns)
        if name in used and low is not None and high is not None
    }


def _undefined_terms(model: Predictor, rows: NewRows) -> dict[int, str]:
    """Return a reason, by row index, for each row in which a term's log or square root is undefined."""
    return {
        row: f"{part.name} is undefined at {rows.values[part.column][row]:g}"
        for term in model.terms
        for part in term.parts
        if part.transform
        for row in np.flatnonzero(outside_domain(rows.values[part.column], part.transform)).tolist()
    }


def _without_exposure(model: Predictor, rows: NewRows) -> dict[int, str]:
    """Return a reason, by row index, for each row whose exposure is not positive."""
    if model.exposure is None:
        return {}
    return dict.fromkeys(np.flatnonzero(rows.values[model.exposure] <= 0).tolist(), f"{model.exposure} is not positive")


def _away_from_data(model: Predictor, design: Design, values: Values) -> dict[str, Mask]:
    """Flag the rows whose leverage exceeds any fitted row's, and those that break a linear relation of the data."""
    if (geometry := model.geometry) is None:
        return {}
    independent, dependent = (
        design.matrix(values, np.array(columns, np.int64), response=False)
        for columns in (geometry.columns, geometry.dependent)
    )
    q = independent @ np.array(geometry.inverse_root)
    relations = np.array(geometry.relations).reshape(-1, len(geometry.columns)).T
    return {
        "far from the data by leverage": np.einsum("ij,ij->i", q, q) > geometry.reach * (1 + 1e-6),
        _UNSEEN: breaks_relations(dependent, independent, relations) if geometry.dependent else np.zeros(len(q), bool),
    }
