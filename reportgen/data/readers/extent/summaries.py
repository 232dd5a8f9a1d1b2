"""Finds summary rows, which hold other rows' sums, means or the like.

There are two signs: a label such as "Total", and the arithmetic. A row with both is a summary, and one with either is
in doubt. The arithmetic counts only where chance would hardly give it.
"""

import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.readers.extent.ends import TableEnds, cell
from reportgen.data.readers.extent.grid import Row, RowBatch

MOST_COLUMNS = 20  # whose arithmetic is tested
# A row is a summary if it would match by accident with less than this probability, given what else points to it.
CHANCE_WITH_LABEL = 0.02
CHANCE_AT_FOOT = 1e-3
CHANCE_ALONE = 1e-5

_TOTAL = r"(?:grand |sub[- ]?|sous-)?total[es]?|totaal|(?:zwischen|gesamt)?summe|gesamt|insgesamt|итого|合計|合计"
_MEAN = r"mean|average|median|mittelwert|durchschnitt|moyenne|promedio|среднее|平均"
_SPREAD = r"std\.? ?dev\.?|stdev|standard deviation|standard error|variance"
# What may as well be a name, a country's code or a level.
_SHORT = r"sum|suma|somme|avg|media|s\.?d\.?|std|s\.?e\.?m?|var|min|max|minimum|maximum|n|count|all|overall"
_CLEAR = re.compile(rf"\W*(?:{_TOTAL}|{_MEAN}|{_SPREAD})\W*", re.IGNORECASE)
_POSSIBLE = re.compile(rf"\W*(?:{_SHORT})\W*$|.*\b(?:{_TOTAL}|{_MEAN}|{_SPREAD})\b", re.IGNORECASE)
_LONGEST_LABEL = 50

Label = tuple[int, str]  # a column, and its cell
_STATISTICS: dict[str, Callable[[Floats], Floats]] = {
    "sum": lambda rows: np.nansum(rows, axis=0),
    "mean": lambda rows: np.nanmean(rows, axis=0),
    "median": lambda rows: np.nanmedian(rows, axis=0),
    "sd": lambda rows: np.nanstd(rows, axis=0, ddof=1),
    "population sd": lambda rows: np.nanstd(rows, axis=0),
    "variance": lambda rows: np.nanvar(rows, axis=0, ddof=1),
    "se": lambda rows: np.nanstd(rows, axis=0, ddof=1) / np.sqrt(np.isfinite(rows).sum(axis=0)),
    "min": lambda rows: np.nanmin(rows, axis=0),
    "max": lambda rows: np.nanmax(rows, axis=0),
    "count": lambda rows: np.isfinite(rows).sum(axis=0).astype(float),
}
# The statistics that a label may name, by the first pattern that it matches.
# A row of totals often has a mean in some columns.
_NAMED = {
    _TOTAL: ("sum", "mean"),
    "median": ("median",),
    rf"{_MEAN}|avg|media": ("mean",),
    r"\bmin": ("min",),
    r"\bmax": ("max",),
    r"\b(n|count)\b": ("count",),
    r"\b(s\.?[det]|var)": ("sd", "population sd", "variance", "se"),
    "": ("sum", "mean"),
}


def label_pattern(but: Collection[str] = ()) -> str:
    """Return an RE2 pattern that finds every cell that could label a summary row, except the short labels in `but`.

    A word such as "Total" may stand anywhere in a cell, and a short one such as "N" must be the whole of it.
    """
    short = [word for word in _SHORT.split("|") if not any(re.fullmatch(rf"(?i)\W*{word}\W*", text) for text in but)]
    return "|".join([f"(?i){_TOTAL}", _MEAN, _SPREAD, *([rf"\A\W*(?:{'|'.join(short)})\W*\z"] if short else [])])


def is_label(text: str) -> bool:
    """Return whether a cell could label a summary row, as "Total", "Mean age" or "SD" could."""
    return len(text) <= _LONGEST_LABEL and bool(_POSSIBLE.match(text))


def is_clear(label: Label) -> bool:
    """Return whether a label is nothing but an unambiguous summary word, such as "Total" but not "Max"."""
    return bool(_CLEAR.fullmatch(label[1]))


