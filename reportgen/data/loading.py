"""Loads a spec's data as a `Dataset`, by calling the steps in order: read, parse, filter, check and describe."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from reportgen.arrays import Ints
from reportgen.data.blocks import Parsed
from reportgen.data.complete_rows import CompleteRows
from reportgen.data.dataset import Dataset
from reportgen.data.deriving.followers import Followers
from reportgen.data.deriving.lags import History
from reportgen.data.deriving.sources import Prepared, with_columns
from reportgen.data.engines import Engine
from reportgen.data.file import DataFile
from reportgen.data.filtering.account import describe_reading, list_removals, summarise_columns
from reportgen.data.filtering.arms import lost_by_code
from reportgen.data.filtering.checks import check_level_order, check_types
from reportgen.data.filtering.key_checks import check_keys, with_default_cluster
from reportgen.data.filtering.missing_patterns import count_patterns
from reportgen.data.filtering.narrowing import fit_to_population, without_keys
from reportgen.data.filtering.put_back import rows_to_put_back
from reportgen.data.filtering.quality import check_numbers, quality_findings
from reportgen.data.filtering.response import Response
from reportgen.data.filtering.row_filter import RowFilter
from reportgen.data.filtering.used_rows import find_used_rows
from reportgen.data.holdout import HoldoutSource, hold_out, read_holdout_file
from reportgen.data.inference.roles import KeyColumn, key_columns, model_columns, options
from reportgen.data.knots import with_knots
from reportgen.data.passes import BlockPasses, Roles
from reportgen.data.placeholders import with_placeholders
from reportgen.data.readers import Source
from reportgen.data.readers.table import Table, named
from reportgen.data.resolved import resolved_spec
from reportgen.data.second_files import checked_hash, find_second_files
from reportgen.data.series import Timeline
from reportgen.data.survey import with_survey_design
from reportgen.data.unique_ids import check_unique_ids
from reportgen.data.wording import some_quoted
from reportgen.errors import DataError
from reportgen.results.data import RowAccount
from reportgen.results.findings import Finding
from reportgen.spec.binding import bind
from reportgen.spec.derived import derived_of
from reportgen.spec.loading import patched
from reportgen.spec.models import Spec
from reportgen.terms import Formula


@dataclass(frozen=True)
class _Loaded:
    """What loading has found before it decides which rows are used. It serves again when singletons are dropped."""

    file: DataFile
    given: Spec  # as the user wrote it, but with each column named as in the file
    listed: Formula  # without the terms that only nested models have
    prepared: Prepared
    parsed: Parsed
    row_filter: RowFilter
    holdout: HoldoutSource | None
    second_files: Mapping[str, Path]
    constant: list[str]  # the columns that were dropped, since they have one value in the rows of `data.only`


def load(spec: Spec, source: Source | DataFile, engine: Engine) -> Dataset:
    """Read, type and filter the data that a spec describes. Bad data raise `DataError`, and a bad spec `SpecError`.

    Specs that are given the same `DataFile` share its reading.
    """
    file = source if isinstance(source, DataFile) else DataFile(source, [spec])
    with file.reading(spec):
        table = file.table(spec, engine)
        given, listed = bind(spec, list(table.header.values()), table.other_rows)
        _check_no_column_vanishes(given, table)
        with table.naming_rows():
            prepared, parsed = file.parse(given, listed, engine)
    spec, candidates = prepared.spec, listed.with_nested_terms().predictor_columns
    if spec.data.only:
        spec, listed, constant_keys = fit_to_population(prepared.table, spec, listed, parsed)
        if constant_keys:
            return load(without_keys(constant_keys, given), file, engine)
    elif not parsed.count:
        raise DataError(f"{table.name} has a header and no rows. Check `data.header_row` and `data.sheet`.")
    row_filter = RowFilter.of(prepared.table, spec, listed, parsed.plan)
    check_types(row_filter)
    dropped = [name for name in candidates if name not in row_filter.formula.predictor_columns]
    constant = list(dict.fromkeys([*dropped, *spec.data.one_value]))

    holdout, second_files = None, find_second_files(spec, file.source)
    as_new_rows = replace(row_filter, keeps_missing=spec.imputes_new_rows)
    if path := second_files.get("holdout"):
        as_decided = replace(as_new_rows, spec=with_columns(spec, prepared.decided_columns))
        holdout = read_holdout_file(path, as_decided, file.sha256, engine, prepared.history)
        spec = spec.with_keys("holdout", sha256=holdout.sha256)
    elif spec.holdout:
        holdout = HoldoutSource(parsed, as_new_rows, file.check_unchanged)
    if path := second_files.get("forecast"):
        spec = spec.with_keys("forecast", sha256=checked_hash(spec, "forecast", path))
    row_filter = replace(row_filter, spec=spec)
    loaded = _Loaded(file, given, listed, prepared, parsed, row_filter, holdout, second_files, constant)
    return _dataset(loaded, singletons=np.empty(0, np.int64))


def _check_no_column_vanishes(spec: Spec, table: Table) -> None:
    """Raise if `predictors: all` would silently omit a column that only a second header row names."""
    if spec.predictors == "all" and spec.data.header_row is None and table.header_pair:
        rows = (table.other_rows.get(number, ()) for number in table.header_pair)
        if lost := [name for cells in rows for index, name in named(cells).items() if index not in table.header]:
            raise DataError(
                f"The header of {table.name} seems to have two rows, and only one names {some_quoted(lost)}. Set "
                f"`data.header_row: {table.header_pair}` to join them, or `{table.layout.header_row}` to do without."
            )


def _dataset(loaded: _Loaded, singletons: Ints) -> Dataset:
    """Filter and check the parsed rows, and assemble the dataset.

    `singletons` are indices, among all the rows read, of rows of leverage 1, which are dropped.
    """
    file, prepared, parsed, row_filter = loaded.file, loaded.prepared, loaded.parsed, loaded.row_filter
    table, formula, engine = prepared.table, row_filter.formula, parsed.engine
    used = find_used_rows(row_filter, parsed, singletons)
    spec, stats, coding = with_default_cluster(row_filter.spec, used.keys), used.stats, used.coding
    roles = Roles(model_columns(spec, formula), tuple(row_filter.coded), coding.scales, key_columns(spec))
    passes = BlockPasses(engine, used.views, roles, file.check_unchanged)
    check_numbers(table, row_filter, stats, parsed.count)
    check_keys(spec, used.keys, passes)
    for name in spec.by:
        if options(spec, name).levels:
            check_level_order(spec, parsed.plan.column(name), used.keys[KeyColumn(name)].labels.names)
    if spec.data.id is not None:
        check_unique_ids(spec, passes, stats.used)

    def used_in_file() -> Ints:
        rows = used.among_rows_read(np.arange(stats.used))
        return np.flatnonzero(np.concatenate(file.population(loaded.given, engine)))[rows] if spec.data.only else rows

    keys = {role: used.keys[column] for role, column in roles.keys.items()}
    columns = with_knots(summarise_columns(table, row_filter, stats, coding), spec, formula, passes)
    history = (loaded.holdout and loaded.holdout.history) or prepared.history
    patterns = count_patterns(stats.patterns)
    too_early = min(_too_early(history, row_filter, patterns), stats.incomplete)
    constant = [Finding("one_value", "note", {"columns": loaded.constant})] if loaded.constant else []
    predictors = {name: columns[name] for name in formula.predictor_columns}
    data = Dataset(
        spec=spec,
        formula=loaded.listed,
        reading=describe_reading(table, parsed, spec, file.sha256, {**prepared.formats, **parsed.plan.formats}),
        lost_by_arm=lost_by_code(stats.lost_by_arm, coding.levels.get(formula.focus_column or "")),
        rows=RowAccount(parsed.count, stats.used, list_removals(spec, stats, too_early)),
        columns=columns,
        followers=Followers.of(prepared.dependencies, predictors, parsed.plan),
        centres={base: moments.mean for base, moments in stats.centres.items()},
        key_counts={role: len(key.labels) for role, key in keys.items()},
        key_sizes={role: key.sizes for role, key in keys.items()},
        key_labels={role: key.labels for role, key in keys.items()},
        holdout=hold_out(loaded.holdout, coding, roles, used.keys) if loaded.holdout else None,
        put_back=rows_to_put_back(stats.put_back, coding, roles, used.keys, stats.used),
        findings=(*quality_findings(row_filter, stats, parsed.count, too_early), *constant),
        map=with_placeholders(passes, columns, row_filter.imputable),
        unimputed=passes,
        missing_patterns=patterns,
        complete_in=CompleteRows(parsed, row_filter, coding, passes, singletons),
        without_singletons=lambda indices: _dataset(loaded, np.union1d(singletons, used.among_rows_read(indices))),
        patched=lambda patch: load(patched(loaded.given, patch), file, engine),
        second_files=loaded.second_files,
        timeline=_timeline(loaded, coding.response, history),
        used_in_file=used_in_file,
    )
    data = replace(data, spec=resolved_spec(data, parsed.plan, coding.response, prepared.decided_columns))
    if spec.survey:
        return with_survey_design(data, file.design_keys(loaded.given, engine) if spec.data.only else parsed)
    return data


def _too_early(history: History | None, row_filter: RowFilter, patterns: Mapping[tuple[str, ...], int]) -> int:
    """Return how many rows lack a lag of the model because they come too early in their series to have one."""
    if history is None or history.calendar is None:
        return 0
    longest = derived_of(row_filter.spec.derive).longest_lags
    lags = {name: longest[name] for name in model_columns(row_filter.spec, row_filter.formula) if longest.get(name)}
    lacking = sum(count for columns, count in patterns.items() if not columns or lags.keys() & columns)
    return min(history.rows_before(max(lags.values(), default=0)), lacking)


def _timeline(loaded: _Loaded, response: Response, history: History | None) -> Timeline | None:
    """Return the response as a series in time, or None if the spec has no `time` or the response is a yes or no."""
    row_filter, holdout = loaded.row_filter, loaded.holdout
    if (time := row_filter.spec.time) is None or response.family == "binomial" or row_filter.has_worded_response:
        return None
    second = [(holdout.parsed, holdout.row_filter)] if holdout and holdout.path else []
    return Timeline([(loaded.parsed, row_filter), *second], options(row_filter.spec, time).step, history)
