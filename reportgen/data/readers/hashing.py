"""Computes the SHA-256 that identifies a run's data."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pyarrow as pa

from reportgen.data.arrow import text_bytes, to_floats
from reportgen.data.parsing.cells import as_text
from reportgen.data.readers import Source
from reportgen.data.readers.folder import list_parts
from reportgen.data.readers.frame import frame_columns
from reportgen.data.readers.table import reading


def content_hash(source: Source) -> str:
    """Return the SHA-256 of a file's bytes, a folder's `sha256sum` listing, or a DataFrame's names and values."""
    if not isinstance(source, Path):
        return _frame_hash(source)
    with reading(source):
        if source.is_dir():
            lines = (f"{content_hash(part)}  {part.relative_to(source).as_posix()}\n" for part in list_parts(source))
            return hashlib.sha256("".join(lines).encode(errors="replace")).hexdigest()
        with source.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


def _frame_hash(frame: Source) -> str:
    """Return the SHA-256 of a DataFrame's column names and values, whatever their layout in memory."""
    digest = hashlib.sha256()
    for name, cells in frame_columns(frame):
        floating = pa.types.is_floating(cells.type)
        digest.update(json.dumps([name, len(cells), floating, pa.types.is_dictionary(cells.type)]).encode())
        if floating:
            values = to_floats(cells)
            digest.update(np.where(np.isnan(values), np.nan, values).astype("<f8").data)
        else:
            bounds, data = text_bytes(as_text(cells))
            digest.update(bounds.astype("<i8").data)
            digest.update(data.data)
    return digest.hexdigest()
