"""Counts the kinds of cell in each column, from which its type and the file's decimal mark follow."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from reportgen.arrays import Mask
from reportgen.data.arrow import Array, encode, is_numeric, matches, select, take
from reportgen.data.engines import Engine
from reportgen.data.inference.batches import map_batches
from reportgen.data.parsing.cells import NO, YES, Field, as_text, is_missing, is_scored, without_flags
from reportgen.data.parsing.flags import likely_flags
from reportgen.data.parsing.numbers import PLACEHOLDER, Decimal, is_number, is_padded
from reportgen.data.readers.table import Batch, Request, Table, TablePart
from reportgen.data.wording import SHOWN

_MOST_DISTINCT = 1000  # texts of one kind that are remembered. It is above the limit on a factor's levels


@dataclass(frozen=True)
class Kind:
    """The count of a column's cells of one kind, such as words, with the first few examples."""

    count: int = 0
    examples: dict[str, int] = field(default_factory=dict)  # the first few texts, each with its first row
    texts: frozenset[str] | None = frozenset()  # the different texts, or None if there are too many to remember

    @property
    def distinct(self) -> int:
        """The number of different texts in all the blocks. Past `_MOST_DISTINCT`, every cell counts as different."""
        return self.count if self.texts is None else len(self.texts)

    def __bool__(self) -> bool:
        return self.count > 0

    def __add__(self, other: "Kind") -> "Kind":
        unseen = {text: row for text, row in other.examples.items() if text not in self.examples}
        examples = dict([*self.examples.items(), *unseen.items()][:SHOWN])
        if self.texts is None or other.texts is None or len(texts := self.texts | other.texts) > _MOST_DISTINCT:
            return Kind(self.count + other.count, examples, None)
        return Kind(self.count + other.count, examples, texts)

    def after(self, rows: int) -> "Kind":
        """Return the same counts with the examples' row numbers shifted by `rows`."""
        return replace(self, examples={text: rows + row for text, row in self.examples.items()})


@dataclass(frozen=True)
class CellKinds:
    """A column's cells counted by kind: words, and numbers by decimal mark. Missing cells are not counted."""

    unmarked: Kind = field(default_factory=Kind)  # numbers under either decimal mark, with one value: 12
    point: Kind = field(default_factory=Kind)  # numbers only under a decimal point: 1.5
    comma: Kind = field(default_factory=Kind)
    point_in_doubt: Kind = field(default_factory=Kind)  # numbers under either, with two values: 1.234
    comma_in_doubt: Kind = field(default_factory=Kind)
    words: Kind = field(default_factory=Kind)
    padded: Kind = field(default_factory=Kind)  # those of the unmarked that have a leading zero: 012
    flags: frozenset[str] = frozenset()  # the marks that keep some of the words from being numbers

    @property
    def numbers(self) -> Kind:
        return self.unmarked + self.point + self.comma + self.point_in_doubt + self.comma_in_doubt

    @property
    def is_categorical(self) -> bool:
        """Whether there are more words than numbers, and the numbers take few values, as in "none, 1, several".

        Otherwise the column is numeric, and any word in it is a mistake.
        """
        numbers, words = self.numbers, self.words
        varied = numbers.distinct > min(words.distinct, max(4, words.distinct / 4))
        return words.count > numbers.count and not varied

    @property
    def are_whole(self) -> bool:
        """Whether every cell that is not missing is a number with neither a point nor a comma."""
        return self.unmarked.count == (self.numbers + self.words).count

    @property
    def are_codes(self) -> bool:
        """Whether the cells are whole numbers with some leading zeros, as postcodes are and amounts are not."""
        return bool(self.padded) and self.are_whole

    def with_other_mark(self, decimal: Decimal | None) -> Kind:
        """Return the cells that are numbers only under the other decimal mark."""
        return self.point if decimal == "," else self.comma

    def extended(self, other: "CellKinds", rows_before: int) -> "CellKinds":
        """Return these counts plus those of a later batch, which starts after `rows_before` rows."""
        kinds = {name: kind for name, kind in vars(self).items() if isinstance(kind, Kind)}
        sums = {name: kind + getattr(other, name).after(rows_before) for name, kind in kinds.items()}
        return CellKinds(**sums, flags=self.flags | other.flags)


def _count_cells(cells: Array, column: Field) -> CellKinds:
    """Return the kinds of cell in one column of one batch."""
    if is_numeric(cells):
        return CellKinds(unmarked=Kind(len(cells), texts=None))
    codes, texts = encode(as_text(cells))
    if column.flags:
        texts, _ = without_flags(texts, column)
    counts = np.bincount(codes, minlength=len(texts))
    present = ~is_missing(texts, column) & ~matches(texts, PLACEHOLDER)
    if column.yes_is_one:
        present &= ~matches(texts, f"{YES}|{NO}")
    if column.scores:
        present &= ~is_scored(texts, column)

    def kind(mask: Mask) -> Kind:
        if not len(found := np.flatnonzero(present & mask)):
            return Kind()
        examples = {texts[code].as_py(): int(np.argmax(codes == code)) + 1 for code in found[:SHOWN]}
        listed = frozenset(take(texts, found).to_pylist()) if len(found) <= _MOST_DISTINCT else None
        return Kind(int(counts[found].sum()), examples, listed)

    point, comma = is_number(texts, "."), is_number(texts, ",")
    has_point, has_comma = matches(texts, r"\d\."), matches(texts, ",")
    return CellKinds(
        unmarked=kind(point & comma & ~has_point & ~has_comma),
        point=kind(point & ~comma),
        comma=kind(comma & ~point),
        point_in_doubt=kind(point & comma & has_point),
        comma_in_doubt=kind(point & comma & has_comma),
        words=kind(~point & ~comma),
        padded=kind(is_padded(texts)),
        flags=frozenset(likely_flags(select(texts, words)) if (words := present & ~point & ~comma).any() else ()),
    )


def kinds_of(table: Table, columns: Sequence[Field], engine: Engine, *, whole: bool) -> dict[Field, CellKinds]:
    """Return the kinds of cell in each column's first rows or, if `whole`, in all. A table is counted only once."""
    keys = {column: (repr(column), whole) for column in columns}
    if new := [column for column, key in keys.items() if key not in table.counted]:
        for column, kinds in count_cell_kinds(table.parts_to_judge(whole=whole), new, engine).items():
            table.counted[keys[column]] = kinds
    return {column: table.counted[key] for column, key in keys.items()}


def count_cell_kinds(parts: Iterable[TablePart], columns: Sequence[Field], engine: Engine) -> dict[Field, CellKinds]:
    """Count how many of each column's cells are words and how many are numbers, over these parts of a table."""
    totals, rows_before = {column: CellKinds() for column in columns}, 0
    request = Request(tuple(column.position for column in columns))
    for rows, counted in map_batches(partial(_count_batch, columns), parts, request, engine):
        for column, kinds in zip(columns, counted, strict=True):
            totals[column] = totals[column].extended(kinds, rows_before) if rows_before else kinds
        rows_before += rows
    return totals


def _count_batch(columns: Sequence[Field], batch: Batch) -> tuple[int, list[CellKinds]]:
    return batch.count, [_count_cells(batch.columns[column.position], column) for column in columns]
