"""Raises the errors that can be found once the columns' types and the used rows are known."""

from collections import Counter
from collections.abc import Collection

from reportgen.data.filtering.block_statistics import BlockStatistics
from reportgen.data.filtering.exclusions import listed
from reportgen.data.filtering.response import check_two_values
from reportgen.data.filtering.row_filter import RowFilter
from reportgen.data.inference.roles import options, row_rules
from reportgen.data.parsing.cells import Field
from reportgen.data.parsing.levels import MAX_LEVELS, canonical, why_doubtful, why_unusable
from reportgen.data.wording import leave_out, quote, some, some_quoted
from reportgen.errors import DataError, TooFewRowsError
from reportgen.spec.models import Spec


def check_types(row_filter: RowFilter) -> None:
    """Raise if the spec asks of a column what its type does not allow, such as the log of a factor."""
    spec = row_filter.spec
    for part in (part for term in row_filter.formula.terms for part in term.parts):
        if part.column in row_filter.factors and (part.transform or part.power > 1):
            problem = f"{part.name} needs numbers, but column {quote(part.column)} is categorical."
            raise spec.origin.error(("predictors",), f"{problem} Use the column as it is.")
        if part.transform and not part.is_spline and part.column in row_filter.plan.formats:
            problem = f"{part.name} needs amounts, but column {quote(part.column)} holds dates."
            raise spec.origin.error(("predictors",), f"{problem} Use the column as it is, or in a spline.")
    for name in row_filter.factors:
        if options(spec, name).center:
            problem = f"Column {quote(name)} is categorical, so it has no mean to subtract. Remove `center`."
            raise spec.origin.error(("columns", name, "center"), problem)
    for name in row_filter.numeric:
        if options(spec, name).reference is not None:
            problem = f"Column {quote(name)} is numeric. Add `type: categorical`, or remove `reference`."
            raise spec.origin.error(("columns", name, "reference"), problem)


def check_limits(row_filter: RowFilter, stats: BlockStatistics) -> None:
    """Raise if a column has too many levels. This runs after every block, so that the levels never outgrow memory."""
    for name in row_filter.factors:
        if len(stats.levels.get(name, ())) > MAX_LEVELS:
            raise DataError(_why_not_a_factor(name, stats.levels[name], declared=True))
    response = row_filter.formula.response.column
    if len(stats.levels.get(response, ())) > MAX_LEVELS:
        check_two_values(response, list(stats.levels[response]), row_filter.plan.decimal)


def check_rows(row_filter: RowFilter, stats: BlockStatistics, read: int) -> None:
    """Raise if the used rows cannot be modelled, or if the spec lists an id, value or level that no row has."""
    is_whole = not row_filter.spec.data.only  # otherwise `check_spellings` has seen the whole file
    if is_whole:
        _check_exclusions(row_filter.spec, stats)
    if not (used := stats.used):
        raise TooFewRowsError(_why_no_rows(row_filter.spec, stats, read))
    if stats.faults:
        raise DataError(
            "\n".join(
                f"{problem} in row{'s' * (fault.count > 1)} {some(fault.ids, fault.count)}. "
                f"{way_out}. `data.exclude` can leave rows out by their ids."
                for (problem, way_out), fault in stats.faults.items()
            )
        )
    response, factors = row_filter.formula.response.column, row_filter.factors
    if (profile := stats.profiles.get(response)) and profile.minimum == profile.maximum:
        raise DataError(
            f"The response {quote(response)} is {profile.minimum:g} in every used row ({used:,} of {read:,}), so there "
            "is nothing to explain. Check `response`, and what `data.exclude` and missing values remove."
        )
    _check_imputable(row_filter, stats)
    if is_whole:
        _check_recodes(row_filter, stats)
    doubts = (_why_not_a_factor(name, stats.levels[name], declared=name in row_filter.declared) for name in factors)
    if problems := list(filter(None, doubts)):
        raise DataError("\n".join(problems))
    for name in factors:
        check_level_order(row_filter.spec, row_filter.plan.column(name), stats.levels[name])


