"""The view of the section on the fitted model."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from statistics import NormalDist
from typing import Any

from reportgen.render.numbers import (
    coefficient,
    common_resolution,
    digits,
    exact,
    fixed,
    in_one_format,
    like,
    like_estimate,
    p_value,
    percent,
)
from reportgen.render.views.base import Macro, Record, SectionView, TableRows

_IN_FULL = ("estimate", "std_error", "ci_low", "ci_high", "p_value")
_IN_BRIEF = ("estimate", "std_error", "p_value")
_LONGEST_EQUATION = 30  # coefficients
_SIDE_BY_SIDE = 40  # coefficients. Past that, those that only the other model has are left to the CSV file

# How each measure of fit is printed. Any other gets three digits.
_FIT_FORMATS: dict[str, Callable[[Any], str]] = {
    "k": fixed,
    "p_value": p_value,
    **dict.fromkeys(("r2", "within_r2", "adj_r2"), partial(fixed, decimals=3)),
    **dict.fromkeys(("deviance", "aic", "bic"), partial(fixed, decimals=1)),
}
# A model that was rounded for privacy has no more digits than these.
_ROUNDED_FORMATS: dict[str, Callable[[Any], str]] = {
    **_FIT_FORMATS,
    **dict.fromkeys(("r2", "within_r2", "adj_r2"), exact),
    **dict.fromkeys(("deviance", "aic", "bic"), fixed),
}


class ModelView(SectionView):
    @property
    def is_optimistic(self) -> bool:
        """Whether selection dropped terms without a penalty, so that the selected model's p-values are too small."""
        selected = self.r["models"]["selected"]
        return bool(not self.models_are_one and selected["terms"] and not selected["penalty"])

    @property
    def rounded_models(self) -> list[str]:
        """The names of the shown models whose numbers were rounded for privacy."""
        return [name for name in self.shown_models if f"models.{name}" in self.r["privacy"]["rounded"]]

    @property
    def standard_errors(self) -> str | None:
        """The name of the kind of standard errors that the shown models use, or None if they have none."""
        return next((each["standard_errors"] for each in self.shown_models.values() if each["standard_errors"]), None)

    @property
    def lacks_a_standard_error(self) -> bool:
        """Whether some coefficient of an unpenalised final model has no standard error."""
        errors = [each["std_error"] for each in self.final["coefficients"].values()]
        return None in errors and not self.final["penalty"]

    @property
    def has_few_degrees_of_freedom(self) -> bool:
        """Whether some interval under CR2 errors is over twice as wide as the normal distribution would make it."""
        usual = NormalDist().inv_cdf((1 + self.spec["confidence"]) / 2)
        with_interval = (each for each in self.final["coefficients"].values() if each["ci_high"] is not None)
        is_wide = any(each["ci_high"] - each["ci_low"] > 4 * usual * each["std_error"] for each in with_interval)
        return is_wide and self.standard_errors == "cr2"

    def statistics(self, name: str) -> Sequence[str]:
        """Return the keys of the statistics that the table of coefficients gives for the named model."""
        if self.r["models"][name]["penalty"]:
            return ("estimate",)
        return _IN_FULL if name == self.r["final"] else _IN_BRIEF

    def coefficient_header(self, headings: Record) -> list[str]:
        return [headings["term"], *(headings[key] for name in self.shown_models for key in self.statistics(name))]

    def coefficient_groups(self, headings: Record) -> list[tuple[str, int]] | None:
        """Return the (heading, column count) pairs above the coefficient table's header, or None for one model."""
        groups = [(headings[name], len(self.statistics(name))) for name in self.shown_models]
        return [("", 1), *groups] if len(groups) > 1 else None

    def coefficient_rows(self, label: Macro) -> TableRows:
        """Return a table row for each coefficient, with the shown models side by side."""
        shown, every = self.shown_models, self.r["layout"]["coefficients"]
        candidates = every if len(every) <= _SIDE_BY_SIDE else self.final["coefficients"]
        models = [(model, self.statistics(name)) for name, model in shown.items()]
        return [
            [
                label(name, self.slope_units.get(name)),
                *(cell for model, keys in models for cell in self._coefficient_cells(model, name, keys)),
            ]
            for name in self.names.focus_first(candidates)
            if any(name in model["coefficients"] for model in shown.values())
        ]

    def fit_rows(self, measures: Iterable[str]) -> TableRows:
        """Return a table row of fit statistics for each shown model. `measures` are keys of a model or its F test."""
        rows = []
        for name, model in self.shown_models.items():
            values = {**(model["f_test"] or {}), **model}
            formats = _ROUNDED_FORMATS if self.is_rounded(model) else _FIT_FORMATS
            other = partial(digits, count=2) if self.is_rounded(model) else digits
            absent = ("adj_r2", "aic", "bic") if self.spec["survey"] else ()  # an empty column is left out
            cells = ("" if key in absent else formats.get(key, other)(values.get(key)) for key in measures)
            rows.append([name.capitalize(), *cells])
        return rows

    def anova_rows(self, residuals: str) -> TableRows:
        """Return the rows of the analysis of variance or deviance. `residuals` labels the last row."""
        anova = self.r["anova"]
        tests = {term: anova["terms"][term] for term in self.names.focus_first(anova["terms"])}
        deviance = partial(like, uncertainty=anova["residual_deviance"] / anova["residual_df"], count=3)
        by_ratio = anova["chi_square"] and not anova["by_wald"]  # its p-value would differ from the coefficient's
        rows = [
            [
                self.names.term(term),
                fixed(test["df"]),
                deviance(test["deviance"]),
                fixed(test["statistic"], 2),
                "" if test["df"] == 1 and by_ratio else p_value(test["p_value"]),
            ]
            for term, test in tests.items()
        ]
        return [*rows, [residuals, fixed(anova["residual_df"]), deviance(anova["residual_deviance"]), "", ""]]

    @property
    def equation(self) -> list[tuple[str, list[Record]]]:
        """The fitted equation, as each printed coefficient with the factors that it multiplies. Empty if too long."""
        coefficients = self.final["coefficients"]
        if len(coefficients) > _LONGEST_EQUATION:
            return []
        names = sorted(self.names.focus_first(coefficients), key=lambda name: coefficients[name]["term"] is not None)
        cells = {name: coefficient(coefficients[name]["estimate"], coefficients[name]["std_error"]) for name in names}
        in_table = [name for name in names if name not in self.slope_units]
        printed = {**cells, **dict(zip(in_table, in_one_format([cells[name] for name in in_table]), strict=True))}
        return [(printed[name], self.r["layout"]["coefficients"][name]) for name in names]

    def effect_rows(self, describe: Macro) -> TableRows:
        """Return a table row for each effect: what is compared, the difference, its interval and its importance."""
        rows = []
        for effect in self.r["answer"]["effects"]:
            comparison, value = effect["comparison"], effect["value"]
            numbers = [like_estimate(value[key], value) for key in ("shown", "shown_low", "shown_high")]
            label = self.names.column(comparison["name"])
            rows.append([label, describe(comparison), *numbers, percent(effect["importance"], 1)])
        return rows

    @property
    def clear_placebos(self) -> int:
        """The number of periods before a policy's start whose own interval excludes zero."""
        return sum(bool(each["direction"]) for time, each in self.r["event_study"]["effects"].items() if int(time) < 0)

    def event_study_rows(self, estimate: Macro, interval: Macro) -> TableRows:
        """Return a table row for each period since the start: its adopters, estimate and interval."""
        effects = self.r["event_study"]["effects"]
        finest = common_resolution(effects.values())
        effects = {time: {**each, "resolution": finest} for time, each in effects.items()}
        return [
            [
                fixed(int(time)),
                fixed(each["units"]),
                *([self.words["cells"]["withheld"], ""] if each["withheld"] else [estimate(each), interval(each)]),
            ]
            for time, each in effects.items()
        ]

    def curve_panels(self, describe: Macro) -> dict[str, str]:
        """Return the alternative text of each plot of a fitted curve, by panel name."""
        return {f"curve-{number}": describe(curve) for number, curve in enumerate(self.r["answer"]["curves"], 1)}

    def levels_not_drawn(self, curve: Record) -> dict[str, list[str]]:
        """Return the levels that a curve's plot leaves out, by column."""
        drawn = {curve["column"]: curve["points"], curve["by"]: [line["at"] for line in curve["lines"]]}
        absent = {
            name: [level for level in self.r["columns"][name]["levels"] if level not in drawn[name]]
            for name in filter(None, drawn)
        }
        return {name: levels for name, levels in absent.items() if levels}
