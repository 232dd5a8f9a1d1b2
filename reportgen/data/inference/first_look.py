"""How a file of new rows writes its numbers, judged by its first rows."""

from collections.abc import Sequence
from typing import Any

from reportgen.data.arrow import matches
from reportgen.data.parsing.cells import as_text
from reportgen.data.readers import Source
from reportgen.data.readers.other_file import open_other_file
from reportgen.data.readers.table import Request, RowError
from reportgen.spec.grammar import Header
from reportgen.spec.models import Data


def first_look(source: Source, data: Data, columns: Sequence[str]) -> dict[str, Any]:
    """The file's `format`, and among its `signs` the percent sign, if one of these columns has it."""
    table = open_other_file(source, data, columns)
    header = Header(list(table.header.values()))
    positions = tuple(sorted({table.position(found) for name in columns for found in header.matches(name)}))
    try:
        batches = list(table.sample.read(Request(positions))) if positions else []
    except RowError as error:
        raise error.after(0) from None
    percent = any(matches(as_text(cells), r"\d\s*%").any() for batch in batches for cells in batch.columns.values())
    return {"format": table.layout.format, "signs": ["%"] if percent else []}
