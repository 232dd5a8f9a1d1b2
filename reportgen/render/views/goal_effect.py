"""The view of page one under `goal: effect`."""

from reportgen.render.numbers import common_resolution
from reportgen.render.views.base import Macro, Record, TableRows
from reportgen.render.views.summary import SummaryView
from reportgen.results.thresholds import FOCUS_COMPARISONS
from reportgen.spec.derived import multiplied_columns

_HEADLINE_ROWS = 12  # intervals in page one's figure


def uneven_columns(results: Record, confidence: float) -> list[str]:
    """Return the `by` columns between whose levels the effect clearly differs, after Holm's correction."""
    p_values = {name: test and test["holm_p_value"] for name, test in results["by_tests"].items()}
    return [name for name, p_value in p_values.items() if p_value is not None and p_value < 1 - confidence]


def choose_headline(results: Record, confidence: float) -> tuple[str | None, str | None]:
    """Choose the summary page's figure under `goal: effect`. Return (kind, column), or (None, None) for no figure.

    In order of preference the kind is "event_study", "by" (subgroups of `column` whose effects clearly differ),
    "nested" (models), "groups" (adjusted means), "by" (any subgroups), "slope" (a straight line), or "checks" (if a
    sensitivity check moves the estimate). Only "by" has a column.
    """
    answer, layout = results["answer"], results["layout"]
    if not answer["effects"]:
        return None, None
    most = _HEADLINE_ROWS // len(answer["effects"][:FOCUS_COMPARISONS])

    def fits(entries: Record) -> bool:
        return 2 <= sum(any(each["effects"]) for each in entries.values()) <= most

    by = [name for name, levels in results["by"].items() if fits(levels)]
    uneven = [name for name in uneven_columns(results, confidence) if name in by]
    groups = sum(mean["shown"] is not None for mean in results["adjusted_means"].values())
    comparison, value = answer["effects"][0]["comparison"], answer["effects"][0]["value"]
    is_straight = (
        comparison["kind"] in ("step", "ratio")
        and not (results["arms"] or answer["curves"] or answer["followers"] or answer["baseline"])
        and (layout["family"], value.get("measure", "difference")) == ("gaussian", "difference")
        and None not in (value["ci_low"], value["ci_high"])
    )
    periods = (results.get("event_study") or {}).get("effects", {}).values()
    choices: list[tuple[object, str, str | None]] = [
        (any(each["shown"] is not None for each in periods), "event_study", None),
        *((True, "by", name) for name in uneven),
        (fits(results["nested_models"]), "nested", None),
        (2 <= groups <= _HEADLINE_ROWS, "groups", None),
        *((True, "by", name) for name in by),
        (is_straight, "slope", None),
        (any(check["verdict"] in ("moves", "changes") for check in results["checks"]), "checks", None),
    ]
    return next(((kind, column) for applies, kind, column in choices if applies), (None, None))


