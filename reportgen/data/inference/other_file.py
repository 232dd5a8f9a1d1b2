"""A second file, of rows to predict or to hold out, which is read with the model's columns."""

from collections.abc import Sequence
from dataclasses import replace

from reportgen.data.readers.table import Table
from reportgen.data.wording import quote, some_quoted
from reportgen.errors import DataError
from reportgen.spec.grammar import Header


def in_the_models_spelling(table: Table, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """With these columns alone."""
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
