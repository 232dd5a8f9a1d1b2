"""Loads a spec's data as a `Dataset`: reads the header, parses the table once, and decides which rows are used."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from reportgen.arrays import Ints, Mask
from reportgen.data.blocks import Parsed, parse_by
from reportgen.data.complete_rows import CompleteRows
from reportgen.data.dataset import Dataset
from reportgen.data.deriving.followers import Dependencies, Followers
from reportgen.data.deriving.lags import History
from reportgen.data.deriving.sources import Prepared, with_columns
from reportgen.data.deriving.table import history_of
from reportgen.data.engines import Engine, Handle
from reportgen.data.file import DataFile, infer_and_parse
from reportgen.data.filtering.account import describe_reading, list_removals, summarise_columns
from reportgen.data.filtering.arms import lost_by_code
from reportgen.data.filtering.block_statistics import BlockStatistics
from reportgen.data.filtering.checks import check_level_order, check_limits, check_rows, check_spellings, check_types
from reportgen.data.filtering.coding import Coding, on_the_models_scales, settle_coding
from reportgen.data.filtering.key_checks import check_keys, with_default_cluster
from reportgen.data.filtering.measure import with_suitable_measure
from reportgen.data.filtering.narrowing import (
    constant_predictors,
    without_absent_values,
    without_keys,
    without_terms_of,
)
from reportgen.data.filtering.put_back import rows_to_put_back
from reportgen.data.filtering.quality import check_numbers, quality_findings
from reportgen.data.filtering.response import Response
from reportgen.data.filtering.row_filter import RowFilter, filter_rows
from reportgen.data.holdout import HoldoutSource, hold_out, read_holdout_file
from reportgen.data.inference.plan import Plan, declared_categorical, is_factor
from reportgen.data.inference.roles import KeyColumn, grouping_columns, key_columns, model_columns, options
from reportgen.data.keys import Key, KeyCounts, merge_key
from reportgen.data.knots import with_knots
from reportgen.data.parsing.dates import DateFormat
from reportgen.data.passes import BlockPasses, BlockView, Roles
from reportgen.data.placeholders import with_placeholders
from reportgen.data.population import restricted
from reportgen.data.readers import Source
from reportgen.data.readers.table import Table, named
from reportgen.data.second_files import checked_hash, find_second_files
from reportgen.data.series import Timeline
from reportgen.data.survey import with_survey_design
from reportgen.data.unique_ids import check_unique_ids
from reportgen.data.wording import some_quoted
from reportgen.errors import DataError, TooFewRowsError
from reportgen.results.data import ColumnSummary, Reading, RowAccount
from reportgen.results.findings import Finding
from reportgen.spec.binding import bind
from reportgen.spec.derived import derived_of
from reportgen.spec.loading import patched
from reportgen.spec.models import Column, Spec
from reportgen.terms import Formula

_READING_KEYS = ("separator", "decimal", "thousands", "encoding", "header_row", "sheet")


@dataclass(frozen=True)
class _ParsedFile:
    """The results of reading the data, which do not depend on which rows are used."""

    formula: Formula  # as the spec lists it
    table: Table
    parsed: Parsed
    sha256: str
    check_unchanged: Callable[[], None]
    holdout: HoldoutSource | None
    sources: dict[str, Column]  # the inferred options of the columns that `derive` uses
    formats: Mapping[str, DateFormat]  # of every date column read, even if only `derive` uses it
    dependencies: Dependencies
    masks: list[Mask]  # of the rows of `data.only` in each part of the table, or [] for all the rows
    second_files: Mapping[str, Path]
    history: History | None
    constant: tuple[str, ...]  # the columns that were dropped, since they have one value in those rows
    patched: Callable[[Mapping[str, Any]], Dataset]
    design_keys: Callable[[], Parsed]  # returns blocks with a survey's keys in all the file's rows


def load(spec: Spec, source: Source | DataFile, engine: Engine) -> Dataset:
    """Read, type and filter the data that a spec describes. Bad data raise `DataError`, and a bad spec `SpecError`.

    Specs that are given the same `DataFile` share its reading.
    """
    file = source if isinstance(source, DataFile) else DataFile(source, [spec])
    with file.reading(spec) as check_unchanged:
        table = file.table(spec, engine)
        spec, listed = bind(spec, list(table.header.values()), table.other_rows)
        bound = spec  # a patch names columns as the file does
        _check_no_column_vanishes(spec, table)
        masks = file.population(spec, engine)
        with table.naming_rows():
            if masks:
                prepared, parsed = _parse_population(file, masks, spec, listed, engine)
            else:
                prepared, parsed = file.parse(spec, listed.with_nested_terms(), engine)
    given, table, spec, sha256 = spec, prepared.table, prepared.spec, file.sha256
    if not parsed.count and not masks:
        raise DataError(f"{table.name} has a header and no rows. Check `data.header_row` and `data.sheet`.")

    before = listed.with_nested_terms().predictor_columns
    if masks:
        spec, listed, constant_keys = _fit_to_population(table, spec, listed, parsed, engine)
        if constant_keys:
            return load(without_keys(constant_keys, given), file, engine)
    row_filter = _row_filter(table, spec, listed, parsed.plan)
    dropped = [name for name in before if name not in row_filter.formula.predictor_columns]
    check_types(row_filter)
    row_filter = replace(row_filter, keeps_missing=spec.imputes_new_rows)  # the holdout is treated as new rows are
    holdout, second_files = None, find_second_files(spec, file.source)
    if path := second_files.get("holdout"):
        as_decided = replace(row_filter, spec=with_columns(spec, prepared.decided_columns))
        holdout = read_holdout_file(path, as_decided, sha256, engine, prepared.history)
    elif spec.holdout:
        holdout = HoldoutSource(parsed, row_filter, check_unchanged)
    formats = {**prepared.formats, **parsed.plan.formats}
    read = _ParsedFile(
        listed,
        table,
        parsed,
        sha256,
        check_unchanged,
        holdout,
        prepared.decided_columns,
        formats,
        prepared.dependencies,
        masks,
        second_files=second_files,
        history=(holdout.history if holdout else None) or prepared.history,
        constant=tuple(dict.fromkeys([*dropped, *spec.data.one_value])),
        patched=lambda patch: load(patched(bound, patch), file, engine),
        design_keys=lambda: file.design_keys(given, engine) if masks else parsed,
    )
    row_filter = replace(row_filter, keeps_missing=spec.data.incomplete_rows == "impute")
    return _dataset(read, row_filter, engine, singletons=np.empty(0, np.int64))


def _row_filter(table: Table, spec: Spec, listed: Formula, plan: Plan) -> RowFilter:
    formula = listed.with_nested_terms()
    factors = tuple(name for name in formula.predictor_columns if is_factor(table, spec, plan, name))
    return RowFilter(
        spec,
        formula,
        plan,
        factors,
        declared=frozenset(name for name in factors if _is_taken_as_spelled(table, spec, name)),
        nested_only=tuple(name for name in formula.predictor_columns if name not in listed.predictor_columns),
        has_worded_response=is_factor(table, spec, plan, formula.response.column),
        keeps_missing=spec.data.incomplete_rows == "impute",
    )


def _parse_population(
    file: DataFile, masks: list[Mask], spec: Spec, listed: Formula, engine: Engine
) -> tuple[Prepared, Parsed]:
    """Parse only the rows that the filter `data.only` keeps (`masks`), with types inferred from the whole file.

    If the whole file cannot be parsed, the fault may lie in rows that are filtered out, and so the kept rows decide
    alone.
    """
    table, formula = file.table(spec, engine), listed.with_nested_terms()
    whole = spec.with_keys("data", only={}).model_copy(update={"group": None})

    def read_whole() -> tuple[Prepared, Plan] | None:
        try:
            prepared, parsed = file.parse(whole, formula, engine)
        except DataError:
            return None
        row_filter = _row_filter(prepared.table, prepared.spec, listed, parsed.plan)
        check_spellings(row_filter, _first_pass(row_filter, parsed, engine)[0])
        return prepared, parsed.plan

    if (found := file.once(("plan", whole.model_dump(warnings=False), formula), read_whole)) is None:
        prepared, parsed = infer_and_parse(
            restricted(table, masks, empties=True), whole, formula, engine, from_sample=False
        )
        found = prepared, parsed.plan
    prepared, plan = found
    own = prepared.spec.with_keys("data", only=spec.data.only).model_copy(update={"group": spec.group})
    rows = prepared.applied_to(restricted(table, masks))
    return replace(prepared, spec=own, history=history_of(rows)), parse_by(plan, rows, engine)


def _fit_to_population(
    table: Table, spec: Spec, listed: Formula, parsed: Parsed, engine: Engine
) -> tuple[Spec, Formula, list[str]]:
    """Adapt a spec and its formula (`listed`) to the subset of rows that the filter `data.only` keeps.

    Return the spec without values that the subset lacks, the formula without predictors that are constant in it, and
    the names of the grouping or time columns that are constant in it.
    """
    fixed = [name for name, values in spec.data.only.items() if len(values) == 1]
    keys = [column.name for role, column in grouping_columns(spec).items() if role != "fold"]
    if fixed_keys := [name for name in keys if name in fixed]:
        return spec, listed, fixed_keys
    listed = without_terms_of(fixed, listed)
    row_filter = _row_filter(table, spec, listed, parsed.plan)
    stats, used, values = _first_pass(row_filter, parsed, engine)
    if used < (fewest := max(spec.report.min_group, 3)):
        problem = f"`data.only` leaves {used:,} usable rows of {parsed.count:,}, and a report needs {fewest}."
        raise TooFewRowsError(f"{problem} Keep more rows, or leave out the columns with missing values.")
    listed = without_terms_of(constant_predictors(row_filter, stats), listed)
    return without_absent_values(row_filter, stats), listed, [name for name in keys if len(values[name]) == 1]


def _first_pass(
    row_filter: RowFilter, parsed: Parsed, engine: Engine
) -> tuple[BlockStatistics, int, dict[str, set[object]]]:
    """Return the rows' statistics, the number used, and up to two values from each block of each key column."""
    check_types(row_filter)
    stats, used, values = BlockStatistics(), 0, defaultdict[str, set[object]](set)
    nothing = np.empty(0, np.int64)
    for block in engine.map(
        (partial(filter_rows, row_filter, nothing, before), each) for each, before in parsed.blocks
    ):
        stats.add(block.stats)
        used += block.used
        for column, counts in block.keys.items():
            values[column.name].update(counts.values[:2].to_pylist())
    return stats, used, values


