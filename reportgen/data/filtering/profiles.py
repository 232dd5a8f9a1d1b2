"""Summarises a numeric column in a few statistics, which are computed for each block and then combined."""

import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.arrays import Floats
from reportgen.data.parsing.numbers import spell

# Numbers that are customary for "no value": 99, 9998, 999.9, 888, -1, -9, -200.
_CODE = re.compile(r"-?(9{2,}[87]?(\.9+)?|9[87]|8{2,}|7{2,})|-[1789]|-[1-9]0{2,}")
_MOST_CODES = 3  # at one end, as 997, 998 and 999 are


@dataclass(frozen=True)
class Moments:
    """The count, mean and centred sum of squares of some values. `+` pools two sets (Chan, Golub and LeVeque)."""

    count: int
    mean: float
    squares: float

    @classmethod
    def of(cls, values: Floats) -> "Moments":
        mean = float(values.mean())
        return cls(len(values), mean, float(np.square(values - mean).sum()))

    def __add__(self, other: "Moments") -> "Moments":
        count, step = self.count + other.count, other.mean - self.mean
        between = step * step * (self.count * other.count / count)
        return Moments(count, self.mean + step * other.count / count, self.squares + other.squares + between)

    @property
    def sd(self) -> float | None:
        return math.sqrt(self.squares / (self.count - 1)) if self.count > 1 else None


@dataclass(frozen=True)
class Profile:
    """A numeric column's moments and range over the used rows, with the evidence for missing-value codes."""

    moments: Moments
    minimum: float
    maximum: float
    extremes: Counter[float]  # the counts of the values that look like codes, and lie outside `inner_range`
    inner_range: tuple[float, float]  # of the values that do not look like codes
    inner_step: int  # the greatest common divisor of all the values but `extremes`; 1 unless they are whole
    whole: bool
    ends_only: bool  # no value lies between the minimum and the maximum

    @classmethod
    def of(cls, values: Floats) -> "Profile":
        low, high = float(values.min()), float(values.max())
        extremes, inner_range = _peel_codes(values, low, high)
        whole = low.is_integer() and bool((values == np.rint(values)).all())
        ends_only = not ((low < values) & (values < high)).any()
        step = 1
        if whole and max(-low, high) < 2**53:
            step = int(np.gcd.reduce(values[~np.isin(values, list(extremes))].astype(np.int64)))
        return cls(Moments.of(values), low, high, extremes, inner_range, step, whole, ends_only)

    @classmethod
    def of_zero_one(cls, ones: int, count: int) -> "Profile":
        moments = Moments(count, ones / count, ones * (count - ones) / count)
        return cls(moments, 0.0, 1.0, Counter(), (0.0, 1.0), inner_step=1, whole=True, ends_only=True)

    @cached_property
    def codes(self) -> Counter[float]:
        """The counts of the values that may stand for a missing one: the outermost few `extremes` at each end."""
        (low, high), ordered = self.inner_range, sorted(self.extremes)
        below, above = [each for each in ordered if each < low], [each for each in ordered if each > high]
        return Counter({each: self.extremes[each] for each in (*below[:_MOST_CODES], *above[-_MOST_CODES:])})

    @property
    def ordinary(self) -> tuple[float, float]:
        """The smallest and the largest of the values that are not among `codes`."""
        (low, high), others = self.inner_range, self.extremes.keys() - self.codes
        return min([low, *others]), max([high, *others])

    @property
    def step(self) -> int:
        """The greatest common divisor of the values that are not among `codes`, or 1 unless they are whole."""
        return math.gcd(self.inner_step, *map(int, self.extremes.keys() - self.codes))

    @property
    def is_zero_one(self) -> bool:
        return self.ends_only and (self.minimum, self.maximum) == (0, 1)

    def rescaled(self, scale: Callable[[Floats], Floats]) -> "Profile":
        """Return the profile of the values after `scale`, which must be linear and increasing."""
        before = self.moments
        low, high, mean, above = scale(np.array([self.minimum, self.maximum, before.mean, before.mean + 1e6])).tolist()
        moments = Moments(before.count, mean, before.squares * ((above - mean) / 1e6) ** 2)
        return Profile(moments, low, high, Counter(), (low, high), inner_step=1, whole=False, ends_only=self.ends_only)

    def __add__(self, other: "Profile") -> "Profile":
        return Profile(
            self.moments + other.moments,
            min(self.minimum, other.minimum),
            max(self.maximum, other.maximum),
            self.extremes + other.extremes,
            (min(self.inner_range[0], other.inner_range[0]), max(self.inner_range[1], other.inner_range[1])),
            math.gcd(self.inner_step, other.inner_step),
            self.whole and other.whole,
            self.ends_only and other.ends_only and len({self.minimum, self.maximum, other.minimum, other.maximum}) < 3,
        )


def _peel_codes(values: Floats, low: float, high: float) -> tuple[Counter[float], tuple[float, float]]:
    """Return the counts of code-like values at the ends of the range, and the range of the other values."""
    codes = Counter[float]()
    while ends := {end for end in (low, high) if _CODE.fullmatch(spell(end))}:
        codes.update({end: int((values == end).sum()) for end in ends})
        values = values[~np.isin(values, list(ends))]
        low, high = float(values.min(initial=np.inf)), float(values.max(initial=-np.inf))
    return codes, (low, high)


@dataclass(frozen=True)
class Run:
    """A column's first and last values over all the rows read, and whether it counts up like a row number."""

    first: float
    last: float
    counts_up: bool  # in steps of one

    @classmethod
    def of(cls, values: Floats) -> "Run":
        first, last = float(values[0]), float(values[-1])
        with np.errstate(all="ignore"):  # removed rows may hold anything
            counts_up = last - first == len(values) - 1 and bool((np.diff(values) == 1).all())
        return cls(first, last, counts_up)

    def __add__(self, other: "Run") -> "Run":
        counts_up = self.counts_up and other.counts_up and other.first == self.last + 1
        return Run(self.first, other.last, counts_up)
