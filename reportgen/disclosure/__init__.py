"""Statistical disclosure control, which rounds or withholds what would reveal a row's data in the files for a client.

The stages compute exact results, and state facts about single rows and small groups (`RowFacts`). `disclose` turns both
into the client's results, and every table, figure and document is made from those alone. It works on the whole tree of
results, so a field that is added later is rounded with the fit that it belongs to, and a `RowId` is found wherever it
is. docs/privacy.md states the rule for users.

Verdicts and findings are decided before this, on exact values. `report.row_values` turns all of it off, but for the
withholding of small groups.
"""

import math
from dataclasses import fields, replace
from typing import Any

import numpy as np

from reportgen.arrays import Floats
from reportgen.disclosure.fits import Precision, round_imputation_model, round_predictor
from reportgen.disclosure.naming import without_names
from reportgen.disclosure.rounding import to_tenth_of, two_digits, widen
from reportgen.disclosure.small_errors import errors_of_small_groups
from reportgen.disclosure.small_groups import without_small_groups
from reportgen.disclosure.traversal import rewrite, walk
from reportgen.results.analysis import Analysis
from reportgen.results.comparisons import ArmSummary
from reportgen.results.data import ColumnSummary
from reportgen.results.diagnostics import Diagnostics
from reportgen.results.predictor import Geometry, Predictor
from reportgen.results.privacy import DOMINANT_SHARE, REVEALING_LEVERAGE, KeyPath, RoundingReason, RowFacts
from reportgen.results.rows import RowData
from reportgen.results.selection import Validation
from reportgen.spec.report import Report

# These fields of the results describe the data or the design. Every other is rounded whenever the final model is,
# except those in _OWN_FITS, which hold fits of their own.
_DESCRIPTIVE = (
    *("format", "goal", "final", "reading", "rows", "size", "columns", "arms", "layout", "nested_layout"),
    *("safeguards", "safeguard_patch", "survey"),
)
_OWN_FITS = ("models", "nested_models", "checks", "privacy")
# In a smaller holdout, one error can dominate the others by chance.
_ROWS_FOR_DOMINANT_ERROR = 20


def disclose(analysis: Analysis, facts: RowFacts, report: Report) -> Analysis:
    """Return the results as a client may see them: rounded or withheld wherever they would reveal a row's data."""
    analysis = without_small_groups(analysis, facts, report.min_group)
    reasons = _beside_withheld(analysis)
    if not report.row_values:
        analysis = _round_small_groups_errors(without_names(analysis, facts), facts)
        analysis = _round_single_rows(analysis, facts, report.min_group)
        reasons = _reasons_to_round(analysis, facts, report.min_group) | reasons
        analysis = replace(analysis, privacy=replace(analysis.privacy, dominated_columns=_dominated(facts)))
    if not reasons:
        return analysis
    rounded = {".".join(path): reason for path, reason in reasons.items()}
    analysis = replace(analysis, privacy=replace(analysis.privacy, rounded=rounded))

    def rule(node: Any, path: KeyPath) -> Any:
        return _precision(analysis, facts, reasons[path]).applied_to(node) if path in reasons else None

    return rewrite(analysis, rule)


def disclose_predictor(predictor: Predictor, public: Analysis, facts: RowFacts, report: Report) -> Predictor:
    """Return the contents of model.json, rounded for privacy as the final model is in the client's results `public`."""
    if report.row_values:
        return predictor
    if reason := public.privacy.rounded.get(f"models.{public.final}"):
        # Unlike the results' intercept, this one is rounded by its error given the slopes, which is never robust.
        precision = replace(_precision(public, facts, reason), least_error=facts.residual_size)
        predictor = round_predictor(predictor, precision, facts.sigma, public.rows.used)
    columns = tuple(public.columns.get(column.name, column) for column in predictor.columns)
    imputer = predictor.gaps and round_imputation_model(predictor.gaps, public.privacy.dominated_columns)
    return replace(rewrite(predictor, _single_row_rule), columns=columns, gaps=imputer)


def disclose_columns(columns: dict[str, ColumnSummary], report: Report) -> dict[str, ColumnSummary]:
    """Return the columns' summaries with ranges rounded outwards, since a minimum or a maximum is someone's value."""
    return columns if report.row_values else rewrite(columns, _single_row_rule)


def disclose_figure_data(rows: RowData, public: Analysis, facts: RowFacts, report: Report) -> RowData:
    """Return the figures' data, with the values that could reveal a row rounded or removed.

    Figures put single rows on a grid and round their axes, but draw a bar or a group's average exactly.
    """
    if public.holdout and public.holdout.withheld:
        rows = replace(rows, holdout=None)
    if report.row_values:
        return rows
    if "collinearity" in public.privacy.rounded:
        rows = replace(rows, correlations=(rows.correlations[0], rows.correlations[1].round(2)))
    residuals, dominated = rows.residuals, public.privacy.dominated_columns
    if residuals:
        panels = tuple(
            replace(panel, positions=_two_digits(panel.positions)) if panel.column in dominated else panel
            for panel in residuals.panels
        )
        residuals = replace(residuals, largest_cooks=_two_digits(residuals.largest_cooks), panels=panels)
        if (binned := residuals.binned) and f"models.{public.final}" in public.privacy.rounded:
            residuals = replace(residuals, binned=type(binned)(*map(_two_digits, vars(binned).values())))
    return replace(rows, residuals=residuals, unnamed=facts.exposed)