def _check_no_column_vanishes(spec: Spec, table: Table) -> None:
    """Raise if `predictors: all` would silently omit a column that only a second header row names."""
    if spec.predictors == "all" and spec.data.header_row is None and table.header_pair:
        rows = (table.other_rows.get(number, ()) for number in table.header_pair)
        if lost := [name for cells in rows for index, name in named(cells).items() if index not in table.header]:
            raise DataError(
                f"The header of {table.name} seems to have two rows, and only one names {some_quoted(lost)}. Set "
                f"`data.header_row: {table.header_pair}` to join them, or `{table.layout.header_row}` to do without."
            )


def _is_taken_as_spelled(table: Table, spec: Spec, name: str) -> bool:
    """Return whether a column is declared categorical, so that its levels are not checked for likely mistakes.

    `recode` alone makes a column categorical, but the levels that it leaves are still checked.
    """
    declared = options(spec, name)
    return declared_categorical(table, spec, name) and bool(declared.type or declared.levels or not declared.recode)


def _dataset(file: _ParsedFile, row_filter: RowFilter, engine: Engine, singletons: Ints) -> Dataset:
    """Filter and check the parsed rows, and assemble the dataset.

    `singletons` are indices, among all the rows read, of rows of leverage 1, which are dropped.
    """
    table, parsed, formula = file.table, file.parsed, row_filter.formula
    fixed = _fix_rows(row_filter, parsed, engine, singletons)
    spec, stats, coding = with_default_cluster(row_filter.spec, fixed.keys), fixed.stats, fixed.coding
    roles = Roles(model_columns(spec, formula), tuple(row_filter.coded), coding.scales, key_columns(spec))
    passes = BlockPasses(engine, fixed.views, roles, file.check_unchanged)
    check_numbers(table, row_filter, stats, parsed.count)
    check_keys(spec, fixed.keys, passes)
    for name in (name for name in spec.by if options(spec, name).levels):
        check_level_order(spec, parsed.plan.column(name), fixed.keys[KeyColumn(name)].labels.names)
    if spec.data.id is not None:
        check_unique_ids(spec, passes, fixed.used)

    reading = describe_reading(table, parsed, spec, file.sha256, file.formats)
    keys = {role: fixed.keys[column] for role, column in roles.keys.items()}
    columns = with_knots(summarise_columns(table, row_filter, stats, coding), spec, formula, passes, fixed.used)
    too_early = _too_early(file.history, row_filter, stats)
    data = Dataset(
        spec=_resolved(spec, file, reading, coding.response, columns, keys),
        formula=file.formula,
        reading=reading,
        lost_by_arm=lost_by_code(stats.lost_by_arm, coding.levels.get(formula.focus_column or "")),
        rows=RowAccount(parsed.count, fixed.used, list_removals(spec, stats, too_early)),
        columns=columns,
        followers=Followers.of(
            file.dependencies, {name: columns[name] for name in formula.predictor_columns}, parsed.plan
        ),
        centres={base: moments.mean for base, moments in stats.centres.items()},
        key_counts={role: len(key.labels) for role, key in keys.items()},
        key_sizes={role: key.sizes for role, key in keys.items()},
        key_labels={role: key.labels for role, key in keys.items()},
        holdout=hold_out(file.holdout, coding, roles, fixed.keys, engine) if file.holdout else None,
        put_back=rows_to_put_back(stats.put_back, coding, roles, fixed.keys, fixed.used),
        findings=(*quality_findings(row_filter, stats, parsed.count, too_early), *_constant_finding(file)),
        map=with_placeholders(passes, columns, row_filter.imputable),
        unimputed=passes,
        missing_patterns=stats.patterns,
        complete_in=CompleteRows(parsed, row_filter, coding, passes, singletons),
        without_singletons=lambda indices: _dataset(
            file, row_filter, engine, np.union1d(singletons, _rows_read(fixed.views, indices))
        ),
        patched=file.patched,
        second_files=file.second_files,
        timeline=_timeline(file, row_filter, coding.response, engine),
        used_in_file=lambda: _in_file(file.masks, _rows_read(fixed.views, np.arange(fixed.used))),
    )
    return with_survey_design(data, file.design_keys(), engine) if spec.survey else data


