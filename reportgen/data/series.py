"""Gathers the response as a series in time, from which naive rules forecast and which a forecast continues."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.arrow import Array, encode, from_numpy
from reportgen.data.blocks import Block, Parsed
from reportgen.data.deriving.lags import History
from reportgen.data.deriving.table import spell_offset
from reportgen.data.filtering.row_filter import RowFilter, excluded_rows
from reportgen.data.inference.roles import KeyColumn
from reportgen.data.parsing.dates import DateFormat, iso_time
from reportgen.data.parsing.periods import Calendar


@dataclass(frozen=True)
class Series:
    """Every row that has a time, whether or not the model uses it, in the order of the files."""

    times: Floats
    units: Ints  # indices into `unit_names`; all 0 for a single series
    values: Floats  # of the response; NaN where it is missing, or the row is excluded
    recorded: Mask  # whether the row has a response, even if it is excluded
    unit_names: Array  # the values of `cluster` as text, or None unless times repeat and there is one
    calendar: Calendar | None  # None where the times have no regular step
    format: DateFormat | None  # None where the times are numbers
    clock_shift: float  # in days, from the column's clock to that of the last time as it was written

    def periods(self, times: Floats) -> Floats:
        """Return the period of each time, with 0 for the last. Without a calendar, each distinct time is one."""
        if self.calendar:
            return self.calendar.periods(times)
        distinct = np.unique(self.times)
        return np.searchsorted(distinct, times) + 1.0 - len(distinct)

    def spell(self, time: float) -> str | float:
        """Return a time as results.json has it: a number, or an ISO date with the zone that the data end in."""
        if self.format is None:
            return int(time) if time.is_integer() else float(f"{time:.12g}")
        if self.format.utc_offset is None:
            return iso_time(time)
        zone = spell_offset(3600 * self.format.utc_offset + 86400 * self.clock_shift)
        local = iso_time(time + self.clock_shift)
        return f"{local}{'' if ' ' in local else ' 00:00'}{zone}"


@dataclass(frozen=True)
class Timeline:
    """What a dataset with `time` knows of its series. The rows are gathered only when they are first asked for."""

    tables: Sequence[tuple[Parsed, RowFilter]]  # the data, and then any holdout file
    step: str | None
    history: History | None

    @cached_property
    def series(self) -> Series:
        first = self.tables[0][1]
        blocks = [
            block
            for parsed, row_filter in self.tables
            for block in parsed.map(partial(_gather, row_filter, first.spec.cluster))
        ]
        times, clocks, values, recorded = np.concatenate([numbers for numbers, _ in blocks], axis=1)
        units, names = np.zeros(len(times), np.int64), None
        if first.spec.cluster and len(np.unique(times)) < len(times):
            codes, names = encode(pa.concat_arrays([labels for _, labels in blocks]))
            units = codes.astype(np.int64)
        format, last = first.plan.formats.get(str(first.spec.time)), times.argmax()
        calendar = Calendar.of(times, format is not None, self.step)
        return Series(times, units, values, recorded > 0, names, calendar, format, float(clocks[last] - times[last]))


def _gather(row_filter: RowFilter, cluster: str | None, rows_before: int, block: Block) -> tuple[Floats, Any]:
    """Return the (time, clock time, value, has a response) of a block's rows as four rows, and their units' labels."""
    time, response = str(row_filter.spec.time), block.numbers[row_filter.formula.response.column]
    values = np.where(excluded_rows(row_filter, block, rows_before) | np.isinf(response), np.nan, response)
    numbers = np.array([block.numbers[time], block.as_written(time), values, ~np.isnan(response)])
    placed = np.isfinite(numbers[0])
    if (key := block.keys.get(KeyColumn(str(cluster)))) is None:
        return numbers[:, placed], pa.nulls(int(placed.sum()), pa.string())
    placed &= key.codes >= 0
    return numbers[:, placed], key.values.cast(pa.string()).take(from_numpy(key.codes[placed]))
