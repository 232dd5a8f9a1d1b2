"""The final model's answer, in the data's own units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from reportgen.arrays import Floats, Mask
from reportgen.design.straightness import straightness_hypothesis
from reportgen.models.covariance import Covariance
from reportgen.models.fit import Fit, UnpenalisedFit
from reportgen.numerics.ties import largest
from reportgen.results.answer import Answer, Curve, Effect, Estimate
from reportgen.stages.context import Context
from reportgen.stages.contrasts import Averages, Contrast, contrasts
from reportgen.stages.curves import fitted_curves, joint_p_value
from reportgen.stages.infer import Covariances
from reportgen.stages.turns import sides_of_a_turn

_LEADING_COLUMNS = 6


@dataclass(frozen=True)
class Stated:
    answer: Answer
    contrasts: list[Contrast]  # behind each effect, for the checks to repeat


def state_answer(context: Context, final: Fit, covariances: Covariances) -> Stated:
    if context.goal.answer != "effects" or not isinstance(final, UnpenalisedFit):
        return Stated(Answer((), _spline_curves(context, final, covariances), ()), [])
    covariance, averages, focus = covariances[final, context.errors], Averages(context), context.formula.focus
    # A factor's levels share their terms, and a mask can be a key only as bytes.
    as_a_whole = cache(lambda terms: _as_a_whole(final, covariance, np.frombuffer(terms, bool)))
    effects, estimable, impossible = [], [], []
    wanted = contrasts(averages, final)
    if focus and [each.comparison.kind for each in wanted] == ["range"]:
        wanted = _telling_ranges(averages, wanted[0], final, covariance)
    for contrast, value in zip(wanted, estimates(context, wanted, final, covariance), strict=True):
        if value:
            effects.append(Effect(contrast.comparison, value, *as_a_whole(contrast.terms.tobytes())))
            estimable.append(contrast)
        else:
            impossible.append(contrast.comparison)
    order = largest([effect.importance for effect in effects])
    effects = [effects[place] for place in order]
    columns = focus.columns if focus else dict.fromkeys(effect.comparison.name for effect in effects)
    answer = Answer(
        effects=_with_leaders(effects),
        curves=fitted_curves(averages, final, covariance, list(columns)),
        adjusted_for=_adjusted_for(context, final),
        impossible=tuple(impossible),
        baseline=context.sample.mean_response**2 if context.design.response.transform == "sqrt" else np.nan,
    )
    return Stated(answer, [estimable[place] for place in order])


def _telling_ranges(
    averages: Averages, quartiles: Contrast, fit: UnpenalisedFit, covariance: Covariance
) -> list[Contrast]:
    """Across a U, a fall and a rise cancel. So where both are clear, each side is compared by itself."""
    if not (sides := sides_of_a_turn(averages, fit, quartiles.comparison)):
        return [quartiles]
    across, *on_sides = estimates(averages.context, [quartiles, *sides], fit, covariance)
    start, turn, end = quartiles.comparison.start, sides[0].comparison.end, quartiles.comparison.end
    cancels = float(start or 0) < float(turn or 0) < float(end or 0) or not (across and across.direction)
    return sides if cancels and all(each and each.direction for each in on_sides) else [quartiles]


def _spline_curves(context: Context, final: Fit, covariances: Covariances) -> tuple[Curve, ...]:
    """A spline cannot be read from its coefficients, so it is drawn under every goal."""
    names = [name for name in context.formula.spline_columns if (context.design.using(name) & final.terms).any()]
    if not names or not isinstance(final, UnpenalisedFit):
        return ()
    return fitted_curves(Averages(context), final, covariances[final, context.errors], names)


def _as_a_whole(fit: UnpenalisedFit, covariance: Covariance, terms: Mask) -> tuple[float, float, float]:
    """The importance of some terms, their p-value, and that of their powers and products or of a spline's bends."""
    design = fit.design
    whole, shape = (fit.hypothesis(design.with_containing(each)) for each in (terms, terms & design.compound))
    if not len(shape) and fit.estimable(bent := straightness_hypothesis(design, terms & fit.terms)).all():
        shape = bent
    importance = fit.importance(design.with_containing(terms))
    return importance, joint_p_value(fit, covariance, whole), joint_p_value(fit, covariance, shape)


def _adjusted_for(context: Context, fit: UnpenalisedFit) -> tuple[str, ...]:
    """What the fitted model holds beside the focus. A product is adjusted for its own parts."""
    design, focus = context.design, context.formula.focus
    if focus is None:
        return ()
    own = design.using(*focus.columns) if len(focus.parts) == 1 else design.with_containing(design.mask([focus]))
    return design.term_names(design.terms_of(fit.columns) & ~own)


def _with_leaders(effects: list[Effect]) -> tuple[Effect, ...]:
    """Marks the clearest comparison of each of the most important columns."""
    leaders = set()
    for name in list(dict.fromkeys(effect.comparison.name for effect in effects))[:_LEADING_COLUMNS]:
        places = [place for place, effect in enumerate(effects) if effect.comparison.name == name]
        values = [effects[place].value for place in places]
        t_values = [abs(value.estimate) / (value.std_error or np.nan) for value in values]
        leaders.add(places[largest(np.nan_to_num(t_values), 1)[0]])
    return tuple(replace(effect, leading=place in leaders) for place, effect in enumerate(effects))


def estimates(
    context: Context, contrasts: Sequence[Contrast], fit: UnpenalisedFit, covariance: Covariance
) -> list[Estimate | None]:
    """None where the model lacks the column, or cannot tell it from others."""
    weights = np.array([each.change.weights for each in contrasts]).reshape(-1, context.design.width)
    found: list[Estimate | None] = [None] * len(contrasts)
    if not len(places := np.flatnonzero(can_estimate(fit, weights))):
        return found
    values, gradients = fit.differences([contrasts[place].change for place in places.tolist()])
    for place, value in zip(places, as_estimates(context, fit, covariance, values, gradients), strict=True):
        found[place] = value
    return found


def can_estimate(fit: UnpenalisedFit, weights: Floats) -> Mask:
    """For each row of weights: whether it involves a column of the fit, and the data determine its value."""
    return np.asarray(weights[:, fit.columns].any(axis=1) & fit.estimable(weights))


def as_estimates(
    context: Context, fit: UnpenalisedFit, covariance: Covariance, values: Floats, gradients: Floats
) -> list[Estimate]:
    tests = covariance.infer(values, gradients, context.spec.confidence)
    shown = fit.for_readers(np.array([values, tests.low, tests.high]))
    directions = np.where(tests.std_error > 0, 1 * (tests.low > 0) - (tests.high < 0), 0).tolist()
    table = np.column_stack([values, tests.std_error, tests.p_value, tests.low, tests.high, *shown]).tolist()
    return [Estimate(*[*numbers, direction]) for numbers, direction in zip(table, directions, strict=True)]
