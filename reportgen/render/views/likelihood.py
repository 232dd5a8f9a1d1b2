"""The view of what the section on the model adds for a binary or count response."""

import math

from reportgen.render.numbers import like
from reportgen.render.tables.likelihood import ratios
from reportgen.render.views.base import SectionView, TableRows

_NEARLY_ONE = 0.005  # a ratio whose log and standard error are both smaller is given for a larger step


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
            units = self._ratio_units(name)
            ratio, low, high = (
                found[name][key] and found[name][key] ** (units or 1) for key in ("ratio", "ci_low", "ci_high")
            )
            # Enough decimals to tell the ends apart, and to show the lower one.
            step = min(high - low, max(low, 1e-3), 0.1) if low and high else ratio and min(ratio, abs(ratio - 1), 0.1)
            rows.append([self.parts.term_per(name, units), *(_ratio(each, step) for each in (ratio, low, high))])
        return rows

    def _ratio_units(self, name: str) -> int | None:
        """Return the step, such as 1,000, for which a slope's ratio is given where one unit would print as 0.99998."""
        found, pieces = self.final["coefficients"][name], self.r["layout"]["coefficients"][name]
        size = max(abs(found["estimate"] or 0), found["std_error"] or 0)
        if not 0 < size < _NEARLY_ONE or all(piece["level"] is not None or piece["transform"] for piece in pieces):
            return None
        units = self.slope_units.get(name, 0)  # which the table of coefficients uses
        return units if _NEARLY_ONE <= units * size < 3 else 10 ** math.ceil(math.log10(4 * _NEARLY_ONE / size))


def _ratio(value: float | None, step: float | None) -> str:
    """Format a ratio to the precision of `step`. An extreme one, as from separation, is shown only as a bound."""
    if not value:
        return ""
    return ">10,000" if value > 1e4 else "<0.0001" if value < 1e-4 else like(value, step)
