"""The view of the effect, or of the prediction error, in each level of a `by` column."""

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
        entries = [
            (name, level, index) for name, level in self.r["by"][column].items() for index in range(len(self.compared))
        ]
        values = [level["effects"][index] if level["effects"] else None for _, level, index in entries]
        rows = []
        for (name, level, index), cells in zip(entries, self._estimate_cells(values), strict=True):
            counts = [fixed(level["n"]), *(fixed(level["arms"][arm]) for arm in self.counted_arms)]
            heading = [name, *counts] if index == 0 else [""] * (1 + len(counts))
            rows.append(
                [*heading, self.compared[index], *([self.withheld, "", "", ""] if level["withheld"] else cells)]
            )
        return rows

    def error_rows(self, levels: Record, whole: Record | None = None) -> TableRows:
        """Return a table row for each level: size, RMSE, bias and coverage. Then one for `whole`."""
        finest = smallest(level["rmse"] for level in levels.values())
        rows = []
        for name, level in [*levels.items(), *([(self.words["cells"]["all"], whole)] if whole else [])]:
            coverage = "" if level["coverage"] is None else percent(level["coverage"])
            numbers = [like(level["rmse"], finest), like(level["bias"], finest), coverage]
            rows.append([name, fixed(level["n"]), *([self.withheld, "", ""] if level["withheld"] else numbers)])
        return rows

    def ratio_rows(self, levels: Record, whole: Record) -> TableRows:
        """Return a table row for each level, and then for `whole`: its size and its ratio study."""
        rows = []
        for name, level in [*levels.items(), (self.words["cells"]["all"], whole)]:
            numbers = ["" if level[key] is None else fixed(level[key], n) for key, n in _RATIO_DECIMALS.items()]
            rows.append([name, fixed(level["n"]), *([self.withheld, "", ""] if level["withheld"] else numbers)])
        return rows
