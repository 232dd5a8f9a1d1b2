"""Page one, and the lines that end a run."""

from collections import Counter
from functools import cached_property

from reportgen.render.numbers import digits, exact, percent
from reportgen.render.views.base import Macro, Record, SectionView, TableRows
from reportgen.results.thresholds import FOCUS_COMPARISONS
from reportgen.spec.derived import multiplied_columns

_FINDINGS_IN_TERMINAL = 5
# Each unit's length in days, and the shortest span that is told in it.
_TIME_UNITS = (
    ("year", 365.25, 729),
    ("month", 365.25 / 12, 89),
    ("day", 1, 1),
    ("hour", 1 / 24, 1 / 12),
    ("minute", 1 / 1440, 0),
)
_NAMED_UNITS = ("year", "quarter", "month", "week", "day", "hour")  # which a numeric column may be called


class SummaryView(SectionView):
    @property
    def verdicts(self) -> Counter[str]:
        return Counter(check["verdict"] for check in self.r["checks"])

    @property
    def main_findings(self) -> list[Record]:
        """For the terminal: the gravest few, and a level that was read as missing, which only the author can judge."""
        grave = [each for each in self.r["findings"] if each["severity"] != "note"][:_FINDINGS_IN_TERMINAL]
        return grave + [each for each in self.r["findings"] if each["code"] == "na_level" and each not in grave]

    def unclear(self, effects: list[Record]) -> list[Record]:
        """Those whose interval includes zero."""
        return [each for each in effects if each["value"]["direction"] == 0 and each["value"]["std_error"]]

    def moved(self, check: Record) -> list[tuple[Record, Record]]:
        """Each effect that did not hold under this check: as reported, and under the check."""
        effects = self.r["answer"]["effects"]
        return [(effects[each["effect"]], each) for each in check["effects"] if each["verdict"] in ("moves", "changes")]

    # goal: effect

    @property
    def focus_effects(self) -> list[Record]:
        return list(self.r["answer"]["effects"][:FOCUS_COMPARISONS])

    @property
    def effects_not_shown(self) -> int:
        return len(self.r["answer"]["effects"]) - len(self.focus_effects)

    @property
    def is_difference_in_differences(self) -> bool:
        """A derived product is one where the model holds both its 0/1 columns, or effects for units and times."""
        effects, focus, columns = self.focus_effects, self.r["layout"]["focus"], self.r["columns"]
        if len(effects) != 1 or effects[0]["comparison"]["averaged"]:
            return False
        if not (factors := multiplied_columns(self.spec["derive"].get(focus))):
            return bool(effects[0]["comparison"]["is_difference_in_differences"])
        held = all(name in self.final["terms"] and columns[name]["zero_one"] for name in factors)
        return bool(columns[focus]["zero_one"] and (held or len(self.spec["absorb"]) > 1))

    @property
    def is_curve_that_misleads(self) -> bool:
        """The focus clearly matters, along a curve, though the two points that are compared do not show it."""
        if len(self.focus_effects) != 1:
            return False
        (effect,) = self.focus_effects
        is_unclear_range = effect["comparison"]["kind"] == "range" and not effect["value"]["direction"]
        return bool(is_unclear_range and self.parts.is_clear(effect["whole_p_value"]))

    @property
    def turns(self) -> bool:
        """The focus is compared on each side of its curve's lowest or highest point."""
        return [each["comparison"]["kind"] for each in self.focus_effects] == ["range", "range"]

    @property
    def raw_estimate(self) -> Record | None:
        """From a first nested model that has the focus alone, where the answer is adjusted."""
        first = next(iter(self.r["nested_models"].values()), None)
        if not first or len(first["effects"]) != 1 or not self.r["answer"]["adjusted_for"]:
            return None
        return first["effects"][0] if list(first["terms"]) == [self.r["layout"]["focus"]] else None

    def effect_check_rows(self, reported: str, estimate: Macro) -> TableRows:
        rows = [[reported, *(estimate(each["value"], each["value"]) for each in self.focus_effects), "", ""]]
        for check in self.r["checks"]:
            pairs = zip(check["effects"], self.focus_effects, strict=False)
            estimates = [estimate(now["value"], before["value"]) for now, before in pairs]
            rows.append(self._check_row(check, estimates, self.parts.reselection(check)))
        return rows

    # goal: explanation

    @property
    def leading(self) -> list[Record]:
        return [each for each in self.r["answer"]["effects"] if each["leading"]]

    @cached_property
    def comparison_counts(self) -> Counter[str]:
        """By predictor."""
        return Counter(each["comparison"]["name"] for each in self.r["answer"]["effects"])

    @property
    def has_numeric_effects(self) -> bool:
        comparisons = (each["comparison"] for each in self.r["answer"]["effects"])
        return any(each["kind"] in ("step", "ratio") and each["per_sd"] != 1 for each in comparisons)

    def rests_on_influential_rows(self, effect: Record) -> bool:
        check = self.check("influential")
        return bool(check and effect["value"]["direction"] and effect in self._changed([check]))

    @property
    def firm_and_frail(self) -> tuple[list[str], list[str]]:
        """The predictors whose direction is clear under every check, and those whose conclusion changes under one."""
        changed = self._changed(self.r["checks"])
        frail = [each for each in self.r["answer"]["effects"] if each in changed]
        firm = [each for each in self.leading if each["value"]["direction"] and each not in changed]
        return [each["comparison"]["name"] for each in firm], [each["comparison"]["name"] for each in frail]

    def explanation_check_rows(self, reported: str, measure: str, changes: Macro) -> TableRows:
        rows = [self._check_row(check, [percent(check[measure])], changes(check)) for check in self.r["checks"]]
        return [[reported, percent(self.final[measure]), "", ""], *rows]

    def _changed(self, checks: list[Record]) -> list[Record]:
        return [before for check in checks for before, now in self.moved(check) if now["verdict"] == "changes"]

    # goal: prediction

    @property
    def numeric_predictors(self) -> list[Record]:
        columns = (self.r["columns"][name] for name in self.columns_in(self.final["terms"]))
        return [column for column in columns if column["type"] == "numeric" and not column["zero_one"]]

    @property
    def horizon(self) -> tuple[str, str]:
        """How far ahead validation tested: a number and its unit of time, which is empty where none is known."""
        horizon = self.r["validation"]["horizon"]
        if not horizon["dates"]:
            named = (self.spec["columns"].get(horizon["column"], {}).get("unit") or horizon["column"]).lower()
            return exact(horizon["span"]), next((unit for unit in _NAMED_UNITS if named in (unit, f"{unit}s")), "")
        span = horizon["span"]
        unit, days = next((unit, days) for unit, days, least in _TIME_UNITS if span >= least)
        return exact(round(span / days, 1 if unit == "year" else 0)), unit

    @property
    def fails_to_beat_guessing(self) -> bool:
        return self.spec["goal"] == "prediction" and "no_better_than_mean" in (f["code"] for f in self.r["findings"])

    @property
    def full_predicts_better(self) -> bool:
        errors = self.r["validation"] and self.r["validation"]["in_units"]
        return bool(errors and errors["full"] is not None and errors["full"] < 0.98 * errors["final"])

    def best_and_worst(self, column: str) -> list[tuple[str, Record]]:
        """The levels of a `by` column with the least and the greatest error, where two can be shown."""
        shown = [(name, each) for name, each in self.r["by"].get(column, {}).items() if each["rmse"] is not None]
        shown.sort(key=lambda level: level[1]["rmse"])
        return [shown[0], shown[-1]] if len(shown) > 1 else []

    def check_error(self, check: Record) -> str:
        return digits(check["error"], 2 if self.is_rounded(check) else 3)

    def prediction_check_rows(self, reported: str) -> TableRows:
        validation = self.r["validation"]
        rows = [[reported, digits(validation["in_units"]["final"]), "", "", ""]] if validation else []
        for check in self.r["checks"]:
            numbers = [self.check_error(check), percent(check["shift"])]
            rows.append(self._check_row(check, numbers, self.parts.reselection(check)))
        return rows

    def _check_row(self, check: Record, numbers: list[str], remarks: str) -> list[str]:
        return [self.parts.check_name(check), *numbers, self.parts.verdict(check["verdict"]), remarks]
