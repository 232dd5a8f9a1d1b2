"""The final model as a predictor, in the form that `predict` loads."""

from dataclasses import replace
from functools import partial

import numpy as np

from reportgen.data.rows import Rows
from reportgen.models.fit import Fit, UnpenalisedFit
from reportgen.prediction.rows import RowPredictor
from reportgen.prediction.smearing import smearing_sums
from reportgen.results.analysis import FORMAT
from reportgen.results.predictor import Centre, Geometry, Predictor, Smearing
from reportgen.stages.context import Context
from reportgen.stages.diagnose.unusual_rows import InfluenceSummary
from reportgen.stages.fit.models import Fits
from reportgen.stages.validate.intervals import textbook_multiplier, with_intervals
from reportgen.stages.validate.validation import Validated
from reportgen.terms import Transform


def final_row_predictor(context: Context, fits: Fits, validated: Validated | None) -> RowPredictor:
    """Return the final model as a predictor of rows, with the intervals that validation calibrated."""
    if validated:
        return with_intervals(context, fits.final, validated.summary.multiplier, validated.predictors.models.spread)
    # After selection the textbook interval is too narrow, so without folds there is none.
    multiplier = textbook_multiplier(context, fits.final) if fits.final is fits.full else np.nan
    return with_intervals(context, fits.final, multiplier)


def build_predictor(
    context: Context, final: Fit, rows: RowPredictor, summary: InfluenceSummary | None, validated: Validated | None
) -> Predictor:
    """Return the contents of model.json, before any rounding for privacy."""
    design = context.design
    terms = tuple(design.terms_in(final.terms))
    names, fold_imputer = design.data_columns(final.terms), context.fold_imputer
    read = [*names, *(column.name for column in fold_imputer.model.columns)] if fold_imputer else names
    return Predictor(
        format=FORMAT,
        response=design.response,
        terms=terms,
        columns=tuple(
            design.columns[name] for name in dict.fromkeys([*read, *filter(None, [design.weights, design.exposure])])
        ),
        centres=tuple(
            Centre(*base, value) for base, value in {**design.centres, **design.origins}.items() if base[0] in names
        ),
        weights=design.weights,
        family=design.family,
        of_amounts=design.of_amounts,
        exposure=design.exposure,
        coefficients=tuple(final.coefficients[design.columns_of(final.terms)].tolist()),
        multiplier=rows.multiplier if np.isfinite(rows.multiplier) else None,
        sigma=float(np.sqrt(final.working.dispersion)) if isinstance(final, UnpenalisedFit) else None,
        geometry=_geometry(context, final, summary) if summary else None,
        spread=rows.spread,
        smearing=_smearing(context, final, rows),
        gaps=replace(fold_imputer.model, level=context.spec.confidence) if fold_imputer else None,
        absorbed=tuple(context.spec.absorb),
        horizon=validated.summary.horizon if validated else None,
    )


def _smearing(context: Context, final: Fit, predictor: RowPredictor) -> Smearing | None:
    """Return Duan's smearing factor, which gives the mean of a log or root response, or None without a transform."""
    if (transform := context.design.response.transform) is None or context.sample.absorbed:
        return None
    variance = final.deviance / context.sample.total_weight
    points_only = replace(predictor, equations=replace(predictor.equations, r_inverses=()))
    blocks = context.data.map(partial(_smearing_sums, points_only, transform, variance), "Validating")
    above, below = np.sum(list(blocks), axis=0)
    return Smearing(variance, float(above / below) if below else 1.0) if np.isfinite(above) else None


def _smearing_sums(predictor: RowPredictor, transform: Transform, variance: float, rows: Rows) -> tuple[float, float]:
    predicted = predictor.predict(rows.values)
    residuals = predictor.equations.design.observed(rows.values) - predicted.linear.fitted
    return smearing_sums(transform, residuals, variance * predicted.spread**2)


def _geometry(context: Context, final: Fit, summary: InfluenceSummary) -> Geometry:
    """Return R⁻¹ and the aliased columns' relations, from which `predict` finds a new row's leverage."""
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
