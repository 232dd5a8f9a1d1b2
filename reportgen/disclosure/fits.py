"""Rounding of a fit's numbers for publication. A number that no rule here covers gets two significant digits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any

import numpy as np

from reportgen.arrays import Floats
from reportgen.disclosure.rounding import (
    interval_end,
    round_p_value,
    round_share,
    round_step,
    to_step,
    to_tenth_of,
    two_digits,
)
from reportgen.disclosure.traversal import rewrite
from reportgen.results.answer import RATIOS, Comparison, Line
from reportgen.results.comparisons import AdjustedMean
from reportgen.results.forecast import ForecastRow
from reportgen.results.models import Coefficient
from reportgen.results.predictor import Geometry, ImputationModel, Predictor
from reportgen.results.privacy import KeyPath
from reportgen.results.selection import Rival, Selection, Step

# These fields say what was asked or how it was computed, and so stay exact.
_SETTINGS = ("points", "at", "penalties", "horizon", "risk", "df_residual", "relations", "recomputation")
_CRITERIA = frozenset(("aic", "aicc", "bic", "aic_rss", "bic_rss"))
_SHARES = frozenset(("r2", "adj_r2", "within_r2", "error_reduction"))
_INTERVALS = (("estimate", "ci_low", "ci_high"), ("shown", "shown_low", "shown_high"))


@dataclass(frozen=True)
class Precision:
    """The rules for rounding a fit or table of the results, so that its numbers reveal no single row's data."""

    # False where a row shows only in sums of squares. Estimates then stay exact, and errors are rounded up.
    rounds_estimates: bool = True
    criterion_step: float = 1.0  # the step for AIC and its like, of which two digits would say nothing
    least_error: float = 0.0  # a level of the response, such as an intercept, is rounded as if its error were this much

    def applied_to(self, part: Any, name: str = "") -> Any:
        """Return a copy of `part`, any value in the results, with its numbers rounded. `name` is its field's name."""
        return rewrite(part, self._rule, (name,))

    def _rule(self, node: Any, path: KeyPath) -> Any:
        """Return a number or a record rounded, or None for a sequence, whose items `rewrite` then visits."""
        if isinstance(node, float):
            return self._number(node, path[-1])
        if isinstance(node, dict):  # its keys are the user's names, which must not be taken for those of fields
            return {key: self.applied_to(each, key if key == "p_value" else "") for key, each in node.items()}
        if isinstance(node, Comparison):
            return replace(node, per_sd=two_digits(node.per_sd))
        if not is_dataclass(node) or isinstance(node, type):
            return None
        own = self._own_fields(node)
        names = [each.name for each in fields(node) if each.name not in own and each.name not in _SETTINGS]
        return replace(node, **own, **{name: self.applied_to(getattr(node, name), name) for name in names})

    def _number(self, value: float, name: str) -> float:
        """Round a number that has no standard error, by the rule for a field of this name."""
        if name in _CRITERIA:
            return to_step(value, round_step(self.criterion_step))
        if name in _SHARES:
            return round_share(value)
        return round_p_value(value) if name.endswith("p_value") else two_digits(value)

    def _own_fields(self, node: Any) -> dict[str, Any]:
        """Round those fields of a result whose step depends on another field, as an estimate's does on its error."""
        if hasattr(node, "estimate") and hasattr(node, "std_error"):
            return self._estimate(node)
        if isinstance(node, ForecastRow):  # a quarter of the interval's width stands for the standard error
            error = (node.pi_high - node.pi_low) / 4
            values = self._interval((node.prediction, node.pi_low, node.pi_high), [error] * 3)
            return dict(zip(("time", "prediction", "pi_low", "pi_high"), (node.time, *values), strict=True))
        if isinstance(node, Line):
            return self._line(node)
        if isinstance(node, Selection) and (node.measure or "").removeprefix("q") in _CRITERIA:
            return self._search(node)
        if hasattr(node, "shift") and hasattr(node, "value"):  # a rechecked estimate's shift, in standard errors
            return {"shift": to_step(node.shift, 0.1)}
        return {}

    def _estimate(self, node: Any) -> dict[str, Any]:
        """Return an estimate's fields, rounded to a tenth of the standard error on each of their scales."""
        is_level = isinstance(node, AdjustedMean) or (isinstance(node, Coefficient) and node.term is None)
        error = max(node.std_error, self.least_error * is_level)
        own = {"std_error": two_digits(node.std_error, round if self.rounds_estimates else math.ceil)}
        for names in (each for each in _INTERVALS if hasattr(node, each[0])):
            errors = [error * (_shown_per_unit(node, name) if "shown" in name else 1) for name in names]
            values = self._interval([getattr(node, name, math.nan) for name in names], errors)
            own |= {name: value for name, value in zip(names, values, strict=True) if hasattr(node, name)}
        if isinstance(node, Coefficient) and own["std_error"] > 0:
            # Two digits of a small t would give the estimate more finely than its own step.
            own["statistic"] = two_digits(own["estimate"] / own["std_error"])
        return own

    def _interval(self, values: Sequence[float], errors: Sequence[float]) -> tuple[float, float, float]:
        """Round an estimate and the lower and upper ends of its interval, each to a tenth of its entry in `errors`.

        An interval may be lopsided, as one of 0.5 to 5,000 around 50 is. No step is then over a tenth of the side that
        it lies on, so that the three numbers stay in order.
        """
        centre, low, high = values
        sides = centre - low, high - centre
        below, above = (side if side > 0 and not self.least_error else math.inf for side in sides)
        down, up = (round, round) if self.rounds_estimates else (math.floor, math.ceil)
        return (
            to_tenth_of(centre, min(errors[0], below, above)) if self.rounds_estimates else centre,
            interval_end(low, min(errors[1], below), down),
            interval_end(high, min(errors[2], above), up),
        )

    def _line(self, line: Line) -> dict[str, Any]:
        """Return a curve's fitted values and confidence band, rounded to a tenth of their standard errors.

        A quarter of the band's width stands for the standard error or, without a band, a tenth of the curve's rise.
        """
        errors = np.subtract(line.high, line.low) / 4
        known = [value for value in line.fitted if math.isfinite(value)] or [0.0]
        errors = np.maximum(np.where(errors > 0, errors, np.ptp(known) / 10), self.least_error).tolist()
        points = zip(line.fitted, line.low, line.high, strict=True)
        rounded = [self._interval(point, [error] * 3) for point, error in zip(points, errors, strict=True)]
        return dict(zip(("fitted", "low", "high"), zip(*rounded, strict=True), strict=True))

    def _search(self, selection: Selection) -> dict[str, Any]:
        """Return the fields of a search by AIC or its like, with each value of the criterion rounded."""

        def scored(records: Sequence[Step | Rival]) -> tuple[Any, ...]:
            return tuple(replace(self.applied_to(each), value=self._number(each.value, "aic")) for each in records)

        start, value = (self._number(each, "aic") for each in (selection.start, selection.value))
        return {"start": start, "value": value, "steps": scored(selection.steps), "rivals": scored(selection.rivals)}


