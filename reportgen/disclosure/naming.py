"""Removal of the ids of rows that the published files may not name."""

from dataclasses import replace
from math import nan
from typing import Any

from reportgen.disclosure.rounding import two_digits
from reportgen.disclosure.traversal import rewrite
from reportgen.families import LINEAR_PROBABILITY
from reportgen.results.analysis import Analysis
from reportgen.results.privacy import KeyPath, RowFacts, RowId


def without_names(analysis: Analysis, facts: RowFacts) -> Analysis:
    """Return the results with each row that may not be named removed from every list, along with its records.

    The counts beside the lists stay. With a binary response, a row's residual and influence tell its outcome. So rows
    are then named only for high leverage, which follows from the predictors and the coefficients.
    """
    exposed, diagnostics = {row.id for row in facts.exposed}, analysis.diagnostics
    hides_outcomes = analysis.layout.family in ("binomial", LINEAR_PROBABILITY)

    def may_name(id_: Any) -> bool:
        return not isinstance(id_, RowId) or not (hides_outcomes or id_ in exposed)

    def rule(node: Any, path: KeyPath) -> Any:
        if isinstance(node, tuple | list) and any(isinstance(getattr(each, "id", each), RowId) for each in node):
            return type(node)(each for each in node if may_name(getattr(each, "id", each)))
        return None if may_name(node) else ""

    public = rewrite(analysis, rule)
    if not (diagnostics and public.diagnostics):
        return public
    if hides_outcomes:
        # An incomplete list has rows that were kept for their residuals, and the file may be sorted by the outcome.
        ids = diagnostics.high_leverage if diagnostics.complete else [row.id for row in facts.most_leveraged]
        listed = tuple(sorted(set(ids) - exposed, key=_id_order))
        rows = sorted(facts.most_leveraged, key=lambda row: (-two_digits(row.leverage), _id_order(row.id)))
        rows = [replace(row, std_residual=nan, cooks_distance=nan) for row in rows if row.id not in exposed]
        public = replace(public, diagnostics=replace(public.diagnostics, high_leverage=listed, flagged=tuple(rows)))
    flagged = {*diagnostics.high_leverage, *diagnostics.outliers, *diagnostics.influential}
    privacy = replace(analysis.privacy, unnamed_rows=len(flagged & exposed), hides_outcomes=hides_outcomes)
    return replace(public, privacy=privacy)


def _id_order(id_: str) -> tuple[int, str]:
    """Return a sort key that puts row numbers in numeric order, and other ids by length and then as text."""
    return len(id_), id_
