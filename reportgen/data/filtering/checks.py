"""What stops a run once the columns' types and the rows are known."""

from collections import Counter

from reportgen.data.filtering.block_statistics import BlockStatistics
from reportgen.data.filtering.exclusions import listed
from reportgen.data.filtering.row_filter import RowFilter
from reportgen.data.inference.plan import options
from reportgen.data.parsing.levels import MAX_LEVELS, why_doubtful, why_inconsistent, why_unusable
from reportgen.data.wording import leave_out, quote, some, some_quoted
from reportgen.errors import DataError
from reportgen.spec.models import Spec

MAX_CLUSTERS = 1_000_000
MAX_FOLDS = 100


def check_types(row_filter: RowFilter) -> None:
    """What the spec asks of each column suits its type."""
    spec = row_filter.spec
    for part in (part for term in row_filter.formula.terms for part in term.parts):
        if part.column in row_filter.factors and (part.transform or part.power > 1):
            problem = f"{part.name} needs numbers, but column {quote(part.column)} is categorical."
            raise spec.origin.error(("predictors",), f"{problem} Use the column as it is.")
    for name in row_filter.factors:
        if options(spec, name).center:
            problem = f"Column {quote(name)} is categorical, so it has no mean to subtract. Remove `center`."
            raise spec.origin.error(("columns", name, "center"), problem)
    for name in row_filter.numeric:
        if options(spec, name).reference is not None:
            problem = f"Column {quote(name)} is numeric. Add `type: categorical`, or remove `reference`."
            raise spec.origin.error(("columns", name, "reference"), problem)


def check_limits(row_filter: RowFilter, stats: BlockStatistics) -> None:
    """Runs after every block, so that the levels never outgrow memory."""
    for name in row_filter.factors:
        if len(stats.levels.get(name, ())) > MAX_LEVELS:
            _check_factor(name, stats.levels[name], declared=True)
    for name, key, noun, limit in _groups(row_filter.spec):
        if len(stats.levels.get(name, ())) > limit:
            problem = f"Column {quote(name)} gives more than {limit:,} {noun}, which is the limit."
            raise row_filter.spec.origin.error(key, f"{problem} Name a column with fewer values.")


def check_rows(row_filter: RowFilter, stats: BlockStatistics, read: int, used: int) -> None:
    _check_exclusions(row_filter.spec, stats)
    if not used:
        raise DataError(_why_no_rows(stats, read))
    if stats.faults:
        raise DataError(
            "\n".join(
                f"{problem} in row{'s' * (fault.count > 1)} {some(fault.ids, fault.count)}. "
                f"{way_out}. `data.exclude` can leave rows out by their ids."
                for (problem, way_out), fault in stats.faults.items()
            )
        )
    response = row_filter.formula.response.column
    if (profile := stats.profiles[response]).minimum == profile.maximum:
        raise DataError(
            f"The response {quote(response)} is {profile.minimum:g} in every used row ({used:,} of {read:,}), so there "
            "is nothing to explain. Check `response`, and what `data.exclude` and missing values remove."
        )
    _check_factors(row_filter, stats)
    _check_groups(row_filter.spec, stats)


def _check_exclusions(spec: Spec, stats: BlockStatistics) -> None:
    for number, rule in enumerate(spec.data.exclude):
        key, items = listed(rule)
        if absent := [item for item in items if (number, item) not in stats.found]:
            column = spec.data.id if key == "ids" else rule.column
            where = f"in column {quote(column)}" if column else "as its number (without `data.id`, ids count from 1)"
            problem = f"No row has {some_quoted(absent)} {where}. Check the spelling, or take it off the list."
            raise spec.origin.error(("data", "exclude", number, key), problem)


def _why_no_rows(stats: BlockStatistics, read: int) -> str:
    causes = []
    if excluded := stats.excluded.total():
        causes.append(f"`data.exclude` removes {excluded:,}")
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


def _check_factors(row_filter: RowFilter, stats: BlockStatistics) -> None:
    problems = []
    for name in row_filter.factors:
        try:
            _check_factor(name, stats.levels[name], declared=name in row_filter.declared)
        except DataError as error:
            problems.append(str(error))
    if problems:
        raise DataError("\n".join(problems))


def _check_factor(name: str, counts: Counter[str], *, declared: bool) -> None:
    if reason := why_unusable(counts):
        raise DataError(f"Column {quote(name)} {reason}. Name it under `data.id`, or {leave_out(name)}.")
    if not declared and (reason := why_doubtful(counts)):
        raise DataError(
            f"Column {quote(name)} {reason}. Correct the file, or {leave_out(name)}. "
            f"To take each value as a level, as it is spelled, set `columns.{name}.type: categorical`."
        )


def _groups(spec: Spec) -> list[tuple[str, tuple[str, ...], str, int]]:
    groups = [
        (spec.cluster, ("cluster",), "clusters", MAX_CLUSTERS),
        (spec.resampling.fold_column, ("resampling", "fold_column"), "folds", MAX_FOLDS),
    ]
    return [(name, key, noun, limit) for name, key, noun, limit in groups if name is not None]


def _check_groups(spec: Spec, stats: BlockStatistics) -> None:
    for name, key, noun, _ in _groups(spec):
        if len(stats.levels[name]) < 2:
            problem = f"Column {quote(name)} has one value in all used rows, but there must be at least 2 {noun}."
            raise spec.origin.error(key, f"{problem} Name another column, or remove this key.")
        if options(spec, name).type is None and (reason := why_inconsistent(stats.levels[name])):
            way_out = f"Correct the file or, if they do differ, set `columns.{name}.type: categorical`."
            raise spec.origin.error(key, f"Column {quote(name)} {reason}. {way_out}")
    folds = Counter(cluster for cluster, _ in stats.cluster_folds)
    if split := sorted(cluster for cluster, count in folds.items() if count > 1):
        raise spec.origin.error(
            ("resampling", "fold_column"),
            f"A fold must take whole clusters, but the rows of {some_quoted(split)} lie in more than one. "
            "Correct the folds, or remove this key to have them drawn.",
        )
