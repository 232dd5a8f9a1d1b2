"""The formatting of numbers for the report. Templates use most of these functions as filters."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence

from reportgen.results.answer import RATIOS

UNDEFINED = "–"
_MOST_DECIMALS = 9  # in a column. Past that, all of it is in scientific notation
_LOPSIDED = 50  # how many times as far an interval reaches above its estimate as below it


class Numeral(str):
    """A formatted number, which a table aligns on its decimal point.

    It keeps the unrounded value and its precision, so that a column can show more decimals without rounding twice.
    """

    value: float | None = None
    precision: int = 0  # in decimal digits: −2 is to the nearest hundred

    @property
    def decimals(self) -> int:
        """The number of characters after the decimal point."""
        return len(self.partition(".")[2])

    def reworded(self, text: str) -> "Numeral":
        """Return a numeral with other text, and the same value and precision."""
        return _numeral(text, self.value, self.precision)


def _numeral(text: str, value: float | None, precision: int) -> Numeral:
    numeral = Numeral(text.replace("-", "−"))
    numeral.value, numeral.precision = value, precision
    return numeral


def fixed(value: float | None, decimals: int = 0) -> Numeral:
    """Format a number to these decimals, with thousands separators, or in scientific notation if it is extreme."""
    if value is None or not math.isfinite(value):
        return Numeral(UNDEFINED)
    if abs(value) >= 1e12 or (decimals > _MOST_DECIMALS and abs(value) < 1e-4):
        text = _scientific(value, min(14, max(1, _magnitude(value) + decimals)) if abs(value) < 1 else 3)
    else:
        text = f"{round(value, decimals) + 0.0:,.{max(decimals, 0)}f}"
    return _numeral(text, value, decimals)


def _scientific(value: float, decimals: int) -> str:
    return re.sub(r"e\+?(-?)0*(?=\d)", r"e\1", f"{value:.{decimals}e}").replace("-", "−") if value else "0"


def in_one_format(cells: Sequence[str]) -> list[str]:
    """Reformat a table's column to the decimals of its most precise number, keeping plus and percent signs."""
    numbers = [(cell.value, cell.precision) for cell in cells if isinstance(cell, Numeral) and cell.value is not None]
    precision = max((precision for _, precision in numbers), default=0)
    is_extreme = precision > _MOST_DECIMALS or any(abs(value) >= 1e12 for value, _ in numbers)

    def again(cell: str) -> str:
        if not isinstance(cell, Numeral) or cell.value is None:
            return cell
        text = _scientific(cell.value, 3) if is_extreme else fixed(cell.value, precision)
        if "," not in cell and may_be_years(cell.value):
            text = text.replace(",", "")
        return Numeral("+" * cell.startswith("+") + text + "%" * cell.endswith("%"))

    return [again(cell) for cell in cells]


def in_own_digits(number: str) -> Numeral:
    """Return a printed number that keeps its digits in a table, whatever decimals the rest of its column has."""
    return Numeral(number)


def _magnitude(value: float) -> int:
    return math.floor(math.log10(abs(value))) if value else 0


def digits(value: float | None, count: int = 3) -> Numeral:
    """Format a number to `count` significant digits, but never round away a digit before the decimal point."""
    return like(value, value, count)


def rounded(value: float | None, uncertainty: float | None, count: int = 2) -> Numeral:
    """Round a value to the decimal place at which its uncertainty has `count` digits, as in 14,100 ± 9,000."""
    if value is None or not math.isfinite(value):
        return Numeral(UNDEFINED)
    if not uncertainty or not math.isfinite(uncertainty):
        return exact(value, 4)
    size = float(f"{max(abs(uncertainty), 1e-9 * abs(value)):.{count - 1}e}")
    return fixed(value, count - 1 - _magnitude(size))


def like(value: float | None, uncertainty: float | None, count: int = 2) -> Numeral:
    """Round a value to the precision that gives `uncertainty` `count` digits, but at most to a whole number."""
    numeral = rounded(value, uncertainty, count)
    return fixed(value) if numeral.precision < 0 else numeral


def coefficient(value: float | None, std_error: float | None) -> Numeral:
    """Format a coefficient to two significant digits of its standard error or, without one, to three of its own."""
    return like(value, std_error) if std_error else digits(value)


