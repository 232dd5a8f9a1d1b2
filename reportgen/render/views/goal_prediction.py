"""The view of page one under `goal: prediction`."""

from reportgen.render.numbers import digits, percent
from reportgen.render.views.base import Record, TableRows
from reportgen.render.views.summary import SummaryView
from reportgen.results.thresholds import SMALL_HOLDOUT

_ABOUT_INTERVALS = {"holdout_low_coverage", "low_coverage", "uneven_spread"}
_SHORT_COVERAGE = 0.03  # how far a level's coverage must fall below the confidence level to be named


class PredictionView(SummaryView):
    @property
    def numeric_predictors(self) -> list[Record]:
        """The summaries of the final model's numeric columns, other than those of 0 and 1."""
        columns = (self.r["columns"][name] for name in self.columns_in(self.final["terms"]))
        return [column for column in columns if column["type"] == "numeric" and not column["zero_one"]]

    @property
    def fails_to_beat_guessing(self) -> bool:
        return self.has_finding("no_better_than_mean") or self.has_finding("no_better_than_naive")

    @property
    def holdout_leads(self) -> bool:
        """Whether page one opens with the holdout's error, as it does unless it has few rows or a 0/1 response."""
        holdout = self.r["holdout"]
        if not (holdout and self.r["validation"] and self.final["terms"]) or holdout["withheld"]:
            return False
        return bool(holdout["n"] >= SMALL_HOLDOUT and holdout["brier"] is None)

    @property
    def doubts_only_the_intervals(self) -> bool:
        return bool(self.doubts) and self.doubts <= _ABOUT_INTERVALS

    @property
    def least_covered(self) -> tuple[str, str, float] | None:
        """The column, name and coverage of the `by` level whose intervals fell furthest short, if any did."""
        short = [
            (column, name, level["coverage"])
            for column, levels in (self.r["holdout_by"] or self.r["by"]).items()
            for name, level in levels.items()
            if level["coverage"] is not None and level["coverage"] < self.spec["confidence"] - _SHORT_COVERAGE
        ]
        return min(short, key=lambda level: level[2], default=None)

    @property
    def full_predicts_better(self) -> bool:
        """Whether the full model's validated error is more than 2% below the final model's."""
        errors = self.r["validation"] and self.r["validation"]["in_units"]
        return bool(errors and errors["full"] is not None and errors["full"] < 0.98 * errors["final"])

    def ranked_errors(self, by: Record, column: str) -> list[tuple[str, float]]:
        """Return the name and RMSE of each level of a `by` column, least first, if two or more can be shown."""
        shown = [(name, each["rmse"]) for name, each in by.get(column, {}).items() if each["rmse"] is not None]
        return sorted(shown, key=lambda level: level[1]) if len(shown) > 1 else []

    def reported_loss(self, field: str) -> str:
        """Format the final model's cross-validated RMSE if `field` is "error", or its mean deviance if "deviance"."""
        return digits(self.r["validation"]["in_units" if field == "error" else field]["final"])

    def check_loss(self, check: Record, field: str) -> str:
        """Format a check's "error" or "deviance", with fewer digits if it was rounded for privacy."""
        return digits(check[field], 2 if self.is_rounded(check) else 3)

    def check_rows(self, reported: str, field: str) -> TableRows:
        """Return the table of sensitivity checks: the validated loss as reported, and then under each check."""
        rows = [[reported, self.reported_loss(field), "", "", ""]] if self.r["validation"] else []
        for check in self.r["checks"]:
            numbers = [self.check_loss(check, field), percent(check["shift"])]
            rows.append(self._check_row(check, numbers, self.parts.reselection(check)))
        return rows
