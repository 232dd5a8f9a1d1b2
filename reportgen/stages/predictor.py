"""The final model as a predictor, in the form that `predict` loads."""

import numpy as np

from reportgen.arrays import Mask
from reportgen.linear.factor import solve, total_weight
from reportgen.results.analysis import FORMAT
from reportgen.results.predictor import Centre, Geometry, Predictor
from reportgen.stages.diagnose import Survey
from reportgen.stages.fit import Fits
from reportgen.stages.study import Study, without_rows
from reportgen.stages.validate import Validated, textbook_multiplier


def build_predictor(study: Study, fits: Fits, survey: Survey | None, validated: Validated | None) -> Predictor:
    design, final = study.design, fits.final
    terms = tuple(design.terms[term] for term in np.flatnonzero(final.terms))
    names = design.data_columns(final.terms)
    multiplier = np.nan  # after selection the textbook interval is too narrow, so without folds there is none
    if validated:
        multiplier = validated.summary.multiplier
    elif final is fits.full:
        multiplier = textbook_multiplier(study, final)
    solution = None if final.penalised else final.least_squares
    return Predictor(
        format=FORMAT,
        response=design.response,
        terms=terms,
        columns=tuple(design.columns[name] for name in dict.fromkeys([*names, *filter(None, [design.weights])])),
        centres=tuple(Centre(*base, value) for base, value in design.centres.items() if base[0] in names),
        weights=design.weights,
        coefficients=tuple(final.coefficients[design.columns_of(final.terms)].tolist()),
        multiplier=multiplier if np.isfinite(multiplier) else None,
        sigma=float(np.sqrt(solution.rss / (final.n - solution.rank))) if solution else None,
        geometry=_geometry(study, final.terms, survey) if survey else None,
    )


def _geometry(study: Study, terms: Mask, survey: Survey) -> Geometry:
    whole = (without_rows(study, survey.lone) if len(survey.lone) else study.rows).whole
    columns = study.design.columns_of(terms)
    solution = solve(whole.factor[:, np.append(columns, -1)], np.arange(len(columns)))
    # A row's own noise, plus the average leverage of its distance from the new row, which is withheld.
    lone_leverage = (whole.n + solution.rank) / total_weight(whole.factor)
    return Geometry(
        tuple(solution.columns.tolist()),
        tuple(map(tuple, solution.inverse_root.tolist())),
        tuple(solution.aliased.tolist()),
        tuple(map(tuple, solution.relations.T.tolist())),
        survey.reach,
        lone_leverage,
    )
