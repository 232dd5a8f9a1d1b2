"""Findings for what reads well, but is probably wrong."""

import math
import re
from collections.abc import Iterator

from reportgen.data.filtering.block_statistics import BlockStatistics
from reportgen.data.filtering.profiles import Profile, Run
from reportgen.data.filtering.row_filter import RowFilter
from reportgen.data.inference.plan import options
from reportgen.results.findings import Finding

COSTLY_SHARE = 0.1
_MOST_COSTLY = 5
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uid|pid|zip|zipcode|postcode|rownames)$|^(id[\W_]|unnamed: 0$))|[a-z]I[dD]$")
_SUMMARY_LABEL = re.compile(r"(grand |sub)?totals?:?|sum|summe|gesamt|average|mean", re.IGNORECASE)


def quality_findings(row_filter: RowFilter, stats: BlockStatistics, read: int) -> Iterator[Finding]:
    for name, profile in stats.profiles.items():
        for value in missing_codes(profile):
            yield Finding("missing_code", "serious", {"column": name, "value": value, "count": profile.codes[value]})
    if _ends_in_totals(stats, row_filter.formula.response.column, read):
        yield Finding("totals_row", "serious", {"id": stats.last_row[0]})
    yield from _lost_rows(stats, row_filter.formula.response.column, included=read - stats.excluded.total())
    yield from _id_like_predictors(row_filter, stats, read)


def _lost_rows(stats: BlockStatistics, response: str, included: int) -> Iterator[Finding]:
    many = COSTLY_SHARE * included
    costs = [(name, count) for name, count in stats.only_missing.most_common() if name != response]
    for name, count in costs[:_MOST_COSTLY]:
        if count >= max(2, many):
            yield Finding("costly_column", "caution", {"column": name, "count": count, "share": count / included})
    if lost := {name: count for name, count in stats.as_na.most_common() if count}:
        yield Finding("na_level", "caution" if max(lost.values()) >= many else "note", {"counts": lost})


def _id_like_predictors(row_filter: RowFilter, stats: BlockStatistics, read: int) -> Iterator[Finding]:
    for name in row_filter.formula.predictor_columns:
        if name in stats.profiles and options(row_filter.spec, name).type is None:
            if is_named_as_id(name) and stats.profiles[name].whole:
                yield Finding("id_like", "caution", {"column": name})
            elif numbers_the_rows(stats.runs[name], read):
                yield Finding("id_like", "note", {"column": name})


def missing_codes(profile: Profile) -> list[float]:
    """Customary codes that lie well outside the column's other values."""
    low, high = profile.ordinary
    if not low < high:
        return []
    found = []
    for value, count in sorted(profile.codes.items()):
        gap = max(low - value, value - high) / (high - low)
        alone_below_zero = value < 0 <= low and (value <= -99 or (count > 2 and high > 10))
        if alone_below_zero or (abs(value) > 1 and gap > (0.25 if count > 2 else 2)):
            found.append(value)
    return found


def is_named_as_id(name: str) -> bool:
    return bool(_ID_NAME.search(name))


def numbers_the_rows(run: Run, read: int) -> bool:
    return run.counts_up and run.first in (0, 1) and read >= 10


def _ends_in_totals(stats: BlockStatistics, response: str, read: int) -> bool:
    if not stats.last_row or read < 5:
        return False
    # The label counts only where it is the one of its kind: "mean" may be an ordinary level.
    labels = [label for label in stats.last_row if all(counts[label] < 2 for counts in stats.levels.values())]
    sums = [
        name for name, run in stats.runs.items() if run.last and math.isclose(2 * run.last, run.total, rel_tol=1e-4)
    ]
    by_sums = len(sums) >= max(2, len(stats.runs) / 2) or (response in sums and read >= 20)
    return by_sums or any(_SUMMARY_LABEL.fullmatch(label) for label in labels)
