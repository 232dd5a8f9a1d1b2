"""Makes the choices of a first spec: which columns are predictors, and what the others may be for."""

import re
from collections import Counter
from dataclasses import dataclass, field

from reportgen.data.filtering.block_statistics import BlockStatistics
from reportgen.data.filtering.missing_codes import suspect_codes
from reportgen.data.filtering.quality import is_named_as_id, is_named_as_unit, is_row_counter, names_units
from reportgen.data.parsing.cells import NO, YES
from reportgen.data.parsing.levels import near_duplicates, why_doubtful, why_unusable
from reportgen.data.wording import quote
from reportgen.errors import DataError
from reportgen.starter.screening import Screening

MOST_MISSING = 0.2  # the largest share of rows that a first model's predictor may lack
MOST_SINGLETONS = 0.1  # the largest share of rows that may be the only ones of their levels


@dataclass
class Draft:
    """The choices that a first spec is written from."""

    objections: dict[str, str | None]  # by column: why it is not a predictor, or None if it is one
    focus: str | None = None
    codes: dict[str, dict[float, bool]] = field(default_factory=dict)  # likely missing-value codes: True if sure
    event: str | None = None  # a guess
    id: str | None = None
    unit: str | None = None  # an id that repeats
    time: str | None = None  # set only where the date is all that there is to predict from
    derive: dict[str, str] = field(default_factory=dict)
    is_wide: bool = False  # the full model has at least as many coefficients as rows
    safest: list[str] = field(default_factory=list)  # the predictors, with those that have rare or many levels last

    @property
    def predictors(self) -> list[str]:
        return [name for name, objection in self.objections.items() if objection is None]


def first_draft(screening: Screening, focus: str | None) -> Draft:
    """Return a draft in which each column is judged as a predictor on its own, beside the response alone."""
    response = screening.response
    names = [name for name in dict.fromkeys(screening.table.header.values()) if name != response]
    alone = screening.statistics([])
    rows = screening.parsed.count - alone.incomplete
    draft = Draft({name: screening.unreadable.get(name) for name in names}, focus, event=_event(alone, response))
    for name in (name for name in names if name not in screening.unreadable):
        stats = screening.statistics([name])
        lost = stats.incomplete - alone.incomplete
        draft.objections[name] = _too_empty(screening, name, stats, lost, rows) or _objection(screening, name, stats)
        if _names_rows(name, stats, screening.parsed.count) and not stats.missing[name]:
            draft.id = draft.id or name
        elif not draft.unit and _names_units(screening, name, stats, rows):
            draft.unit, draft.objections[name] = name, "looks like an id that repeats"
    if focus is not None:
        draft.objections[focus] = None
    return draft


def drop_unusable(screening: Screening, draft: Draft) -> None:
    """Drop predictors from the draft until all are usable on the rows that are complete in all of them."""
    while predictors := [name for name in draft.predictors if name not in {*screening.unreadable, *draft.derive}]:
        stats = screening.statistics(predictors)
        rows, free = screening.parsed.count - stats.incomplete, [name for name in predictors if name != draft.focus]
        if rows < (screening.parsed.count - stats.missing[screening.response]) / 2 and free:
            emptiest = max(free, key=stats.missing.__getitem__)
            objections = {emptiest: f"is missing in {stats.missing[emptiest]:,} rows, and too few would be complete"}
        else:
            objections = {name: why for name in free if (why := _objection(screening, name, stats))}
        if not objections:
            _note_codes_and_size(screening, draft, stats, rows)
            break
        draft.objections |= objections
    if not draft.predictors:
        found = "".join(f"\n  {quote(name)} {objection}" for name, objection in draft.objections.items())
        raise DataError(f"{screening.table.name} has no column that can be a predictor.{found}")


def _note_codes_and_size(screening: Screening, draft: Draft, stats: BlockStatistics, rows: int) -> None:
    """Record in the draft its columns' likely missing-value codes, whether it is too wide, and its safest order."""
    for name in stats.profiles:
        draft.codes[name] = draft.codes.get(name, {}) | _codes(screening, name, stats)
    levels = {name: stats.levels.get(name, Counter()) for name in draft.predictors}
    draft.is_wide = 1 + sum(max(1, len(counts) - 1) for counts in levels.values()) >= rows
    draft.safest = sorted(draft.predictors, key=lambda name: (_count_singletons(levels[name]), len(levels[name])))


def _codes(screening: Screening, name: str, stats: BlockStatistics) -> dict[float, bool]:
    """Return a column's likely missing-value codes, and whether each is certain. 99 and -1 are too often real."""
    labelled = screening.table.non_answers.get(screening.table.position(name), {})
    found = suspect_codes(stats.profiles[name], labelled) if name in stats.profiles else []
    return {code: code in labelled or code <= -99 or code >= 997 for code in found}


def _too_empty(screening: Screening, name: str, stats: BlockStatistics, lost: int, rows: int) -> str | None:
    """Return an objection if a column's missing values would cost too many rows, or None."""
    lost += sum(stats.profiles[name].codes[code] for code, sure in _codes(screening, name, stats).items() if sure)
    if lost <= MOST_MISSING * rows:
        return None
    hint = "; if NA is a level here, set data.missing to []" if stats.as_na[name] else ""
    return f"is missing in {lost:,} of {rows:,} rows, which would all be lost{hint}"


def _objection(screening: Screening, name: str, stats: BlockStatistics) -> str | None:
    """Return why a column should not be a predictor, or None if it can be one."""
    if any(f"Column {quote(name)} " in problem for problem, _ in stats.faults):
        return "has infinite values"
    if profile := stats.profiles.get(name):
        if profile.minimum == profile.maximum:
            return "has the same value in every row"
        is_id = is_row_counter(name, stats.runs[name], screening.parsed.count) or (
            is_named_as_id(name) and profile.whole
        )
        return "looks like an id" if is_id else None
    if not (counts := stats.levels.get(name)):
        return None  # the rows have a fault in another column
    if len(counts) == 1:
        return "has the same value in every row"
    if reason := why_unusable(counts):
        return reason
    is_declared = screening.table.position(name) in screening.table.categorical
    if not is_declared and (doubt := why_doubtful(name, counts)):
        return ". ".join(doubt) if near_duplicates(counts) else doubt[0]
    if (alone := _count_singletons(counts)) > MOST_SINGLETONS * counts.total():
        return f"has {alone:,} levels of one row each; merge rare levels under columns.{name}.recode"
    return None


def _count_singletons(counts: Counter[str]) -> int:
    return sum(count == 1 for count in counts.values())


def _names_rows(name: str, stats: BlockStatistics, read: int) -> bool:
    """Return whether a column looks like a unique id of the rows."""
    if name in stats.runs:
        return is_row_counter(name, stats.runs[name], read) or (is_named_as_id(name) and stats.runs[name].counts_up)
    counts = stats.levels.get(name, Counter())
    return len(counts) == counts.total() > 2


def _names_units(screening: Screening, name: str, stats: BlockStatistics, rows: int) -> bool:
    """Return whether a column looks like the id of many units, such as patients, that each have several rows."""
    if profile := stats.profiles.get(name):
        units = screening.distinct(name) if is_named_as_unit(name) and profile.whole else 0
    else:
        units = len(stats.levels.get(name, ()))
    return names_units(name, units, rows)


def _event(stats: BlockStatistics, response: str) -> str | None:
    """Return the rarer level of a text response as a guess at the event, or None if it is numeric or yes/no."""
    counts = stats.levels.get(response, Counter())
    if not counts or all(re.match(YES, level) or re.match(NO, level) for level in counts):
        return None
    return counts.most_common()[-1][0]