def _too_early(history: History | None, row_filter: RowFilter, stats: BlockStatistics) -> int:
    """Return how many of the rows that were left out as incomplete come before the model's longest lag exists."""
    if history is None or history.calendar is None:
        return 0
    longest = derived_of(row_filter.spec.derive).longest_lags
    lags = {name: longest[name] for name in model_columns(row_filter.spec, row_filter.formula) if longest.get(name)}
    lacking = sum(count for columns, count in stats.patterns.items() if lags.keys() & set(columns))
    return min(history.rows_before(max(lags.values(), default=0)), lacking, stats.incomplete)


def _timeline(file: _ParsedFile, row_filter: RowFilter, response: Response, engine: Engine) -> Timeline | None:
    time = row_filter.spec.time
    if time is None or response.family == "binomial" or row_filter.has_worded_response:
        return None
    second = [(file.holdout.parsed, file.holdout.row_filter)] if file.holdout and file.holdout.path else []
    return Timeline([(file.parsed, row_filter), *second], engine, options(row_filter.spec, time).step, file.history)


def _constant_finding(file: _ParsedFile) -> list[Finding]:
    return [Finding("one_value", "note", {"columns": list(file.constant)})] if file.constant else []


def _in_file(masks: list[Mask], rows: Ints) -> Ints:
    """Convert indices among the rows of `data.only` to indices among all the file's rows."""
    return np.flatnonzero(np.concatenate(masks))[rows] if masks else rows