def check_spellings(row_filter: RowFilter, stats: BlockStatistics) -> None:
    """Raise if an exclusion or holdout rule or a `recode` names an id or value that no row has, as by a typo."""
    _check_exclusions(row_filter.spec, stats)
    _check_recodes(row_filter, stats)


def _check_imputable(row_filter: RowFilter, stats: BlockStatistics) -> None:
    """Raise if a predictor to be imputed has no observed value."""
    for name in row_filter.imputable:
        if not (name in stats.profiles or stats.levels.get(name)):
            raise DataError(
                f"No used row has a value of {quote(name)} to impute it from. Fill it, or {leave_out(name)}."
            )


def _check_recodes(row_filter: RowFilter, stats: BlockStatistics) -> None:
    """Raise if `recode` lists a level that no row has, since a misspelt level would silently stay unmerged."""
    for column in row_filter.plan.levels:
        if column.name in row_filter.coded and column.recode:
            typed = {text.strip() for name, text in stats.spellings if name == column.name}
            labels = {canonical(column.value_labels.get(text, text)) for text in typed}
            if absent := [old for old in column.recode if old not in typed | labels]:
                problem = f"No row has {some_quoted(absent)}. The column has {some_quoted(sorted(labels))}."
                raise row_filter.spec.origin.error(("columns", column.name, "recode"), f"{problem} Check the spelling.")


def check_level_order(spec: Spec, column: Field, found: Collection[str]) -> None:
    """Raise at a misspelt level under `levels`, which shows as one that no row has beside one that is not listed."""
    absent, unlisted = [each for each in column.order if each not in found], set(found).difference(column.order)
    if options(spec, column.name).levels and absent and unlisted and not spec.data.only:
        problem = f"No used row has {some_quoted(absent)}, and {some_quoted(sorted(unlisted))} is not listed."
        raise spec.origin.error(("columns", column.name, "levels"), f"{problem} Check the spelling.")


def _check_exclusions(spec: Spec, stats: BlockStatistics) -> None:
    """Raise if an exclusion or holdout rule lists an id or value that no row has."""
    for number, (place, rule) in enumerate(row_rules(spec).items()):
        key, items = listed(rule)
        if absent := [item for item in items if (number, item) not in stats.found]:
            column = spec.data.id if key == "ids" else rule.column
            where = f"in column {quote(column)}" if column else "as its number (without `data.id`, ids count from 1)"
            problem = f"No row has {some_quoted(absent)} {where}. Check the spelling, or take it off the list."
            raise spec.origin.error((*place, key), problem)


def _why_no_rows(spec: Spec, stats: BlockStatistics, read: int) -> str:
    """Return the message for data in which no row is left, with the number that each cause removed."""
    causes = []
    held = stats.excluded[len(spec.data.exclude)]
    if excluded := stats.excluded.total() - held:
        causes.append(f"`data.exclude` removes {excluded:,}")
    if held:
        causes.append(f"`holdout` takes {held:,}")
    if stats.incomplete:
        columns = some([f"{quote(name)} in {count:,}" for name, count in stats.missing.most_common() if count])
        causes.append(f"{stats.incomplete:,} lack a value ({columns})")
    if stats.weightless:
        causes.append(f"{stats.weightless:,} have a zero under `weights`")
    message = f"None of the {read:,} rows is left: {'; '.join(causes)}."
    if stats.incomplete:
        message += " Take the emptiest columns out of `predictors`, or add them to `ignore`."
    if stats.as_na.total():
        message += " If `NA` is a level, and not a missing value, set `data.missing: []`."
    return message


def _why_not_a_factor(name: str, counts: Counter[str], *, declared: bool) -> str:
    """Return a message if a categorical predictor looks like an id, free text, dates or mistyped levels, or else ""."""
    if reason := why_unusable(counts):
        return f"Column {quote(name)} {reason}. Name it under `data.id`, or {leave_out(name)}."
    if not declared and (doubt := why_doubtful(name, counts)):
        as_it_is = f"To take each value as a level, as it is spelled, set `columns.{name}.type: categorical`."
        return f"Column {quote(name)} {doubt[0]}. {doubt[1]}, or {leave_out(name)}. {as_it_is}"
    return ""