@dataclass(frozen=True)
class Arithmetic:
    """A table's numeric columns as a matrix, for testing whether a row is a statistic of other rows."""

    ends: TableEnds
    columns: list[int]
    numbers: Ints  # of the rows, in order
    values: Floats

    @classmethod
    def of(cls, ends: TableEnds, batches: Iterable[RowBatch], without: Iterable[int] = ()) -> "Arithmetic":
        columns = np.flatnonzero(ends.numeric)[:MOST_COLUMNS].tolist()
        read = [(batch.numbers, ends.values(batch, columns)) for batch in batches]
        numbers, values = (np.concatenate(each) for each in zip(*read, strict=True))
        kept = ~np.isin(numbers, list(without))
        return cls(ends, columns, numbers[kept], values if kept.all() else values[kept])

    @cached_property
    def largest(self) -> set[int]:
        """The numbers of the rows that hold a column's largest absolute value, as a total would."""
        return {int(self.numbers[np.abs(np.nan_to_num(column)).argmax()]) for column in self.values.T}

    def values_of(self, row: Row) -> Floats:
        """Return one row's values in the numeric columns."""
        return np.asarray(self.values[np.searchsorted(self.numbers, row.number)])

    def chance(self, row: Row, others: Mask | slice, statistics: Iterable[str], share: float) -> float | None:
        """Return the rough probability that a row matches statistics of the `others` this closely by accident.

        Return None unless at least `share` of its numbers match one of the statistics, within rounding.
        """
        own, rows = self.values_of(row), self.values[others]
        if not len(rows) or np.isnan(own).all():
            return None
        step = np.array([_last_place(cell(row, column), self.ends.decimal) for column in self.columns])
        chances = np.full(len(own), np.inf)
        with warnings.catch_warnings(action="ignore"):  # a column may be empty, or constant
            for name in statistics:
                # A sum may be that of the values before they were rounded.
                slack = step * (0.51 + (name == "sum") * np.sqrt(len(rows)) / 2 * (step < 1)) + 1e-9 * np.abs(own)
                if (agrees := np.abs(_STATISTICS[name](rows) - own) <= slack).any():
                    chances = np.where(agrees, np.fmin(chances, _chance_of_a_match(own, rows, slack)), chances)
        agree = np.isfinite(chances)
        return float(chances[agree].prod()) if agree.sum() >= share * np.isfinite(own).sum() else None


def _chance_of_a_match(own: Floats, rows: Floats, slack: Floats) -> Floats:
    """Return, for each column, the rough probability that an ordinary value falls within `slack` of `own`."""
    ties = (np.abs(rows - own) <= slack).mean(axis=0)
    spread = np.fmax(np.nanstd(rows, axis=0), np.abs(own - np.nanmean(rows, axis=0)) / 2)
    return np.asarray(np.fmin(1, np.maximum(ties, slack / spread)))


@lru_cache(1000)
def _last_place(text: str, decimal: str) -> float:
    """Return the place value of a number's last digit, such as 0.01 for "1.25"."""
    fraction = re.search(rf"[{decimal}](\d{{1,30}})", text)
    return 10.0 ** -len(fraction[1]) if fraction else 1.0


def judge_labelled(labelled: dict[Label, list[Row]], table: Arithmetic) -> tuple[list[Row], list[Row]]:
    """Return the labelled rows that the arithmetic shows to be summaries, and those that stay in doubt."""
    marked = {row.number for rows in labelled.values() for row in rows}
    at_foot = set(takewhile(marked.__contains__, table.numbers[::-1][: len(marked)].tolist()))
    clear = {row.number for label, rows in labelled.items() if is_clear(label) for row in rows}
    # A person called Max is among the rows that a total adds up, and a subtotal is not.
    ordinary = [_Ordinary.of(~np.isin(table.numbers, list(apart))) for apart in (marked, clear | at_foot)]
    # A label that could be a name or a level needs more of the arithmetic.
    certain = {label for label, rows in labelled.items() if is_clear(label) and not _is_level(label, rows, table.ends)}
    # Only these rows are compared with the whole table, since each such comparison is a pass over it.
    compared_with_all = at_foot | table.largest | {row.number for row in table.ends.rows}
    compared_with_all |= {labelled[label][end].number for label in certain for end in (0, -1)}
    chances, proven = {}, set()
    for label, rows in labelled.items():
        is_hinted = rows[0].number in at_foot or table.ends.is_set_apart(rows[0])
        limit = CHANCE_WITH_LABEL if label in certain else CHANCE_AT_FOOT if is_hinted else CHANCE_ALONE
        scopes = (_scopes(row, table, ordinary, with_whole_table=row.number in compared_with_all) for row in rows)
        share = 0.5 if label in certain else 0.75
        chances[label] = [_best_chance(row, label, table, own, share) for row, own in zip(rows, scopes, strict=True)]
        if _is_beyond_chance(chances[label], limit):
            proven.add(label)
    foot_is_proven = any(row.number in at_foot for label in proven for row in labelled[label])
    summaries: list[Row] = []
    doubtful: list[Row] = []
    for label, rows in labelled.items():
        beside_summary = foot_is_proven and len(rows) == 1 and rows[0].number in at_foot
        if label in proven or label in certain:
            for row, chance in zip(rows, chances[label], strict=True):
                if np.isfinite(table.values_of(row)).any():
                    (summaries if chance is not None and (label in proven or beside_summary) else doubtful).append(row)
        elif beside_summary:
            (doubtful if chances[label][0] is None else summaries).extend(rows)
    settled = {row.number for row in summaries}
    return summaries, [row for row in doubtful if row.number not in settled]


