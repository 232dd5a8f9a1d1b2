"""Handles flags: marks beside a number, as in "141.0 p" (provisional) and "250,000+" (top-coded)."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow.compute as pc

from reportgen.arrays import Ints, Mask
from reportgen.data.arrow import Array, encode, from_numpy, is_among, select, text_array
from reportgen.data.parsing.numbers import looks_numeric

_LIKELY_FLAGGED = r"^(?P<before>[<>≤≥~*]=?)? *(?P<number>.*\d[%)]?) *(?P<after>[^\d\s.,][^\d\s]{0,3})?$"
_CHANGES_THE_VALUE = re.compile(r"[-−–%‰kKmMB]|(?i:bn|mn|mio\.?|mrd\.?|cr|dr)")  # as in 12-, 1.5k and 3 bn


def split_flags(texts: Array, flags: Sequence[str], plain: Mask) -> tuple[Array, Array]:
    """Split annotations (`flags`) off the ends of numbers: "141.0 p" gives "141.0" and "p". Return both arrays.

    A text that the mask `plain` marks, such as the number +5, or that is nothing but flags, stays whole.
    """
    run = rf"(?:\s*(?:{_any_of(flags)})\s*)*"
    parts = pc.extract_regex(texts, rf"(?s)^(?P<before>{run})(?P<number>.*?)(?P<after>{run})$")
    before, number, after = parts.flatten()
    whole = from_numpy(plain | is_among(number, [""]))
    space, nothing = text_array([" ", ""])
    taken = pc.binary_join_element_wise(before, after, space)
    return pc.if_else(whole, texts, number), pc.if_else(whole, nothing, taken)


def count_flags(taken: Array, flags: Sequence[str], cells: Ints) -> Counter[str]:
    """Count the cells that carry each annotation in `flags`, such as the "p" of "141.0 p".

    `taken` has the annotations split off each distinct text, and `cells` has the number of cells with that text.
    """
    codes, distinct = encode(taken)
    counts = Counter[str]()
    for text, count in zip(distinct.to_pylist(), np.bincount(codes, cells).tolist(), strict=True):
        counts.update(dict.fromkeys(re.findall(_any_of(flags), text), int(count)))
    return +counts


def likely_flags(texts: Array) -> list[str]:
    """Return the short marks that keep these texts from being numbers."""
    parts = pc.extract_regex(select(texts, ~looks_numeric(texts)), _LIKELY_FLAGGED).drop_null()
    before, _, after = select(parts, looks_numeric(parts.field("number"))).flatten()
    marks = (*before.unique().to_pylist(), *after.unique().to_pylist())
    return [mark for mark in marks if mark and not _CHANGES_THE_VALUE.fullmatch(mark)]


def flags_advice(name: str, flags: Iterable[str], declared: Sequence[str] = ()) -> str:
    """Return a sentence, after a space, that suggests declaring these flags, or "" if there are no new ones."""
    if not (found := sorted(set(flags).difference(declared))):
        return ""
    line = json.dumps([*declared, *found], ensure_ascii=False)
    return f" To keep a number that has a mark beside it, set `columns.{name}.flags: {line}`."


def _any_of(flags: Sequence[str]) -> str:
    return "|".join(map(re.escape, sorted(flags, key=len, reverse=True)))
