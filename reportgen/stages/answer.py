"""The final model's answer, in the data's own units."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from reportgen.arrays import Floats, Mask
from reportgen.models.covariance import Covariance
from reportgen.models.fit import Fit, UnpenalisedFit
from reportgen.numerics.ties import largest
from reportgen.results.answer import Answer, Effect, Estimate
from reportgen.stages.context import Context
from reportgen.stages.contrasts import Averages, Contrast, contrasts
from reportgen.stages.curves import fitted_curves
from reportgen.stages.infer import Covariances
from reportgen.transforms import untransformed

_LEADING_COLUMNS = 6


@dataclass(frozen=True)
class Stated:
    answer: Answer
    contrasts: list[Contrast]  # behind each effect, for the checks to repeat


def state_answer(context: Context, final: Fit, covariances: Covariances) -> Stated:
    if context.goal.answer != "effects" or not isinstance(final, UnpenalisedFit):
        return Stated(Answer((), (), ()), [])
    covariance, averages, focus = covariances[final, context.errors], Averages(context), context.formula.focus
    as_a_whole = cache(lambda terms: _as_a_whole(final, covariance, np.frombuffer(terms, bool)))
    effects, estimable, impossible = [], [], []
    for contrast in contrasts(averages, final):
        if value := estimate(context, contrast, final, covariance):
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


def _as_a_whole(fit: UnpenalisedFit, covariance: Covariance, terms: Mask) -> tuple[float, float, float]:
    """The importance of some terms, their p-value, and that of the powers and products among them."""

    def p_value(tested: Mask) -> float:
        weights = fit.hypothesis(fit.design.with_containing(tested))
        test = covariance.f_test(weights @ fit.coefficients, weights)
        return test.p_value if test else np.nan

    return fit.importance(fit.design.with_containing(terms)), p_value(terms), p_value(terms & fit.design.compound)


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


def estimate(context: Context, contrast: Contrast, fit: UnpenalisedFit, covariance: Covariance) -> Estimate | None:
    """None where the model lacks the column, or cannot tell it from others."""
    weights = contrast.weights[None]
    if not contrast.weights[fit.columns].any() or not fit.estimable(weights)[0]:
        return None
    value = weights @ fit.coefficients
    found = covariance.infer(value, weights, context.spec.confidence)
    (std_error,), (low,), (high,) = found.std_error, found.low, found.high
    shown = _for_readers(context, np.array([value[0], low, high]))
    direction = int(low > 0) - int(high < 0) if std_error > 0 else 0
    return Estimate(value[0], std_error, found.p_value[0], low, high, shown[0], shown[1], shown[2], direction)


def _for_readers(context: Context, differences: Floats) -> Floats:
    transform = context.design.response.transform
    if transform == "log":
        return 100 * (untransformed(differences, "log") - 1)
    if transform == "sqrt":
        typical = context.sample.mean_response
        return untransformed(typical + differences, "sqrt") - typical**2
    return differences
