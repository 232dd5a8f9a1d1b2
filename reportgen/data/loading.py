"""A spec and its data to a `Dataset`: read the header, parse once, fix the rows."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from reportgen.arrays import Ints
from reportgen.data.blocks import Parsed, parse
from reportgen.data.dataset import Dataset
from reportgen.data.engines import Engine, Handle
from reportgen.data.filtering.account import Codes, describe_reading, list_removals, rows_to_put_back, summarise_columns
from reportgen.data.filtering.block_statistics import BlockStatistics
from reportgen.data.filtering.checks import check_limits, check_rows, check_types
from reportgen.data.filtering.quality import quality_findings
from reportgen.data.filtering.row_filter import RowFilter, filter_rows
from reportgen.data.inference.plan import declared_categorical, is_factor, model_columns
from reportgen.data.parsing.levels import sort_levels
from reportgen.data.passes import BlockPasses, BlockView, Roles
from reportgen.data.readers import Source, open_table
from reportgen.data.readers.hashing import content_hash
from reportgen.data.readers.table import Table
from reportgen.data.readers.watch import unchanged
from reportgen.data.unique_ids import check_unique_ids
from reportgen.errors import DataError
from reportgen.results.data import RowAccount
from reportgen.spec.binding import bind
from reportgen.spec.models import Spec

_READING_KEYS = ("separator", "decimal", "thousands", "encoding", "header_row", "sheet")


@dataclass(frozen=True)
class _ParsedFile:
    table: Table
    parsed: Parsed
    sha256: str
    check_unchanged: Callable[[], None]


def load(spec: Spec, source: Source, engine: Engine) -> Dataset:
    with unchanged(source) as check_unchanged, ThreadPoolExecutor(1) as background:
        if spec.data.sha256 is not None:
            _check_hash(spec, content_hash(source))  # first, since any other complaint about other bytes would mislead
        table = open_table(source, spec.data)
        spec, formula = bind(spec, list(table.header.values()))
        hashing = background.submit(lambda: spec.data.sha256 or content_hash(source))
        parsed = parse(table, spec, formula, engine)
        file = _ParsedFile(table, parsed, hashing.result(), check_unchanged)
    if not parsed.count:
        raise DataError(f"{table.name} has a header and no rows. Check the file, and `data.header_row`.")

    factors = tuple(name for name in formula.predictor_columns if is_factor(table, spec, parsed.plan, name))
    row_filter = RowFilter(
        spec,
        formula,
        parsed.plan,
        factors,
        frozenset(name for name in factors if declared_categorical(table, spec, name)),
    )
    check_types(row_filter)
    return _dataset(file, row_filter, engine, singletons=np.empty(0, np.int64))


def _dataset(file: _ParsedFile, row_filter: RowFilter, engine: Engine, singletons: Ints) -> Dataset:
    table, parsed = file.table, file.parsed
    spec, formula, factors = row_filter.spec, row_filter.formula, row_filter.factors
    fixed = _fix_rows(row_filter, parsed, engine, singletons)
    stats, named = fixed.stats, {"cluster": spec.cluster, "fold": spec.resampling.fold_column}
    roles = Roles(model_columns(spec, formula), factors, {role: name for role, name in named.items() if name})
    passes = BlockPasses(engine, fixed.views, roles, file.check_unchanged)
    if spec.data.id is not None:
        check_unique_ids(spec, passes, fixed.used)

    reading = describe_reading(table, parsed, spec, file.sha256)
    data = spec.data.model_copy(update={key: getattr(reading, key) for key in _READING_KEYS})
    return Dataset(
        spec=spec.model_copy(update={"data": data}),
        formula=formula,
        reading=reading,
        rows=RowAccount(parsed.count, fixed.used, list_removals(spec, stats)),
        columns=summarise_columns(table, row_filter, stats, fixed.codes),
        centres={base: moments.mean for base, moments in stats.centres.items()},
        key_counts={role: len(fixed.codes[name]) for role, name in roles.keys.items()},
        put_back=rows_to_put_back(row_filter, stats, fixed.codes, fixed.used),
        findings=tuple(quality_findings(row_filter, stats, parsed.count)),
        map=passes,
        without_singletons=lambda places: _dataset(
            file, row_filter, engine, np.union1d(singletons, _rows_read(fixed.views, places))
        ),
    )


def _rows_read(views: list[tuple[Handle, BlockView]], places: Ints) -> Ints:
    """From places among the used rows to places among all that were read."""
    blocks = np.searchsorted([view.used_before for _, view in views], places, side="right") - 1
    found = []
    for block in np.unique(blocks):
        view = views[block][1]
        inside = places[blocks == block] - view.used_before
        if view.used_bits is not None:
            inside = np.flatnonzero(np.unpackbits(np.frombuffer(view.used_bits, np.uint8)))[inside]
        found.append(view.rows_before + inside)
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
    used: int
    stats: BlockStatistics
    codes: Codes
    views: list[tuple[Handle, BlockView]]


def _fix_rows(row_filter: RowFilter, parsed: Parsed, engine: Engine, singletons: Ints) -> _FixedRows:
    stats, used, views = BlockStatistics(), 0, []
    # Levels are numbered as they turn up, and renumbered once all are known and sorted.
    arrivals: dict[str, dict[str, int]] = {name: {} for name in row_filter.coded}
    results = engine.map(
        (partial(filter_rows, row_filter, singletons, before), handle) for handle, before in parsed.blocks
    )
    for (handle, rows_before), filtered in zip(parsed.blocks, results, strict=True):
        stats.add(filtered.stats)
        check_limits(row_filter, stats)
        if filtered.used:
            recodes = {name: _number(filtered.names[name], seen) for name, seen in arrivals.items()}
            views.append((handle, BlockView(rows_before, used, filtered.used_bits, recodes)))
            used += filtered.used
    check_rows(row_filter, stats, parsed.count, used)
    codes = {}
    for name, seen in arrivals.items():
        codes[name] = {level: code for code, level in enumerate(sort_levels(stats.levels[name], parsed.plan.decimal))}
        final = np.array([codes[name].get(level, -1) for level in seen], np.int32)
        for _, view in views:
            view.recodes[name] = final[view.recodes[name]]
    return _FixedRows(used, stats, codes, views)


def _number(levels: list[str], seen: dict[str, int]) -> NDArray[np.int32]:
    return np.array([seen.setdefault(level, len(seen)) for level in levels], np.int32)
