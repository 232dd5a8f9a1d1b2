"""Which rows under the header are data. Every command and every format asks here."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice

import numpy as np

from reportgen.data.readers.extent.grid import Extent, Grid, Row
from reportgen.data.readers.extent.notes import footnotes, headings
from reportgen.data.readers.extent.shape import Shape
from reportgen.data.readers.extent.summaries import (
    ANY_LABEL,
    Arithmetic,
    Label,
    is_label,
    judge_labelled,
    unlabelled_summaries,
)
from reportgen.data.wording import quote, skip_rows_line
from reportgen.errors import DataError
from reportgen.spec.models import Data

CELLS_AT_EACH_END = 5000
MOST_SUMMARIES = 200  # a label that stands in more rows is a level
_FOOT = 4  # rows, which are tested for sums and means though they have no label


class DoubtfulRowsError(DataError):
    """Some rows may or may not be data."""

    def __init__(self, message: str, finding: str, certain: list[int], doubtful: list[int]) -> None:
        super().__init__(message)
        self.finding, self.doubtful = finding, doubtful
        self.certain = certain  # the rows that are certainly not data


def find_extent(name: str, grid: Grid, width: int, data: Data) -> Extent:
    if data.skip_rows is not None or data.last_row is not None:
        return _declared(name, grid, data)
    count = min(500, max(20, CELLS_AT_EACH_END // max(1, width)))
    ends = grid.ends(count)
    if len(ends) < 3 or not _needs_a_look(grid, Shape.of(ends, width, data.missing)):
        return Extent()
    kinds, doubtful = _look(grid, count, width, data.missing)

    # A row that the spec excludes needs no judging, and keeps its id.
    named = _excluded_rows(grid, data, kinds.keys() | doubtful.keys())
    left_out = {number: kind for number, kind in kinds.items() if number not in named or kind == "heading"}
    if doubts := {number: why for number, why in doubtful.items() if number not in named}:
        finding = f"Row {min(doubts):,} of {name} {doubts[min(doubts)]}"
        ways_out = (
            f"If it is not data, set {skip_rows_line([*left_out, *doubts])}. If it is, set {skip_rows_line(left_out)}."
        )
        raise DoubtfulRowsError(f"{finding}. {ways_out}", finding, sorted(left_out), sorted(doubts))
    _check_ids_keep_their_rows(name, grid, data, left_out)
    return Extent(frozenset(left_out), left_out=dict(Counter(left_out[number] for number in sorted(left_out))))


def _declared(name: str, grid: Grid, data: Data) -> Extent:
    extent = Extent(frozenset(data.skip_rows or ()), data.last_row)
    for key, number in (("skip_rows", min(extent.skipped, default=None)), ("last_row", extent.last)):
        if number is not None and number <= grid.header_row:
            raise DataError(
                f"`data.{key}` names row {number}, but the header of {name} is row {grid.header_row}. Give rows under "
                "it, numbered as a spreadsheet shows them. `data.header_row` says where the header is."
            )
    count = 0 if extent.is_whole else sum(1 for _ in grid.rows(extent.excludes))
    return Extent(extent.skipped, extent.last, {"declared": count} if count else {})


def _needs_a_look(grid: Grid, shape: Shape) -> bool:
    """By the table's ends, and a search of its text."""
    if headings(shape) or footnotes(shape) or _has_a_lone_label(shape) or grid.mentions(ANY_LABEL):
        return True
    table, last = Arithmetic.of(shape, [shape.rows]), shape.rows[-1]
    if shape.is_set_apart(last) or last.number > shape.rows[-2].number + 1:
        return True
    sizes = np.sort(np.abs(np.nan_to_num(table.values)), axis=0)
    sums = sizes[-1] > sizes[:-1].sum(axis=0)  # those of a long table dwarf its ends
    return bool(2 * sums.sum() > len(sums) or _unlabelled(table, shape.rows, ()))


def _has_a_lone_label(shape: Shape) -> bool:
    words = Counter((column, shape.rows[place].cells[column]) for place, column in np.argwhere(shape.words).tolist())
    return any(count == 1 and is_label(text) for (_, text), count in words.items())