def _two_digits(values: Floats) -> Floats:
    return np.array([two_digits(value) for value in values])


def _dominated(facts: RowFacts) -> tuple[str, ...]:
    """Return the names of the columns in which one row makes up most of the sum of squares."""
    return tuple(name for name, share in facts.shares.items() if share > DOMINANT_SHARE)


def _beside_withheld(analysis: Analysis) -> dict[KeyPath, RoundingReason]:
    """Return the paths of the subgroup tests and nested models to round, since they would reveal a withheld group."""
    tests = [name for name in analysis.by_tests if any(level.withheld for level in analysis.by[name].values())]
    models = [name for name, model in analysis.nested_models.items() if model.withheld]
    paths = [*(("by_tests", name) for name in tests), *(("nested_models", name) for name in models)]
    return dict.fromkeys(paths, "small_group")


def _reasons_to_round(analysis: Analysis, facts: RowFacts, min_group: int) -> dict[KeyPath, RoundingReason]:
    """Return the path in results.json of each entry that must be rounded to protect a row's data, with the reason.

    Where several reasons apply, the last in the list below is given.
    """
    fits = {path: node for path, node in walk(analysis) if hasattr(node, "n") and hasattr(node, "r2")}
    nearby = _nearby_fits(fits, analysis, min_group)

    def with_followers(paths: list[KeyPath]) -> list[KeyPath]:
        """Return these fits' paths in results.json, plus those of the entries that are computed from the fits."""
        names = []
        if ("models", "full") in paths:  # the search and the checks fit other subsets of its terms
            names = ["selection"]
        if ("models", analysis.final) in paths:
            names = [each.name for each in fields(analysis) if each.name not in _DESCRIPTIVE + _OWN_FITS]
        checks = [path for path in fits if path[0] == "checks" and names]
        return [*paths, *checks, *((name,) for name in names if getattr(analysis, name))]

    dominated = with_followers([path for path, fit in fits.items() if _has_dominant_value(fit, analysis, facts)])
    # A refit without the dominant row, however rounded, would give that row's pull on exact estimates.
    refitted = ("models", "refit") in nearby and analysis.layout.response.column in _dominated(facts)
    # The reported effect compares two treatment arms, so with few other terms it reveals a small arm's mean.
    small_arm = any(0 < arm.n < min_group for arm in analysis.arms.values())
    revealing = [path for path, leverage in facts.leverages.items() if leverage > REVEALING_LEVERAGE]
    reasons: list[tuple[RoundingReason, list[KeyPath]]] = [
        ("dominant", [*_dominated_errors(analysis, facts), *dominated]),
        ("small_group", with_followers(list(fits)) if small_arm else []),
        ("nearby_fit", [*nearby, *(dominated if refitted else [])]),
        ("nearby_analysis", with_followers(list(fits)) if _is_near_another(analysis, facts, min_group) else []),
        ("leverage", with_followers(revealing)),
    ]
    return {path: reason for reason, paths in reasons for path in paths}


def _has_dominant_value(fit: Any, analysis: Analysis, facts: RowFacts) -> bool:
    """Return whether the fit uses a column whose variance is mostly due to one row, with no log or root to tame it."""
    terms = analysis.layout.terms | (analysis.nested_layout or analysis.layout).terms
    pieces = [analysis.layout.response, *(piece for term in getattr(fit, "terms", ()) for piece in terms[term])]
    return any(facts.shares.get(piece.column, 0) > DOMINANT_SHARE and not piece.transform for piece in pieces)


def _dominated_errors(analysis: Analysis, facts: RowFacts) -> list[KeyPath]:
    """Return the paths in results.json of the measures of prediction error that are mostly due to one row.

    They are in the response's units, so a log does not tame them.
    """
    names, holdout = [], analysis.holdout
    if analysis.layout.response.column in _dominated(facts):
        names += ["validation", "forecast", *([] if analysis.layout.focus else ["by"])]
    if holdout and holdout.n >= _ROWS_FOR_DOMINANT_ERROR and holdout.effective_rows == 1:
        names += ["holdout", "holdout_by"]
    checks = [
        ("checks", str(at)) for at, each in enumerate(analysis.checks) if "validation" in names and each.error > 0
    ]
    return [*checks, *((name,) for name in names if getattr(analysis, name))]


