"""Decides how far two computations of one number may differ through floating-point rounding alone.

Each number is judged on its own scale: an estimate on its standard error, a mean on its standard deviation. So a
change of units changes no verdict, and a number that is zero but for rounding may still differ by any factor. A number
whose scale is not given here must agree relatively, which is the stricter test.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

from reportgen.audit.compare import Difference, Json, differences, same_structure

_USUAL = 1e-8
_LOOSEST = 1e-5  # an estimate can then move by a thousandth of its standard error, which no report shows
_LAST_BITS = 1e-13  # a few hundred times the precision of a double
_SMALLEST_P = 1e-300  # below this, a double runs out of digits
# Without a standard error, an estimate's scale is this share of what the response's spread makes natural.
_SHARE_OF_SPREAD = 1e-4

_WITHOUT_UNITS = {
    *("r2", "adj_r2", "within_r2", "importance", "error_reduction", "bias_share", "calibration_slope", "cod"),
    *("aic", "aicc", "bic", "aic_rss", "bic_rss", "statistic", "size", "shift"),
    *("correlation", "lag_one", "leverage", "std_residual", "cooks_distance", "largest_cooks_distance"),
}


@dataclass(frozen=True)
class Tolerance:
    """The floating-point differences that are allowed between stored results and recomputed ones."""

    results: Json  # the content of results.json, which the scales come from
    relative: float  # the share of its scale by which a number may differ
    last_bits: float  # the share of its own size, which matters for a number far from zero, such as 1e9 + 0.5

    @classmethod
    def of(cls, results: Json) -> "Tolerance":
        """Return how far a recomputation of these results may differ from them by rounding alone.

        That grows with the design's condition number, the t-values, and each column's mean divided by its SD.
        """
        condition = (results["assumptions"] and results["assumptions"]["recomputation"]["condition"]) or 1
        coefficients = [
            each for model in results["models"].values() if model for each in model["coefficients"].values()
        ]
        ratios = [abs(each["statistic"] or 0) for each in coefficients]
        ratios += [abs(each["mean"] or 0) / each["sd"] for each in results["columns"].values() if each["sd"]]
        last_bits = _LAST_BITS * condition
        return cls(results, max(_USUAL, last_bits, _LAST_BITS / 10 * max(ratios, default=0)), last_bits)

    def capped(self) -> "Tolerance":
        """Return this tolerance, capped so that no allowed difference could matter, however ill-conditioned the fit."""
        return replace(self, relative=min(self.relative, _LOOSEST), last_bits=min(self.last_bits, _LOOSEST))

    def align(self, stored: Any, fresh: Any, key: str = "", scale: float = 0) -> Any:
        """Copy the JSON `stored`, with each number replaced by `fresh`'s if they differ only by rounding error.

        `key` is the name that the value stands under. `scale`, such as an estimate's standard error, is what a
        difference is judged against.
        """
        if stored == fresh:
            return stored
        if isinstance(stored, float) and isinstance(fresh, float):
            return fresh if self._agree(stored, fresh, key, scale) else stored
        if isinstance(stored, dict) and isinstance(fresh, dict):
            if key == "recomputation" and "tolerance" in fresh:
                return _align_cross_check(stored, fresh)
            if key == "gaps" and "covariance" in fresh:
                return self._align_moments(stored, fresh)
            if key == "relations" and same_structure(stored, fresh):
                return {name: self._align_relation(name, stored[name], fresh[name]) for name in fresh}
            scales = self._scales(fresh, key, scale)
            return {name: self.align(item, fresh.get(name), name, scales.get(name, 0)) for name, item in stored.items()}
        if isinstance(stored, list) and isinstance(fresh, list) and len(stored) == len(fresh):
            each_scale = _scales_in_list(fresh, key, scale)
            return [self.align(a, b, key, each) for a, b, each in zip(stored, fresh, each_scale, strict=True)]
        return stored

    def differences(self, stored: Any, fresh: Any) -> list[Difference]:
        """Return the differences between two JSON values that floating-point rounding does not explain."""
        return list(differences(self.align(stored, fresh), fresh))

    def allowance(self, value: float, scale: float) -> float:
        """Return how far a number may be from `value`. The relative part stops growing at 100 times `scale`."""
        size = max(scale, min(abs(value), 100 * scale)) if scale else abs(value)
        return self.relative * size + self.last_bits * abs(value)

    def response_spread(self) -> float:
        """Return the response's approximate standard deviation on the modelled scale, or 1 for a GLM."""
        layout = self.results["layout"]
        return 1.0 if layout.get("family") in ("binomial", "poisson") else self._spread(layout["response"])

    def _agree(self, stored: float, fresh: float, key: str, scale: float) -> bool:
        """Return whether two values of the field `key` differ by no more than floating-point rounding."""
        if key.endswith("p_value"):
            return _p_values_agree(stored, fresh, self.relative)
        if key in _WITHOUT_UNITS and not scale:
            return abs(stored - fresh) <= self.relative * max(1, abs(fresh))
        return abs(stored - fresh) <= self.allowance(fresh, scale)

    def _align_relation(self, aliased: str, stored: Any, fresh: Any) -> Any:
        """Align the coefficients that express an aliased column in others, each scaled by the ratio of their SDs."""
        if not isinstance(fresh, dict):
            return self.align(stored, fresh)
        scales = {name: self._design_spread(aliased) / self._design_spread(name) for name in fresh}
        return {name: self.align(stored[name], fresh[name], scale=scales[name]) for name in fresh}

    def _align_moments(self, stored: Json, fresh: Json) -> Json:
        """Align the imputation model's means and covariance matrix, scaling each entry by its columns' SDs."""
        sds = [math.sqrt(abs(row[index])) for index, row in enumerate(fresh["covariance"])]

        def align_row(first: list[float], second: list[float], unit: float) -> list[float]:
            return [self.align(a, b, scale=unit * sd) for a, b, sd in zip(first, second, sds, strict=True)]

        if not same_structure(stored, fresh):
            return stored
        covariance = list(map(align_row, stored["covariance"], fresh["covariance"], sds))
        return stored | {"means": align_row(stored["means"], fresh["means"], 1), "covariance": covariance}

    def _spread(self, piece: Json) -> float:
        """Return a column's approximate SD after its log or root, by the delta method, or 1 if it is categorical."""
        column = self.results["columns"].get(piece["column"], {})
        sd, mean = column.get("sd") or 1.0, abs(column.get("mean") or 1.0)
        return float(sd / {"log": mean, "sqrt": 2 * math.sqrt(mean)}.get(piece.get("transform") or "", 1))

    def _scales(self, record: Json, key: str, scale: float) -> dict[str, float]:
        """Return, by field of a JSON record, the size that its rounding error is judged against, as an SD for a mean.

        `scale` is the size that the record's parent gave it. Some keys are the names of the user's columns, so the
        kind of a record is told from its fields as well as from its key.
        """
        if key in ("terms", "slopes") and scale:  # these only pass their parent's scale on
            return dict.fromkeys(record, scale)
        scales = dict.fromkeys(("deviance", "change", "difference", "value"), scale) | {"bias": record.get("rmse") or 0}
        scales |= dict.fromkeys(("mean", "minimum", "maximum"), record.get("sd") or 0)
        if isinstance(record.get("estimate"), float):
            error = record.get("std_error") or _SHARE_OF_SPREAD * self.response_spread() / self._design_spread(key)
            scales |= dict.fromkeys(("estimate", "ci_low", "ci_high"), error)
            scales |= dict.fromkeys(("shown", "shown_low", "shown_high"), _shown_error(record) or error)
        elif key == "lines" and "fitted" in record:  # a curve, with its band
            widths = [high - low for low, high in zip(record["low"], record["high"], strict=True) if high and low]
            scales |= dict.fromkeys(("fitted", "low", "high"), min(widths, default=0) / 4)
        elif isinstance(record.get("column"), str) and "transform" in record:  # where a column is centred
            scales |= dict.fromkeys(("centre", "value"), self._spread(record))
        elif key == "anova" and "residual_df" in record:
            scales["terms"] = (record["residual_deviance"] or 0) / (record["residual_df"] or 1)
        elif key == "selection" and "left_out" in record:
            # Every criterion but the cross-validated error is without units.
            measure = max(abs(record["value"] or 0), float(record["measure"] != "cv_mse"))
            scales |= dict.fromkeys(("start", "value", "steps", "left_out", "rivals"), measure)
        elif key == "path":  # these slopes are on standardised columns
            scales["slopes"] = _SHARE_OF_SPREAD * self.response_spread()
        return {name: each for name, each in scales.items() if isinstance(each, float)}

    def _design_spread(self, name: str) -> float:
        """Return the approximate standard deviation of a coefficient's design column, or 1 for any other name."""
        pieces = self.results["layout"]["coefficients"].get(name, [])
        return float(math.prod(self._spread(piece) ** piece["power"] for piece in pieces)) or 1.0