def resolution(estimate: Mapping[str, float | None]) -> float | None:
    """Return the uncertainty to give `rounded` for an estimate and the ends of its interval, or None without one.

    It is half the interval's width, or less where an end would otherwise be printed as no effect.
    """
    if given := estimate.get("resolution"):  # set where it must match the digits of a table
        return given
    low, high = estimate["shown_low"], estimate["shown_high"]
    if low is None or high is None:
        return None
    if str(estimate.get("measure")) in RATIOS:  # an end must round neither to 1 nor to 0
        return min(low, max(min((high - low) / 2, 10 * min(abs(low - 1), abs(high - 1))), (high - low) / 100))
    return max(min((high - low) / 2, 10 * min(abs(low), abs(high))), (high - low) / 100)


def like_estimate(number: float | None, estimate: Mapping[str, float | None]) -> Numeral:
    """Format an estimate, or an end of its interval, to the digits that the interval warrants.

    No one precision suits a very lopsided interval, such as a ratio's from 0.0001 to 2,000, so there each number gets
    two significant digits.
    """
    low, middle, high = estimate["shown_low"], estimate["shown"], estimate["shown_high"]
    if low is not None and middle is not None and high is not None:
        is_ratio = str(estimate.get("measure")) in RATIOS
        if (high > _LOPSIDED**2 * low) if is_ratio else (high - middle > _LOPSIDED * (middle - low) > 0):
            return in_own_digits(rounded(number, number))
    return rounded(number, resolution(estimate))


def common_resolution(estimates: Iterable[Mapping[str, float | None] | None]) -> float | None:
    """Return the finest `resolution` of these estimates, by which they are all rounded where they stand together."""
    return min(filter(None, (resolution(each) for each in estimates if each)), default=None)


def may_be_years(*values: float | None) -> bool:
    """Return whether all the values could be calendar years, which are printed without a thousands separator."""
    return all(value is not None and 1800 <= value <= 2100 for value in values)


def exact(value: float | None, count: int = 7) -> Numeral:
    """Format a value from the data or the spec to at most `count` significant digits, without trailing zeros."""
    if value is None or value == 0:
        return Numeral(fixed(value))
    text = str(digits(value, count))
    if may_be_years(value) and value == int(value):
        text = text.replace(",", "")
    return Numeral(re.sub(r"\.?0+(?=e|$)", "", text) if "." in text else text)


def has_two_digits(value: float | None) -> bool:
    """Return whether a number is not zero and has at most two significant digits, as one rounded for privacy has."""
    return bool(value and value == float(f"{value:.1e}"))


def unpadded(text: Numeral) -> Numeral:
    """Shorten a formatted number whose value was rounded to two digits for privacy, as from 0.630 to 0.63."""
    return min(text, digits(text.value, 2), key=len) if has_two_digits(text.value) else text


def signed(text: Numeral) -> Numeral:
    """Put a plus sign before a formatted number that is above zero."""
    return text.reworded(f"+{text}") if text[0].isdigit() and text.strip("0.%") else text


def percent(share: float | None, decimals: int = 0) -> Numeral:
    """Format a share as a percentage, with up to four decimals where fewer would round it to 0% or 100%."""
    if share is None:
        return Numeral(UNDEFINED)
    while decimals < 4 and 0 < share < 1 and round(100 * share, decimals) in (0, 100):
        decimals += 1
    number = fixed(100 * share, decimals)
    return number.reworded(f"{number}%")


def p_value(value: float | None) -> Numeral:
    """Format a p-value to three decimals, or as "<0.001"."""
    return Numeral("<0.001") if value is not None and value < 0.001 else fixed(value, 3)


def with_unit(number: str, unit: str | None) -> str:
    """Join a formatted number to its unit, as in "5 kg", "5%" or "−$5"."""
    if not (number and unit):
        return number or unit or ""
    if unit == "%":
        return f"{number}%"
    if re.fullmatch(r"[$€£¥]( .*|/.*)?", unit):
        return f"{'−' * number.startswith('−')}{unit[0]}{number.lstrip('−')}{unit[1:]}"
    if re.match(r"[$€£¥]?\d", unit):  # such as "$100 per student"
        return unit if number == "1" and not re.match(r"\D?0", unit) else f"{number} ({unit})"
    return f"{number} {unit}"


# Templates and an author's text use these by their names.
_OF_A_NUMBER = (fixed, digits, exact, unpadded, signed, percent, p_value, with_unit)
_BY_UNCERTAINTY = (rounded, like, like_estimate, coefficient, resolution)
FILTERS = {function.__name__: function for function in (*_OF_A_NUMBER, *_BY_UNCERTAINTY)}
