"""What each column of a table is good for, before there is a spec to say."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from reportgen.data.arrow import Array
from reportgen.data.engines import Engine
from reportgen.data.filtering.profiles import Profile, Run
from reportgen.data.filtering.quality import is_named_as_id, missing_codes, numbers_the_rows
from reportgen.data.filtering.row_filter import LARGEST
from reportgen.data.inference.types import CellKinds
from reportgen.data.parsing.cells import MISSING_AS_NA, Field, as_levels, as_numbers
from reportgen.data.parsing.levels import MAX_LEVELS, why_doubtful, why_unusable
from reportgen.data.parsing.numbers import Decimal
from reportgen.data.readers.table import Request, Table, TablePart
from reportgen.data.wording import some_quoted

MOST_MISSING = 0.2  # of the rows, in a column that a first model should use


@dataclass
class ScreenedColumn:
    """One column. It has a profile if it holds numbers, and levels if it holds text."""

    rows: int = 0
    missing: int = 0
    as_na: int = 0
    infinite: bool = False
    profile: Profile | None = None
    run: Run | None = None
    levels: Counter[str] = field(default_factory=Counter)

    def add(self, later: "ScreenedColumn") -> None:
        self.rows += later.rows
        self.missing += later.missing
        self.as_na += later.as_na
        self.infinite |= later.infinite
        self.profile = self.profile + later.profile if self.profile and later.profile else self.profile or later.profile
        self.run = self.run + later.run if self.run and later.run else self.run or later.run
        if len(self.levels) <= MAX_LEVELS:
            self.levels.update(later.levels)

    @property
    def codes(self) -> dict[float, int]:
        """The values that may stand for a missing one, with their counts."""
        return {code: self.profile.codes[code] for code in missing_codes(self.profile)} if self.profile else {}

    @property
    def sure_codes(self) -> list[float]:
        """99 and -1 are too often real values to be dropped unasked."""
        return [code for code in self.codes if code <= -99 or code >= 999]

    def could_be_id(self, name: str) -> bool:
        if self.profile and self.run:
            return numbers_the_rows(self.run, self.rows) or (is_named_as_id(name) and self.run.counts_up)
        return not self.missing and len(self.levels) == self.levels.total() > 2

    def why_left_out(self, name: str, kinds: CellKinds, decimal: Decimal | None) -> str | None:
        if not self.levels and (strays := kinds.words + (kinds.point if decimal == "," else kinds.comma)):
            examples = some_quoted(list(strays.examples))
            return f"has {examples} among its numbers; if that means no value, list it under columns.{name}.missing"
        if self.infinite:
            return "has infinite values"
        missing = self.missing + sum(self.codes[code] for code in self.sure_codes)
        if missing > MOST_MISSING * self.rows:
            hint = "; if NA is a level here, set data.missing to []" if self.as_na else ""
            return f"is missing in {missing:,} of {self.rows:,} rows, which would all be lost{hint}"
        if len(self.levels) == 1 or (self.profile and self.profile.minimum == self.profile.maximum):
            return "has the same value in every row"
        if self.profile:
            is_id = self.could_be_id(name) or (is_named_as_id(name) and self.profile.whole)
            return "looks like an id" if is_id else None
        return why_unusable(self.levels) or why_doubtful(self.levels)


def screen_columns(
    table: Table, columns: Sequence[Field], numeric: set[str], decimal: Decimal | None, engine: Engine
) -> dict[str, ScreenedColumn]:
    screened = {column.name: ScreenedColumn() for column in columns}
    for found in engine.map((partial(_screen_part, columns, numeric, decimal), part) for part in table.parts()):
        for name, in_part in found:
            screened[name].add(in_part)
    return screened


def _screen_part(
    columns: Sequence[Field], numeric: set[str], decimal: Decimal | None, part: TablePart
) -> list[tuple[str, ScreenedColumn]]:
    return [
        (
            column.name,
            (_numbers if column.name in numeric else _levels)(batch.columns[column.position], column, decimal),
        )
        for batch in part.read(Request(tuple(column.position for column in columns)))
        for column in columns
        if batch.count
    ]


def _numbers(cells: Array, column: Field, decimal: Decimal | None) -> ScreenedColumn:
    values = as_numbers(cells, column, decimal).values
    usable = values[np.abs(values) <= LARGEST]
    missing = int(np.isnan(values).sum())
    return ScreenedColumn(
        rows=len(values),
        missing=missing,
        infinite=missing + len(usable) < len(values),
        profile=Profile.of(usable) if len(usable) else None,
        run=Run.of(values),
    )


def _levels(cells: Array, column: Field, decimal: Decimal | None) -> ScreenedColumn:
    coded = as_levels(cells, column, decimal)
    counts = np.bincount(coded.codes[coded.codes >= 0], minlength=len(coded.names)).tolist()
    return ScreenedColumn(
        rows=len(cells),
        missing=len(cells) - sum(counts),
        as_na=int((coded.codes == MISSING_AS_NA).sum()),
        levels=Counter(dict(zip(coded.names, counts, strict=True))),
    )
