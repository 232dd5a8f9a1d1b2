"""Decides which rows under the header are data, and not headings, notes or totals, for every command and format."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from reportgen.arrays import Ints
from reportgen.data.arrow import Array, encode, matches, text_bytes
from reportgen.data.parsing.cells import as_text
from reportgen.data.readers.extent.ends import TableEnds
from reportgen.data.readers.extent.grid import ColumnGrid, Extent, Grid, Row, RowBatch, may_hold_words
from reportgen.data.readers.extent.notes import footnotes, headings
from reportgen.data.readers.extent.summaries import (
    Arithmetic,
    Label,
    is_label,
    judge_labelled,
    label_pattern,
    unlabelled_summaries,
)
from reportgen.data.wording import quote, skip_rows_line
from reportgen.errors import DataError
from reportgen.spec.models import Data

CELLS_AT_EACH_END = 5000
_FREQUENT = 200  # rows. A label in more is judged by its first rows, and in the others only if those are summaries
_FIRST_ROWS = 20
_FOOT = 4  # rows, which are tested for sums and means though they have no label


class DoubtfulRowsError(DataError):
    """Raised when some rows may or may not be data, so that the user must decide."""

    def __init__(self, finding: str, advice: str, certain: list[int], doubtful: list[int]) -> None:
        super().__init__(f"{finding}. {advice}")
        self.finding, self.doubtful = finding, doubtful
        self.certain = certain  # the rows that are certainly not data


def find_extent(name: str, grid: Grid, width: int, data: Data) -> Extent:
    """Return the rows to leave out: those that the spec declares, or else the headings, notes and summaries found.

    The whole table is examined only if its ends look odd, or if it has a word such as "Total".
    """
    if data.skip_rows is not None or data.last_row is not None:
        return _declared(name, grid, data)
    count = min(500, max(20, CELLS_AT_EACH_END // max(1, width)))
    rows = grid.ends(count)
    if len(rows) < 3:
        return Extent()
    ends = TableEnds.of(rows, width, data.missing)
    has_odd_ends = _has_odd_ends(ends)
    # A short label that recurs at ends that are not odd is an ordinary level, as the "N" of a Y/N column is.
    if not has_odd_ends and not grid.mentions(label_pattern(but=_labels_at_ends(ends))):
        return Extent()
    numbers, labelled = _find_labels(grid)
    if not (labelled := _without_levels(grid, ends, labelled)) and not has_odd_ends:
        return Extent()
    rows = list(grid.rows({*numbers[:count].tolist(), *numbers[-count:].tolist()}))  # now with their true numbers
    kinds, doubtful = _judge(grid, TableEnds.of(rows, width, data.missing), labelled)

    # A row that the spec excludes needs no judging, and keeps its id.
    named = _excluded_rows(grid, data, kinds.keys() | doubtful.keys())
    left_out = {number: kind for number, kind in kinds.items() if number not in named or kind == "heading"}
    if doubts := {number: why for number, why in doubtful.items() if number not in named}:
        finding = f"Row {min(doubts):,} of {name} {doubts[min(doubts)]}"
        ways_out = (
            f"If it is not data, set {skip_rows_line([*left_out, *doubts])}. If it is, set {skip_rows_line(left_out)}."
        )
        raise DoubtfulRowsError(finding, ways_out, sorted(left_out), sorted(doubts))
    _check_ids_keep_their_rows(name, grid, data, left_out)
    return Extent(frozenset(left_out), left_out=dict(Counter(left_out[number] for number in sorted(left_out))))


def _declared(name: str, grid: Grid, data: Data) -> Extent:
    """Return the extent that `data.skip_rows` and `data.last_row` declare, with the number of rows left out."""
    extent = Extent(frozenset(data.skip_rows or ()), data.last_row)
    for key, number in (("skip_rows", min(extent.skipped, default=None)), ("last_row", extent.last)):
        if number is not None and number <= grid.header_row:
            raise DataError(
                f"`data.{key}` names row {number}, but the header of {name} is row {grid.header_row}. Give rows under "
                "it, numbered as a spreadsheet shows them. `data.header_row` says where the header is."
            )
    if extent.last is None:
        count = sum(1 for _ in grid.rows(extent.skipped))
    else:
        count = sum(int((~extent.holds(batch.numbers)).sum()) for batch in grid.batches())
    return Extent(extent.skipped, extent.last, {"declared": count} if count else {})


def _has_odd_ends(ends: TableEnds) -> bool:
    """Return whether the table's first and last rows suggest headings, notes or summaries."""
    if headings(ends) or footnotes(ends) or _has_a_telling_label(ends):
        return True
    table, last = Arithmetic.of(ends, [RowBatch.of(ends.rows)]), ends.rows[-1]
    if ends.is_set_apart(last) or last.number > ends.rows[-2].number + 1:
        return True
    sizes = np.sort(np.abs(np.nan_to_num(table.values)), axis=0)
    sums = sizes[-1] > sizes[:-1].sum(axis=0)  # a long table's totals are larger than all its other end rows together
    return bool(2 * sums.sum() > len(sums) or _unlabelled(table, ends.rows, ()))


