"""Infers from a column's value labels whether it is categorical, and which codes stand for no answer."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

_NO_ANSWER = re.compile(
    r"don.?t know|do not know|can.?t (say|choose)|refus|declin|no (answer|response|opinion)|missing|unknown"
    r"|not (applicable|asked|answered|stated|ascertained|sure)|inapplicable|prefer not|^(dk|na|n/a|nap|iap|dk/na)$"
    r"|wei(ß|ss) nicht|keine angabe|ne sait pas|no sabe|no contesta",
    re.IGNORECASE,
)


def distinct_labels(labels: Mapping[str, str]) -> dict[str, str]:
    """Return a unique label for each code: a shared label gains its code, and a blank one becomes the code."""
    uses = Counter(label.strip() for label in labels.values())
    return {
        code: (label.strip() or code) if uses[label.strip()] == 1 or not label.strip() else f"{label.strip()} ({code})"
        for code, label in labels.items()
    }


def is_categorical(labels: Mapping[str, str], counts: Mapping[str, int], measure: str | None) -> bool:
    """Return whether a labelled column is categorical: all its values, or all but a few strays, have labels.

    A scale with labels on only some values, such as its ends, stays numeric.
    """
    strays = [count for code, count in counts.items() if code not in labels]
    if not strays:
        return True
    mostly_labelled = 2 * len(strays) < len(counts)
    rare = sum(strays) <= 0.1 * sum(counts.values())
    return (measure == "nominal" and 2 * len(strays) <= len(counts)) or (mostly_labelled and rare)


def non_answers(labels: Mapping[str, str], present: Iterable[str]) -> dict[float, str]:
    """Return the codes, with their labels, that are labelled as no answer or that lie apart beyond a scale's end."""
    coded = {value: label for code, label in labels.items() if (value := _number(code)) is not None}
    found = {value: label for value, label in coded.items() if _NO_ANSWER.search(label)}
    if unlabelled := [value for code in present if code not in labels and (value := _number(code)) is not None]:
        others = coded.keys() - found.keys()
        above = sorted(value for value in others if value > max(unlabelled))
        below = sorted((value for value in others if value < min(unlabelled)), reverse=True)
        found |= {value: coded[value] for value in (*_after_a_jump(above), *_after_a_jump(below))}
    return found


def _after_a_jump(codes: list[float]) -> list[float]:
    """Return the codes after the first jump, given codes in order from a scale's end outwards: 5, 8, 9 give 8, 9."""
    jump = next((index for index in range(1, len(codes)) if abs(codes[index] - codes[index - 1]) > 1), len(codes))
    return codes[jump:]


def _number(code: str) -> float | None:
    try:
        return float(code)
    except ValueError:
        return None
