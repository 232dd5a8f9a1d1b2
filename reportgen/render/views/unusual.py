"""The view of the section on unusual rows."""

from reportgen.render.numbers import UNDEFINED, coefficient, digits, exact, fixed, in_own_digits, like
from reportgen.render.views.base import Record, SectionView, TableRows


class UnusualView(SectionView):
    @property
    def flags_the_most_influential(self) -> bool:
        """Whether the table of flagged rows starts with the most influential row, and skips none for privacy."""
        privacy = self.r["privacy"]
        return self.lists_the_most_influential and not (privacy["unnamed_rows"] or privacy["hides_outcomes"])

    @property
    def lists_the_most_influential(self) -> bool:
        """Whether the row with the largest Cook's distance is among the flagged. It may pass no threshold."""
        found = self.r["diagnostics"]
        largest = max((row["cooks_distance"] or 0 for row in found["flagged"]), default=0)
        return bool(largest >= 0.95 * (found["largest_cooks_distance"] or 0))  # a flagged row's is rounded

    @property
    def has_rounded_checks(self) -> bool:
        """Whether a sensitivity check's numbers were rounded for privacy, so that the section needs a note on it.

        It is False if the refit without influential rows was rounded too, since that table's own note then says so.
        """
        rounded = self.r["privacy"]["rounded"]
        return "models.refit" not in rounded and bool(
            {"nearby_fit", "leverage"} & {reason for path, reason in rounded.items() if path.startswith("checks.")}
        )

    def flagged_rows(self) -> TableRows:
        """Return a table row for each flagged row: its id, leverage, residual, Cook's distance, and why it is odd."""
        in_full, withheld = self.spec["report"]["row_values"], self.r["privacy"]["hides_outcomes"]
        return [
            [
                row["id"],
                in_own_digits(digits(row["leverage"], 2)),
                "" if withheld else fixed(row["std_residual"], 2 if in_full else 1),
                "" if withheld else in_own_digits(digits(row["cooks_distance"], 3 if in_full else 2)),
                self._flags(row["flags"]),
                self._unusual_predictors(row),
            ]
            for row in self.r["diagnostics"]["flagged"]
        ]

    def _flags(self, flags: list[str]) -> str:
        told = [flag for flag in flags if flag != "high_leverage" or "lone" not in flags]  # leverage 1 is high
        return ", ".join(self.words["flags"][flag] for flag in told).capitalize()

    def _unusual_predictors(self, row: Record) -> str:
        if row["unusual_in"]:
            return ", ".join(self._oddity(each["column"], each["how"]) for each in row["unusual_in"])
        return str(self.words["cells"]["combination"]) if "high_leverage" in row["flags"] else UNDEFINED

    def _oddity(self, column: str, how: str) -> str:
        """Return a column's label with the way in which a row is unusual in it, as in "Age (high)"."""
        if self.r["columns"][column]["zero_one"] and how in ("high", "low"):
            how = self.words["cells"]["yes" if how == "high" else "no"]
        return f"{self.names.column(column)} ({how})"

    def data_rows(self, flagged: list[Record]) -> TableRows:
        """Return the flagged rows' data, transposed: a table row for each column of the data."""
        return [
            [self.names.with_unit(name), *(_as_given(row["data"][name]) for row in flagged)]
            for name in self.names.focus_first(flagged[0]["data"])
        ]

    def refit_rows(self) -> TableRows:
        """Return a table row for each coefficient, in the final model and in the refit without influential rows.

        A tiny slope is given per thousand or per million, as in the table of coefficients.
        """
        models = [(model, self.is_rounded(model)) for model in (self.final, self.r["models"]["refit"])]
        units = self.slope_units
        return [
            [
                self.parts.term_per(name, units.get(name)),
                *(
                    cell
                    for model, rounded in models
                    for cell in self._estimate(model, name, rounded, units.get(name, 1))
                ),
            ]
            for name in self.names.focus_first(self.final["coefficients"])
        ]

    def _estimate(self, model: Record, name: str, rounded: bool, units: int) -> list[str]:
        found = model["coefficients"].get(name)
        if self.final["penalty"]:
            return [digits(found["estimate"] if found else 0, 2 if rounded else 3)]
        if not found:
            return [self.words["cells"]["aliased"], ""]
        estimate, std_error = units * found["estimate"], found["std_error"] and units * found["std_error"]
        if rounded:
            return [in_own_digits(like(estimate, std_error or estimate)), in_own_digits(digits(std_error, 2))]
        return [coefficient(estimate, std_error), coefficient(std_error, std_error)]


def _as_given(value: float | str) -> str:
    return value if isinstance(value, str) else exact(value)
