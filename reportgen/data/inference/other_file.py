"""Matches the columns of a second file, of rows to predict or to hold out, to the model's columns."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import pyarrow as pa

from reportgen.data.arrow import matches
from reportgen.data.engines import Engine
from reportgen.data.inference.batches import map_batches
from reportgen.data.inference.decimal_mark import choose_mark_for_new_rows
from reportgen.data.inference.plan import Plan, describe
from reportgen.data.inference.roles import key_names
from reportgen.data.parsing.cells import Field, as_text
from reportgen.data.readers import Source
from reportgen.data.readers.other_file import open_other_file
from reportgen.data.readers.table import Batch, Request, Table
from reportgen.data.wording import quote, some_quoted
from reportgen.errors import DataError
from reportgen.spec.grammar import Header
from reportgen.spec.models import Data, Spec


def in_the_models_spelling(table: Table, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """Return the table with only these columns, under the model's names. Raise if a required one is absent."""
    header = Header(list(table.header.values()))
    renamed, absent = {}, []
    for name in dict.fromkeys([*required, *optional]):
        found = header.matches(name)
        if sum(header.counts[match] for match in found) > 1:
            raise DataError(f"{table.name} has more than one column called {quote(name)}. Rename all but one.")
        if found:
            renamed[table.position(found[0])] = name
        elif name in required:
            absent.append(name)
    if absent:
        raise DataError(
            f"The model needs {some_quoted(absent)}, which {table.name} lacks: its columns are "
            f"{some_quoted(list(header.counts))}. Add or rename the columns."
        )
    return replace(table, header=renamed)


def columns_for_other_file(spec: Spec, plan: Plan) -> list[str]:
    """Return the names of the columns that a holdout file must have."""
    return [*(each.name for each in (*plan.numbers, *plan.levels, *plan.dates)), *key_names(spec)]


def plan_for_other_file(table: Table, spec: Spec, plan: Plan, engine: Engine) -> Plan:
    """Return the plan that reads the same columns, as the same types, from a file that may order them otherwise."""
    numeric = [describe(table, spec, each.name) for each in plan.numbers]
    decimal = choose_mark_for_new_rows(spec.data, table, numeric, engine)

    def moved(columns: Iterable[Field]) -> tuple[Field, ...]:
        return tuple(
            describe(table, spec, each.name, decimal) for each in columns if each.name in table.header.values()
        )

    return replace(
        plan,
        numbers=moved(plan.numbers),
        levels=moved(plan.levels),
        dates=moved(plan.dates),
        keys=moved(each for each in plan.keys if each.name in key_names(spec)),
        id=next(iter(moved(filter(None, [plan.id]))), None),
        decimal=decimal,
        provisional=frozenset(),
    )


def first_look(source: Source, data: Data, columns: Sequence[str], engine: Engine) -> dict[str, Any]:
    """Describe a file's first rows: its name and format, whether `columns` have percentages, and which hold dates.

    The result has the form that `corrections_since` takes, to detect data that an older release read on another scale.
    """
    table = open_other_file(source, data, columns)
    header = Header(list(table.header.values()))
    indices = {name: table.position(found) for name in columns for found in header.matches(name)}
    request = Request(tuple(sorted(set(indices.values()))))
    batches = list(map_batches(copy, [table.sample], request, engine)) if indices else []
    dates = {
        name for batch in batches for name, index in indices.items() if pa.types.is_temporal(batch.columns[index].type)
    }
    return {
        "name": table.name,
        "format": table.layout.format,
        "signs": ["%"] if any(map(_has_percent, batches)) else [],
        "columns": {name: {"years_since": True} for name in dates},
    }


def _has_percent(batch: Batch) -> bool:
    return any(matches(as_text(cells), r"\d\s*%").any() for cells in batch.columns.values())
