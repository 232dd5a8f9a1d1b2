"""Numbers as the report prints them."""

import math
import re
from collections.abc import Mapping

UNDEFINED = "–"


class Numeral(str):
    """A printed number, which a table aligns on its decimal point."""

    @property
    def decimals(self) -> int:
        return len(self.partition(".")[2])


def fixed(value: float | None, decimals: int = 0) -> Numeral:
    if value is None or not math.isfinite(value):
        return Numeral(UNDEFINED)
    if abs(value) >= 1e12 or (decimals > 6 and abs(value) < 1e-4):
        digits = min(14, max(1, _magnitude(value) + decimals)) if abs(value) < 1 else 3
        text = re.sub(r"e\+?(-?)0*(?=\d)", r"e\1", f"{value:.{digits}e}") if value else "0"
    else:
        text = f"{round(value, decimals) + 0.0:,.{max(decimals, 0)}f}"
    return Numeral(text.replace("-", "−"))


def _magnitude(value: float) -> int:
    return math.floor(math.log10(abs(value))) if value else 0


def digits(value: float | None, count: int = 3) -> Numeral:
    """This many significant digits, and every digit before the point."""
    return like(value, value, count)


def like(value: float | None, uncertainty: float | None, count: int = 2) -> Numeral:
    """To the decimal place that gives the uncertainty this many digits."""
    if value is None or not math.isfinite(value):
        return Numeral(UNDEFINED)
    if not uncertainty or not math.isfinite(uncertainty):
        return exact(value, 4)
    rounded = float(f"{max(abs(uncertainty), 1e-9 * abs(value)):.{count - 1}e}")
    return fixed(value, max(0, count - 1 - _magnitude(rounded)))


def coefficient(value: float | None, std_error: float | None) -> Numeral:
    """Three decimals, so that most rows of a table line up, and otherwise three digits of the standard error."""
    if std_error and std_error < 1000:
        std_error = min(std_error, 0.1 if std_error < 100 else 10)
    return like(value, std_error, 3)


def resolution(estimate: Mapping[str, float | None]) -> float | None:
    """The uncertainty to print an estimate by: its interval's width, or less if an end would then round to zero."""
    low, high = estimate["shown_low"], estimate["shown_high"]
    if low is None or high is None:
        return None
    return max(min(high - low, 10 * min(abs(low), abs(high))), (high - low) / 100)


def exact(value: float | None, count: int = 7) -> Numeral:
    """A value from the data or the spec, with no padding zeros."""
    if value is None or value == 0:
        return fixed(value)
    text = digits(value, count)
    if 1800 <= value <= 2100 and value == int(value):  # it may be a year
        text = Numeral(text.replace(",", ""))
    return Numeral(re.sub(r"\.?0+(?=e|$)", "", text)) if "." in text else text


def signed(text: Numeral) -> Numeral:
    return Numeral(f"+{text}") if text[0].isdigit() and text.strip("0.%") else text


def percent(share: float | None, decimals: int = 0) -> Numeral:
    """Never rounded to all or nothing."""
    if share is None:
        return Numeral(UNDEFINED)
    while decimals < 4 and 0 < share < 1 and round(100 * share, decimals) in (0, 100):
        decimals += 1
    return Numeral(f"{fixed(100 * share, decimals)}%")


def p_value(value: float | None) -> Numeral:
    return Numeral("<0.001") if value is not None and value < 0.001 else fixed(value, 3)


def with_unit(number: str, unit: str | None) -> str:
    if not unit:
        return number
    if unit == "%":
        return f"{number}%"
    if re.fullmatch(r"[$€£¥]( .*|/.*)?", unit):
        return f"{'−' * number.startswith('−')}{unit[0]}{number.lstrip('−')}{unit[1:]}"
    if re.match(r"[$€£¥]?\d", unit):  # such as "$100 per student"
        return unit if number == "1" and not re.match(r"\D?0", unit) else f"{number} ({unit})"
    return f"{number} {unit}"


# Templates use these by their names.
FILTERS = (fixed, digits, like, coefficient, resolution, exact, signed, percent, p_value, with_unit)