def _look(grid: Grid, count: int, width: int, markers: Sequence[str]) -> tuple[dict[int, str], dict[int, str]]:
    """Goes through every row. By number: the kind of each that is not data, and why each doubtful one is."""
    head: list[Row] = []
    tail: deque[Row] = deque(maxlen=count)

    def passing() -> Iterator[Row]:
        for row in grid.rows():
            (head if len(head) < count else tail).append(row)
            yield row

    labelled = _labelled(passing())
    if len(head) < 3:
        return {}, {}
    shape = Shape.of([*head, *tail], width, markers)
    kinds = {row.number: "note" for row in footnotes(shape)} | {row.number: "heading" for row in headings(shape)}
    if len(shape.rows) == len(kinds):
        return {}, {}
    rows = (row for row in grid.rows() if row.number not in kinds)
    table = Arithmetic.of(shape, iter(lambda: list(islice(rows, 20_000)), []))

    labelled = {label: [row for row in rows if row.number not in kinds] for label, rows in labelled.items()}
    summaries, doubtful = judge_labelled({label: rows for label, rows in labelled.items() if rows}, table)
    kinds |= {row.number: "summary" for row in summaries}
    doubts = {
        row.number: f"is labelled as a summary ({_shown(row)}), but its numbers do not show it" for row in doubtful
    }
    for row in _unlabelled(table, shape.rows, kinds.keys() | doubts.keys()):
        doubts[row.number] = f"holds the sums or means of other rows ({_shown(row)}), but is not labelled as a summary"
    return kinds, doubts


def _labelled(rows: Iterable[Row]) -> dict[Label, list[Row]]:
    """The rows that have each label such as "Total"."""
    found: dict[Label, list[Row]] = {}
    remembered = lru_cache(10_000)(is_label)
    for row in rows:
        for column, text in enumerate(row.cells):
            is_word = text and not (text[-1].isdigit() and len(text) < 9)
            if is_word and remembered(text) and len(same := found.setdefault((column, text), [])) <= MOST_SUMMARIES:
                same.append(row)
    few = {label: rows for label, rows in found.items() if len(rows) <= MOST_SUMMARIES}
    # Past that many rows in all, they are free text that uses such words.
    by_column = Counter(column for (column, _), rows in few.items() for _ in rows)
    return {label: rows for label, rows in few.items() if by_column[label[0]] <= 5 * MOST_SUMMARIES}


def _unlabelled(table: Arithmetic, rows: Sequence[Row], judged: Iterable[int]) -> list[Row]:
    """Among the first row, the last few, and those with a column's largest value."""
    ordinary = ~np.isin(table.numbers, list(judged))
    if not ordinary.any():
        return []
    numbers, sizes = table.numbers[ordinary], np.abs(np.nan_to_num(table.values[ordinary]))
    wanted = {numbers[0], *numbers[-_FOOT:], *numbers[sizes[:, :3].argmax(axis=0)]}
    return list(unlabelled_summaries([row for row in rows if row.number in wanted], table, ordinary))


def _shown(row: Row) -> str:
    return quote(", ".join(filter(None, row.cells)))


def _numbered_ids(data: Data) -> set[int]:
    """The rows that `data.exclude` names by their places, from 1."""
    ids = [text for rule in data.exclude for text in rule.ids or ()] if data.id is None else []
    return {int(text) for text in ids if text.isdecimal() and len(text) < 19}


def _excluded_rows(grid: Grid, data: Data, numbers: set[int]) -> set[int]:
    if not data.exclude or not numbers:
        return set()
    places = _numbered_ids(data)
    texts = {text for rule in data.exclude for text in (rule.in_ or (data.id and rule.ids) or ())}
    return {
        row.number
        for place, row in enumerate(grid.rows(), 1)
        if row.number in numbers and (place in places or texts.intersection(row.cells))
    }


def _check_ids_keep_their_rows(name: str, grid: Grid, data: Data, left_out: Iterable[int]) -> None:
    """Rows are numbered without those left out, and whoever wrote the spec may have counted them."""
    first, places = min(left_out, default=None), _numbered_ids(data)
    if first is not None and places and max(places) > sum(1 for _ in grid.rows(lambda number: number < first)):
        raise DataError(
            f"Row {first:,} of {name} is not data, and so has no id. That may change which rows `data.exclude` names. "
            f"Set {skip_rows_line(left_out)}, take any such row out of `data.exclude`, and count the other ids there "
            "without it."
        )