def _resolved(
    spec: Spec,
    file: _ParsedFile,
    reading: Reading,
    response: Response,
    summaries: Mapping[str, ColumnSummary],
    keys: Mapping[str, Key],
) -> Spec:
    """Return the spec with all that was inferred from the data written into it, so that a run can be repeated."""
    columns = spec.columns | file.sources
    for name in (name for name, summary in summaries.items() if summary.knots):
        columns[name] = columns.get(name, Column()).model_copy(update={"knots": list(summaries[name].knots)})
    for column in (*file.parsed.plan.levels, *file.parsed.plan.keys):  # so that a CSV of the same cells verifies
        name, given = column.name, columns.get(column.name, Column())
        used = (
            keys[f"by:{name}"].labels.names if name in spec.by else summaries[name].levels if name in summaries else ()
        )
        if column.order and used and not given.levels:
            columns[name] = given.model_copy(update={"levels": list(used)})
    for name, format in file.parsed.plan.formats.items():
        dated = format.recorded_in(columns.get(name, Column()))
        columns[name] = dated.model_copy(update={"type": options(spec, name).type or "date"})
    as_read = {key: getattr(reading, key) for key in _READING_KEYS}
    update = {
        "data": spec.data.model_copy(update=as_read | {"encoding_guessed": reading.encoding_guessed or None}),
        "columns": columns,
        "family": response.family,
        "event": response.event,
    }
    if spec.holdout and file.holdout:
        update["holdout"] = spec.holdout.model_copy(update={"sha256": file.holdout.sha256})
    if spec.forecast and (path := file.second_files.get("forecast")):
        update["forecast"] = spec.forecast.model_copy(update={"sha256": checked_hash(spec, "forecast", path)})
    modelled = file.formula.response
    return with_suitable_measure(spec.model_copy(update=update), modelled, summaries[modelled.column])


