"""Lists the ways in which earlier releases misread a file, so that `verify` can name them without repeating them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

# How a file was read: `reading` in results.json, plus its `columns`. For new rows to predict it has only `name`,
# `format`, `signs`, and the `columns` that the model takes for numbers and that hold dates.
Reading = Mapping[str, Any]
Sign = Callable[[Reading, Reading], bool]  # whether the readings then and now show a given misreading

_LABELLED = ("spss", "stata", "sas")


@dataclass(frozen=True)
class Correction:
    """A rule for reading files that a release corrected, and a test of whether the old rule affected a folder."""

    since: int  # the first folder format that was written by the right rule
    rule: str
    shows_in: Sign
    rescales: bool = False  # whether an old model would now be given inputs on another scale


def _percentages(then: Reading, now: Reading) -> bool:
    return "excel" in (then["format"], now["format"]) and "%" in now["signs"] and "%" not in then["signs"]


def _binary_workbook(then: Reading, now: Reading) -> bool:
    is_binary = any(each.get("name", "").lower().endswith(".xlsb") for each in (then, now))
    return is_binary and _percentages(then, now)


def _numbers_became_dates(then: Reading, now: Reading) -> bool:
    before = then.get("columns", {})
    dates = (name for name, column in now.get("columns", {}).items() if column.get("years_since"))
    return now["format"] in _LABELLED and any(not before.get(name, {}).get("years_since") for name in dates)


def _times_were_levels(then: Reading, now: Reading) -> bool:
    levels = (level for column in then.get("columns", {}).values() for level in column["levels"])
    return now["format"] in _LABELLED and any(re.fullmatch(r"\d\d:\d\d:\d\d\.\d{6}", level) for level in levels)


def _workbook_values_changed(then: Reading, now: Reading) -> bool:
    """Return whether a workbook's values changed while the same cells are missing, in a folder of format 2."""
    mean_changed, missing_changed = _column_changed("mean", "excel"), _column_changed("missing", "excel")
    return "left_out" in then and mean_changed(then, now) and not missing_changed(then, now)


def _century_changed(then: Reading, now: Reading) -> bool:
    """Return whether a two-digit year is now read as before 1969. Python's `strptime` put them in 1969 to 2068."""
    return any(first < 1969 for first, _ in now.get("two_digit_years", {}).values())


def _column_changed(key: str, *formats: str) -> Sign:
    """Return a test of whether the summary field `key` of any column has changed, for a file in these formats."""

    def shows_in(then: Reading, now: Reading) -> bool:
        before, after = then.get("columns", {}), now.get("columns", {})
        changed = (
            before[name][key] != after[name].get(key, before[name][key]) for name in before.keys() & after.keys()
        )
        return now["format"] in formats and any(changed)

    return shows_in


def _levels_changed(then: Reading, now: Reading) -> bool:
    before, after = then.get("columns", {}), now.get("columns", {})
    pairs = ((before[name]["levels"], after[name].get("levels", [])) for name in before.keys() & after.keys())
    return any(old and set(old) != set(new) for old, new in pairs)


def _index_was_a_column(then: Reading, now: Reading) -> bool:
    return "__null_dask_index__" in then.get("columns", {})


# Format 1 has no "left_out". A test that asks for that key would otherwise fire on format 1 for another reason.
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
    Correction(
        3,
        "Two-digit years take the shortest span that ends before 2050. They used to fall in 1969 to 2068.",
        _century_changed,
    ),
    Correction(
        3,
        "A cell of an .xlsb workbook that shows 10.69% is read as 10.69. It used to be read as 0.1069.",
        _binary_workbook,
        rescales=True,
    ),
    Correction(
        3,
        "A workbook's times are rounded to the second, and a cell is a percentage only where it shows as one.",
        _workbook_values_changed,
    ),
    Correction(
        3,
        "An error such as #N/A in an .ods sheet is missing. It used to be read as 0.",
        lambda then, now: (
            now.get("name", "").lower().endswith(".ods") and _column_changed("missing", "excel")(then, now)
        ),
    ),
    Correction(
        3,
        "SPSS, Stata and SAS dates are dates under every display format. Some used to be counts of days or seconds.",
        _numbers_became_dates,
        rescales=True,
    ),
    Correction(
        3,
        "SPSS, Stata and SAS durations are seconds, with levels such as 36:00:00. They used to wrap at 24 hours.",
        _times_were_levels,
        rescales=True,
    ),
    Correction(
        3,
        "Differences between times, and their order, follow their offsets from UTC. Those used to be dropped.",
        lambda then, now: bool(now.get("utc_offsets")),
    ),
    Correction(
        3,
        "Rows of totals or averages are left out of a file of any size. In a large one they used to be read as data.",
        lambda then, now: "left_out" in then and now.get("left_out", then["left_out"]) != then["left_out"],
    ),
    Correction(
        3,
        "Codes with leading zeros are levels wherever the first one stands. Only a file's first rows used to count.",
        lambda then, now: "left_out" in then and _column_changed("type", "csv", "excel", "frame", "parquet")(then, now),
    ),
)


def corrections_since(folder_format: int, then: Reading, now: Reading) -> list[Correction]:
    """Return the corrections made after this folder format that explain a change between the two readings."""
    return [each for each in CORRECTIONS if folder_format < each.since and each.shows_in(then, now)]
