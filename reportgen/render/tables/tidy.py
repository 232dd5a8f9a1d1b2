"""Tidy tables: a header, and one row for each record."""

from collections.abc import Iterable, Mapping
from typing import Any

TidyTable = tuple[list[str], list[list[Any]]]


def tidy(header: str, records: Iterable[Mapping[str, Any]]) -> TidyTable:
    """Return a table with a row for each record, and a column for each of the space-separated keys in `header`."""

    def cell(value: Any) -> Any:
        return "; ".join(value) if isinstance(value, list) else value

    return header.split(), [[cell(record.get(key)) for key in header.split()] for record in records]
