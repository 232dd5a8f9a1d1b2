"""Makes predictors for a file that has only a date beside its response, as a meter's readings do."""

from dataclasses import replace
from functools import partial

import numpy as np

from reportgen.arrays import Floats
from reportgen.data.arrow import Array
from reportgen.data.deriving.operations import OPERATIONS
from reportgen.data.inference.batches import map_cells
from reportgen.data.inference.dates import date_format
from reportgen.data.inference.plan import describe
from reportgen.data.parsing.cells import Field
from reportgen.data.parsing.dates import DateFormat, as_dates
from reportgen.spec.grammar import Header
from reportgen.spec.models import Column
from reportgen.starter.draft import Draft
from reportgen.starter.screening import Screening

_CYCLE_DAYS = {"hour": 1, "weekday": 7, "month": 365}


def with_date_parts(screening: Screening, draft: Draft) -> Draft:
    """Return the draft with the first date as `time`, and its hour, weekday and month as predictors where they vary.

    If none of those varies, the date itself is the predictor, as a trend.
    """
    if not screening.times:
        return draft
    table, engine, name = screening.table, screening.parsed.engine, screening.times[0]
    column = describe(table, screening.spec, name)
    read = partial(_distinct_times, date_format(column, Column(), table, engine, whole=True))
    days = np.unique(np.concatenate(map_cells(read, column, table.parts(), engine)))
    header, source = Header(list(table.header.values())), name if name.isidentifier() else f"`{name}`"
    derive = {
        f"{part} of {name}" if header.matches(part) else part: f"{part}({source})"
        for part, cycle in _CYCLE_DAYS.items()
        if _recurs(days, cycle) and len(np.unique(OPERATIONS[part](days))) > 1
    }
    objections = draft.objections | (dict.fromkeys(derive) or {name: None})
    return replace(draft, objections=objections, time=name, derive=derive, id=None if draft.id == name else draft.id)


def _distinct_times(format: DateFormat, cells: Array, column: Field) -> Floats:
    days = np.unique(as_dates(cells, column, format).clock)
    return days[~np.isnan(days)]


def _recurs(days: Floats, cycle: float) -> bool:
    """Return whether dates step by less than a cycle and span more than one. Weekdays of monthly dates mean nothing."""
    return len(days) > 1 and bool(np.median(np.diff(days)) < cycle < days[-1] - days[0])
