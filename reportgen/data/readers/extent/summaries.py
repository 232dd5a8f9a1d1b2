"""Rows that hold the others' sums, means or the like.

There are two signs: a label such as "Total", and the arithmetic. A row with both is a summary, and one with either is
in doubt. The arithmetic counts only where chance would hardly give it.
"""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile

import numpy as np

from reportgen.arrays import Floats, Ints, Mask
from reportgen.data.readers.extent.grid import Row
from reportgen.data.readers.extent.shape import Shape, cell

MOST_COLUMNS = 20  # whose arithmetic is tested
CHANCE_WITH_LABEL = 0.02
CHANCE_AT_FOOT = 1e-3
CHANCE_ALONE = 1e-5

_TOTAL = r"(?:grand |sub[- ]?|sous-)?total[es]?|totaal|(?:zwischen|gesamt)?summe|gesamt|insgesamt|итого|合計|合计"
_MEAN = r"mean|average|median|mittelwert|durchschnitt|moyenne|promedio|среднее|平均"
_SPREAD = r"std\.? ?dev\.?|stdev|standard deviation|standard error|variance"
# What may as well be a name, a country's code or a level.
_SHORT = r"sum|suma|somme|avg|media|s\.?d\.?|std|s\.?e\.?m?|var|min|max|minimum|maximum|n|count|all|overall"
# A quick search finds these anywhere. A short label is seen only at the table's ends, or where the table has one too.
ANY_LABEL = f"(?i){_TOTAL}|{_MEAN}|{_SPREAD}"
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
# By the first pattern that the label has. A row of totals often has a mean in some columns.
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


def is_label(text: str) -> bool:
    return len(text) <= _LONGEST_LABEL and bool(_POSSIBLE.match(text))


def is_clear(label: Label) -> bool:
    return bool(_CLEAR.fullmatch(label[1]))


@dataclass(frozen=True)
class Arithmetic:
    """The numeric columns of some rows."""

    shape: Shape
    columns: list[int]
    numbers: Ints  # of the rows, in order
    values: Floats

    @classmethod
    def of(cls, shape: Shape, batches: Iterable[Sequence[Row]]) -> "Arithmetic":
        columns = np.flatnonzero(shape.numeric)[:MOST_COLUMNS].tolist()
        read = [(np.array([row.number for row in rows], np.int64), shape.values(rows, columns)) for rows in batches]
        return cls(shape, columns, *(np.concatenate(each) for each in zip(*read, strict=True)))

    def own(self, row: Row) -> Floats:
        return np.asarray(self.values[np.searchsorted(self.numbers, row.number)])

    def chance(self, row: Row, others: Mask | slice, statistics: Iterable[str], share: float) -> float | None:
        """Roughly, of agreeing this well by accident. None unless that share of its numbers agree, within rounding."""
        own, rows = self.own(row), self.values[others]
        if not len(rows) or np.isnan(own).all():
            return None
        step = np.array([_last_place(cell(row, column), self.shape.decimal) for column in self.columns])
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
    """For each column, about how likely an ordinary value is to fall this close to a given one."""
    ties = (np.abs(rows - own) <= slack).mean(axis=0)
    spread = np.fmax(np.nanstd(rows, axis=0), np.abs(own - np.nanmean(rows, axis=0)) / 2)
    return np.asarray(np.fmin(1, np.maximum(ties, slack / spread)))


@lru_cache(1000)
def _last_place(text: str, decimal: str) -> float:
    """The value of a number's last digit, to which it was rounded."""
    fraction = re.search(rf"[{decimal}](\d{{1,30}})", text)
    return 10.0 ** -len(fraction[1]) if fraction else 1.0


