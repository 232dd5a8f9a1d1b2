"""Converts a column's parsed values to those that a model sees."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from reportgen.arrays import Floats
from reportgen.data.parsing.dates import DAYS_PER_YEAR


@dataclass(frozen=True)
class ZeroOne:
    """Codes a binary response as 1 for `event` and 0 for `other`. Any third value becomes NaN."""

    event: float = 1
    other: float = 0

    def __call__(self, values: NDArray[Any]) -> Floats:
        is_event = values == self.event
        zero_one = np.array(is_event, np.float64)
        zero_one[~is_event & (values != self.other)] = np.nan
        return zero_one


@dataclass(frozen=True)
class YearsSince:
    """Converts dates, in days since 1970, to years since the origin `day`."""

    day: float

    def __call__(self, days: NDArray[Any]) -> Floats:
        return np.asarray((days - self.day) / DAYS_PER_YEAR)


Scale: TypeAlias = ZeroOne | YearsSince
