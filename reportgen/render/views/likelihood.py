"""The view of what the section on the model adds for a binary or count response."""

from reportgen.render.numbers import like
from reportgen.render.tables.likelihood import ratios
from reportgen.render.views.base import SectionView, TableRows


class LikelihoodView(SectionView):
    @property
    def separated(self) -> list[str]:
        """The names of the shown models that have separation."""
        return [name for name, model in self.shown_models.items() if model["separated"]]

    def ratio_rows(self) -> TableRows:
        """Return a table row for each coefficient: its odds or rate ratio, and the ends of its interval."""
        found = {each["name"]: each for each in ratios(self.final)}
        rows = []
        for name in self.names.focus_first(found):
            ratio, low, high = (found[name][key] for key in ("ratio", "ci_low", "ci_high"))
            # Enough decimals to tell the ends apart, and to show the lower one.
            step = min(high - low, max(low, 1e-3), 0.1) if low and high else ratio and min(ratio, abs(ratio - 1), 0.1)
            rows.append([self.names.term(name), *(_ratio(each, step) for each in (ratio, low, high))])
        return rows


def _ratio(value: float | None, step: float | None) -> str:
    """Format a ratio to the precision of `step`. An extreme one, as from separation, is shown only as a bound."""
    if not value:
        return ""
    return ">10,000" if value > 1e4 else "<0.0001" if value < 1e-4 else like(value, step)