def _scales_in_list(items: list[Any], key: str, scale: float) -> list[float]:
    """Return the scale of each item of a list: the parent's scale, or else the range of numbers that share a unit."""
    if key == "matrix":  # of correlations
        scale = 1.0
    elif not scale and key not in ("relations", "penalties") and all(isinstance(item, float) for item in items):
        scale = max(items) - min(items)
    return [scale] * len(items)


def _shown_error(estimate: Json) -> float:
    """Return about one standard error in the units that readers see, from the shorter side of the interval."""
    value, *ends = (estimate.get(key) for key in ("shown", "shown_low", "shown_high"))
    return 0 if value is None else float(min((abs(end - value) / 2 for end in ends if end is not None), default=0))


def _p_values_agree(stored: float, fresh: float, tolerance: float) -> bool:
    """Return whether two p-values agree on roughly a chi-square's scale, as both tails magnify rounding error."""
    if 0.5 < min(stored, fresh) <= max(stored, fresh) <= 1:
        return abs((1 - stored) ** 2 - (1 - fresh) ** 2) <= tolerance
    first, second = (1 - math.log(max(each, _SMALLEST_P)) for each in (stored, fresh))
    return stored >= 0 and math.isclose(first, second, rel_tol=tolerance)


def _align_cross_check(stored: Json, fresh: Json) -> Json:
    """Align the differences from statsmodels to the cross-check's own tolerance, as they are only rounding error."""

    def aligned(first: Any, second: Any) -> Any:
        numbers = isinstance(first, float) and isinstance(second, float)
        return second if numbers and abs(first - second) <= fresh["tolerance"] * max(1, second) else first

    return {name: aligned(item, fresh.get(name)) for name, item in stored.items()}