def _rows_read(views: list[tuple[Handle, BlockView]], indices: Ints) -> Ints:
    """Convert indices among the used rows to indices among all the rows that were read."""
    blocks = np.searchsorted([view.used_before for _, view in views], indices, side="right") - 1
    found = []
    for block in np.unique(blocks):
        view = views[block][1]
        inside = indices[blocks == block] - view.used_before
        found.append(view.rows_before + (inside if (used := view.indices()) is None else used[inside]))
    return np.concatenate(found)


@dataclass(frozen=True)
class _FixedRows:
    """The used rows: their count, statistics, coding and keys, and a view of each block that has any."""

    used: int
    stats: BlockStatistics
    coding: Coding
    keys: dict[KeyColumn, Key]
    views: list[tuple[Handle, BlockView]]


def _fix_rows(row_filter: RowFilter, parsed: Parsed, engine: Engine, singletons: Ints) -> _FixedRows:
    """Decide which rows the model uses, check them, and give categories and groups the same codes in every block."""
    stats, used, views = BlockStatistics(), 0, []
    # Levels are numbered as they turn up, and renumbered once all are known and sorted.
    first_seen: dict[str, dict[str, int]] = {name: {} for name in row_filter.coded}
    key_counts: dict[KeyColumn, list[KeyCounts]] = {column: [] for column in key_columns(row_filter.spec).values()}
    results = engine.map(
        (partial(filter_rows, row_filter, singletons, before), handle) for handle, before in parsed.blocks
    )
    for (handle, rows_before), filtered in zip(parsed.blocks, results, strict=True):
        stats.add(filtered.stats)
        check_limits(row_filter, stats)
        if filtered.used:
            view = BlockView(rows_before, used, filtered.used_bits, {})
            for name, seen in first_seen.items():
                view.recodes[name] = np.array(
                    [seen.setdefault(level, len(seen)) for level in filtered.names[name]], np.int32
                )
            for column, counts in key_counts.items():
                counts.append(filtered.keys[column])
            views.append((handle, view))
            used += filtered.used
    check_rows(row_filter, stats, parsed.count, used)
    coding = settle_coding(row_filter, stats)
    for name, seen in first_seen.items():
        final = np.array([coding.levels[name].get(level, -1) for level in seen], np.int32)
        for _, view in views:
            view.recodes[name] = final[view.recodes[name]]
    keys = {}
    for column, counts in key_counts.items():
        are_dates = column.is_time and column.name in parsed.plan.formats
        order = parsed.plan.column(column.name).order if column.name in row_filter.spec.by else ()
        keys[column], by_block = merge_key(counts, parsed.plan.decimal, are_dates, order)
        for (_, view), recode in zip(views, by_block, strict=True):
            view.recodes[column] = recode
    stats = on_the_models_scales(stats, coding, row_filter.formula.response.column)
    return _FixedRows(used, stats, coding, keys, views)
