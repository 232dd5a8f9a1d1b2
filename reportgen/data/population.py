"""Picks the rows of `data.only` from a table's cells, so that no later step sees any other row."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from reportgen.arrays import Mask
from reportgen.data.arrow import take
from reportgen.data.engines import Engine
from reportgen.data.inference.batches import map_parts
from reportgen.data.inference.plan import describe
from reportgen.data.parsing.cells import Field, as_levels
from reportgen.data.parsing.levels import sort_levels
from reportgen.data.readers.table import Batch, Request, Table, TablePart
from reportgen.data.wording import quote, some_quoted
from reportgen.spec.models import Spec

MISSING_VALUE = ""  # stands for a missing cell under `data.only`


@dataclass(frozen=True)
class Labels:
    """One column's value in every row of a table."""

    column: Field
    codes: list[NDArray[np.int32]]  # for each part of the table: its rows' indices into `names`
    names: list[str]

    @classmethod
    def read(cls, table: Table, spec: Spec, name: str, engine: Engine) -> "Labels":
        """Read the column called `name`. Its missing cells have the value `MISSING_VALUE`."""
        column, codes, names = describe(table, spec, name, spec.data.decimal), [], dict[str, int]()
        for batches in map_parts(
            partial(_read_levels, column, spec), table.parts(), Request((column.position,)), engine
        ):
            own = [np.empty(0, np.int32)]
            for local, levels in batches:
                recode = [names.setdefault(level, len(names)) for level in (*levels, MISSING_VALUE)]
                own.append(np.array(recode, np.int32)[np.maximum(local, -1)])
            codes.append(np.concatenate(own))
        return cls(column, codes, list(names))

    def counts(self, among: Sequence[Mask] | None = None) -> dict[str, int]:
        """Return the number of rows with each value, in the levels' order, and with the missing value last."""
        totals, spellings = Counter[str](), dict[str, str]()
        for index, codes in enumerate(self.codes):
            found = np.bincount(codes[among[index]] if among else codes)
            for code in np.flatnonzero(found):
                totals[spellings.setdefault(_plain(self.names[code]), self.names[code])] += int(found[code])
        order = sort_levels(totals.keys() - {MISSING_VALUE}, None, self.column.order)
        return {name: totals[name] for name in (*order, MISSING_VALUE) if name in totals}

    def codes_of(self, value: str) -> list[int]:
        """Return the codes of this column's levels that match a value typed in a spec, where "2.0" matches "2"."""
        wanted = _plain(self.column.level(value.strip()))
        return [code for code, name in enumerate(self.names) if _plain(name) == wanted]


def _read_levels(column: Field, spec: Spec, batch: Batch) -> tuple[NDArray[np.int32], list[str]]:
    """Return a code for each of a batch's cells, and the levels that the codes index. A date loses its 00:00:00."""
    coded = as_levels(batch.columns[column.position], column, spec.data.decimal)
    return coded.codes, [re.sub(r"(?<=\d) 00:00:00(\.0+)?$", "", name) for name in coded.names]


def _plain(value: str) -> str:
    """Return one spelling for values that are the same: 2.50 is 2.5, 2.0 is 2, and TRUE is true."""
    if re.fullmatch(r"-?\d+\.\d+", value):
        return value.rstrip("0").removesuffix(".")
    return value.lower() if value in ("True", "TRUE", "False", "FALSE") else value


def check_values(spec: Spec, labels: Mapping[str, Labels]) -> None:
    """Raise if `data.only` lists a value that no row of the table has."""
    for name, values in spec.data.only.items():
        if absent := [value for value in values if not labels[name].codes_of(value)]:
            problem = f"No row has {some_quoted(absent)} in column {quote(name)}."
            is_marker = absent[0] in spec.data.missing
            way_out = "To read it as a value, set `data.missing: []`." if is_marker else "Check its spelling and case."
            raise spec.origin.error(("data", "only", name), f"{problem} {way_out}")


def population_masks(only: Mapping[str, Sequence[str]], labels: Mapping[str, Labels]) -> list[Mask]:
    """Return, for each chunk of a table, a mask of the rows that pass a filter such as {"region": ["N", "S"]}.

    A row passes if it has one of the allowed values in every column of `only`.
    """
    by_column = []
    for name, values in only.items():
        wanted = [code for value in values for code in labels[name].codes_of(value)]
        by_column.append([np.isin(codes, wanted) for codes in labels[name].codes])
    return [np.logical_and.reduce(masks) for masks in zip(*by_column, strict=True)]


@dataclass(frozen=True)
class _SomeRows:
    """A chunk of a table, filtered by `mask`. With `empties`, rejected rows are blanked, to keep the row numbers."""

    part: TablePart
    mask: Mask
    rows_before: int
    empties: bool

    def read(self, request: Request) -> Iterator[Batch]:
        start = 0
        for batch in self.part.read(request):
            mask = self.mask[start : start + batch.count]
            rows = np.flatnonzero(mask)
            if self.empties:
                or_null = np.where(mask, np.arange(len(mask)), -1)
                yield replace(batch, columns={at: take(cells, or_null) for at, cells in batch.columns.items()})
            elif len(rows):
                columns = {at: take(cells, rows) for at, cells in batch.columns.items()}
                carried = {name: values[rows] for name, values in batch.carried.items()}
                yield Batch(len(rows), columns, 0, carried, row_numbers=self.rows_before + start + rows + 1)
            start += batch.count


def restricted(table: Table, masks: Sequence[Mask], *, empties: bool = False) -> Table:
    """Return the table with only the chosen rows, given a mask for each of its parts. `empties` blanks the rest."""

    def parts() -> Iterator[TablePart]:
        before = 0
        for part, mask in zip(table.parts(), masks, strict=True):
            if empties or mask.any():
                yield _SomeRows(part, mask, before, empties)
            before += len(mask)

    return replace(table, parts=parts)
