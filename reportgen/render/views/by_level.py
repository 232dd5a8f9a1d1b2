"""The effect, or the error of prediction, in each level of a `by` column."""

from reportgen.render.numbers import fixed, like, percent
from reportgen.render.views.base import Record, TableRows
from reportgen.render.views.comparisons import ComparisonsView, smallest


class ByLevelView(ComparisonsView):
    @property
    def counted_arms(self) -> list[str]:
        """Two arms get a column of counts each."""
        return list(self.r["arms"]) if len(self.r["arms"]) == 2 else []

    def lacks_an_effect(self, column: str) -> bool:
        return any(
            not each or each["std_error"] is None
            for level in self.r["by"][column].values()
            for each in level["effects"]
        )

    def effect_rows(self, column: str) -> TableRows:
        entries = [
            (name, level, place) for name, level in self.r["by"][column].items() for place in range(len(self.compared))
        ]
        values = [level["effects"][place] if level["effects"] else None for _, level, place in entries]
        rows = []
        for (name, level, place), cells in zip(entries, self._estimate_cells(values), strict=True):
            counts = [fixed(level["n"]), *(fixed(level["arms"][arm]) for arm in self.counted_arms)]
            heading = [name, *counts] if place == 0 else [""] * (1 + len(counts))
            rows.append(
                [*heading, self.compared[place], *([self.withheld, "", "", ""] if level["withheld"] else cells)]
            )
        return rows

    def error_rows(self, levels: Record) -> TableRows:
        finest = smallest(level["rmse"] for level in levels.values())
        rows = []
        for name, level in levels.items():
            coverage = "" if level["coverage"] is None else percent(level["coverage"])
            numbers = [like(level["rmse"], finest), like(level["bias"], finest), coverage]
            rows.append([name, fixed(level["n"]), *([self.withheld, "", ""] if level["withheld"] else numbers)])
        return rows
