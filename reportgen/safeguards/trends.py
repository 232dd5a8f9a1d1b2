"""The safeguard `trends`: two series that drift, trend or share a season seem linked though they are not."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from reportgen.arrays import Floats
from reportgen.data.dataset import Dataset, all_rows
from reportgen.data.inference.dates import are_dates
from reportgen.data.parsing.periods import Calendar
from reportgen.models.covariance.choice import default_errors
from reportgen.results.answer import Effect
from reportgen.results.findings import Finding
from reportgen.results.safeguards import SafeguardTrial
from reportgen.results.thresholds import FEWEST_PERIODS
from reportgen.safeguards.base import Proposal, Safeguard, estimate_moves, term_name, unused_name, with_terms
from reportgen.safeguards.trial import Trial
from reportgen.spec.derived import bind_derived
from reportgen.terms import Part

_CYCLES = 3
_LEAST_FILLED = 0.8  # the share of the periods from first to last that must have a row
_ADDED_TERMS_P = 0.1
# By the unit of a series of dates: each function that gives a season, with the number of such units in its cycle.
_SEASONS = {
    "quarter": {"quarter": 4},
    "month": {"month": 12},
    "week": {"month": 52},
    "day": {"weekday": 7, "month": 365},
    "hour": {"hour": 24, "weekday": 168},
    "minute": {"hour": 1440},
}
_NUMBERED = {"quarter": 4, "month": 12, "day": 7, "hour": 24}  # the cycle of a count of periods, by a word of its name


def _propose(model: Trial) -> Iterator[Proposal | Finding]:
    if model.context.goal.answer != "effects" or not (found := _series(model)):
        return
    data, time, calendar = found
    spec, formula = model.spec, model.context.formula
    derived = bind_derived(spec.derive, model.file.names)
    asked = [part for term in ([formula.focus] if formula.focus else formula.terms) for part in term.parts]
    numeric = {each.column: each for each in asked if not _is_grouping(model, each.column)}
    varying = [each for each in numeric.values() if derived.current_sources(each.column) - derived.sources(time)]
    if formula.focus and numeric and not varying:
        return  # the trend is itself what is asked about
    if data.rows.used < FEWEST_PERIODS:
        if time not in formula.predictor_columns and _trend_together(data, [each.column for each in asked]):
            yield Finding("short_trend", "caution")
        return
    # Beside absorbed effects, a lag of the response is biased (Nickell).
    lagged = [formula.response, *varying] if varying and not spec.absorb else varying
    yield _proposal(model, data, time, calendar, lagged)


def _series(model: Trial) -> tuple[Dataset, str, Calendar] | None:
    """Return the data with their time, its column and its calendar, if they are one evenly spaced series."""
    data, file = model.data, model.file
    if model.spec.time:
        candidates = iter([data])
    else:
        dates = (name for name, kinds in file.kinds(data).items() if are_dates(kinds, with_day=False))
        unique = (name for name in dates if len(np.unique(file.codes(data, name))) == data.rows.used)
        candidates = (data.patched({"time": name}) for name in unique)
    for timed in candidates:
        labels = timed.key_labels["time"]
        calendar = Calendar.of(labels.times, labels.are_dates) if len(labels) == timed.rows.used else None
        if calendar and len(labels) > _LEAST_FILLED * np.ptp(calendar.periods(labels.times)):
            return timed, str(timed.spec.time), calendar
    return None


def _is_grouping(model: Trial, name: str) -> bool:
    """Return whether a column is categorical or has only two values."""
    return model.data.columns[name].type != "numeric" or len(np.unique(model.context.subsample.values[name])) <= 2


def _proposal(model: Trial, data: Dataset, time: str, calendar: Calendar, lagged: list[Part]) -> Proposal:
    spec, formula = model.spec, model.context.formula
    written = {re.sub(r"[`\s]", "", text) for name, text in spec.derive.items() if name in formula.predictor_columns}
    terms = [] if time in formula.predictor_columns else [term_name(model, Part(time, time))]
    derive, columns = dict[str, str](), dict[str, Any]()

    def add(wanted: str, expression: str, options: dict[str, Any], part: Part | None = None) -> None:
        if re.sub(r"[`\s]", "", expression) not in written:
            name = unused_name(model, wanted)
            derive[name], columns[name] = expression, options
            terms.append(term_name(model, Part(name, name, part.transform if part and not part.is_spline else None)))

    seasons = _seasons(time, calendar, data.rows.used)
    for name, expression in seasons.items():
        add(f"{time}_{name}", expression, {"type": "categorical", "label": f"season ({name})"})
    for part in lagged:
        column = data.columns[part.column]
        options = {"label": f"previous {calendar.noun}’s {column.label}", "unit": column.unit}
        add(_lag_name(part.column), f"lag(`{part.column}`, 1)", options, part)
    patch = with_terms(model, terms, keep=True) | {"time": time, "derive": derive, "columns": columns}
    lacking = {name for name in formula.predictor_columns if data.columns[name].missing}
    if lagged and (not lacking or lacking & {each.column for each in lagged}):
        patch["data"] = {"incomplete_rows": "drop"}  # imputed apart, a column and its lag would disagree
    about = SafeguardTrial("not_needed", tuple(each.column for each in lagged), time, bool(seasons), calendar.noun)
    return Proposal(patch | _errors_afresh(model), about)


def _lag_name(column: str) -> str:
    return f"{column}_before"


def _seasons(time: str, calendar: Calendar, periods: int) -> dict[str, str]:
    """Return the expression of each season of which the series has three whole cycles, by a name for it."""
    if calendar.unit:
        cycles = {"weekday": 7, "month": 261} if calendar.noun == "working day" else _SEASONS.get(calendar.unit, {})
        units = periods * calendar.size
        return {
            name: f"{name}(`{time}`)"
            for name, cycle in cycles.items()
            if units >= _CYCLES * cycle > _CYCLES * calendar.size
        }
    # Times that are numbers have a season where they are years in quarters or months, or count periods that they name.
    in_a_year = next((cycle for cycle in (4, 12) if abs(cycle * calendar.size - 1) < 0.01), None)
    named = (cycle for word, cycle in _NUMBERED.items() if calendar.size == 1 and word in time.lower())
    if not (cycle := in_a_year or next(named, None)) or periods < _CYCLES * cycle:
        return {}
    count = f"round(`{time}` * {in_a_year or 1})"
    return {f"of {cycle}": f"{count} - {cycle} * round(({count} - {(cycle + 1) / 2}) / {cycle})"}


def _errors_afresh(model: Trial) -> dict[str, None]:
    """Return the patch that lets the new residuals choose the errors, unless the spec names unusual ones."""
    context = model.context
    if context.errors != default_errors(context.data, context.estimator.default_errors):
        return {}
    return {"standard_errors": None, "serial_correlation": None}


def _trend_together(data: Dataset, names: list[str]) -> bool:
    """Return whether the response and one of these numeric columns each rise or fall with time, at p < 0.01."""
    rows = all_rows(data.map, "Looking for trends")

    def trends(values: Floats) -> bool:
        if np.ptp(values) == 0 or rows.count < 5:
            return False
        unexplained = 1 - np.corrcoef(values, rows.keys["time"])[0, 1] ** 2
        return bool(special.betainc((rows.count - 2) / 2, 0.5, max(unexplained, 0)) < 0.01)

    numeric = [name for name in names if len(data.columns[name].levels) <= 2]
    return trends(rows.values[data.formula.response.column]) and any(trends(rows.values[name]) for name in numeric)


def _matters(before: Trial, after: Trial) -> bool:
    return estimate_moves(before, after) and after.p_value(after.added_to(before.data)) < _ADDED_TERMS_P


def _describe(about: SafeguardTrial, after: Trial) -> SafeguardTrial:
    """Add the effect of the focus's lag, where that and the added terms together are both clear."""
    if not after.context.formula.focus or not after.comparisons:
        return about
    now = after.comparisons[0]
    names = [name for name in after.context.formula.predictor_columns if name.rstrip("_") == _lag_name(now.name)]
    if not names:
        return about
    [value] = after.estimates([replace(now, name=names[-1], averaged=False)])
    if not (value and value.direction and after.p_value(after.added_to(after.listed)) < _ADDED_TERMS_P):
        return about
    return replace(about, period_before=Effect(replace(now, averaged=False), value, np.nan, np.nan, np.nan))


TRENDS = Safeguard("trends", _propose, _matters, adds_terms=True, describe=_describe)
