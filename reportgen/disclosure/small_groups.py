"""Cell suppression in tables by group: a small group shows only its count, and no subtraction gives its values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from reportgen.disclosure.overlaps import Table, withheld_for_overlaps
from reportgen.results.analysis import Analysis
from reportgen.results.comparisons import AdjustedMean, Arm, ArmSummary, LevelEffect, LevelError, NestedModel
from reportgen.results.data import ColumnSummary
from reportgen.results.event_study import EventStudy, PeriodEffect
from reportgen.results.holdout import HoldoutScore
from reportgen.results.models import Piece
from reportgen.results.privacy import RowFacts


def withheld_groups(sizes: Mapping[str, int], min_group: int, unlisted: int = 0) -> set[str]:
    """Return the groups to withhold: those under `min_group` rows, and the next smallest until they total as many.

    This is complementary suppression: the whole less the groups shown gives the withheld ones together. `unlisted` rows
    count in the whole, and in no group.
    """
    withheld, rows = set(), unlisted
    for name in sorted(sizes, key=sizes.__getitem__):
        if sizes[name] < min_group or 0 < rows < min_group:
            withheld.add(name)
            rows += sizes[name]
    return withheld


def without_small_groups(analysis: Analysis, facts: RowFacts, min_group: int) -> Analysis:
    """Return the results with the statistics of each group of under `min_group` rows suppressed, except its count.

    The groups are treatment arms, subgroups (`by`), the levels in nested models, and the holdout.
    """
    described = _arms(analysis, min_group)
    arms = {level for level, arm in described.items() if arm.withheld}
    holdout, findings = analysis.holdout, analysis.findings
    if holdout and holdout.n < min_group:
        holdout = HoldoutScore(holdout.n, holdout.unscorable, holdout.beyond_horizon, withheld=True)
        findings = tuple(finding for finding in findings if not finding.code.startswith("holdout_"))
    return replace(
        analysis,
        arms=described,
        adjusted_means={k: AdjustedMean() if k in arms else mean for k, mean in analysis.adjusted_means.items()},
        pairs={name: pair for name, pair in analysis.pairs.items() if arms.isdisjoint((pair.start, pair.end))},
        by=_by_columns(analysis.by, facts.crossed.get("by", []), min_group),
        event_study=analysis.event_study and _event_study(analysis.event_study, min_group),
        holdout=holdout,
        holdout_by=_by_columns(
            analysis.holdout_by, facts.crossed.get("holdout_by", []), min_group, holdout.n if holdout else 0
        ),
        findings=findings,
        nested_models={name: _nested(model, analysis, min_group) for name, model in analysis.nested_models.items()},
    )


def _event_study(study: EventStudy, min_group: int) -> EventStudy:
    """Return the event study without the periods of few units. Those from the start on average to the answer."""
    small = withheld_groups({time: each.units for time, each in study.effects.items() if int(time) >= 0}, min_group)
    effects = {
        time: PeriodEffect.count_alone(each.units) if time in small or each.units < min_group else each
        for time, each in study.effects.items()
    }
    return replace(study, effects=effects)


def _arms(analysis: Analysis, min_group: int) -> dict[str, Arm]:
    """Return the arms' descriptions, without the small arms' columns, or any column that few of an arm's rows have.

    Where missing values are imputed, few rows of a large arm may have a column, and some rows may be in no known arm.
    """
    arms = analysis.arms
    unlisted = analysis.rows.used - sum(arm.n for arm in arms.values())
    small = withheld_groups({level: arm.n for level, arm in arms.items()}, min_group, unlisted)
    sparse = {
        name: withheld_groups({level: arm.columns[name].n for level, arm in arms.items()}, min_group)
        for name in {name for arm in arms.values() for name in arm.columns}
    }

    def shown(name: str, column: ArmSummary) -> ArmSummary:
        is_reference_withheld = next(iter(arms)) in small | sparse[name]  # a difference from it would give it away
        return replace(column, standardised=()) if is_reference_withheld else column

    return {
        level: replace(
            arm,
            columns={
                name: shown(name, each) for name, each in arm.columns.items() if level not in small | sparse[name]
            },
            withheld=level in small,
        )
        for level, arm in arms.items()
    }


def _by_columns(
    by: Mapping[str, Mapping[str, LevelEffect | LevelError]],
    tables: Sequence[Table],
    min_group: int,
    n: int = 0,
) -> dict[str, dict[str, Any]]:
    """Return the results by subgroup, keeping only the count of any that is small or would reveal a few rows.

    `tables` cross-tabulate the subgroup columns. `n` is the total count, where some rows may be in no subgroup.
    """
    withheld = withheld_for_overlaps(
        tables, [{*_small_levels(levels, min_group, n)} for levels in by.values()], min_group
    )
    return {
        column: {name: _count_alone(level) if name in own else level for name, level in levels.items()}
        for (column, levels), own in zip(by.items(), withheld, strict=True)
    }


def _small_levels(levels: Mapping[str, LevelEffect | LevelError], min_group: int, n: int) -> set[str]:
    """Return the subgroups of one column to suppress. An effect counts as having the rows of its smallest arm.

    A level that has no estimate can neither reveal nor hide one.
    """
    sizes = {
        name: level.n if isinstance(level, LevelError) else level.fewest
        for name, level in levels.items()
        if isinstance(level, LevelError) or any(level.effects)
    }
    return withheld_groups(sizes, min_group, n - sum(level.n for level in levels.values()) if n else 0)


def _count_alone(level: LevelEffect | LevelError) -> LevelEffect | LevelError:
    """Return a subgroup's record with only its counts of rows, marked as withheld."""
    if isinstance(level, LevelError):
        return LevelError(level.n, withheld=True)
    return LevelEffect(level.n, level.arms, level.fewest, withheld=True)


def _nested(model: NestedModel, analysis: Analysis, min_group: int) -> NestedModel:
    """Return a nested model without the coefficients of its small levels, unless the model is reported anyway.

    With few other terms, a level's coefficient is its group's mean.
    """
    layout, reported = analysis.nested_layout, filter(None, (analysis.models.full, analysis.models.selected))
    if layout is None or any(set(model.terms) == set(each.terms) for each in reported):
        return model
    columns = {piece.column: analysis.columns[piece.column] for term in model.terms for piece in layout.terms[term]}
    small = {name: withheld_groups(_sizes(column, model.n), min_group) for name, column in columns.items()}
    references = {name for name, column in columns.items() if (column.reference or "0") in small[name]}

    def reveals(pieces: tuple[Piece, ...]) -> bool:
        if not pieces:  # the intercept
            return bool(references)
        return any(piece.column in references or piece.level in small[piece.column] for piece in pieces)

    withheld = tuple(name for name in model.coefficients if reveals(layout.coefficients[name]))
    has_focus = any(name in withheld for name, each in model.coefficients.items() if each.term == layout.focus)
    return replace(
        model,
        coefficients={name: each for name, each in model.coefficients.items() if name not in withheld},
        effects=() if has_focus else model.effects,
        withheld=withheld,
    )


def _sizes(column: ColumnSummary, n: int) -> dict[str, int]:
    """Return the number of rows at each level of a categorical or 0/1 column."""
    ones = column.ones(n) if column.zero_one else 0
    return dict(zip(column.groups, (n - ones, ones) if column.zero_one else column.counts, strict=True))
