"""Lists the ways in which earlier releases misread a file, so that `verify` can name them without repeating them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

# How a file was read: `reading` in results.json, plus its `columns`. For new rows to predict it has only `name`,
# `format`, `signs`, and the `columns` that the model takes for numbers and that hold dates.
Reading = Mapping[str, Any]

_LABELLED = ("spss", "stata", "sas")


@dataclass(frozen=True)
class Readings:
    """How one file was read by an earlier release (`then`), and how this release reads it (`now`)."""

    then: Reading
    now: Reading

    def changed(self, key: str, *formats: str) -> bool:
        """Return whether the file has one of these formats, and a column's summary differs in `key`, such as "mean"."""
        return self.now["format"] in formats and any(
            key in new and old[key] != new[key] for old, new in self._columns_in_both()
        )

    def has_other_levels(self) -> bool:
        pairs = ((old["levels"], new.get("levels", [])) for old, new in self._columns_in_both())
        return any(old and set(old) != set(new) for old, new in pairs)

    def gained_percent_signs(self) -> bool:
        is_workbook = "excel" in (self.then["format"], self.now["format"])
        return is_workbook and "%" in self.now["signs"] and "%" not in self.then["signs"]

    def gained_dates(self) -> bool:
        dates = (name for name, column in self.now["columns"].items() if column.get("years_since"))
        return any(not self.then["columns"].get(name, {}).get("years_since") for name in dates)

    def had_levels_like(self, pattern: str) -> bool:
        return any(re.fullmatch(pattern, level) for each in self.then["columns"].values() for level in each["levels"])

    def is_named(self, suffix: str) -> bool:
        return any(each.get("name", "").lower().endswith(suffix) for each in (self.then, self.now))

    def _columns_in_both(self) -> list[tuple[Reading, Reading]]:
        before, after = self.then["columns"], self.now["columns"]
        return [(before[name], after[name]) for name in before if name in after]


@dataclass(frozen=True)
class Correction:
    """A rule for reading files that a release corrected, and a test of whether the old rule affected a folder."""

    formats: tuple[int, ...]  # the folder formats in which the test looks for it
    rule: str
    shows_in: Callable[[Readings], object]
    rescales: bool = False  # whether an old model would now be given inputs on another scale


CORRECTIONS = (
    Correction(
        (1,),
        "A workbook's cell that shows 10.69% is read as 10.69, as in a CSV file. It used to be read as 0.1069.",
        Readings.gained_percent_signs,
        rescales=True,
    ),
    Correction(
        (1,),
        "Rows of totals or averages, and further header rows, are left out. They used to be read as data.",
        lambda file: {"summary", "heading"} & file.now.get("left_out", {}).keys(),
    ),
    Correction(
        (1,),
        "A merged cell counts for each of its rows. It used to be missing in all but the first.",
        lambda file: file.now.get("merged_cells"),
    ),
    Correction(
        (1,),
        "Codes with leading zeros, such as 01234, are levels. They used to be read as numbers.",
        lambda file: file.changed("type", "csv", "excel", "frame"),
    ),
    Correction(
        (1,),
        "A Parquet file's categories, periods and durations are not plain numbers, as they used to be.",
        lambda file: file.changed("type", "parquet"),
    ),
    Correction(
        (1,),
        "Dask's index is not a column, as it used to be.",
        lambda file: "__null_dask_index__" in file.then["columns"],
    ),
    Correction(
        (1,),
        "A labelled column is categorical though a code lacks its label. It used to be read as a number.",
        lambda file: file.changed("type", *_LABELLED),
    ),
    Correction(
        (1,),
        "Codes that share a label are different levels, and texts that Unicode calls the same are one.",
        Readings.has_other_levels,
    ),
    Correction(
        (1,),
        "A 32-bit float is the decimal that it prints as, so that a marker such as 99.9 finds it.",
        lambda file: file.changed("mean", "parquet", "stata"),
    ),
    Correction(
        (1, 2),
        "Two-digit years take the shortest span that ends before 2050. They used to fall in 1969 to 2068.",
        lambda file: any(first < 1969 for first, _ in file.now.get("two_digit_years", {}).values()),
    ),
    Correction(
        (1, 2),
        "A cell of an .xlsb workbook that shows 10.69% is read as 10.69. It used to be read as 0.1069.",
        lambda file: file.is_named(".xlsb") and file.gained_percent_signs(),
        rescales=True,
    ),
    Correction(
        (2,),
        "A workbook's times are rounded to the second, and a cell is a percentage only where it shows as one.",
        lambda file: file.changed("mean", "excel") and not file.changed("missing", "excel"),
    ),
    Correction(
        (1, 2),
        "An error such as #N/A in an .ods sheet is missing. It used to be read as 0.",
        lambda file: file.is_named(".ods") and file.changed("missing", "excel"),
    ),
    Correction(
        (1, 2),
        "SPSS, Stata and SAS dates are dates under every display format. Some used to be counts of days or seconds.",
        lambda file: file.now["format"] in _LABELLED and file.gained_dates(),
        rescales=True,
    ),
    Correction(
        (1, 2),
        "SPSS, Stata and SAS durations are seconds, with levels such as 36:00:00. They used to wrap at 24 hours.",
        lambda file: file.now["format"] in _LABELLED and file.had_levels_like(r"\d\d:\d\d:\d\d\.\d{6}"),
        rescales=True,
    ),
    Correction(
        (1, 2),
        "Differences between times, and their order, follow their offsets from UTC. Those used to be dropped.",
        lambda file: file.now.get("utc_offsets"),
    ),
    Correction(
        (2,),
        "Rows of totals or averages are left out of a file of any size. In a large one they used to be read as data.",
        lambda file: "left_out" in file.now and file.now["left_out"] != file.then["left_out"],
    ),
    Correction(
        (2,),
        "Codes with leading zeros are levels wherever the first one stands. Only a file's first rows used to count.",
        lambda file: file.changed("type", "csv", "excel", "frame", "parquet"),
    ),
)


def corrections_since(folder_format: int, then: Reading, now: Reading) -> list[Correction]:
    """Return the corrections made after this folder format that explain a change between the two readings."""
    return [each for each in CORRECTIONS if folder_format in each.formats and each.shows_in(Readings(then, now))]
