"""The parts of the results that only restate what is already known."""

from reportgen.results.analysis import Size
from reportgen.results.diagnostics import Diagnostics, Refit
from reportgen.results.models import Layout, Models, Piece
from reportgen.results.rows import Observations
from reportgen.stages.diagnose import Survey
from reportgen.stages.fit import Fits
from reportgen.stages.infer import Covariances, describe_model
from reportgen.stages.refit import Variant
from reportgen.stages.study import Study
from reportgen.terms import Part


def size_of(study: Study) -> Size:
    parameters = len(study.design.owner)
    return Size(parameters, study.n / parameters, study.data.cluster_count, len(study.excerpt.places))


def layout_of(study: Study) -> Layout:
    design, focus = study.design, study.data.formula.focus

    def piece(part: Part, code: int | None = None) -> Piece:
        level = None if code is None else design.columns[part.column].levels[code]
        return Piece(part.column, part.transform, part.power, level, design.centres.get(part.base))

    return Layout(
        piece(design.response),
        focus.name if focus else None,
        {term.name: tuple(map(piece, term.parts)) for term in design.terms},
        {
            name: tuple(piece(*each) for each in recipe)
            for name, recipe in zip(design.names, design.recipes, strict=True)
        },
    )


def models_of(study: Study, fits: Fits, variants: list[Variant], covariances: Covariances) -> Models:
    refit = next((variant.fit for variant in variants if variant.name == "influential"), None)
    return Models(
        describe_model(study, fits.full, covariances) if fits.full else None,
        describe_model(study, fits.selected, covariances),
        describe_model(study, refit, covariances) if refit else None,
    )


def refit_of(study: Study, variants: list[Variant], diagnostics: Diagnostics | None) -> Refit | None:
    choice = next((variant.reselected for variant in variants if variant.name == "influential"), None)
    return Refit(diagnostics.influential, study.design.term_names(choice.terms)) if choice and diagnostics else None


def observations_of(survey: Survey | None) -> Observations | None:
    return Observations(survey.ids, vars(survey.measures)) if survey else None
