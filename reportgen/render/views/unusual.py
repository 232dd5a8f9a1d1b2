"""The view of the section on unusual rows."""

from reportgen.render.numbers import UNDEFINED, digits, exact, fixed, in_own_digits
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
                "" if withheld else _residual(row["std_residual"], in_full),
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
        """Return a table row for each coefficient, in the final model and in the refit without influential rows."""
        keys = ["estimate"] if self.final["penalty"] else ["estimate", "std_error"]
        return [
            [
                self.parts.term_per(name, self.slope_units.get(name)),
                *self._coefficient_cells(self.final, name, keys),
                *self._coefficient_cells(self.r["models"]["refit"], name, keys),
            ]
            for name in self.names.focus_first(self.final["coefficients"])
        ]


def _residual(value: float | None, in_full: bool) -> str:
    """Format a standardised residual. Unless it is given in full, it was rounded to two digits for privacy."""
    return fixed(value, 2) if in_full else in_own_digits(fixed(value, int(abs(value or 0) < 10)))


def _as_given(value: float | str) -> str:
    return value if isinstance(value, str) else exact(value)