def _labels_at_ends(ends: TableEnds) -> list[str]:
    """Return the different cells in the table's first and last rows that could label a summary row."""
    words = {ends.rows[index].cells[column] for index, column in np.argwhere(ends.words).tolist()}
    return list(filter(is_label, words))


def _has_a_telling_label(ends: TableEnds) -> bool:
    """Return whether the table's first or last rows have a word such as "Total" that may mark a summary row.

    The word must be rare or stand on real sums or means, unlike the "N" of a Y/N column.
    """
    if not _labels_at_ends(ends):
        return False
    grid = ColumnGrid(RowBatch.of(ends.rows).cells, header_row=0)
    _, labelled = _find_labels(grid)
    return any(len(each) < 4 for each in labelled.values()) or any(
        _are_summaries(grid, ends, each[:8], labelled, column) for (column, _), each in labelled.items()
    )


def _judge(grid: Grid, ends: TableEnds, labelled: Mapping[Label, Ints]) -> tuple[dict[int, str], dict[int, str]]:
    """Find the rows that are not data, and those in doubt. `labelled` has the rows with a word such as "Total".

    Return two dicts by row number: "heading", "note" or "summary" for the former, and the reason for the latter.
    """
    kinds = {row.number: "note" for row in footnotes(ends)} | {row.number: "heading" for row in headings(ends)}
    if len(ends.rows) == len(kinds):
        return {}, {}
    table = Arithmetic.of(ends, grid.batches(), without=kinds)
    rows = _labelled_rows(grid, {label: numbers[~np.isin(numbers, list(kinds))] for label, numbers in labelled.items()})
    summaries, doubtful = judge_labelled(rows, table)
    kinds |= {row.number: "summary" for row in summaries}
    doubts = {
        row.number: f"is labelled as a summary ({_shown(row)}), but its numbers do not show it" for row in doubtful
    }
    for row in _unlabelled(table, ends.rows, kinds.keys() | doubts.keys()):
        doubts[row.number] = f"holds the sums or means of other rows ({_shown(row)}), but is not labelled as a summary"
    return kinds, doubts


def _find_labels(grid: Grid) -> tuple[Ints, dict[Label, Ints]]:
    """Return the numbers of all non-empty rows, and the numbers of the rows with each label such as "Total"."""
    numbers, found = [], defaultdict(list)
    for batch in grid.batches():
        numbers.append(batch.numbers)
        for column, cells in enumerate(batch.cells):
            if may_hold_words(cells.type) and _has_letters(cells := as_text(cells)):
                codes, texts = encode(cells)
                for code in np.flatnonzero(matches(texts, label_pattern())).tolist():
                    if is_label(text := texts[code].as_py()):
                        found[column, text].append(batch.numbers[codes == code])
    return np.concatenate(numbers), {label: np.concatenate(each) for label, each in found.items()}


def _has_letters(texts: Array) -> bool:
    """Return whether any byte may be a letter. A delimited file's numbers are text here, and need no searching."""
    return bool(text_bytes(texts)[1].max(initial=0) >= ord("A"))


