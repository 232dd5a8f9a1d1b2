"""The final model as a predictor, in the form that `predict` loads."""

import numpy as np

from reportgen.models.fit import Fit, UnpenalisedFit
from reportgen.results.analysis import FORMAT
from reportgen.results.predictor import Centre, Geometry, Predictor
from reportgen.stages.context import Context
from reportgen.stages.diagnose import InfluenceSummary
from reportgen.stages.fit import Fits
from reportgen.stages.validate import Validated, textbook_multiplier


def build_predictor(
    context: Context, fits: Fits, summary: InfluenceSummary | None, validated: Validated | None
) -> Predictor:
    design, final = context.design, fits.final
    terms = tuple(design.terms_in(final.terms))
    names = design.data_columns(final.terms)
    multiplier = np.nan  # after selection the textbook interval is too narrow, so without folds there is none
    if validated:
        multiplier = validated.summary.multiplier
    elif final is fits.full:
        multiplier = textbook_multiplier(context, final)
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
        sigma=float(np.sqrt(final.working.dispersion)) if isinstance(final, UnpenalisedFit) else None,
        geometry=_geometry(context, final, summary) if summary else None,
    )


def _geometry(context: Context, final: Fit, summary: InfluenceSummary) -> Geometry:
    assert final.unpenalised
    solution, columns = final.unpenalised.working.solution, context.design.columns_of(final.terms)
    return Geometry(
        tuple(np.searchsorted(columns, solution.columns).tolist()),
        tuple(map(tuple, solution.r_inverse.tolist())),
        tuple(np.searchsorted(columns, solution.aliased).tolist()),
        tuple(map(tuple, solution.relations.T.tolist())),
        summary.reach,
        0.0 if final.penalty else None,  # a penalty settles what the data leave open
    )
