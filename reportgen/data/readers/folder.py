"""A folder whose files are the parts of one table."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from reportgen.data.readers.table import Table, TablePart
from reportgen.errors import DataError
from reportgen.spec.models import Data


def list_parts(folder: Path) -> list[Path]:
    """With part-2 before part-10, and without the hidden and `_SUCCESS` files that writers leave."""
    files = [path for path in folder.iterdir() if not path.name.startswith((".", "_"))]
    if not files or any(path.is_dir() for path in files):
        raise DataError(f"The folder {folder} must hold the parts of one table, and no folders. Check `data.path`.")
    return sorted(files, key=lambda path: (re.sub(r"\d+", lambda run: run.group().zfill(20), path.name), path.name))


def open_folder(folder: Path, data: Data, open_file: Callable[[Path, Data], Table]) -> Table:
    files = list_parts(folder)
    first = open_file(files[0], data)
    if first.layout.format not in ("csv", "parquet"):
        raise DataError(f"The parts in {folder} must be CSV or Parquet files. Set `data.path` to one file.")

    def parts() -> Iterator[TablePart]:
        for path in files:
            table = open_file(path, data)
            if (table.layout, table.header) != (first.layout, first.header):
                raise DataError(
                    f"{path.name} differs from {first.name} in its columns or in how it is written, so they are not "
                    "parts of one table. Move it out of the folder, or set `data.path` to one file."
                )
            yield from table.parts()

    return replace(first, name=folder.resolve().name, parts=parts)
