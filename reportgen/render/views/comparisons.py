"""What the tables of arms, levels and nested models share."""

from collections.abc import Iterable, Sequence

from reportgen.render.numbers import fixed, p_value, resolution, rounded
from reportgen.render.views.base import Record, SectionView, TableRows

SHOWN = ("shown", "shown_low", "shown_high")


def has_comparisons(results: Record, spec: Record) -> bool:
    return bool(results.get("arms") or spec["by"] or spec["nested_models"])


def smallest(uncertainties: Iterable[float | None]) -> float | None:
    """A column has one format, which is that of its most precise entry."""
    return min(filter(None, uncertainties), default=None)


class ComparisonsView(SectionView):
    @property
    def withheld(self) -> str:
        return str(self.words["cells"]["withheld"])

    def _estimate_cells(self, values: Sequence[Record | None]) -> TableRows:
        """For each: the difference, its interval and its p-value."""
        overall = [effect["value"] for effect in self.r["answer"]["effects"]]
        finest = smallest(resolution(value) for value in (*values, *overall) if value)
        return [
            [*(rounded(value[key], finest) for key in SHOWN), p_value(value["p_value"])] if value else [fixed(None)] * 4
            for value in values
        ]

    @property
    def compared(self) -> list[str]:
        """The answer's comparisons, named only where there are several."""
        names = self.names.comparisons(effect["comparison"] for effect in self.r["answer"]["effects"])
        return names if len(names) > 1 else [""] * len(names)
