"""The view of page one, and of the lines that end a run. Each goal has a subclass."""

from collections import Counter

from reportgen.render.views.base import Record, SectionView
from reportgen.results.thresholds import HOLDOUT_WORSE

_FINDINGS_IN_TERMINAL = 5
# Findings that say that the model is wrong, unless they are mere notes. Any serious one does so too.
_MODEL_IS_WRONG = {
    "curved",
    "dependence_ignored",
    "holdout_low_coverage",
    "holdout_worse",
    "low_coverage",
    "overdispersed",
    "perfect_fit",
    "safeguard",
    "separated",
    "short_trend",
    "uneven_spread",
}


class SummaryView(SectionView):
    @property
    def verdicts(self) -> Counter[str]:
        """The number of sensitivity checks with each verdict."""
        return Counter(check["verdict"] for check in self.r["checks"])

    @property
    def main_findings(self) -> list[Record]:
        """The findings for the terminal: the gravest few, and any level read as missing, for the author to judge."""
        grave = [each for each in self.r["findings"] if each["severity"] != "note"][:_FINDINGS_IN_TERMINAL]
        return grave + [each for each in self.r["findings"] if each["code"] == "na_level" and each not in grave]

    @property
    def holds_but_for_the_listed_model(self) -> bool:
        """Whether every check holds, leaving aside that of the model as listed, which a safeguard has replaced."""
        return all(each["verdict"] == "holds" for each in self.r["checks"] if each["name"] != "listed")

    def safeguard_check(self, name: str) -> Record:
        """Return the sensitivity check that the named safeguard made."""
        checks: list[Record] = self.r["checks"]
        return next(each for each in checks if (each["name"], each["subject"]) == ("safeguard", name))

    def plain_terms(self, names: list[str]) -> list[str]:
        """Return the terms' labels, each without its log or root where no other term uses the same column."""
        terms = self.r["layout"]["terms"]
        uses = Counter(piece["column"] for pieces in terms.values() for piece in pieces)
        plain = {
            name: self.names.column(piece["column"])
            for name, (piece, *others) in terms.items()
            if not others and piece["transform"] in ("log", "sqrt") and uses[piece["column"]] == 1
        }
        return [plain.get(name) or self.names.term(name) for name in names]

    def has_finding(self, code: str) -> bool:
        return any(each["code"] == code for each in self.r["findings"])

    @property
    def fails_to_beat_guessing(self) -> bool:
        """Whether the model predicts no better than the mean. Only the goal of prediction asks this."""
        return False

    @property
    def full_predicts_better(self) -> bool:
        """Whether the full model predicts better than the final one. Only the goal of prediction asks this."""
        return False

    @property
    def holdout_leads(self) -> bool:
        """Whether page one opens with the holdout's error. Only the goal of prediction can."""
        return False

    @property
    def doubts(self) -> set[str]:
        """The codes of the findings that are serious or warn of misspecification, which no check can dispel."""
        grave = [each for each in self.r["findings"] if each["severity"] != "note"]
        return {each["code"] for each in grave if each["severity"] == "serious" or each["code"] in _MODEL_IS_WRONG}

    @property
    def doubts_only_the_intervals(self) -> bool:
        """Whether every doubt is about the prediction intervals. Only the goal of prediction gives those."""
        return False

    @property
    def holdout_excess(self) -> float | None:
        """The share by which the holdout's error exceeds the validated one, if by enough to matter."""
        holdout, validation = self.r.get("holdout"), self.r["validation"]
        if not (holdout and holdout["rmse"] and validation and validation["in_units"]["final"]):
            return None
        ratio = float(holdout["rmse"] / validation["in_units"]["final"])
        # Larger counts have larger errors in a right model too. Their deviance allows for that.
        only_larger = holdout["deviance"] and holdout["deviance"] < HOLDOUT_WORSE**2 * validation["deviance"]["final"]
        return ratio - 1 if ratio > HOLDOUT_WORSE and not only_larger else None

    def what_was_tested(self, tests: Record, influence: str, collinearity: str) -> list[str]:
        """Return the names of the assumptions that were tested, for a sentence that lists them.

        The phrases `influence` and `collinearity` are appended if influence diagnostics and VIFs were computed.
        """
        made = self.r["assumptions"] or {}
        names = [
            test["assumption"].lower().replace("poisson", "Poisson") for key, test in tests.items() if made.get(key)
        ]
        return names + [influence] * bool(self.r["diagnostics"]) + [collinearity] * (len(self.final["vif"]) > 1)

    @property
    def a_check_changes_the_terms(self) -> bool:
        """Whether any sensitivity check may fit other predictors than the reported model has."""
        names = ("full", "selected", "neighbour", "without", "analysis")
        tried = any(self.r["safeguard_trials"].get(name, {}).get("columns") for name in ("trends", "gaps"))
        return tried or any(check["name"] in names for check in self.r["checks"])

    @property
    def a_check_changes_the_rows(self) -> bool:
        """Whether any check uses other rows, and so is allowed the shift that chance alone would give."""
        missing = self.r["gaps"]
        return bool(self.check("top_five") or self.check("all_rows") or (missing and missing["imputations"]))

    def unclear(self, effects: list[Record]) -> list[Record]:
        """Return the effects that have an interval, and no clear direction."""
        return [each for each in effects if each["value"]["direction"] == 0 and each["value"]["std_error"]]

    def moved(self, check: Record) -> list[tuple[Record, Record]]:
        """Return (as reported, as re-estimated) for each effect that a sensitivity check shifts materially."""
        effects = self.r["answer"]["effects"]
        return [(effects[each["effect"]], each) for each in check["effects"] if each["verdict"] in ("moves", "changes")]

    def _check_row(self, check: Record, numbers: list[str], remarks: str) -> list[str]:
        """Return a row of the table of checks: the check's name, these numbers, its verdict and these remarks."""
        return [self.parts.check_name(check), *numbers, self.parts.verdict_of(check), remarks]
