"""The view of the effect, or of the prediction error, in each level of a `by` column."""

from collections.abc import Sequence

from reportgen.render.numbers import fixed, like, percent
from reportgen.render.views.base import Record, TableRows
from reportgen.render.views.comparisons import ComparisonsView, smallest

_RATIO_DECIMALS = {"median_ratio": 3, "cod": 1, "prd": 3}


class ByLevelView(ComparisonsView):
    @property
    def counted_arms(self) -> list[str]:
        """The arms that get a column of row counts in the table: both if there are two, and otherwise none."""
        return list(self.r["arms"]) if len(self.r["arms"]) == 2 else []

    def lacks_an_effect(self, column: str) -> bool:
        """Return whether some level of this `by` column lacks an estimate or its standard error."""
        return any(
            not each or each["std_error"] is None
            for level in self.r["by"][column].values()
            for each in level["effects"]
        )

    def effect_rows(self, column: str) -> TableRows:
        """Return a table row for each level and comparison: row counts, the effect, its interval and its p-value."""
        groups = []
        for name, level in self.r["by"][column].items():
            counts = [level["n"], *(level["arms"][arm] for arm in self.counted_arms)]
            groups.append(([self.names.level(column, name), *map(fixed, counts)], level["effects"]))
        return self._effect_rows(groups)

    def error_rows(self, column: str, levels: Record, whole: Record | None = None) -> TableRows:
        """Return a table row for each level: size, RMSE, bias and coverage. Then one for `whole`."""
        finest = smallest(level["rmse"] for level in levels.values())
        rows = []
        for name, level in [*levels.items(), *([(self.words["cells"]["all"], whole)] if whole else [])]:
            coverage = "" if level["coverage"] is None else percent(level["coverage"])
            numbers = [like(level["rmse"], finest), like(level["bias"], finest), coverage]
            rows.append(self._level_row(column, name, level, numbers))
        return rows

    def ratio_rows(self, column: str, levels: Record, whole: Record) -> TableRows:
        """Return a table row for each level, and then for `whole`: its size and its ratio study."""
        rows = []
        for name, level in [*levels.items(), (self.words["cells"]["all"], whole)]:
            numbers = ["" if level[key] is None else fixed(level[key], n) for key, n in _RATIO_DECIMALS.items()]
            rows.append(self._level_row(column, name, level, numbers))
        return rows

    def _level_row(self, column: str, name: str, level: Record, numbers: Sequence[str]) -> list[str]:
        shown = [self.withheld, "", ""] if level["withheld"] else numbers
        return [self.names.level(column, name), fixed(level["n"]), *shown]
