"""The other models that the answer is checked against."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from reportgen.arrays import Mask
from reportgen.results.answer import CheckName
from reportgen.results.diagnostics import Collinearity
from reportgen.selection.criteria import CRITERIA
from reportgen.selection.effort import check_limit, repeat_limit
from reportgen.selection.search import Choice
from reportgen.selection.selector import Selector
from reportgen.spec.models import PENALISED
from reportgen.stages.diagnose import Survey
from reportgen.stages.fit import Fit, Fits, fit
from reportgen.stages.study import RowSet, Study, with_rows_put_back, without_rows

# A cut of 1 seldom fires on large data, so this many of the most influential rows are always left out once.
MOST_INFLUENTIAL = 5
_COLLINEAR_CHECKED = 3


@dataclass(frozen=True)
class Variant:
    name: CheckName
    fit: Fit
    subject: str | None = None
    reselected: Choice | None = None  # what the selection picks under this check
    selector: Selector | None = None  # where it is another selection than the spec's
    dropped: Mask | None = None


def refit(study: Study, fits: Fits, survey: Survey | None, collinearity: Collinearity) -> list[Variant]:
    return [*_other_rows(study, fits, survey), *_other_methods(study, fits), *_without_terms(study, fits, collinearity)]


def _other_rows(study: Study, fits: Fits, survey: Survey | None) -> Iterator[Variant]:
    def on(rows: RowSet) -> Fit | None:
        return fit(study, fits.final.choice, rows)

    if survey and len(survey.influential) and study.spec.refit_without_influential:
        rows = without_rows(study, survey.influential)
        if refitted := on(rows):
            (choice,) = study.selector.choose([rows.whole], repeat_limit(fits.selected.choice))
            yield Variant("influential", refitted, reselected=choice)
    places = survey.most_influential(MOST_INFLUENTIAL) if survey else ()
    if len(places) == MOST_INFLUENTIAL and (refitted := on(without_rows(study, np.asarray(places)))):
        yield Variant("top_five", refitted)
    if study.data.put_back and (refitted := on(with_rows_put_back(study, study.data.put_back))):
        yield Variant("put_back", refitted)


def _other_methods(study: Study, fits: Fits) -> Iterator[Variant]:
    spec = study.spec
    # Robust errors change no prediction, so under that goal there is nothing to check.
    if spec.goal != "prediction" and fits.final.errors == "classical":
        yield Variant("robust", replace(fits.final, errors="hc3"))
    if spec.strategy == "none":
        return
    if fits.final is not fits.selected:
        yield Variant("selected", fits.selected)
    elif fits.full:
        yield Variant("full", fits.full)

    subject: str
    if spec.strategy not in PENALISED:
        key, subject = "criterion", CRITERIA[spec.criterion].neighbour
    elif study.grouping.folds > 1:
        key, subject = "penalty", "1se" if spec.penalty == "min" else "min"
    else:
        return
    selector = Selector.of(spec.model_copy(update={key: subject}), study.data.formula, study.design)
    (choice,) = selector.choose([study.rows.whole], check_limit(fits.selected.choice))
    if refitted := fit(study, choice, study.rows):
        yield Variant("neighbour", refitted, subject, choice, selector)


def _without_terms(study: Study, fits: Fits, collinearity: Collinearity) -> Iterator[Variant]:
    if study.spec.goal == "effect":  # a collinear term may be a confounder
        return
    for collinear in [term for term in collinearity.terms if not (term.centre or term.structural)][:_COLLINEAR_CHECKED]:
        dropped = np.array([term.name in collinear.dropped for term in study.design.terms])
        if refitted := fit(study, replace(fits.final.choice, terms=fits.final.terms & ~dropped), study.rows):
            yield Variant("without", refitted, collinear.term, dropped=dropped)