def _shown_per_unit(node: Any, name: str) -> float:
    """Return the factor from the modelled scale to the displayed one, such as from log points to percent.

    `node` is an estimate, and `name` its displayed field near which the factor is taken, such as "shown_low".
    """
    if isinstance(node, AdjustedMean):
        return float((node.shown_high - node.shown_low) / 4 / (node.std_error or math.nan))
    if node.measure in RATIOS:
        return float(getattr(node, name) * abs(math.log(node.shown) / node.estimate)) if node.estimate else math.nan
    modelled = getattr(node, dict(zip(_INTERVALS[1], _INTERVALS[0], strict=True))[name])
    return float(abs(getattr(node, name) / modelled)) if modelled else 1.0


def round_predictor(predictor: Predictor, precision: Precision, sigma: float, n: int) -> Predictor:
    """Round model.json, so that no prediction moves by more than a small part of the model's typical error."""
    geometry = predictor.geometry
    rounded = replace(predictor, **precision.applied_to({"sigma": predictor.sigma, "smearing": predictor.smearing}))
    if geometry is None:
        return rounded
    root, coefficients = np.array(geometry.inverse_root), np.array(predictor.coefficients)
    if precision.rounds_estimates:
        fitted = list(geometry.columns)
        coefficients[fitted] = _nearest_plane(coefficients[fitted], root, sigma, precision.least_error)
    return replace(rounded, coefficients=tuple(coefficients.tolist()), geometry=_round_geometry(geometry, root, n))


def round_imputation_model(model: ImputationModel, dominated: Sequence[str]) -> ImputationModel:
    """Return the imputation model with each dominated column's mean and SD rounded, and its correlations kept."""
    names = [column.name for column in model.columns for _ in range(len(column.levels or (0, 1)) - 1)]
    if set(names).isdisjoint(dominated):
        return model
    covariance = np.array(model.covariance)
    sds = dict(enumerate(np.sqrt(covariance.diagonal()).tolist()))
    own = [at for at, name in enumerate(names) if name in dominated]
    factors = np.array([two_digits(sd) / sd if at in own else 1.0 for at, sd in sds.items()])
    means = tuple(to_tenth_of(mean, sds[at] / 10) if at in own else mean for at, mean in enumerate(model.means))
    return replace(model, means=means, covariance=tuple(map(tuple, (covariance * np.outer(factors, factors)).tolist())))


def _round_geometry(geometry: Geometry, root: Floats, n: int) -> Geometry:
    """Round model.json's R⁻¹, which would give the predictors' cross-products, and so a dominant row's values."""
    least = 0.1 * max(root[0, 0], n**-0.5)  # a huge weight shrinks the intercept's entry
    columns = [_nearest_plane(column, root, 0.1, least * bool(at)) for at, column in enumerate(root.T)]
    # No leverage grows by more than this factor, so no fitted row comes to count as far from the data.
    growth = float(np.linalg.norm(np.linalg.solve(root, np.transpose(columns))[1:], 2)) if len(root) > 1 else 1.0
    reach = two_digits(geometry.reach * 1.1 * max(1.0, growth) ** 2, math.ceil)
    return replace(geometry, inverse_root=tuple(zip(*columns, strict=True)), reach=reach)


def _nearest_plane(values: Floats, root: Floats, scale: float, least_error: float) -> list[float]:
    """Round coefficients from the last to the first, and let the earlier ones make up for each change.

    This is Babai's nearest-plane rounding. `root` is the upper triangular R⁻¹, so `scale * root[j, j]` is the standard
    error of coefficient j given the later ones, and a tenth of that is its step. Rounding each coefficient by its
    ordinary standard error would ruin the predictions of a collinear model.
    """
    values, rounded = values.copy(), [0.0] * len(values)
    for at in reversed(range(len(values))):
        error = max(scale * abs(root[at, at]), 0.0 if at else least_error)
        rounded[at] = to_tenth_of(values[at], error) if error and values[at] else float(values[at])
        values += root[:, at] * (rounded[at] - values[at]) / root[at, at]
    return rounded
