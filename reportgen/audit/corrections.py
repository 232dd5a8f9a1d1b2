"""The ways in which earlier releases misread a file. `verify` detects each, and keeps no code to repeat it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

# As `reading` in results.json, with its `columns`. Of new rows to predict, only `format` and `signs`.
Reading = Mapping[str, Any]
Sign = Callable[[Reading, Reading], bool]  # given how a file was read then, and how one is read now

_LABELLED = ("spss", "stata", "sas")


@dataclass(frozen=True)
class Correction:
    since: int  # the first folder format that was written by the right rule
    rule: str
    shows_in: Sign
    rescales: bool = False  # so that an old model would be given inputs on another scale


def _percentages(then: Reading, now: Reading) -> bool:
    return "excel" in (then["format"], now["format"]) and "%" in now["signs"] and "%" not in then["signs"]


def _column_changed(key: str, *formats: str) -> Sign:
    def shows_in(then: Reading, now: Reading) -> bool:
        before, after = then.get("columns", {}), now.get("columns", {})
        changed = (before[name][key] != after[name][key] for name in before.keys() & after.keys())
        return now["format"] in formats and any(changed)

    return shows_in


def _levels_changed(then: Reading, now: Reading) -> bool:
    before, after = then.get("columns", {}), now.get("columns", {})
    pairs = ((before[name]["levels"], after[name]["levels"]) for name in before.keys() & after.keys())
    return any(old and set(old) != set(new) for old, new in pairs)


def _index_was_a_column(then: Reading, now: Reading) -> bool:
    return "__null_dask_index__" in then.get("columns", {})


CORRECTIONS = (
    Correction(
        2,
        "A workbook's cell that shows 10.69% is read as 10.69, as in a CSV file. It used to be read as 0.1069.",
        _percentages,
        rescales=True,
    ),
    Correction(
        2,
        "Rows of totals or averages, and further header rows, are left out. They used to be read as data.",
        lambda then, now: bool({"summary", "heading"} & now.get("left_out", {}).keys()),
    ),
    Correction(
        2,
        "A merged cell counts for each of its rows. It used to be missing in all but the first.",
        lambda then, now: bool(now.get("merged_cells")),
    ),
    Correction(
        2,
        "Codes with leading zeros, such as 01234, are levels. They used to be read as numbers.",
        _column_changed("type", "csv", "excel", "frame"),
    ),
    Correction(
        2,
        "A Parquet file's categories, periods and durations are not plain numbers, as they used to be.",
        _column_changed("type", "parquet"),
    ),
    Correction(2, "Dask's index is not a column, as it used to be.", _index_was_a_column),
    Correction(
        2,
        "A labelled column is categorical though a code lacks its label. It used to be read as a number.",
        _column_changed("type", *_LABELLED),
    ),
    Correction(
        2,
        "Codes that share a label are different levels, and texts that Unicode calls the same are one.",
        _levels_changed,
    ),
    Correction(
        2,
        "A 32-bit float is the decimal that it prints as, so that a marker such as 99.9 finds it.",
        _column_changed("mean", "parquet", "stata"),
    ),
)


def corrections_since(folder_format: int, then: Reading, now: Reading) -> list[Correction]:
    return [each for each in CORRECTIONS if folder_format < each.since and each.shows_in(then, now)]
