"""The ways in which earlier releases misread a file. Only the signs of each are kept here, and no old rule."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

Reading = Mapping[str, Any]  # as `reading` in results.json. Of new rows to predict, only `format` and `signs`


@dataclass(frozen=True)
class Correction:
    since: int  # the first folder format that was written by the right rule
    rule: str
    shows_in: Callable[[Reading, Reading], bool]  # given how a file was read then, and how one is read now
    rescales: bool  # so that an old model would be given inputs on another scale


def _percentages(then: Reading, now: Reading) -> bool:
    return "excel" in (then["format"], now["format"]) and "%" in now["signs"] and "%" not in then["signs"]


CORRECTIONS = (
    Correction(
        since=2,
        rule="A workbook's cell that shows 10.69% is read as 10.69, as in a CSV file. It used to be read as 0.1069.",
        shows_in=_percentages,
        rescales=True,
    ),
)


def corrections_since(folder_format: int, then: Reading, now: Reading) -> list[Correction]:
    return [each for each in CORRECTIONS if folder_format < each.since and each.shows_in(then, now)]
