"""Which rows the handed-over files may name."""

from dataclasses import replace
from typing import Any

from reportgen.disclosure.traversal import KeyPath, rewrite
from reportgen.families import LINEAR_PROBABILITY
from reportgen.results.analysis import Analysis
from reportgen.results.privacy import RowFacts, RowId


def without_names(analysis: Analysis, facts: RowFacts) -> Analysis:
    """Take each row that may not be named out of every list, together with any record whose `id` it is.

    The counts beside the lists stay. For a yes or no, a row's residual and influence tell its outcome. So the only list
    that stays is that of high leverage, which follows from the predictors and the coefficients.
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
    if hides_outcomes and diagnostics.complete:  # an incomplete list has rows that were kept for their residuals
        # The file's own order may be that of the outcome.
        listed = sorted(set(diagnostics.high_leverage) - exposed, key=lambda id_: (len(id_), id_))
        public = replace(public, diagnostics=replace(public.diagnostics, high_leverage=tuple(listed)))
    flagged = {*diagnostics.high_leverage, *diagnostics.outliers, *diagnostics.influential}
    privacy = replace(analysis.privacy, unnamed_rows=len(flagged & exposed), hides_outcomes=hides_outcomes)
    return replace(public, privacy=privacy)
