"""The parts of the results that need no new computation: the problem's size, its terms and the models' tables."""

from reportgen.design.bases import Member
from reportgen.results.analysis import Size
from reportgen.results.diagnostics import Diagnostics, Refit
from reportgen.results.models import Layout, Models, Piece
from reportgen.stages.context import Context
from reportgen.stages.fit.inference import Covariances, describe_model
from reportgen.stages.fit.models import Fits
from reportgen.stages.refit.variants import Variant, without_influential
from reportgen.terms import Part


def size_of(context: Context, fits: Fits) -> Size:
    """Return the size of the problem. As in the full model's own count, an aliased column is no parameter."""
    full, free = fits.full.unpenalised if fits.full else None, context.n - context.sample.absorbed
    parameters = len(full.columns) if full else context.design.width
    return Size(parameters, free / parameters, context.data.key_counts.get("cluster"), context.subsample.count)


def layout_of(context: Context) -> Layout:
    """Return the data column, transform, power and level behind the response, each term and each coefficient.

    The report uses them to label a name such as `log(income):region[West]` in words.
    """
    design, focus = context.design, context.formula.focus

    def piece(part: Part, member: Member = None) -> Piece:
        level = None if member is None else design.bases[part.base].label(member)
        return Piece(part.column, part.transform, part.power, level, design.centres.get(part.base))

    return Layout(
        piece(design.response),
        focus.name if focus else None,
        {term.name: tuple(map(piece, term.parts)) for term in design.terms},
        {
            name: tuple(piece(*each) for each in recipe)
            for name, recipe in zip(design.names, design.recipes, strict=True)
        },
        family=design.family,
        of_amounts=design.of_amounts,
    )


def models_of(context: Context, fits: Fits, variants: list[Variant], covariances: Covariances) -> Models:
    """Return the tables of the full model, the selected model and the refit without influential rows."""
    refit = without_influential(variants)
    return Models(
        describe_model(context, fits.full, covariances) if fits.full else None,
        describe_model(context, fits.selected, covariances),
        describe_model(context, refit.fit, covariances) if refit else None,
    )


def refit_of(context: Context, variants: list[Variant], diagnostics: Diagnostics | None) -> Refit | None:
    """Return the influential rows and the terms that are selected without them, where that refit was made."""
    choice = refit.reselected if (refit := without_influential(variants)) else None
    return Refit(diagnostics.influential, context.design.term_names(choice.terms)) if choice and diagnostics else None
