"""Reads a folder of CSV or Parquet files, with any Hive partitions, as one table."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from reportgen.data.arrow import take, text_array
from reportgen.data.readers.extent.grid import Extent
from reportgen.data.readers.table import Batch, Request, Table, TablePart
from reportgen.errors import DataError
from reportgen.spec.models import Data

# These formats keep deleted rows in their folders, and only their log says which.
_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata": "Iceberg"}
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def list_parts(folder: Path) -> list[Path]:
    """Return a folder's data files in natural order (part-2 before part-10), without hidden and `_SUCCESS` files."""
    if kind := next((kind for log, kind in _LOGS.items() if (folder / log).is_dir()), None):
        raise DataError(
            f"{folder} is a {kind} table, whose files also hold rows that were deleted. Export its live rows to "
            "Parquet, and set `data.path` to that."
        )
    files = []
    for path in sorted(folder.iterdir(), key=_natural_order):
        if path.name.startswith((".", "_")) and "=" not in path.name:
            continue
        if path.is_dir() and ("=" not in path.name or path.is_symlink()):
            raise DataError(
                f"The folder {folder} must hold the parts of one table, in folders only if those are named like "
                f"region=North. It has {path.name}. Check `data.path`."
            )
        files += list_parts(path) if path.is_dir() else [path]
    return files


def _natural_order(path: Path) -> tuple[str, str]:
    return re.sub(r"\d+", lambda run: run.group().zfill(20), path.name), path.name


@dataclass(frozen=True)
class Partition:
    """A part of a Hive-partitioned table, with the constant columns that folder names such as region=North give."""

    part: TablePart
    values: Mapping[int, str]  # by position

    def read(self, request: Request) -> Iterator[Batch]:
        own = tuple(position for position in request.positions if position not in self.values) or (0,)
        for batch in self.part.read(replace(request, positions=own)):
            first = np.zeros(batch.count, np.int64)
            added = {index: take(text_array([text]), first) for index, text in self.values.items()}
            yield replace(batch, columns={**batch.columns, **added})


def open_folder(folder: Path, data: Data, open_file: Callable[[Path, Data], Table]) -> Table:
    """Open a folder's files, each with `open_file`, as one table. Raise unless they have the same columns."""
    opened = {path: open_file(path, data) for path in list_parts(folder) if path.stat().st_size}
    if any(table.layout.format not in ("csv", "parquet") for table in opened.values()):
        raise DataError(f"The parts in {folder} must be CSV or Parquet files. Set `data.path` to one file.")
    tables = {path: table for path, table in opened.items() if _has_rows(table)}
    if not tables:
        raise DataError(f"The folder {folder} holds no part with any rows. Check `data.path`.")
    keys = {path: _hive_keys(path.relative_to(folder)) for path in tables}
    first_path, first = next(iter(tables.items()))
    for path, table in tables.items():
        if _form(table) != _form(first) or keys[path].keys() != keys[first_path].keys():
            raise DataError(
                f"{path.relative_to(folder)} differs from {first_path.relative_to(folder)} in its columns or in how "
                "it is written, so they are not parts of one table. Set `data.path` to one file, or to a folder of "
                "parts that are alike."
            )
    names = [name for name in keys[first_path] if name not in first.header.values()]
    added = dict(enumerate(names, max(first.header, default=0) + 1))

    def partition(path: Path, part: TablePart) -> TablePart:
        return Partition(part, {index: keys[path][name] for index, name in added.items()}) if added else part

    encodings = {table.layout.encoding for table in tables.values()}  # a part in plain ASCII counts as UTF-8
    return replace(
        first,
        name=folder.resolve().name,
        layout=replace(first.layout, encoding=encodings.pop() if len(encodings) == 1 else None),
        header={**first.header, **added},
        sample=partition(first_path, first.sample),
        parts=lambda: (partition(path, part) for path, table in tables.items() for part in table.parts()),
        encoding_guessed=any(table.encoding_guessed for table in tables.values()),
        grid=None,
        extent=Extent(left_out=dict(sum((Counter(table.extent.left_out) for table in tables.values()), Counter()))),
    )


def _form(table: Table) -> object:
    """Return what all the files of a folder must share to be one table: the layout but for encoding, and the header."""
    return replace(table.layout, encoding=None), table.header


def _has_rows(table: Table) -> bool:
    return any(table.grid.rows()) if table.grid else any(table.parts())


def _hive_keys(path: Path) -> dict[str, str]:
    """Return the column values that a path's folders give, such as {"region": "North"} for region=North/."""
    pairs = (folder.split("=", 1) for folder in path.parent.parts)
    return {unquote(name): "" if value == _HIVE_NULL else unquote(value) for name, value in pairs}
