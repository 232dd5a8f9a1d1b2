"""Page one, and the lines that end a run. Each goal has a subclass."""

from collections import Counter

from reportgen.render.views.base import Record, SectionView

_FINDINGS_IN_TERMINAL = 5


class SummaryView(SectionView):
    @property
    def verdicts(self) -> Counter[str]:
        return Counter(check["verdict"] for check in self.r["checks"])

    @property
    def main_findings(self) -> list[Record]:
        """For the terminal: the gravest few, and a level that was read as missing, which only the author can judge."""
        grave = [each for each in self.r["findings"] if each["severity"] != "note"][:_FINDINGS_IN_TERMINAL]
        return grave + [each for each in self.r["findings"] if each["code"] == "na_level" and each not in grave]

    @property
    def fails_to_beat_guessing(self) -> bool:
        """This and the next matter only where the goal is to predict."""
        return False

    @property
    def full_predicts_better(self) -> bool:
        return False

    @property
    def a_check_changes_the_rows(self) -> bool:
        gaps = self.r["gaps"]
        return bool(self.check("top_five") or self.check("all_rows") or (gaps and gaps["imputations"]))

    def unclear(self, effects: list[Record]) -> list[Record]:
        """Those whose interval includes zero."""
        return [each for each in effects if each["value"]["direction"] == 0 and each["value"]["std_error"]]

    def moved(self, check: Record) -> list[tuple[Record, Record]]:
        """Each effect that did not hold under this check: as reported, and under the check."""
        effects = self.r["answer"]["effects"]
        return [(effects[each["effect"]], each) for each in check["effects"] if each["verdict"] in ("moves", "changes")]

    def _check_row(self, check: Record, numbers: list[str], remarks: str) -> list[str]:
        return [self.parts.check_name(check), *numbers, self.parts.verdict(check["verdict"]), remarks]
