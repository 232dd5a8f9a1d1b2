"""Page one under `goal: effect`."""

from reportgen.render.views.base import Macro, Record, TableRows
from reportgen.render.views.summary import SummaryView
from reportgen.results.thresholds import FOCUS_COMPARISONS
from reportgen.spec.derived import multiplied_columns


class EffectView(SummaryView):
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
    def is_clear_only_as_a_curve(self) -> bool:
        """The focus clearly matters, along a curve, though the two points that are compared do not show it."""
        if len(self.focus_effects) != 1:
            return False
        (effect,) = self.focus_effects
        is_unclear_range = effect["comparison"]["kind"] == "range" and not effect["value"]["direction"]
        return bool(is_unclear_range and self.parts.is_clear(effect["whole_p_value"]))

    @property
    def has_turning_point(self) -> bool:
        """The focus is compared on each side of its curve's lowest or highest point."""
        return [each["comparison"]["kind"] for each in self.focus_effects] == ["range", "range"]

    @property
    def raw_estimate(self) -> Record | None:
        """From a first nested model that has the focus alone, where the answer is adjusted."""
        first = next(iter(self.r["nested_models"].values()), None)
        if not first or len(first["effects"]) != 1 or not self.r["answer"]["adjusted_for"]:
            return None
        return first["effects"][0] if list(first["terms"]) == [self.r["layout"]["focus"]] else None

    @property
    def rows_lost(self) -> int:
        """Rows that were read and not used, but for the holdout."""
        return int(sum(each["count"] for each in self.r["rows"]["removed"] if each["kind"] != "holdout"))

    def check_rows(self, reported: str, estimate: Macro) -> TableRows:
        rows = [[reported, *(estimate(each["value"], each["value"]) for each in self.focus_effects), "", ""]]
        for check in self.r["checks"]:
            pairs = zip(check["effects"], self.focus_effects, strict=False)
            estimates = [estimate(now["value"], before["value"]) for now, before in pairs]
            rows.append(self._check_row(check, estimates, self.parts.reselection(check)))
        return rows
