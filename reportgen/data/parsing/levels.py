"""Orders and matches a categorical column's levels, and finds the signs that it was not meant as a factor."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.arrays import Ints
from reportgen.data.arrow import Array, from_numpy, is_numeric, text_array, to_floats, to_numpy
from reportgen.data.parsing.flags import flags_advice, likely_flags
from reportgen.data.parsing.numbers import Decimal, looks_numeric, read_numbers
from reportgen.data.wording import some_quoted

MAX_LEVELS = 500

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)"
    rf"|\d\d?[-. ]*{_MONTH}[-, ]*\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
_TIME = r"\d\d?:\d\d(:\d\d(\.\d+)?)? ?([ap]m|z|utc|[-+]\d\d:?\d\d)?"
_DATE = re.compile(rf"({_DAY}|-?\d+ days?)([ t]\+?{_TIME})?|{_TIME}", re.IGNORECASE)
_MEASUREMENT = re.compile(r"[<>≤≥~]?=? ?[-+]?[\d.,]*\d ?[^\d]{0,8}")
_GARBLED_AMOUNT = re.compile(r"[-+]?[ŁĄЈҐ] ?[\d.,]*\d")  # £ and ¥, as Windows-1250 and 1251 read them
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF10, 0xFF5B) if chr(code).isalnum()}


def canonical(text: str) -> str:
    """Return text in a normal form: composed accents (NFC), and letters and digits of ordinary width."""
    return text if text.isascii() else unicodedata.normalize("NFC", text.translate(_FULL_WIDTH))


def sort_levels(levels: Collection[str], decimal: Decimal | None, given_order: Iterable[str] = ()) -> tuple[str, ...]:
    """Return a factor's levels in the order that `sorted_indices` gives them."""
    names = list(levels)
    return tuple(names[index] for index in sorted_indices(text_array(names), decimal, [*map(canonical, given_order)]))


def sorted_indices(values: Array, decimal: Decimal | None, first: Sequence[str] = ()) -> Ints:
    """Return the indices that sort distinct levels: those in `first` as listed there, and then the others.

    The others are sorted by value if all are numbers, and otherwise alphabetically, ignoring case.
    """
    ranks = to_floats(pc.index_in(values.cast(pa.string()), value_set=text_array(first))) if first else None
    keys = [values]
    if not is_numeric(values):
        numbers = read_numbers(values, decimal or ".")
        are_numbers = not np.isnan(numbers if ranks is None else numbers[np.isnan(ranks)]).any()
        keys = [*[from_numpy(numbers)] * are_numbers, pc.utf8_lower(values), values]
    batch = pa.RecordBatch.from_arrays(keys, names=list(map(str, range(len(keys)))))
    order = to_numpy(pc.sort_indices(batch, sort_keys=[(name, "ascending") for name in batch.schema.names]), np.int64)
    return order if ranks is None else order[np.argsort(ranks[order], kind="stable")]  # NaN, for unlisted, sorts last


def own_spellings(counts: Counter[str], typed: Collection[str]) -> dict[str, str]:
    """Map each trimmed level of a factor to its name in the report, given the cells as they were `typed`.

    That is the trimmed name, unless just one level always has spaces around it, which are then kept.
    """
    padded = [text for text in typed if text != text.strip() and text.strip() in counts]
    level = padded[0].strip() if len(padded) == 1 else None
    meant = level is not None and level not in typed and counts[level] > 1 and len(counts) > 2
    return {name: padded[0] if meant and name == level else name for name in counts}


def why_unusable(counts: Counter[str]) -> str | None:
    """Return why a column with these level counts cannot be a factor, even if declared one, or None."""
    if len(counts) == counts.total() > 2:
        return f"has a different value in every row ({some_quoted(list(counts))}), like an id or free text"
    if len(counts) > MAX_LEVELS:
        return f"has more than {MAX_LEVELS} levels ({some_quoted(list(counts))}), which is the limit"
    return None


def why_doubtful(name: str, counts: Counter[str]) -> tuple[str, str] | None:
    """Return why a column with these level counts seems not to be meant as a factor, and advice; or None."""
    levels = list(counts)
    examples, most = some_quoted(levels), len(levels) / 2
    if sum(bool(_DATE.fullmatch(level)) for level in levels) > most:
        return f"holds dates or times ({examples})", f"For dates, set `columns.{name}.type: date`, and any `format`"
    if sum(bool(_GARBLED_AMOUNT.fullmatch(level)) for level in levels) > most:
        return f"holds amounts with a garbled sign ({examples})", "Set `data.encoding: windows-1252`"
    are_codes = all(map(str.isdigit, levels))
    measurements = sum(bool(_MEASUREMENT.fullmatch(level)) for level in levels)
    if not are_codes and (measurements > max(10, most) or looks_numeric(text_array(levels)).mean() > 0.5):
        way_out = f"If the text means that a value is missing, list it under `columns.{name}.missing`"
        flags = flags_advice(name, likely_flags(text_array(levels)))
        return f"holds numbers mixed with other text ({examples})", f"{flags} {way_out}".lstrip()
    if len(levels) > max(20, counts.total() / 2):
        found = f"has {len(levels):,} different values in {counts.total():,} rows ({examples}), like an id or free text"
        if are_codes:
            return found, f"If these are amounts, set `columns.{name}.type: numeric`"
        return found, f"Merge them under `columns.{name}.recode`"
    if merges := near_duplicates(counts):
        pair = some_quoted(next(iter(merges.items()))[::-1])
        line = json.dumps(merges, ensure_ascii=False)
        return (
            f"has levels that differ only in case or punctuation ({pair})",
            f"To merge them, set `columns.{name}.recode: {line}`",
        )
    return None


def near_duplicates(counts: Counter[str]) -> dict[str, str]:
    """Map each rarer spelling of a level, which differs only in case or punctuation, to its commonest spelling."""
    commonest: dict[str, str] = {}
    found = {level: commonest.setdefault(_bare(level), level) for level, _ in counts.most_common()}
    return {level: usual for level, usual in found.items() if level != usual}


def _bare(level: str) -> str:
    """Strip a level of case, invisible characters, extra spaces, and outer stops and quotes. A+ and A- stay apart."""
    visible = "".join(each for each in unicodedata.normalize("NFKC", level) if unicodedata.category(each) != "Cf")
    return " ".join(visible.casefold().replace("’", "'").split()).rstrip(".,;: ").strip('"') or level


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
