"""The final model as a predictor, in the form that `predict` loads."""

import numpy as np

from reportgen.results.analysis import FORMAT
from reportgen.results.predictor import Centre, Geometry, Predictor
from reportgen.stages.diagnose import Survey
from reportgen.stages.fit import Fit, Fits
from reportgen.stages.study import Study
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
        centres=tuple(
            Centre(*base, value) for base, value in {**design.centres, **design.origins}.items() if base[0] in names
        ),
        weights=design.weights,
        coefficients=tuple(final.coefficients[design.columns_of(final.terms)].tolist()),
        multiplier=multiplier if np.isfinite(multiplier) else None,
        sigma=float(np.sqrt(solution.rss / (final.n - solution.rank))) if solution else None,
        geometry=_geometry(study, final, survey) if survey else None,
    )


def _geometry(study: Study, final: Fit, survey: Survey) -> Geometry:
    assert final.least_squares
    solution, columns = final.least_squares, study.design.columns_of(final.terms)
    return Geometry(
        tuple(np.searchsorted(columns, solution.columns).tolist()),
        tuple(map(tuple, solution.inverse_root.tolist())),
        tuple(np.searchsorted(columns, solution.aliased).tolist()),
        tuple(map(tuple, solution.relations.T.tolist())),
        survey.reach,
        0.0 if final.penalised else None,  # a penalty settles what the data leave open
    )
