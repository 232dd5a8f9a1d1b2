"""Rounding to decimal steps for publication."""

import math
from collections.abc import Callable
from decimal import Decimal

Direction = Callable[[Decimal], int]

# A range is widened to a round step of at most this share of it.
_RANGE_STEP = 1 / 10


def widen(low: float, high: float) -> tuple[float, float]:
    """Round a column's minimum down and its maximum up, to a step of at most a tenth of their range.

    The step follows the range and not the size, so timestamps keep their meaning and 0 to 1 stays as it is.
    """
    if not 0 < high - low < math.inf:
        return low, high
    step = round_step(_RANGE_STEP * (high - low))
    start = to_step(low, step, math.floor)
    if start == 0 < low:  # a positive column stays so, for its logarithm
        start = 10.0 ** math.floor(math.log10(low))
    return start, to_step(high, step, math.ceil)


def interval_end(value: float, std_error: float, direction: Direction = round) -> float:
    """Round an interval's end. It stays on its side of zero, so that the interval agrees with the verdict."""
    rounded = to_tenth_of(value, std_error, direction)
    if rounded == 0 != value:
        return to_tenth_of(value, std_error, math.ceil if value > 0 else math.floor)
    return rounded


def to_tenth_of(value: float, std_error: float, direction: Direction = round) -> float:
    """Round a value to a step of at most a tenth of its standard error or, if it has none, to two digits."""
    if not 0 < std_error < math.inf:
        return two_digits(value, direction)
    return to_step(value, round_step(std_error / 10), direction)


def two_digits(value: float, direction: Direction = round) -> float:
    """Round a value to two significant digits."""
    if value == 0 or not math.isfinite(value):
        return value
    return to_step(value, Decimal(1).scaleb(_decimal(value).adjusted() - 1), direction)


def round_p_value(value: float) -> float:
    """Round a p-value to two significant digits or, below 0.0001, up to a power of ten.

    Two digits of 3.7e-30 would give the t statistic to four.
    """
    if 0 < value < 1e-4:
        return float(f"1e{math.ceil(two_digits(math.log10(value), math.ceil))}")
    rounded = two_digits(value)
    # 0.0496 must not become 0.05, which is not clear at the level at which the verdict found it so.
    return two_digits(value, math.floor) if value < rounded == float(f"{rounded:.1g}") else rounded


def round_share(value: float) -> float:
    """Round a share such as R² to two significant digits or, where that would give 1, round 1 - share to two."""
    if not 0.995 <= value < 1:
        return two_digits(value)
    return to_step(value, Decimal(1).scaleb(_decimal(1 - value).adjusted() - 1))


def round_step(most: float) -> Decimal:
    """Return the largest step up to `most` that is 1, 2 or 5 times a power of ten.

    A step that was itself an exact result could be read off its multiples.
    """
    limit = Decimal(f"{most:.6g}")
    return max(step for digit in (1, 2, 5) if (step := Decimal(digit).scaleb(limit.adjusted())) <= limit)


def to_step(value: float, step: Decimal | float, direction: Direction = round) -> float:
    """Round a value to a multiple of `step`, in decimal arithmetic, where 0.3 is exactly three steps of 0.1."""
    if not math.isfinite(value):
        return value
    size = Decimal(str(step))
    return float(direction(_decimal(value) / size) * size)


def _decimal(value: float) -> Decimal:
    return Decimal(repr(float(value)))
