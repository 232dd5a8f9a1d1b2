"""Matches a second file's levels to a model's."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from reportgen.data.arrow import text_array
from reportgen.data.parsing.levels import canonical
from reportgen.data.parsing.numbers import Decimal, read_numbers


def match_levels(names: Sequence[str], known: Sequence[str], decimal: Decimal | None) -> list[int]:
    """Return each name's index among the `known` levels, or -1.

    A name matches by spelling or, where only one level fits, ignoring case or by value: a spreadsheet turns `020` into
    `20`.
    """

    def loosely(texts: Sequence[str]) -> list[str | float]:
        values = read_numbers(text_array(texts), decimal or ".").tolist()
        return [text.casefold() if np.isnan(value) else value for text, value in zip(texts, values, strict=True)]

    known = [canonical(level) for level in known]
    keys = loosely(known)
    counts = Counter(keys)
    loose = {key: code for code, key in enumerate(keys) if counts[key] == 1}
    exact = {level: code for code, level in enumerate(known)}
    return [exact.get(name, loose.get(key, -1)) for name, key in zip(names, loosely(names), strict=True)]
