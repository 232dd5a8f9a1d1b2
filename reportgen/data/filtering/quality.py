"""Finds data that parse but are probably wrong. Those that would spoil the fit are errors, and the rest findings."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from reportgen.data.filtering.block_statistics import BlockStatistics
from reportgen.data.filtering.missing_codes import describe_codes, suspect_codes
from reportgen.data.filtering.profiles import Profile, Run
from reportgen.data.filtering.row_filter import RowFilter
from reportgen.data.inference.roles import options
from reportgen.data.parsing.cells import marker_values
from reportgen.data.parsing.levels import MAX_LEVELS
from reportgen.data.parsing.numbers import spell
from reportgen.data.readers.table import Table
from reportgen.data.wording import quote
from reportgen.errors import DataError
from reportgen.results.findings import Finding
from reportgen.spec.derived import derived_of

COSTLY_SHARE = 0.1
_MOST_COSTLY = 5
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uid|pid|zip|zipcode|postcode|rownames)$|^(id[\W_]|unnamed: 0$))|[a-z]I[dD]$")
_UNIT_NAME = re.compile(
    r"(?i)nr|(subject|patient|participant|person|respondent|household|family|firm|company|school|class(room)?|cluster"
    r"|site|clinic|hospital|ward|practice|cent(re|er)|store|shop|branch|village|farm|team|customer|employee|student"
    r"|pupil|teacher|doctor|user)s?[\W_]?(id|no|nr|num|number|code|name)?"
)
FEWEST_UNITS = 10
_TIME_NAME = re.compile(r"(?i)(^|[\W_])(t|time|trend|year|yr|quarter|month|week|day|hour|period|age)s?($|[\W_])")


def check_numbers(table: Table, row_filter: RowFilter, stats: BlockStatistics, read: int) -> None:
    """Raise if a column has likely codes for missing values, or if `predictors: all` takes in a row counter."""
    spec = row_filter.spec
    problems: list[str] = []
    for name, profile in stats.profiles.items():
        if name not in spec.derive and name not in row_filter.plan.formats:
            non_answers = table.non_answers.get(table.position(name), {})
            problems += _undeclared_codes(row_filter, name, profile, non_answers)
    for name in row_filter.formula.predictor_columns if spec.predictors == "all" else ():
        is_meant = name in spec.derive or options(spec, name).type is not None
        if name in stats.runs and not is_meant and is_row_counter(name, stats.runs[name], read):
            problems.append(
                f"Column {quote(name)} counts the rows, yet `predictors: all` takes it in. Add it to `ignore` or, if "
                f"it is meant as a predictor, set `columns.{name}.type: numeric`."
            )
    if problems:
        raise DataError("\n".join(problems))


def _undeclared_codes(
    row_filter: RowFilter, name: str, profile: Profile, non_answers: Mapping[float, str]
) -> Iterator[str]:
    """Yield a message if a column has likely missing-value codes that the spec calls neither `missing` nor `valid`."""
    declared, column = options(row_filter.spec, name), row_filter.plan.column(name)
    valid = marker_values(tuple(map(column.code, declared.valid)), row_filter.plan.decimal)
    settled = {*valid, *column.marker_values}
    if codes := [code for code in suspect_codes(profile, non_answers) if code not in settled]:
        listed = list(map(spell, codes))
        yield (
            f"Column {quote(name)} has {describe_codes(codes, non_answers)}, which looks like a code for no value. If "
            f"it is one, set `columns.{name}.missing: [{', '.join([*declared.missing, *listed])}]`. If it is a real "
            f"value, set `columns.{name}.valid: [{', '.join([*declared.valid, *listed])}]`."
        )


def quality_findings(row_filter: RowFilter, stats: BlockStatistics, read: int, too_early: int) -> Iterator[Finding]:
    """Yield findings on columns whose missing values cost many rows, and on predictors that look like ids.

    The `too_early` rows at the start of a series are no fault of the lags that they lack.
    """
    lags = derived_of(row_filter.spec.derive).longest_lags if too_early else {}
    stats = replace(stats, only_missing=stats.only_missing - Counter({name: too_early for name in lags if lags[name]}))
    yield from _lost_rows(stats, row_filter.formula.response.column, included=read - stats.excluded.total())
    yield from _id_like_predictors(row_filter, stats)


def _lost_rows(stats: BlockStatistics, response: str, included: int) -> Iterator[Finding]:
    """Yield findings on the columns whose missing values, or whose level `NA`, cost many of the `included` rows."""
    many = COSTLY_SHARE * included
    costs = [(name, count) for name, count in stats.only_missing.most_common() if name != response]
    for name, count in costs[:_MOST_COSTLY]:
        if count >= max(2, many):
            yield Finding("costly_column", "caution", {"column": name, "count": count, "share": count / included})
    if lost := {name: count for name, count in stats.as_na.most_common() if count}:
        yield Finding("na_level", "caution" if max(lost.values()) >= many else "note", {"counts": lost})


def _id_like_predictors(row_filter: RowFilter, stats: BlockStatistics) -> Iterator[Finding]:
    for name in row_filter.formula.predictor_columns:
        is_whole = name in stats.profiles and stats.profiles[name].whole
        if is_whole and options(row_filter.spec, name).type is None and is_named_as_id(name):
            yield Finding("id_like", "caution", {"column": name})


def is_named_as_id(name: str) -> bool:
    """Return whether a column's name is that of an id, as `patient_id` and `zipcode` are."""
    return bool(_ID_NAME.search(name))


def is_named_as_unit(name: str) -> bool:
    """Return whether a column's name suggests units that may each have several rows, as `school` does."""
    return is_named_as_id(name) or bool(_UNIT_NAME.fullmatch(name))


def names_units(name: str, values: int, rows: int) -> bool:
    """Return whether a column with so many different values looks like the id of units that each have several rows."""
    return values <= rows / 2 and (values >= FEWEST_UNITS if is_named_as_unit(name) else values > MAX_LEVELS)


def is_row_counter(name: str, run: Run, read: int) -> bool:
    """Return whether a column merely numbers the rows: it counts up from 0 or 1, and is not named like a time."""
    return run.counts_up and run.first in (0, 1) and read >= 10 and not _TIME_NAME.search(name)
