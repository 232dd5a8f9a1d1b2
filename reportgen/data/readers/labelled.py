"""Reads SPSS, Stata and SAS files, with their variable labels, value labels and declared missing values."""

import codecs
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from reportgen.data.arrow import Array, from_numpy, is_numeric, to_floats
from reportgen.data.parsing.cells import as_text
from reportgen.data.parsing.numbers import spell
from reportgen.data.readers.frame import frame_columns
from reportgen.data.readers.labelled_dates import as_date_cells, as_seconds, spell_duration, time_scale
from reportgen.data.readers.memory import memory_table
from reportgen.data.readers.table import FileLayout, Table, reading
from reportgen.data.readers.value_labels import distinct_labels, is_categorical, non_answers
from reportgen.errors import DataError
from reportgen.spec.models import Data

# By suffix: the format, and pyreadstat's function for it.
LABELLED_FORMATS = {
    ".sav": ("spss", "read_sav"),
    ".zsav": ("spss", "read_sav"),
    ".dta": ("stata", "read_dta"),
    ".sas7bdat": ("sas", "read_sas7bdat"),
    ".xpt": ("sas", "read_xport"),
}
# Where iconv's name for an encoding is not Python's with hyphens.
_ICONV_NAMES = {
    "utf-8-sig": "utf-8",
    "utf-16-le": "utf-16le",
    "utf-16-be": "utf-16be",
    "shift_jis": "shift_jis",
    "iso2022_jp": "iso-2022-jp",
    "iso2022_kr": "iso-2022-kr",
    "mac-roman": "macintosh",
    "mac-latin2": "mac-centraleurope",
}


def open_labelled(path: Path, data: Data) -> Table:
    """Open an SPSS, Stata or SAS file. Its dates become dates, and its durations numbers of seconds."""
    try:
        import pyreadstat
    except ImportError:
        raise DataError(f"{path.name} needs pyreadstat. Install it: pip install pyreadstat") from None
    format_name, function = LABELLED_FORMATS[path.suffix.lower()]
    encoding = _iconv_name(data.encoding) if data.encoding else None
    with reading(path, pyreadstat.ReadstatError, pyreadstat.PyreadstatError):
        # Declared missing values become NaN.
        frame, meta = getattr(pyreadstat, function)(str(path), encoding=encoding, disable_datetime_conversion=True)
    single = [name for name, kind in meta.readstat_variable_types.items() if kind == "float"]
    narrowed = frame.astype({name: "float32" for name in single if frame[name].dtype == "float64"})
    columns = dict(frame_columns(narrowed))
    layout = FileLayout(format_name, encoding=data.encoding)
    durations = {}
    for position, (name, cells) in enumerate(columns.items()):
        if is_numeric(cells) and (scale := time_scale(format_name, meta.original_variable_types.get(name))):
            values = frame[name].to_numpy(float)
            columns[name] = as_date_cells(values, scale) if scale.origin else from_numpy(as_seconds(values, scale))
            if not scale.origin:
                durations[position] = _duration_labels(columns[name])
    table = _with_labels(memory_table(path.name, layout, list(columns), list(columns.values()), data), columns, meta)
    return replace(table, value_labels={**durations, **table.value_labels}, units=dict.fromkeys(durations, "seconds"))


def _duration_labels(seconds: Array) -> dict[str, str]:
    """Return labels such as 01:30:00 for a column of seconds, which name and order its values if they become levels."""
    distinct = seconds.drop_null().unique().sort()
    return dict(zip(as_text(distinct).to_pylist(), map(spell_duration, to_floats(distinct).tolist()), strict=True))


def _with_labels(table: Table, columns: Mapping[str, Array], meta: Any) -> Table:
    """Return the table with the file's variable and value labels, and with the columns that those make categorical."""
    labels, value_labels, categorical, not_answers = {}, {}, set(), {}
    for position, (name, cells) in enumerate(columns.items()):
        if label := meta.column_names_to_labels.get(name):
            labels[position] = label
        if not pa.types.is_temporal(cells.type) and (by_code := meta.variable_value_labels.get(name)):
            by_text = {spell(code) if isinstance(code, float) else str(code): text for code, text in by_code.items()}
            found = as_text(cells).value_counts().to_pylist()
            counts = {each["values"]: each["counts"] for each in found if each["values"]}
            value_labels[position] = distinct_labels(by_text)
            not_answers[position] = non_answers(by_text, counts)
            if is_categorical(by_text, counts, meta.variable_measure.get(name)):
                categorical.add(position)
    return replace(
        table, labels=labels, value_labels=value_labels, non_answers=not_answers, categorical=frozenset(categorical)
    )


def _iconv_name(encoding: str) -> str:
    """Convert Python's name for an encoding, which a spec uses, to iconv's, which pyreadstat needs."""
    name = codecs.lookup(encoding).name
    return _ICONV_NAMES.get(name, name.replace("_", "-"))
