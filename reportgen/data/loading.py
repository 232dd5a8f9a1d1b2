"""Loads a spec's data as a `Dataset`: reads the header, parses the table once, and decides which rows are used."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from reportgen.arrays import Ints
from reportgen.data.blocks import Parsed, parse_by
from reportgen.data.complete_rows import CompleteRows
from reportgen.data.dataset import Dataset
from reportgen.data.deriving.followers import Dependencies, Followers
from reportgen.data.deriving.sources import Prepared, prepare, with_columns
from reportgen.data.engines import Engine, Handle
from reportgen.data.filtering.account import describe_reading, list_removals, summarise_columns
from reportgen.data.filtering.arms import lost_by_code
from reportgen.data.filtering.block_statistics import BlockStatistics
from reportgen.data.filtering.checks import check_level_order, check_limits, check_rows, check_types
from reportgen.data.filtering.coding import Coding, on_the_models_scales, settle_coding
from reportgen.data.filtering.key_checks import check_keys, with_default_cluster
from reportgen.data.filtering.put_back import rows_to_put_back
from reportgen.data.filtering.quality import check_numbers, quality_findings
from reportgen.data.filtering.response import Response
from reportgen.data.filtering.row_filter import RowFilter, filter_rows
from reportgen.data.holdout import HoldoutSource, find_holdout_file, hold_out, read_holdout_file
from reportgen.data.inference.plan import declared_categorical, is_factor, make_plan
from reportgen.data.inference.roles import KeyColumn, key_columns, model_columns, options
from reportgen.data.keys import Key, KeyCounts, merge_key
from reportgen.data.knots import with_knots
from reportgen.data.parsing.dates import DateFormat
from reportgen.data.passes import BlockPasses, BlockView, Roles
from reportgen.data.placeholders import with_placeholders
from reportgen.data.readers import Source, open_table
from reportgen.data.readers.hashing import content_hash
from reportgen.data.readers.table import Table, named
from reportgen.data.readers.watch import unchanged
from reportgen.data.unique_ids import check_unique_ids
from reportgen.data.wording import some_quoted
from reportgen.errors import DataError
from reportgen.results.data import ColumnSummary, Reading, RowAccount
from reportgen.spec.binding import bind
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


def load(spec: Spec, source: Source, engine: Engine) -> Dataset:
    """Read, type and filter the data that a spec describes. Bad data raise `DataError`, and a bad spec `SpecError`."""
    with unchanged(source) as check_unchanged, ThreadPoolExecutor(1) as background:
        if spec.data.sha256 is not None:
            _check_hash(spec, content_hash(source))  # first, since any other complaint about other bytes would mislead
        table = open_table(source, spec.data)
        spec, listed = bind(spec, list(table.header.values()), table.other_rows)
        _check_no_column_vanishes(spec, table)
        formula = listed.with_nested_terms()
        hashing = background.submit(lambda: spec.data.sha256 or content_hash(source))
        with table.naming_rows():
            prepared, parsed = _parse(table, spec, formula, engine)
        table, spec = prepared.table, prepared.spec
        sha256 = hashing.result()
    if not parsed.count:
        raise DataError(f"{table.name} has a header and no rows. Check `data.header_row` and `data.sheet`.")

    factors = tuple(name for name in formula.predictor_columns if is_factor(table, spec, parsed.plan, name))
    row_filter = RowFilter(
        spec,
        formula,
        parsed.plan,
        factors,
        declared=frozenset(name for name in factors if _is_taken_as_spelled(table, spec, name)),
        nested_only=tuple(name for name in formula.predictor_columns if name not in listed.predictor_columns),
        has_worded_response=is_factor(table, spec, parsed.plan, formula.response.column),
    )
    check_types(row_filter)
    row_filter = replace(row_filter, keeps_gaps=spec.fills_new_rows)  # the holdout is treated as new rows are
    holdout = None
    if path := find_holdout_file(spec, source):
        as_decided = replace(row_filter, spec=with_columns(spec, prepared.columns))
        holdout = read_holdout_file(path, as_decided, sha256, engine)
    elif spec.holdout:
        holdout = HoldoutSource(parsed, row_filter, check_unchanged)
    formats = {**prepared.formats, **parsed.plan.formats}
    file = _ParsedFile(
        listed, table, parsed, sha256, check_unchanged, holdout, prepared.columns, formats, prepared.dependencies
    )
    row_filter = replace(row_filter, keeps_gaps=spec.data.incomplete_rows == "impute")
    return _dataset(file, row_filter, engine, singletons=np.empty(0, np.int64))


def _check_no_column_vanishes(spec: Spec, table: Table) -> None:
    """Raise if `predictors: all` would silently omit a column that only a second header row names."""
    if spec.predictors == "all" and spec.data.header_row is None and table.header_pair:
        rows = (table.other_rows.get(number, ()) for number in table.header_pair)
        if lost := [name for cells in rows for place, name in named(cells).items() if place not in table.header]:
            raise DataError(
                f"The header of {table.name} seems to have two rows, and only one names {some_quoted(lost)}. Set "
                f"`data.header_row: {table.header_pair}` to join them, or `{table.layout.header_row}` to do without."
            )


def _parse(table: Table, spec: Spec, formula: Formula, engine: Engine) -> tuple[Prepared, Parsed]:
    """Infer the columns' types from the first rows, and parse the table.

    If later rows contradict those types, or parsing fails, the types are inferred again from all the rows.
    """

    def attempt(*, whole: bool) -> tuple[Prepared, Parsed]:
        prepared = prepare(table, spec, formula.predictor_columns, engine, whole=whole)
        plan_by = partial(make_plan, prepared.table, prepared.spec, formula, engine)
        parsed = parse_by(plan_by(lambda name: whole), prepared.table, engine)
        plan = plan_by(lambda name: whole or name in parsed.unsettled) if parsed.unsettled else parsed.plan
        return prepared, parsed if plan == parsed.plan else parse_by(plan, prepared.table, engine)

    with suppress(DataError):
        return attempt(whole=False)
    return attempt(whole=True)


def _is_taken_as_spelled(table: Table, spec: Spec, name: str) -> bool:
    """Return whether a column is declared categorical, so that its levels are not checked for likely mistakes.

    `recode` alone makes a column categorical, but the levels that it leaves are still checked.
    """
    declared = options(spec, name)
    return declared_categorical(table, spec, name) and bool(declared.type or declared.levels or not declared.recode)


def _dataset(file: _ParsedFile, row_filter: RowFilter, engine: Engine, singletons: Ints) -> Dataset:
    """Filter and check the parsed rows, and assemble the dataset. The rows read at `singletons` are dropped."""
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
    return Dataset(
        spec=_resolved(spec, file, reading, coding.response, columns, keys),
        formula=file.formula,
        reading=reading,
        lost_by_arm=lost_by_code(stats.lost_by_arm, coding.levels.get(formula.focus_column or "")),
        rows=RowAccount(parsed.count, fixed.used, list_removals(spec, stats)),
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
        findings=tuple(quality_findings(row_filter, stats, parsed.count)),
        map=with_placeholders(passes, columns, row_filter.fillable),
        unfilled=passes,
        missing_patterns=stats.patterns,
        complete_in=CompleteRows(parsed, row_filter, coding, passes, singletons),
        without_singletons=lambda places: _dataset(
            file, row_filter, engine, np.union1d(singletons, _rows_read(fixed.views, places))
        ),
    )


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
    return spec.model_copy(update=update)


def _rows_read(views: list[tuple[Handle, BlockView]], places: Ints) -> Ints:
    """Convert indices among the used rows to indices among all the rows that were read."""
    blocks = np.searchsorted([view.used_before for _, view in views], places, side="right") - 1
    found = []
    for block in np.unique(blocks):
        view = views[block][1]
        inside = places[blocks == block] - view.used_before
        found.append(view.rows_before + (inside if (used := view.indices()) is None else used[inside]))
    return np.concatenate(found)


def _check_hash(spec: Spec, actual: str) -> None:
    if actual != spec.data.sha256:
        raise spec.origin.error(
            ("data", "sha256"),
            f"These are not the data that the spec was written for: their SHA-256 is {actual}. "
            "Use the original file or, if the change is meant, put this hash in the spec.",
        )


@dataclass(frozen=True)
class _FixedRows:
    """The used rows: their count, statistics, coding and keys, and a view of each block that has any."""

    used: int
    stats: BlockStatistics
    coding: Coding
    keys: dict[KeyColumn, Key]
    views: list[tuple[Handle, BlockView]]


def _fix_rows(row_filter: RowFilter, parsed: Parsed, engine: Engine, singletons: Ints) -> _FixedRows:
    """Filter every block in one pass, check what is left, and code the levels and keys over the whole table."""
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
