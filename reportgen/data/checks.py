"""What stops a run once the columns' types and the rows are known."""

from collections import Counter

from reportgen.data.exclusions import listed
from reportgen.data.levels import MAX_LEVELS, why_doubtful, why_inconsistent, why_unusable
from reportgen.data.plan import options
from reportgen.data.sifting import Sieve
from reportgen.data.tally import Tally
from reportgen.data.wording import leave_out, quote, some, some_quoted
from reportgen.errors import DataError
from reportgen.spec.models import Spec

MAX_CLUSTERS = 1_000_000
MAX_FOLDS = 100


def check_types(sieve: Sieve) -> None:
    """What the spec asks of each column suits its type."""
    spec = sieve.spec
    for part in (part for term in sieve.formula.terms for part in term.parts):
        if part.column in sieve.factors and (part.transform or part.power > 1):
            problem = f"{part.name} needs numbers, but column {quote(part.column)} is categorical."
            raise spec.origin.error(("predictors",), f"{problem} Use the column as it is.")
    for name in sieve.factors:
        if options(spec, name).center:
            problem = f"Column {quote(name)} is categorical, so it has no mean to subtract. Remove `center`."
            raise spec.origin.error(("columns", name, "center"), problem)
    for name in sieve.numeric:
        if options(spec, name).reference is not None:
            problem = f"Column {quote(name)} is numeric. Add `type: categorical`, or remove `reference`."
            raise spec.origin.error(("columns", name, "reference"), problem)


def check_limits(sieve: Sieve, tally: Tally) -> None:
    """Runs after every block, so that the levels never outgrow memory."""
    for name in sieve.factors:
        if len(tally.levels.get(name, ())) > MAX_LEVELS:
            _check_factor(name, tally.levels[name], declared=True)
    for name, key, noun, limit in _groups(sieve.spec):
        if len(tally.levels.get(name, ())) > limit:
            problem = f"Column {quote(name)} gives more than {limit:,} {noun}, which is the limit."
            raise sieve.spec.origin.error(key, f"{problem} Name a column with fewer values.")


def check_rows(sieve: Sieve, tally: Tally, read: int, used: int) -> None:
    _check_exclusions(sieve.spec, tally)
    if not used:
        raise DataError(_why_no_rows(tally, read))
    if tally.faults:
        raise DataError(
            "\n".join(
                f"{problem} in row{'s' * (fault.count > 1)} {some(fault.ids, fault.count)}. "
                f"{way_out}. `data.exclude` can leave rows out by their ids."
                for (problem, way_out), fault in tally.faults.items()
            )
        )
    response = sieve.formula.response.column
    if (profile := tally.profiles[response]).minimum == profile.maximum:
        raise DataError(
            f"The response {quote(response)} is {profile.minimum:g} in every used row ({used:,} of {read:,}), so there "
            "is nothing to explain. Check `response`, and what `data.exclude` and missing values remove."
        )
    _check_factors(sieve, tally)
    _check_groups(sieve.spec, tally)


def _check_exclusions(spec: Spec, tally: Tally) -> None:
    for number, rule in enumerate(spec.data.exclude):
        key, items = listed(rule)
        if absent := [item for item in items if (number, item) not in tally.found]:
            column = spec.data.id if key == "ids" else rule.column
            where = f"in column {quote(column)}" if column else "as its number (without `data.id`, ids count from 1)"
            problem = f"No row has {some_quoted(absent)} {where}. Check the spelling, or take it off the list."
            raise spec.origin.error(("data", "exclude", number, key), problem)


def _why_no_rows(tally: Tally, read: int) -> str:
    causes = []
    if excluded := tally.excluded.total():
        causes.append(f"`data.exclude` removes {excluded:,}")
    if tally.incomplete:
        columns = some([f"{quote(name)} in {count:,}" for name, count in tally.missing.most_common() if count])
        causes.append(f"{tally.incomplete:,} lack a value ({columns})")
    if tally.weightless:
        causes.append(f"{tally.weightless:,} have a zero under `weights`")
    message = f"None of the {read:,} rows is left: {'; '.join(causes)}."
    if tally.incomplete:
        message += " Take the emptiest columns out of `predictors`, or add them to `ignore`."
    if tally.as_na.total():
        message += " If `NA` is a level, and not a missing value, set `data.missing: []`."
    return message


def _check_factors(sieve: Sieve, tally: Tally) -> None:
    problems = []
    for name in sieve.factors:
        try:
            _check_factor(name, tally.levels[name], declared=name in sieve.declared)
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


def _check_groups(spec: Spec, tally: Tally) -> None:
    for name, key, noun, _ in _groups(spec):
        if len(tally.levels[name]) < 2:
            problem = f"Column {quote(name)} has one value in all used rows, but there must be at least 2 {noun}."
            raise spec.origin.error(key, f"{problem} Name another column, or remove this key.")
        if options(spec, name).type is None and (reason := why_inconsistent(tally.levels[name])):
            way_out = f"Correct the file or, if they do differ, set `columns.{name}.type: categorical`."
            raise spec.origin.error(key, f"Column {quote(name)} {reason}. {way_out}")
    folds = Counter(cluster for cluster, _ in tally.cluster_folds)
    if split := sorted(cluster for cluster, count in folds.items() if count > 1):
        raise spec.origin.error(
            ("resampling", "fold_column"),
            f"A fold must take whole clusters, but the rows of {some_quoted(split)} lie in more than one. "
            "Correct the folds, or remove this key to have them drawn.",
        )
