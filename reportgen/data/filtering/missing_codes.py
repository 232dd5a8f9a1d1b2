"""Finds numbers that are probably codes for a missing value, such as -200 or 9999."""

from collections.abc import Mapping

from reportgen.data.filtering.profiles import Profile
from reportgen.data.parsing.numbers import spell
from reportgen.data.wording import quote


def suspect_codes(profile: Profile, non_answers: Mapping[float, str]) -> list[float]:
    """Return the customary codes that lie well outside a column's other values, and those labelled as no answer."""
    labelled = [value for value in non_answers if profile.minimum <= value <= profile.maximum]
    at_an_end = {profile.minimum, profile.maximum}.intersection(labelled)
    apart = {value for value, count in profile.codes.items() if _stands_out(value, count, profile)}
    # A round number is no code where a real one lies beyond it, as -2000 does in a column from -2000 to 2000.
    lowest_real = min((value for value in profile.codes.keys() - apart if value % 100 == 0), default=0)
    customary = (value for value in apart if value % 100 or value < lowest_real)
    return sorted({*customary, *(labelled if at_an_end else ())})


def _stands_out(value: float, count: int, profile: Profile) -> bool:
    """Return whether a code-like value, seen `count` times, is too far from the column's other values to be real."""
    low, high = profile.ordinary
    if not low < high or low <= value <= high:
        return False
    if value % 100 == 0 and value % profile.step == 0 and 0 < low - value <= 5 * profile.step:
        return False  # it carries on a scale of round numbers, such as -200, 0, 200, 400
    distance, repeats = max(low - value, value - high) / (high - low), count > 2
    if value < 0 <= low and -value != high:
        if value <= -99 and value % 100:
            return True
        # -1 follows on from 0 in a scale or a temperature, but not in an age or an income.
        is_apart = low - value > 2 or high > 200 or (low - value > 1 and distance > 0.1)
        if repeats and high > 10 and is_apart:
            return True
    if not repeats and _may_end_a_long_tail(value, profile):
        return False
    are_prices = profile.whole and high > 20 and low % 10 == high % 10 == 9
    return abs(value) > 1 and -value != high and not are_prices and distance > (0.25 if repeats else 2)


def _may_end_a_long_tail(value: float, profile: Profile) -> bool:
    """Return whether a two-digit value such as 77 or 98 could be the real maximum of a right-skewed column.

    One true two-digit value in twenty looks like a code, and counts often have one far above the rest.
    """
    (low, high), moments = profile.ordinary, profile.moments
    if not high < value < 100 or any(code > high and code != value for code in profile.codes):
        return False
    sum_of_codes = sum(code * count for code, count in profile.codes.items())
    mean = (moments.mean * moments.count - sum_of_codes) / (moments.count - profile.codes.total())
    is_skewed = high - mean > 1.5 * (mean - low)
    if value >= 99:  # much the commonest code
        return is_skewed and high >= 20
    return high > 10 or (is_skewed and low == 0 and high > 5)  # and so no rating scale


def describe_codes(codes: list[float], non_answers: Mapping[float, str]) -> str:
    """List codes for a message, each with its value label if it has one."""
    return ", ".join(spell(code) + (f" ({quote(non_answers[code])})" if code in non_answers else "") for code in codes)
