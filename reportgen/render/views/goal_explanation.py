"""The view of page one under `goal: explanation`."""

from collections import Counter
from functools import cached_property

from reportgen.render.numbers import percent
from reportgen.render.views.base import Macro, Record, TableRows
from reportgen.render.views.summary import SummaryView


class ExplanationView(SummaryView):
    @property
    def leading(self) -> list[Record]:
        """The effects that page one lists: for each of the most important columns, its effect of largest t-value."""
        return [each for each in self.r["answer"]["effects"] if each["leading"]]

    @cached_property
    def comparison_counts(self) -> Counter[str]:
        """The number of reported contrasts for each predictor, such as one for each non-reference level of a factor."""
        return Counter(each["comparison"]["name"] for each in self.r["answer"]["effects"])

    @property
    def has_numeric_effects(self) -> bool:
        """Whether any effect is of a numeric predictor, which the figure rescales to one standard deviation."""
        comparisons = (each["comparison"] for each in self.r["answer"]["effects"])
        return any(each["kind"] in ("step", "ratio") and each["per_sd"] != 1 for each in comparisons)

    def possibly_chance(self, effects: list[Record]) -> list[Record]:
        """Return the effects whose interval excludes zero, but whose direction Holm's correction leaves unclear."""
        return [each for each in effects if self.parts.may_be_chance(each["value"]["p_value"], each["holm_p_value"])]

    def rests_on_influential_rows(self, effect: Record) -> bool:
        """Return whether an effect's clear direction changes when the influential rows are left out."""
        check = self.check("influential")
        return bool(check and effect["value"]["direction"] and effect in self._changed([check]))

    @property
    def robust_and_sensitive(self) -> tuple[list[str], list[str]]:
        """The predictors whose direction is clear under every check, and those whose conclusion changes under one."""
        changed = self._changed(self.r["checks"])
        sensitive = [each for each in self.r["answer"]["effects"] if each in changed]
        robust = [each for each in self.leading if each["value"]["direction"] and each not in changed]
        return [each["comparison"]["name"] for each in robust], [each["comparison"]["name"] for each in sensitive]

    def check_rows(self, reported: str, changes: Macro) -> TableRows:
        """Return the table of sensitivity checks: R² as reported, and then R² and what changes under each check."""
        rows = [self._check_row(check, [percent(check["r2"])], changes(check)) for check in self.r["checks"]]
        return [[reported, percent(self.final["r2"]), "", ""], *rows]

    def _changed(self, checks: list[Record]) -> list[Record]:
        """Return the reported effects whose conclusion changes under any of these checks."""
        return [before for check in checks for before, now in self.moved(check) if now["verdict"] == "changes"]
