"""Writes a first spec for a data file, and checks that the spec would run."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import yaml

from reportgen.data.engines import open_engine
from reportgen.data.loading import load
from reportgen.data.readers import open_table
from reportgen.data.readers.extent.finder import DoubtfulRowsError
from reportgen.data.readers.table import Table
from reportgen.errors import ReportgenError, SpecError
from reportgen.spec.grammar import Header, TermError, parse_terms
from reportgen.spec.loading import load_spec
from reportgen.spec.models import Data, GoalName, Spec
from reportgen.stages.readiness import check_ready
from reportgen.starter.date_parts import with_date_parts
from reportgen.starter.draft import Draft, drop_unusable, first_draft
from reportgen.starter.screening import Screening, screen
from reportgen.starter.spec_text import InitOptions, spec_text

_FOCUSES_TRIED = 4

Refusal = Callable[[Draft], ReportgenError | None]


def starter_spec(path: Path, response: str, goal: GoalName, focus: str | None, stated: Data) -> str:
    """Return the YAML text of a first spec for the data at `path`.

    `stated` has the path as the spec is to give it, and whatever the user said of how to read the file.
    """
    table, stated, doubt = _open(path, stated)
    header = Header(list(table.header.values()), table.other_rows)
    outcome = _column_of("--response", response, header)
    if focus is not None and goal != "effect":
        raise SpecError("--focus belongs to --goal effect. Remove it, or change the goal.")
    if focus is not None and (focus := _column_of("--focus", focus, header)) == outcome:
        raise SpecError("--focus is the response. Name the predictor whose effect is wanted.")
    options = InitOptions(stated, response, goal, focus, doubt)

    with open_engine() as engine:
        with table.naming_rows():
            screening = screen(table, Spec(data=stated, goal=goal, response=outcome, predictors="all"), outcome, engine)

        def refusal(draft: Draft) -> ReportgenError | None:
            try:
                check_ready(load(load_spec(yaml.safe_load(spec_text(options, screening, draft))), path, engine))
            except ReportgenError as error:
                return error
            return None

        draft = first_draft(screening, focus)
        if not draft.predictors:
            draft = with_date_parts(screening, draft)
        draft = _accepted(screening, draft, refusal, may_choose=goal == "effect" and not focus)
    return spec_text(options, screening, draft)


def _open(path: Path, stated: Data) -> tuple[Table, Data, str | None]:
    """Return the table, the reading options that were used, and any doubt about the rows that were left out.

    A header of two rows is joined, and rows that may be summaries are left out.
    """
    try:
        table, settled, doubt = open_table(path, stated), stated, None
    except DoubtfulRowsError as error:
        settled = stated.model_copy(update={"skip_rows": sorted(error.certain + error.doubtful)})
        table, doubt = open_table(path, settled), error.finding
    if table.header_pair and stated.header_row is None:
        return _open(path, stated.model_copy(update={"header_row": table.header_pair}))
    return table, settled, doubt


def _column_of(option: str, text: str, header: Header) -> str:
    try:
        return parse_terms(text, header)[0].columns[0]
    except TermError as error:
        raise SpecError(f"{option}: {error}") from None


def _accepted(screening: Screening, draft: Draft, refusal: Refusal, *, may_choose: bool) -> Draft:
    """Return a draft spec that `reportgen check` accepts, by changing its `focus` or else dropping predictors.

    `refusal(draft)` gives the error that a draft would raise, or None. The focus is changed only if `may_choose`.
    """
    complaints = []
    while True:
        drop_unusable(screening, draft)
        if (error := refusal(draft)) is None:
            return draft
        for name in draft.predictors[1:_FOCUSES_TRIED] if may_choose else ():
            if refusal(other := replace(draft, focus=name)) is None:
                return other
        culprit, is_alone = _first_refused(draft, refusal)
        # A complaint that no predictor changes is about the response or the file.
        if culprit == draft.focus or len(draft.predictors) == 1 or (is_alone and str(error) in complaints):
            raise error
        complaints += [str(error)] * is_alone
        draft.objections[culprit] = f"would stop the run: {str(error).splitlines()[0]}"


def _first_refused(draft: Draft, refusal: Refusal) -> tuple[str, bool]:
    """Return the predictor at which a growing model is first refused, by bisection, and whether it is refused alone."""
    order = list(dict.fromkeys(filter(None, [draft.focus, *(draft.safest or draft.predictors)])))

    def is_refused(last: int) -> bool:
        return refusal(replace(draft, objections=dict.fromkeys(order[: last + 1]))) is not None

    index = bisect_left(range(len(order) - 1), True, key=is_refused)
    return order[index], index == 0
