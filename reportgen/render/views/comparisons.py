"""What the views of arms, `by` levels and nested models share."""

from collections.abc import Iterable, Sequence

from reportgen.render.numbers import common_resolution, fixed, p_value, rounded
from reportgen.render.views.base import Record, SectionView, TableRows

SHOWN = ("shown", "shown_low", "shown_high")


def has_comparisons(results: Record, spec: Record) -> bool:
    """Return whether the report has a section of comparisons: arms, `by` columns or nested models."""
    return bool(results.get("arms") or spec["by"] or spec["nested_models"])


def smallest(uncertainties: Iterable[float | None]) -> float | None:
    """Return the smallest nonzero uncertainty, or None. It sets the number format of a whole table column."""
    return min(filter(None, uncertainties), default=None)


class ComparisonsView(SectionView):
    @property
    def withheld(self) -> str:
        """The text of a cell whose number is withheld for privacy."""
        return str(self.words["cells"]["withheld"])

    def _estimate_cells(self, values: Sequence[Record | None]) -> TableRows:
        """Return four table cells for each estimate: the difference, the ends of its interval, and its p-value."""
        overall = [effect["value"] for effect in self.r["answer"]["effects"]]
        finest = common_resolution((*values, *overall))
        return [
            [*(rounded(value[key], finest) for key in SHOWN), p_value(value["p_value"])] if value else [fixed(None)] * 4
            for value in values
        ]

    def _effect_rows(self, groups: Sequence[tuple[list[str], Sequence[Record | None]]]) -> TableRows:
        """Return a table row for each group and comparison: the comparison's label, then `_estimate_cells`.

        A group is the cells that open its first row, and its estimates, of which a withheld group has none.
        """
        cells = iter(self._estimate_cells([value for _, values in groups for value in values]))
        withheld = [self.withheld, "", "", ""]
        return [
            [*([""] * len(opening) if index else opening), label, *(next(cells) if values else withheld)]
            for opening, values in groups
            for index, label in enumerate(self.compared)
        ]

    @property
    def compared(self) -> list[str]:
        """The label of each reported contrast, such as "Region: North". A sole contrast needs none, and gets ""."""
        names = self.names.comparisons(effect["comparison"] for effect in self.r["answer"]["effects"])
        return names if len(names) > 1 else [""] * len(names)
