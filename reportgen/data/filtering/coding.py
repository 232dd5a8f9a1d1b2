"""Codes the columns from the used rows: the order of levels, the response's event and the dates' origins."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, replace

import numpy as np

from reportgen.arrays import Mask
from reportgen.data.arrow import to_floats
from reportgen.data.blocks import Block
from reportgen.data.filtering.block_statistics import BlockStatistics
from reportgen.data.filtering.profiles import Profile
from reportgen.data.filtering.response import Response, numeric_response, worded_response
from reportgen.data.filtering.row_filter import RowFilter
from reportgen.data.inference.roles import KeyColumn
from reportgen.data.keys import KeyLabels, Recode
from reportgen.data.parsing.levels import match_levels, sort_levels
from reportgen.data.parsing.numbers import Decimal
from reportgen.data.scales import Scale, YearsSince


@dataclass(frozen=True)
class Coding:
    """How parsed values become a model's values: a code for each level, and scales for dates and a binary response."""

    levels: Mapping[str, Mapping[str, int]]  # by column and level, in the levels' sorted order
    scales: Mapping[str, Scale]
    response: Response
    decimal: Decimal | None

    def recodes(self, block: Block, keys: Mapping[KeyColumn, KeyLabels]) -> dict[str | KeyColumn, Recode]:
        """Return, by column, an array that maps a block's local category codes to the fitted model's codes.

        This is for rows that were not fitted, such as the holdout's. An unseen time takes the rank of the next time,
        and any other unseen value takes -1.
        """
        recodes: dict[str | KeyColumn, Recode] = {}
        for name, codes in self.levels.items():
            indices = match_levels(block.levels[name].names, list(codes), self.decimal)
            recodes[name] = np.array([*codes.values(), -1], np.int32)[np.array(indices, np.int64)]
        for column, labels in keys.items():
            values = block.keys[column].values
            if column.is_time:
                recodes[column] = np.searchsorted(labels.times[:-1], to_floats(values)).astype(np.int32)
            else:
                recodes[column] = labels.codes_of(values)
        return recodes

    def covers(self, block: Block, recodes: Mapping[str | KeyColumn, Recode], imputable: Container[str] = ()) -> Mask:
        """Return a mask of the rows whose levels, and whose value of a binary response, occur among the used rows."""
        known = np.ones(block.count, bool)
        for name in self.levels:
            known &= np.append(recodes[name] >= 0, name in imputable)[np.maximum(block.levels[name].codes, -1)]
        for name in self.scales.keys() - self.levels.keys():
            known &= ~np.isnan(self.scales[name](block.numbers[name])) | (name in imputable)
        return known


def settle_coding(row_filter: RowFilter, stats: BlockStatistics) -> Coding:
    """Decide the columns' coding from the statistics of all the used rows."""
    spec, part, decimal = row_filter.spec, row_filter.formula.response, row_filter.plan.decimal
    levels = {}
    for name in row_filter.factors:
        column = row_filter.plan.column(name)
        ordered = sort_levels(stats.levels[name], decimal, (*column.order, *column.value_labels.values()))
        levels[name] = {level: code for code, level in enumerate(ordered)}
    if row_filter.has_worded_response:
        event = spec.event and row_filter.plan.column(part.column).level(spec.event)
        response = worded_response(
            spec.model_copy(update={"event": event}), part.column, stats.levels[part.column], decimal
        )
        levels[part.column] = response.codes
    else:
        response = numeric_response(spec, part, stats.profiles[part.column], decimal)
    scales: dict[str, Scale] = {
        name: YearsSince(float(np.floor(stats.profiles[name].minimum))) for name in row_filter.date_predictors
    }
    if response.scale:
        scales[part.column] = response.scale
    return Coding(levels, scales, response, decimal)


def on_the_models_scales(stats: BlockStatistics, coding: Coding, response: str) -> BlockStatistics:
    """Return the statistics with dates converted to years, and a binary response to 0 and 1."""
    profiles, centres = dict(stats.profiles), dict(stats.centres)
    for name, scale in coding.scales.items():
        if isinstance(scale, YearsSince):
            profiles[name] = profiles[name].rescaled(scale)
            if (name, None) in centres:
                centres[name, None] = profiles[name].moments
    if (zero_one := coding.response.scale) is not None:
        if counts := stats.levels.get(response):
            total, events = counts.total(), sum(n for level, n in counts.items() if coding.response.codes[level])
        else:
            moments = profiles[response].moments
            total = moments.count
            events = round(total * (moments.mean - zero_one.other) / (zero_one.event - zero_one.other))
        profiles[response] = Profile.of_zero_one(events, total)
    return replace(stats, profiles=profiles, centres=centres)