class EffectView(SummaryView):
    @property
    def headline(self) -> tuple[str | None, str | None]:
        return choose_headline(self.r, self.spec["confidence"])

    @property
    def uneven_columns(self) -> list[str]:
        return uneven_columns(self.r, self.spec["confidence"])

    def ranked_levels(self, column: str) -> list[tuple[str, Record]]:
        """Return each shown level of a `by` column with its effect, lowest first. Empty for several comparisons."""
        levels = self.r["by"][column].items() if len(self.r["answer"]["effects"]) == 1 else ()
        shown = [(name, level["effects"][0]) for name, level in levels if any(level["effects"])]
        finest = common_resolution([*(value for _, value in shown), self.focus_effects[0]["value"]])  # as in the table
        shown.sort(key=lambda level: level[1]["shown"])
        return [(name, {**value, "resolution": finest}) for name, value in shown] if len(shown) > 1 else []

    def unclear_levels_allow_the_answer(self, column: str) -> bool:
        """Return whether the overall effect is clear, and lies within the interval of each level whose own is not."""
        overall = self.focus_effects[0]["value"]
        return bool(overall["direction"]) and all(
            value["std_error"] and value["ci_low"] <= overall["estimate"] <= value["ci_high"]
            for _, value in self.ranked_levels(column)
            if not value["direction"]
        )

    def tells_all_of(self, column: str) -> bool:
        """Return whether page one states this `by` column's test and plots all its levels, so no table is needed."""
        is_drawn = self.headline == ("by", column) and column in self.uneven_columns
        return is_drawn and len(self.ranked_levels(column)) == len(self.r["by"][column])

    @property
    def is_plainly_unclear(self) -> bool:
        """Whether the reported effect is one contrast, from no curve or interaction, whose interval includes zero."""
        effects = self.focus_effects
        return len(effects) == 1 and bool(self.unclear(effects)) and not self.r["answer"]["curves"]

    @property
    def focus_effects(self) -> list[Record]:
        """The first few contrasts of the predictor of interest, with their estimates, which the summary page states."""
        return list(self.r["answer"]["effects"][:FOCUS_COMPARISONS])

    @property
    def effects_not_shown(self) -> int:
        return len(self.r["answer"]["effects"]) - len(self.focus_effects)

    @property
    def is_difference_in_differences(self) -> bool:
        """Whether the focus's effect is a difference in differences.

        A derived product of 0/1 columns is one if the model holds both columns, or absorbs units and times.
        """
        effects, focus, columns = self.focus_effects, self.r["layout"]["focus"], self.r["columns"]
        if len(effects) != 1 or effects[0]["comparison"]["averaged"]:
            return False
        if not (factors := multiplied_columns(self.spec["derive"].get(focus))):
            return bool(effects[0]["comparison"]["is_difference_in_differences"])
        held = all(name in self.final["terms"] and columns[name]["zero_one"] for name in factors)
        return bool(columns[focus]["zero_one"] and (held or len(self.spec["absorb"]) > 1))

    @property
    def is_clear_only_as_a_curve(self) -> bool:
        """Whether a curved predictor of interest is jointly significant, though its two-point contrast is not."""
        if len(self.focus_effects) != 1:
            return False
        (effect,) = self.focus_effects
        is_unclear_range = effect["comparison"]["kind"] == "range" and not effect["value"]["direction"]
        return bool(is_unclear_range and self.parts.is_clear(effect["whole_p_value"]))

    @property
    def has_turning_point(self) -> bool:
        """Whether the focus's curve falls and rises, so that the answer has a comparison for each side of the turn."""
        return [each["comparison"]["kind"] for each in self.focus_effects] == ["range", "range"]

    @property
    def raw_estimate(self) -> Record | None:
        """The unadjusted effect from the first nested model, if that has only the predictor of interest; else None.

        It is None too if the main estimate is itself adjusted for nothing.
        """
        first = next(iter(self.r["nested_models"].values()), None)
        if not first or len(first["effects"]) != 1 or not self.r["answer"]["adjusted_for"]:
            return None
        return first["effects"][0] if list(first["terms"]) == [self.r["layout"]["focus"]] else None

    @property
    def rows_lost(self) -> int:
        """The number of rows that were read and not used, apart from the holdout."""
        return int(sum(each["count"] for each in self.r["rows"]["removed"] if each["kind"] != "holdout"))

    def check_rows(self, reported: str, estimate: Macro) -> TableRows:
        """Return the table of sensitivity checks: the focus's effect as reported, and then under each check.

        `estimate(value, other)` prints an estimate to the digits of the other.
        """
        rows = [[reported, *(estimate(each["value"], each["value"]) for each in self.focus_effects), "", ""]]
        for check in self.r["checks"]:
            pairs = zip(check["effects"], self.focus_effects, strict=False)
            # A further analysis's estimate keeps the digits that it has in the table of answers.
            own_digits = check["name"] == "analysis"
            estimates = [estimate(now["value"], (now if own_digits else before)["value"]) for now, before in pairs]
            rows.append(self._check_row(check, estimates, self.parts.reselection(check)))
        return rows
