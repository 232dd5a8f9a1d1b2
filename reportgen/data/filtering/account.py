"""From the statistics of all blocks to what a report says about the rows and columns."""

from collections.abc import Mapping
from dataclasses import asdict

import numpy as np

from reportgen.data.blocks import Parsed
from reportgen.data.filtering.block_statistics import BlockStatistics
from reportgen.data.filtering.row_filter import RowFilter
from reportgen.data.inference.plan import model_columns, options
from reportgen.data.parsing.levels import own_spellings
from reportgen.data.readers.table import Table
from reportgen.data.rows import Rows
from reportgen.data.wording import quote, some_quoted
from reportgen.results.data import ColumnSummary, Reading, Removal
from reportgen.spec.models import Spec

Codes = Mapping[str, Mapping[str, int]]  # by column and level, in the levels' sorted order


def describe_reading(table: Table, parsed: Parsed, spec: Spec, sha256: str) -> Reading:
    return Reading(
        name=table.name,
        sha256=sha256,
        **asdict(table.layout),
        decimal=parsed.plan.decimal or ("." if table.layout.format == "csv" else None),
        thousands=spec.data.thousands or min(parsed.marks.thousands, default=None),
        empty_rows=parsed.empty_rows + table.empty_rows,
        placeholders=tuple(sorted(parsed.marks.placeholders)),
        signs=tuple(sorted(parsed.marks.signs - {""})),
    )


def list_removals(spec: Spec, stats: BlockStatistics) -> tuple[Removal, ...]:
    removals = [
        Removal(rule.reason, stats.excluded[number], "ids", ids=tuple(rule.ids))
        if rule.ids is not None
        else Removal(
            rule.reason,
            stats.excluded[number],
            "rule",
            rule.model_dump(by_alias=True, exclude_none=True, exclude={"reason"}),
        )
        for number, rule in enumerate(spec.data.exclude)
    ]
    if stats.incomplete:
        removals.append(Removal("missing value", stats.incomplete, "missing"))
    if stats.weightless:
        removals.append(Removal("zero weight", stats.weightless, "zero_weight"))
    if stats.singletons:
        removals.append(Removal("alone determines a coefficient", stats.singletons, "singleton"))
    return tuple(removals)


def summarise_columns(
    table: Table, row_filter: RowFilter, stats: BlockStatistics, codes: Codes
) -> dict[str, ColumnSummary]:
    file_labels = {table.header[position]: label for position, label in table.labels.items()}
    summaries = {}
    for name in model_columns(row_filter.spec, row_filter.formula):
        declared = options(row_filter.spec, name)
        heading = name, declared.label or file_labels.get(name) or name, declared.unit
        if name in row_filter.factors:
            levels = tuple(codes[name])
            spelt = own_spellings(stats.levels[name], [text for owner, text in stats.spellings if owner == name])
            summaries[name] = ColumnSummary(
                *heading,
                "categorical",
                stats.missing[name],
                levels=tuple(spelt[level] for level in levels),
                counts=tuple(stats.levels[name][level] for level in levels),
                reference=spelt[_reference(row_filter.spec, name, levels)],
            )
        else:
            profile = stats.profiles[name]
            spread = profile.minimum, profile.maximum, profile.moments.mean, profile.moments.sd
            summaries[name] = ColumnSummary(*heading, "numeric", stats.missing[name], *spread)
    return summaries


def _reference(spec: Spec, name: str, levels: tuple[str, ...]) -> str:
    wanted = options(spec, name).reference
    if wanted is None:
        return levels[0]
    if wanted in levels:
        return wanted
    if len(alike := [level for level in levels if level.casefold() == wanted.strip().casefold()]) == 1:
        return alike[0]
    problem = f"No used row has the level {quote(wanted)}. Choose one of {some_quoted(levels)}."
    raise spec.origin.error(("columns", name, "reference"), problem)


def rows_to_put_back(row_filter: RowFilter, stats: BlockStatistics, codes: Codes, used: int) -> Rows | None:
    rows = [row for row in stats.put_back if all(row[1][name] in codes[name] for name in row_filter.factors)]
    if not rows:
        return None
    values = {name: np.array([numbers[name] for numbers, _ in rows]) for name in row_filter.numeric}
    values |= {
        name: np.array([codes[name][levels[name]] for _, levels in rows], np.int64) for name in row_filter.factors
    }
    keys = {}
    if (cluster := row_filter.spec.cluster) is not None:
        numbered = dict(codes[cluster])
        keys["cluster"] = np.array([numbered.setdefault(levels[cluster], len(numbered)) for _, levels in rows])
    return Rows(used + np.arange(len(rows)), values, keys)