def _without_levels(grid: Grid, ends: TableEnds, labelled: dict[Label, Ints]) -> dict[Label, Ints]:
    """Drop the frequent labels whose first rows are not summaries: levels such as "Average", and free text."""
    kept: dict[Label, Ints] = {}
    for column in sorted({column for column, _ in labelled}):
        own = {label: numbers for label, numbers in labelled.items() if label[0] == column}
        rare = [label for label, numbers in own.items() if len(numbers) <= _FREQUENT]
        for group in (rare, *([label] for label in own if len(own[label]) > _FREQUENT)):
            numbers = np.sort(np.concatenate([np.empty(0, np.int64), *(own[label] for label in group)]))
            is_few = len(numbers) <= (5 * _FREQUENT if group is rare else _FREQUENT)
            if is_few or _are_summaries(grid, ends, numbers[:_FIRST_ROWS], own, column):
                kept |= {label: own[label] for label in group}
    return kept


def _are_summaries(grid: Grid, ends: TableEnds, tried: Ints, labelled: Mapping[Label, Ints], column: int) -> bool:
    """Return whether most of the rows numbered `tried` hold sums, means or the like of other rows.

    `column` has their label, such as "Total". The table is read only as far as the last of them.
    """

    def batches() -> Iterator[RowBatch]:
        for batch in grid.batches():
            count = int(np.searchsorted(batch.numbers, tried[-1], side="right"))
            yield RowBatch(batch.numbers[:count], [cells[:count] for cells in batch.cells])
            if count < len(batch.numbers):
                break

    own = ((label, numbers) for label, numbers in labelled.items() if label[0] == column)
    within = {label: numbers[(numbers >= tried[0]) & (numbers <= tried[-1])] for label, numbers in own}
    summaries, _ = judge_labelled(_labelled_rows(grid, within), Arithmetic.of(ends, batches()))
    return bool(2 * np.isin(tried, [row.number for row in summaries]).sum() > len(tried))


def _labelled_rows(grid: Grid, labelled: Mapping[Label, Ints]) -> dict[Label, list[Row]]:
    rows = {row.number: row for row in grid.rows({each for numbers in labelled.values() for each in numbers.tolist()})}
    return {label: [rows[each] for each in numbers.tolist()] for label, numbers in labelled.items() if len(numbers)}


def _unlabelled(table: Arithmetic, rows: Sequence[Row], judged: Iterable[int]) -> list[Row]:
    """Return the rows that hold sums or means of other rows without a label such as "Total".

    Only the first row, the last few, and those with a column's largest value are tested, and none numbered in `judged`.
    """
    ordinary = ~np.isin(table.numbers, list(judged))
    if not ordinary.any():
        return []
    numbers, sizes = table.numbers[ordinary], np.abs(np.nan_to_num(table.values[ordinary]))
    wanted = {numbers[0], *numbers[-_FOOT:], *numbers[sizes[:, :3].argmax(axis=0)]}
    return list(unlabelled_summaries([row for row in rows if row.number in wanted], table, ordinary))


def _shown(row: Row) -> str:
    return quote(", ".join(filter(None, row.cells)))


def _numbered_ids(data: Data) -> set[int]:
    """Return the ids in `data.exclude` that are row numbers (from 1), which they are only without `data.id`."""
    ids = [text for rule in data.exclude for text in rule.ids or ()] if data.id is None else []
    return {int(text) for text in ids if text.isdecimal() and len(text) < 19}


def _excluded_rows(grid: Grid, data: Data, numbers: set[int]) -> set[int]:
    """Return which of these row numbers `data.exclude` names, by id or by value."""
    if not data.exclude or not numbers:
        return set()
    indices = _numbered_ids(data)
    texts = {text for rule in data.exclude for text in (rule.in_ or (data.id and rule.ids) or ())}
    in_order = np.concatenate([batch.numbers for batch in grid.batches()]) if indices else np.empty(0, np.int64)
    by_place = {int(in_order[index - 1]) for index in indices if 0 < index <= len(in_order)}
    return {row.number for row in grid.rows(numbers) if row.number in by_place or texts.intersection(row.cells)}


def _check_ids_keep_their_rows(name: str, grid: Grid, data: Data, left_out: Iterable[int]) -> None:
    """Raise if leaving out rows would renumber the rows that `data.exclude` names by number."""
    first, indices = min(left_out, default=None), _numbered_ids(data)
    if first is not None and indices and max(indices) > sum(1 for _ in grid.rows(range(grid.header_row + 1, first))):
        raise DataError(
            f"Row {first:,} of {name} is not data, and so has no id. That may change which rows `data.exclude` names. "
            f"Set {skip_rows_line(left_out)}, take any such row out of `data.exclude`, and count the other ids there "
            "without it."
        )