def _is_beyond_chance(chances: Sequence[float | None], limit: float) -> bool:
    """Return whether rows labelled, say, "Total" match the sums or means of other rows too well for coincidence.

    `chances` has each row's probability of an accidental match, or None for no match. Most rows must match, with a
    small median probability, and the product of the probabilities must be below `limit`.
    """
    found = [chance for chance in chances if chance is not None]
    return bool(2 * len(found) > len(chances) and np.median(found) < CHANCE_WITH_LABEL and np.prod(found) < limit)


def _is_level(label: Label, rows: Sequence[Row], ends: TableEnds) -> bool:
    """Return whether a label looks like an ordinary level: it recurs, in a column whose other values recur too."""
    return len(rows) > 1 and not ends.is_name(*label) and not all(map(ends.is_set_apart, rows))


def _best_chance(
    row: Row, label: Label, table: Arithmetic, scopes: Iterable[Mask | slice], share: float
) -> float | None:
    """Return the probability that a row labelled, say, "Total" matches that statistic of other rows by accident.

    It is the smallest over the sets of rows in `scopes`, or None if in none at least `share` of the row's numbers
    match.
    """
    statistics = next(names for pattern, names in _NAMED.items() if re.search(pattern, label[1], re.IGNORECASE))
    found = (table.chance(row, others, statistics, share) for others in scopes)
    return min((chance for chance in found if chance is not None), default=None)


class _Ordinary(NamedTuple):
    """A mask of the rows that a summary may cover, and the indices where each unbroken run of them starts and stops."""

    mask: Mask
    starts: Ints
    stops: Ints

    @classmethod
    def of(cls, mask: Mask) -> "_Ordinary":
        edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
        return cls(mask, edges[::2].copy(), edges[1::2].copy())


def _scopes(
    row: Row, table: Arithmetic, choices: Sequence[_Ordinary], *, with_whole_table: bool
) -> Iterator[Mask | slice]:
    """Yield the sets of rows that a possible total row may sum up: the unbroken runs of data above and below it.

    If `with_whole_table`, the rest of the whole table is yielded too.
    """
    index = int(np.searchsorted(table.numbers, row.number))
    for mask, starts, stops in (each for each in choices if with_whole_table or not each.mask[index]):
        if above := np.searchsorted(starts, index):
            yield slice(starts[above - 1], min(stops[above - 1], index))
        if (below := np.searchsorted(stops, index + 1, side="right")) < len(stops):
            yield slice(max(starts[below], index + 1), stops[below])
        if with_whole_table:
            yield mask & (table.numbers != row.number)


def unlabelled_summaries(candidates: Iterable[Row], table: Arithmetic, ordinary: Mask) -> Iterator[Row]:
    """Yield the candidates that hold the sums or means of all the other rows, or of all those above."""
    for row in candidates:
        for others in (ordinary & (table.numbers != row.number), ordinary & (table.numbers < row.number)):
            if others.sum() < 4:
                continue
            as_sums = table.chance(row, others, ["sum"], 0.5)
            as_sums_or_means = table.chance(row, others, ["sum", "mean"], 1)
            chances = [chance for chance in (as_sums, as_sums_or_means) if chance is not None]
            limit = CHANCE_WITH_LABEL if chances and table.ends.is_set_apart(row) else CHANCE_ALONE
            if min(chances, default=1) < limit or (as_sums is not None and _dwarfs(row, table, others)):
                yield row
                break


def _dwarfs(row: Row, table: Arithmetic, others: Mask) -> bool:
    """Return whether a row is over twice as large as all the others, in more than one column."""
    return bool((np.abs(table.values_of(row)) > 2 * np.abs(np.nan_to_num(table.values[others])).max(axis=0)).sum() > 1)