def judge_labelled(labelled: dict[Label, list[Row]], table: Arithmetic) -> tuple[list[Row], list[Row]]:
    """The summaries, and the rows in doubt."""
    marked = {row.number for rows in labelled.values() for row in rows}
    at_foot = set(takewhile(marked.__contains__, table.numbers[::-1].tolist()))
    clear = {row.number for label, rows in labelled.items() if is_clear(label) for row in rows}
    # A person called Max is among the rows that a total adds up, and a subtotal is not.
    ordinary = [~np.isin(table.numbers, list(apart)) for apart in (marked, clear | at_foot)]
    # A label that could be a name or a level needs more of the arithmetic.
    plain = {label for label, rows in labelled.items() if is_clear(label) and not _is_level(label, rows, table.shape)}
    chances, proven = {}, set()
    for label, rows in labelled.items():
        is_hinted = rows[0].number in at_foot or table.shape.is_set_apart(rows[0])
        limit = CHANCE_WITH_LABEL if label in plain else CHANCE_AT_FOOT if is_hinted else CHANCE_ALONE
        chances[label] = [_best_chance(row, label, table, ordinary, 0.5 if label in plain else 0.75) for row in rows]
        if _is_beyond_chance(chances[label], limit):
            proven.add(label)
    foot_is_proven = any(row.number in at_foot for label in proven for row in labelled[label])
    summaries: list[Row] = []
    doubtful: list[Row] = []
    for label, rows in labelled.items():
        beside_summary = foot_is_proven and len(rows) == 1 and rows[0].number in at_foot
        if label in proven or label in plain:
            for row, chance in zip(rows, chances[label], strict=True):
                if np.isfinite(table.own(row)).any():
                    (summaries if chance is not None and (label in proven or beside_summary) else doubtful).append(row)
        elif beside_summary:
            (doubtful if chances[label][0] is None else summaries).extend(rows)
    return summaries, [row for row in doubtful if row not in summaries]


def _is_beyond_chance(chances: Sequence[float | None], limit: float) -> bool:
    """Whether most of a label's rows agree with the arithmetic, each fairly well and all together within the limit."""
    found = [chance for chance in chances if chance is not None]
    return bool(2 * len(found) > len(chances) and np.median(found) < CHANCE_WITH_LABEL and np.prod(found) < limit)


def _is_level(label: Label, rows: Sequence[Row], shape: Shape) -> bool:
    return len(rows) > 1 and not shape.is_name(*label) and not all(map(shape.is_set_apart, rows))


def _best_chance(row: Row, label: Label, table: Arithmetic, ordinary: Sequence[Mask], share: float) -> float | None:
    statistics = next(names for pattern, names in _NAMED.items() if re.search(pattern, label[1], re.IGNORECASE))
    found = (table.chance(row, others, statistics, share) for mask in ordinary for others in _scopes(row, table, mask))
    return min((chance for chance in found if chance is not None), default=None)


def _scopes(row: Row, table: Arithmetic, ordinary: Mask) -> Iterator[Mask | slice]:
    """What a row may sum up: the stretch above it, the stretch below it, or the whole table."""
    place = int(np.searchsorted(table.numbers, row.number))
    above, below = np.flatnonzero(ordinary[:place]), place + 1 + np.flatnonzero(ordinary[place + 1 :])
    if len(above):
        yield slice(above[np.flatnonzero(np.diff(above, prepend=-2) > 1)[-1]], above[-1] + 1)
    if len(below):
        yield slice(below[0], below[np.flatnonzero(np.diff(below, append=-2) != 1)[0]] + 1)
    yield ordinary & (table.numbers != row.number)


def unlabelled_summaries(candidates: Iterable[Row], table: Arithmetic, ordinary: Mask) -> Iterator[Row]:
    """Those that hold the sums or means of all the other rows, or of all those above."""
    for row in candidates:
        for others in (ordinary & (table.numbers != row.number), ordinary & (table.numbers < row.number)):
            if others.sum() < 4:
                continue
            as_sums = table.chance(row, others, ["sum"], 0.5)
            as_sums_or_means = table.chance(row, others, ["sum", "mean"], 1)
            chances = [chance for chance in (as_sums, as_sums_or_means) if chance is not None]
            limit = CHANCE_WITH_LABEL if chances and table.shape.is_set_apart(row) else CHANCE_ALONE
            if min(chances, default=1) < limit or (as_sums is not None and _dwarfs(row, table, others)):
                yield row
                break


def _dwarfs(row: Row, table: Arithmetic, others: Mask) -> bool:
    """Whether it is over twice as large as all the others, in more than one column."""
    return bool((np.abs(table.own(row)) > 2 * np.abs(np.nan_to_num(table.values[others])).max(axis=0)).sum() > 1)
