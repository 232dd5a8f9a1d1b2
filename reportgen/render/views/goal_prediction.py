"""The view of page one under `goal: prediction`."""

from reportgen.render.numbers import digits, percent
from reportgen.render.views.base import Record, TableRows
from reportgen.render.views.summary import SummaryView


class PredictionView(SummaryView):
    @property
    def numeric_predictors(self) -> list[Record]:
        columns = (self.r["columns"][name] for name in self.columns_in(self.final["terms"]))
        return [column for column in columns if column["type"] == "numeric" and not column["zero_one"]]

    @property
    def fails_to_beat_guessing(self) -> bool:
        return self.has_finding("no_better_than_mean")

    @property
    def full_predicts_better(self) -> bool:
        """Whether the full model's validated error is more than 2% below the final model's."""
        errors = self.r["validation"] and self.r["validation"]["in_units"]
        return bool(errors and errors["full"] is not None and errors["full"] < 0.98 * errors["final"])

    def best_and_worst(self, by: Record, column: str) -> list[tuple[str, Record]]:
        """Return the (name, results) of a `by` column's levels of least and greatest RMSE, if two can be shown."""
        shown = [(name, each) for name, each in by.get(column, {}).items() if each["rmse"] is not None]
        shown.sort(key=lambda level: level[1]["rmse"])
        return [shown[0], shown[-1]] if len(shown) > 1 else []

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
