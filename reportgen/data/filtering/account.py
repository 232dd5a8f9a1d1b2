"""Turns the statistics of all blocks into what a report says about the file, its rows and its columns."""

from collections.abc import Mapping
from dataclasses import asdict

from reportgen.data.blocks import Parsed
from reportgen.data.filtering.block_statistics import BlockStatistics
from reportgen.data.filtering.coding import Coding
from reportgen.data.filtering.row_filter import RowFilter
from reportgen.data.inference.roles import model_columns, options
from reportgen.data.parsing.cells import Field
from reportgen.data.parsing.dates import DateFormat, iso_date
from reportgen.data.parsing.levels import own_spellings
from reportgen.data.readers.table import Table
from reportgen.data.scales import YearsSince
from reportgen.data.wording import quote, some_quoted
from reportgen.results.data import TOO_EARLY, ColumnSummary, Reading, Removal
from reportgen.spec.models import Spec


def describe_reading(
    table: Table, parsed: Parsed, spec: Spec, sha256: str, formats: Mapping[str, DateFormat]
) -> Reading:
    """Return the record of how the file was read: its layout, number marks, date conventions and skipped rows."""
    return Reading(
        name=table.name,
        sha256=sha256,
        **asdict(table.layout),
        decimal=parsed.plan.decimal or ("." if table.layout.format == "csv" else None),
        thousands=spec.data.thousands or min(parsed.marks.thousands, default=None),
        empty_rows=parsed.empty_rows + table.empty_rows,
        left_out=dict(table.extent.left_out),
        merged_cells=table.merged_cells,
        placeholders=tuple(sorted(parsed.marks.placeholders)),
        signs=tuple(sorted(parsed.marks.signs - {""})),
        flags={name: dict(sorted(counts.items())) for name, counts in parsed.flags.items() if counts},
        encoding_guessed=table.encoding_guessed or bool(spec.data.encoding_guessed),
        utc_offsets={name: each.utc_offset for name, each in formats.items() if each.utc_offset is not None},
        two_digit_years={name: format.years for name, format in formats.items() if format.years},
    )


def list_removals(spec: Spec, stats: BlockStatistics, too_early: int) -> tuple[Removal, ...]:
    """Return the number of rows removed for each reason, in the order in which the reasons apply.

    `too_early` of the incomplete rows lie at the start of a series, where a lag has nothing to reach back to.
    """
    removals = []
    for number, rule in enumerate(spec.data.exclude):
        if rule.ids is None:
            condition = rule.model_dump(by_alias=True, exclude_none=True, exclude={"reason"})
            removals.append(Removal(rule.reason, stats.excluded[number], "rule", condition))
        else:
            removals.append(Removal(rule.reason, stats.excluded[number], "ids", ids=tuple(rule.ids)))
    if spec.holdout and (held := stats.excluded[len(spec.data.exclude)]):
        condition = spec.holdout.model_dump(by_alias=True, exclude_none=True, exclude={"ids"})
        ids = tuple(spec.holdout.ids or ())
        removals.append(Removal("held out to score the model", held, "holdout", condition or None, ids))
    others = [
        Removal(TOO_EARLY, too_early, "missing"),
        Removal("missing value", stats.incomplete - too_early, "missing"),
        Removal("zero weight", stats.weightless, "zero_weight"),
        Removal("alone determines a coefficient", stats.singletons, "singleton"),
    ]
    return (*removals, *(each for each in others if each.count))


def summarise_columns(
    table: Table, row_filter: RowFilter, stats: BlockStatistics, coding: Coding
) -> dict[str, ColumnSummary]:
    """Return the label, unit and descriptive statistics of each of the model's columns, over the used rows."""
    file_labels = {table.header[position]: label for position, label in table.labels.items()}
    summaries = {}
    for name in model_columns(row_filter.spec, row_filter.formula):
        declared = options(row_filter.spec, name)
        unit = declared.unit or (None if name in row_filter.factors else table.units.get(table.position(name)))
        heading = name, declared.label or file_labels.get(name) or name, unit
        if name in row_filter.factors:
            levels = tuple(coding.levels[name])
            spelt = own_spellings(stats.levels[name], [text for owner, text in stats.spellings if owner == name])
            summaries[name] = ColumnSummary(
                *heading,
                "categorical",
                stats.missing[name],
                levels=tuple(spelt[level] for level in levels),
                counts=tuple(stats.levels[name][level] for level in levels),
                reference=spelt[_reference(row_filter.spec, row_filter.plan.column(name), levels)],
            )
        else:
            profile = stats.profiles[name]
            spread = profile.minimum, profile.maximum, profile.moments.mean, profile.moments.sd
            scale = coding.scales.get(name)
            summaries[name] = ColumnSummary(
                *heading,
                "numeric",
                stats.missing[name],
                *spread,
                zero_one=profile.is_zero_one,
                fractional=not profile.whole,
                years_since=iso_date(scale.day) if isinstance(scale, YearsSince) else None,
            )
    return summaries


def _reference(spec: Spec, column: Field, levels: tuple[str, ...]) -> str:
    """Return a factor's reference level: the one that the spec names, or else the first."""
    name, wanted = column.name, options(spec, column.name).reference
    if wanted is None:
        return levels[0]
    for spelling in (wanted, column.level(wanted)):
        if spelling in levels:
            return spelling
    if len(alike := [level for level in levels if level.casefold() == wanted.strip().casefold()]) == 1:
        return alike[0]
    problem = f"No used row has the level {quote(wanted)}. Choose one of {some_quoted(levels)}."
    raise spec.origin.error(("columns", name, "reference"), problem)
