"""Fits a spec that was written for a whole file to the rows of `data.only`.

What those rows lack is passed over, and taken out of the spec, since the stored spec must say nothing of other rows.
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from reportgen.data.blocks import Parsed
from reportgen.data.filtering.block_statistics import BlockStatistics
from reportgen.data.filtering.checks import check_types
from reportgen.data.filtering.exclusions import listed
from reportgen.data.filtering.row_filter import RowFilter, gather_statistics
from reportgen.data.inference.roles import grouping_columns, row_rules
from reportgen.data.parsing.cells import Field
from reportgen.data.parsing.levels import canonical
from reportgen.data.readers.table import Table
from reportgen.errors import DataError, TooFewRowsError
from reportgen.spec.models import Column, Rule, Spec
from reportgen.terms import Formula, Term


def fit_to_population(table: Table, spec: Spec, listed: Formula, parsed: Parsed) -> tuple[Spec, Formula, list[str]]:
    """Adapt a spec and its formula (`listed`) to the parsed rows, which are those that `data.only` keeps.

    Return the spec without values that those rows lack, the formula without predictors that are constant in them, and
    the names of the grouping or time columns that are constant in them.
    """
    fixed = [name for name, values in spec.data.only.items() if len(values) == 1]
    keys = [column.name for role, column in grouping_columns(spec).items() if role != "fold"]
    if fixed_keys := [name for name in keys if name in fixed]:
        return spec, listed, fixed_keys
    listed = _without_terms_of(fixed, listed)
    row_filter = RowFilter.of(table, spec, listed, parsed.plan)
    check_types(row_filter)
    stats = gather_statistics(row_filter, parsed)
    if stats.used < (fewest := max(spec.report.min_group, 3)):
        problem = f"`data.only` leaves {stats.used:,} usable rows of {parsed.count:,}, and a report needs {fewest}."
        raise TooFewRowsError(f"{problem} Keep more rows, or leave out the columns with missing values.")
    listed = _without_terms_of(_constant_predictors(row_filter, stats), listed)
    values = Counter(name for name, _ in stats.key_values)
    return _without_absent_values(row_filter, stats), listed, [name for name in keys if values[name] == 1]


def _without_absent_values(row_filter: RowFilter, stats: BlockStatistics) -> Spec:
    """Return the spec without any id, value or level that does not occur in the rows that `data.only` keeps.

    This prunes the exclusion and holdout rules, and each column's `levels`, `recode` and `reference`.
    """
    spec = row_filter.spec
    rules = {key: _present(rule, number, stats, spec) for number, (key, rule) in enumerate(row_rules(spec).items())}
    holdout = rules.pop(("holdout",), spec.holdout)
    if spec.holdout and not holdout:
        raise TooFewRowsError("None of these rows is in the holdout. Widen its rule, or remove it.")
    columns = dict(spec.columns)
    for name, given in spec.columns.items():
        column = row_filter.plan.column(name)
        if name in spec.data.only:
            values = spec.data.only[name]
            cells = [old for old, new in given.recode.items() if new in values]
            columns[name] = _with_levels(given, column, stats.levels.get(name, values), cells)
        elif name in row_filter.coded:
            typed = {text.strip() for owner, text in stats.spellings if owner == name}
            cells = [*typed, *(column.value_labels.get(text, text) for text in typed)]
            columns[name] = _with_levels(given, column, stats.levels.get(name, ()), cells)
    data = spec.data.model_copy(update={"exclude": [rule for rule in rules.values() if rule]})
    return spec.model_copy(update={"data": data, "holdout": holdout, "columns": columns})


def _present(rule: Rule, number: int, stats: BlockStatistics, spec: Spec) -> Rule | None:
    """Return an exclusion rule without the ids or values that occur in no row, or None if it then matches nothing.

    `number` is the rule's index among the spec's exclusion and holdout rules.
    """
    key, items = listed(rule)
    if not key or (key != "ids" and spec.holdout and spec.holdout.path):  # a holdout file may have other values
        return rule
    if found := [item for item in items if (number, item) in stats.found]:
        return rule.model_copy(update={"in_" if key == "in" else key: found})
    return rule if key == "not_in" else None


def _with_levels(given: Column, column: Field, levels: Collection[str], cells: Collection[str]) -> Column:
    """Return a column's spec options, pruned to the `levels` and the raw values (`cells`) that the data have.

    `levels` prunes the options `levels` and `reference`, and `cells` prunes `recode`.
    """
    if given.type == "numeric":  # its `recode` is how the file is read
        return given
    present, typed = {level.casefold() for level in levels}, set(map(canonical, cells))

    def has(level: str) -> bool:
        return column.level(level.strip()).casefold() in present

    kept = given.model_copy(
        update={
            "levels": [level for level in given.levels if has(level)],
            "recode": {old: new for old, new in given.recode.items() if canonical(old.strip()) in typed},
            "reference": given.reference if given.reference is not None and has(given.reference) else None,
        }
    )
    return kept if kept.stated_type == given.stated_type else kept.model_copy(update={"type": given.stated_type})


def _constant_predictors(row_filter: RowFilter, stats: BlockStatistics) -> list[str]:
    """Return the predictor columns that have one value in all the used rows."""
    numbers = {name for name, profile in stats.profiles.items() if profile.minimum == profile.maximum}
    constant = numbers | {name for name, counts in stats.levels.items() if len(counts) == 1}
    return [name for name in row_filter.formula.predictor_columns if name in constant]


def _without_terms_of(columns: Collection[str], formula: Formula) -> Formula:
    """Return the formula without the terms that use these columns. The focus's columns stay, to be refused later."""
    dropped = set(columns).difference(formula.focus.columns if formula.focus else ())

    def others(terms: tuple[Term, ...]) -> tuple[Term, ...]:
        return tuple(term for term in terms if dropped.isdisjoint(term.columns))

    if not others(formula.terms):
        raise DataError("Every predictor has one value in these rows. List another, or take more rows.")
    nested = tuple((name, others(terms)) for name, terms in formula.nested)
    return replace(formula, terms=others(formula.terms), keep=others(formula.keep), nested=nested)


def without_keys(columns: Collection[str], spec: Spec) -> Spec:
    """Return the spec without these columns as its cluster, time, absorbed effects or subgroups."""
    dropped = {role for role, column in grouping_columns(spec).items() if column.name in columns}
    update: dict[str, Any] = {key: None for key in ("cluster", "time") if key in dropped}
    for key in ("absorb", "by"):
        update[key] = [name for name in getattr(spec, key) if name not in columns]
    if "cluster" in update and not update["absorb"] and spec.standard_errors in ("cr1", "cr2"):
        update["standard_errors"] = None
    return spec.with_keys("data", one_value=[*spec.data.one_value, *columns]).model_copy(update=update)