def _nearby_fits(fits: dict[KeyPath, Any], analysis: Analysis, min_group: int) -> list[KeyPath]:
    """Return the paths of the fits to round because their rows differ by only a few from another fit's.

    The difference in two fits' coefficients reveals sums over those few rows (a differencing attack). Two fits differ
    by at least the difference in their sizes, and by just that where one holds the other's rows. Fits on the main
    analysis's rows stay exact, so it is the other of such a pair that is rounded.
    """

    def is_near(fit: Any) -> bool:
        solvable = _solvable_rows(fit, analysis, min_group)
        apart = [abs(fit.n - other.n) for other in fits.values()]
        return any(0 < rows < min_group for rows in apart) or abs(fit.n - analysis.rows.used) <= solvable

    near = {fit.n for fit in fits.values() if fit.n != analysis.rows.used and is_near(fit)}
    return [path for path, fit in fits.items() if fit.n in near]


def _solvable_rows(fit: Any, analysis: Analysis, min_group: int) -> int:
    """Return the most rows whose values a reader could solve for, by comparing fits with and without them.

    Each estimate is one equation in those rows. With only categorical predictors, it involves just one group's rows.
    """
    pieces = (piece for term in analysis.final_model.terms for piece in analysis.layout.terms[term])
    only_groups = all(analysis.columns[piece.column].groups for piece in pieces)
    estimates = len(getattr(fit, "coefficients", None) or getattr(fit, "effects", ()))
    return estimates * (min_group if only_groups and estimates > 1 else 1) if min_group > 1 else 0


def _is_near_another(analysis: Analysis, facts: RowFacts, min_group: int) -> bool:
    """Return whether an earlier analysis of this response differs by so few rows that comparing would reveal them."""
    model = analysis.models.full or analysis.final_model
    few = max(min_group - 1, _solvable_rows(model, analysis, min_group))
    return any(same_response and 0 < rows <= few for rows, same_response in facts.other_analyses)


def _precision(analysis: Analysis, facts: RowFacts, reason: RoundingReason) -> Precision:
    """Return the rules for rounding a part of the results that must be rounded for this reason."""
    # A step of n/50 in AIC is one of 2% in the sum of squares.
    step = max(1, analysis.rows.used / 50) if reason == "dominant" or _dominated(facts) else 1
    # A row of huge weight shrinks the error of its own fitted value, unless the errors allow for its leverage.
    shrunk = reason == "leverage" and analysis.final_model.standard_errors not in ("hc3", "cr2")
    return Precision(reason != "dominant", step, facts.residual_size if shrunk else 0.0)


def _round_small_groups_errors(analysis: Analysis, facts: RowFacts) -> Analysis:
    """Return the results with each robust standard error that rests on a small group rounded up."""
    paths, columns = errors_of_small_groups(analysis, facts)
    if not paths:
        return analysis
    precision = Precision(rounds_estimates=False)
    analysis = replace(analysis, privacy=replace(analysis.privacy, errors_rounded_up=columns))
    return rewrite(analysis, lambda node, path: precision.applied_to(node, path[-1]) if path in paths else None)


def _round_single_rows(analysis: Analysis, facts: RowFacts, min_group: int) -> Analysis:
    """Round the numbers that belong to one row, and the summaries of a column that one row dominates."""
    # Whatever their responses, two analyses' means of a column give its sum over the rows between them.
    is_near = any(0 < rows < min_group for rows, _ in facts.other_analyses)
    dominated = (
        tuple(analysis.columns) if is_near or _is_near_another(analysis, facts, min_group) else _dominated(facts)
    )

    def summaries(node: Any, path: KeyPath) -> Any:
        if isinstance(node, ColumnSummary | ArmSummary) and path[-1] in dominated and node.sd and node.mean is not None:
            n = node.n if isinstance(node, ArmSummary) else analysis.rows.used
            if isinstance(node, ArmSummary):
                node = replace(
                    node, standardised=tuple(to_tenth_of(each, 2 / math.sqrt(n)) for each in node.standardised)
                )
            return replace(node, mean=to_tenth_of(node.mean, node.sd / math.sqrt(n or 1)), sd=two_digits(node.sd))
        return None

    return rewrite(rewrite(analysis, summaries) if dominated else analysis, _single_row_rule)


def _single_row_rule(node: Any, path: KeyPath) -> Any:
    """Return a record with its numbers that belong to one row, such as a maximum, rounded. None means it has none."""
    if isinstance(node, ColumnSummary) and node.minimum is not None and node.maximum is not None:
        minimum, maximum = widen(node.minimum, node.maximum)
        return replace(node, minimum=minimum, maximum=maximum)
    if isinstance(node, Diagnostics):
        flagged = Precision().applied_to(node.flagged)
        return replace(node, flagged=flagged, largest_cooks_distance=two_digits(node.largest_cooks_distance))
    if isinstance(node, Validation):  # with up to 100 rows, the worst 1% is a single row
        return replace(node, worst_share=two_digits(node.worst_share))
    if isinstance(node, Geometry):  # upwards, so that no fitted row counts as far from the data
        return replace(node, reach=two_digits(node.reach, math.ceil))
    return None
