"""The view of page one under `goal: effect`."""

from reportgen.render.views.base import Macro, Record, TableRows
from reportgen.render.views.summary import SummaryView
from reportgen.results.thresholds import FOCUS_COMPARISONS
from reportgen.spec.derived import multiplied_columns


class EffectView(SummaryView):
    @property
    def focus_effects(self) -> list[Record]:
        """The focus's first few comparisons, which page one states."""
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
        """Whether the focus's curve as a whole is significant, though its two compared points do not clearly differ."""
        if len(self.focus_effects) != 1:
            return False
        (effect,) = self.focus_effects
        is_unclear_range = effect["comparison"]["kind"] == "range" and not effect["value"]["direction"]
        return bool(is_unclear_range and self.parts.is_clear(effect["whole_p_value"]))

    @property
    def has_turning_point(self) -> bool:
        """Whether the focus is compared on each side of its curve's lowest or highest point."""
        return [each["comparison"]["kind"] for each in self.focus_effects] == ["range", "range"]

    @property
    def raw_estimate(self) -> Record | None:
        """The unadjusted effect, if the answer is adjusted and the first nested model has the focus alone."""
        first = next(iter(self.r["nested_models"].values()), None)
        if not first or len(first["effects"]) != 1 or not self.r["answer"]["adjusted_for"]:
            return None
        return first["effects"][0] if list(first["terms"]) == [self.r["layout"]["focus"]] else None

    @property
    def rows_lost(self) -> int:
        """The number of rows that were read and not used, apart from the holdout."""
        return int(sum(each["count"] for each in self.r["rows"]["removed"] if each["kind"] != "holdout"))

    def check_rows(self, reported: str, estimate: Macro) -> TableRows:
        """Return the table of sensitivity checks: the focus's effect as reported, and then under each check."""
        rows = [[reported, *(estimate(each["value"], each["value"]) for each in self.focus_effects), "", ""]]
        for check in self.r["checks"]:
            pairs = zip(check["effects"], self.focus_effects, strict=False)
            estimates = [estimate(now["value"], before["value"]) for now, before in pairs]
            rows.append(self._check_row(check, estimates, self.parts.reselection(check)))
        return rows
