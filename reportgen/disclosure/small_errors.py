"""Finding the robust standard errors in the results that rest on a small group's residuals alone.

Such an error is the spread of the group's rows, and the estimate is their mean. With two rows, that gives them both.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from reportgen.disclosure.traversal import walk
from reportgen.results.analysis import Analysis
from reportgen.results.answer import CheckedEffect, Comparison, Curve, Effect
from reportgen.results.comparisons import NestedModel
from reportgen.results.models import Coefficient, Model
from reportgen.results.privacy import KeyPath, RowFacts


def errors_of_small_groups(analysis: Analysis, facts: RowFacts) -> tuple[set[KeyPath], tuple[str, ...]]:
    """Return the paths in results.json of robust errors, intervals and tests that rest on a group of very few rows.

    The second value names the columns that define those groups.
    """
    small: dict[str, set[str | None]] = {}
    for group in facts.small_groups:
        for name, level in group.items():
            small.setdefault(name, set()).add(level)
    # Classical errors pool the residuals of all the rows. With them, only one check has robust errors.
    robust = any(model and model.standard_errors not in (None, "classical") for model in vars(analysis.models).values())
    within = (
        [()] if robust else [("checks", str(at)) for at, each in enumerate(analysis.checks) if each.name == "robust"]
    )
    paths = _SmallLevels(analysis, small).paths() if small else ()
    found = {path for path in paths if any(path[: len(start)] == start for start in within)}
    return found, tuple(small) if found else ()


@dataclass(frozen=True)
class _SmallLevels:
    """A search of the results for the numbers that rest on a level with under `min_group` rows."""

    analysis: Analysis
    levels: dict[str, set[str | None]]  # by column, the levels that some small group has

    def paths(self) -> Iterator[KeyPath]:
        """Yield the path in results.json of each coefficient, effect, curve and test that involves such a level."""
        terms = [name for name, own in self.analysis.layout.terms.items() if any(p.column in self.levels for p in own)]
        for path, node in walk(self.analysis):
            if self._rests_on_a_small_group(node, path[-1] if path else ""):
                yield path
            elif isinstance(node, Model) and (own := set(terms) & set(node.terms)):
                yield from [(*path, "f_test"), *((*path, "term_tests", term) for term in own), ("findings",)]
            elif isinstance(node, Effect):
                is_small = self._compares_a_small_group(node.comparison)
                tests = [name for name in vars(node) if name.endswith("p_value")]  # some are of all the column's levels
                names = [*tests, "value"] if is_small else tests if node.comparison.name in self.levels else []
                yield from ((*path, name) for name in names)
            elif isinstance(node, NestedModel):
                yield from ((*path, "effects", str(at)) for at in self._effects)
        if self.analysis.anova and self.analysis.anova.by_wald:
            yield from (("anova", "terms", term, name) for term in terms for name in ("statistic", "p_value"))

    def _rests_on_a_small_group(self, node: Any, name: str) -> bool:
        """Return whether a coefficient called `name`, a check's effect or a curve involves a small group."""
        if isinstance(node, Coefficient):
            return self._is_in_coefficient(name)
        if isinstance(node, CheckedEffect):
            return node.effect in self._effects
        return isinstance(node, Curve) and (node.column in self.levels or node.by in self.levels)

    @cached_property
    def _effects(self) -> set[int]:
        """The indices in `Answer.effects` of the comparisons that involve a group of under `min_group` rows."""
        effects = enumerate(self.analysis.answer.effects)
        return {at for at, effect in effects if self._compares_a_small_group(effect.comparison)}

    @cached_property
    def _references(self) -> set[str]:
        """The columns whose every comparison involves a tiny group: the reference level, or the non-zero rows."""
        return {name for name, own in self.levels.items() if self.analysis.columns[name].reference in own}

    def _is_small(self, column: str, *levels: Any) -> bool:
        return column in self._references or not self.levels.get(column, set()).isdisjoint(levels)

    def _is_in_coefficient(self, name: str) -> bool:
        """Return whether the coefficient of this name compares a small group with other rows."""
        layout = self.analysis.layout
        pieces = (layout if name in layout.coefficients else self.analysis.nested_layout or layout).coefficients[name]
        if not pieces:  # the intercept is the mean at the references. Of a 0/1 column, the zeros may be the few
            columns = [self.analysis.columns[name] for name in self._references]
            return any(each.reference or (each.zero_one and (each.mean or 0) > 0.5) for each in columns)
        return any(self._is_small(piece.column, piece.level) for piece in pieces)

    def _compares_a_small_group(self, comparison: Comparison) -> bool:
        """Return whether a small group is on either side of this comparison."""
        if comparison.kind == "coefficient":
            return self._is_in_coefficient(comparison.name)
        return self._is_small(comparison.name, comparison.start, comparison.end)
