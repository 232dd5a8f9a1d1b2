"""Measurements for laying out a figure: the width of a label, the range of an axis, and its ticks, all in points."""

import math
import unicodedata

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from reportgen.render.names import printable
from reportgen.render.numbers import like, may_be_years

FONT_SIZE = 8.0
_MOST_WORDS = 30  # two lines could not hold more


def text_width(text: str) -> float:
    """Estimate the width of a text in points, generously, since the font depends on the reader's machine."""

    def width(character: str) -> float:
        if unicodedata.east_asian_width(character) in "WF" or character in "MWmw@%":
            return 1.0 if ord(character) > 255 else 0.82
        return 0.28 if character in " .,:;'ijlt()[]" else 0.64 if character.isupper() or ord(character) > 591 else 0.52

    return FONT_SIZE * sum(map(width, text))


def fitted_text(text: str, room: float) -> str:
    """Shorten a text to `room` points by cutting its middle, since long names often differ only at their ends."""
    text = " ".join(printable(text).split())
    keep, short = min(len(text), 200), text
    while text_width(short) > room and keep > 2:
        keep -= 1
        short = f"{text[: keep - keep // 3]}…{text[len(text) - keep // 3 :]}"
    return short


def wrapped_text(text: str, room: float) -> list[str]:
    """Return a text as one line if it fits in `room` points, and otherwise as two lines of nearly equal width."""
    words = printable(text).split()
    if text_width(" ".join(words)) <= room or not 1 < len(words) <= _MOST_WORDS:
        return [fitted_text(text, room)]
    breaks = ((" ".join(words[:cut]), " ".join(words[cut:])) for cut in range(1, len(words)))
    return [fitted_text(line, room) for line in min(breaks, key=lambda lines: max(map(text_width, lines)))]


def rounded_range(values: ArrayLike) -> tuple[float, float]:
    """Return the values' range, rounded outwards by up to 4%, since an exact end would reveal one row's value."""
    finite = np.asarray(values, dtype=float)
    finite = finite[np.abs(finite) < 1e150]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
    if high - low <= 1e-11 * abs(high):
        return low, high
    step = 2.0 ** math.floor(math.log2((high - low) / 25))
    return step * math.floor(round(low / step, 6)), step * math.ceil(round(high / step, 6))


def span_of(values: ArrayLike) -> tuple[float, float]:
    """Return the limits of an axis that shows these values, with a margin at each end."""
    low, high = rounded_range(values)
    margin = 0.04 * (high - low) if high - low > 1e-11 * abs(high) else 0.1 * abs(high) or 1
    return low - margin, high + margin


def round_ticks(low: float, high: float, room: float, across: bool) -> dict[float, str]:
    """Return labels by tick value: as many round values as fit on an axis of `room` points, horizontal if `across`."""
    for count in range(max(2, min(7, int(room / (30 if across else 18)))), 0, -1):
        values = np.asarray(MaxNLocator(count, steps=[1, 2, 5, 10]).tick_values(low, high))
        step = values[1] - values[0]
        ticks = {float(value): str(like(value, step, 1)) for value in values if low <= value <= high}
        if may_be_years(*ticks):
            ticks = {value: label.replace(",", "") for value, label in ticks.items()}
        if not across or max(map(text_width, ticks.values()), default=0) + 6 < room * step / (high - low):
            break
    return ticks
