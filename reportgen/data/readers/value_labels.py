"""What the labels of a column's codes say about it: whether it is categorical, and which codes are not answers."""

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
    """Codes that share a label stay different levels. One with a blank label goes by its code."""
    uses = Counter(label.strip() for label in labels.values())
    return {
        code: (label.strip() or code) if uses[label.strip()] == 1 or not label.strip() else f"{label.strip()} ({code})"
        for code, label in labels.items()
    }


def is_categorical(labels: Mapping[str, str], counts: Mapping[str, int], measure: str | None) -> bool:
    """A scale with labels on only some values, such as its ends, stays numeric. A stray code changes nothing."""
    strays = [count for code, count in counts.items() if code not in labels]
    if not strays:
        return True
    mostly_labelled = 2 * len(strays) < len(counts)
    rare = sum(strays) <= 0.1 * sum(counts.values())
    return (measure == "nominal" and 2 * len(strays) <= len(counts)) or (mostly_labelled and rare)


def non_answers(labels: Mapping[str, str], present: Iterable[str]) -> dict[float, str]:
    """Codes whose label says so, or that stand apart beyond a scale's labelled end."""
    coded = {value: label for code, label in labels.items() if (value := _number(code)) is not None}
    found = {value: label for value, label in coded.items() if _NO_ANSWER.search(label)}
    if unlabelled := [value for code in present if code not in labels and (value := _number(code)) is not None]:
        others = coded.keys() - found.keys()
        above = sorted(value for value in others if value > max(unlabelled))
        below = sorted((value for value in others if value < min(unlabelled)), reverse=True)
        found |= {value: coded[value] for value in (*_after_a_gap(above), *_after_a_gap(below))}
    return found


def _after_a_gap(codes: list[float]) -> list[float]:
    """Of codes in order from a scale's end outwards: 5, 8 and 9 give 8 and 9."""
    gap = next((place for place in range(1, len(codes)) if abs(codes[place] - codes[place - 1]) > 1), len(codes))
    return codes[gap:]


def _number(code: str) -> float | None:
    try:
        return float(code)
    except ValueError:
        return None
