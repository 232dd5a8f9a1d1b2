"""The final model's answer, in the data's own units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportgen.design.straightness import straightness_hypothesis
from reportgen.models.covariance import Covariance
from reportgen.models.fit import Fit, UnpenalisedFit
from reportgen.numerics.multiplicity import holm, holm_over_groups
from reportgen.numerics.ties import largest
from reportgen.results.answer import Answer, Curve, Effect, Estimate
from reportgen.stages.answer.contrasts import Averages, Contrast, contrasts
from reportgen.stages.answer.curves import fitted_curves
from reportgen.stages.answer.estimates import estimates
from reportgen.stages.answer.measures import refuse_averaged_odds_ratio
from reportgen.stages.answer.turns import sides_of_a_turn
from reportgen.stages.context import Context
from reportgen.stages.fit.inference import Covariances
from reportgen.stages.fit.joint_tests import joint_test, p_value_of, wald_test

_LEADING_COLUMNS = 6


@dataclass(frozen=True)
class StatedAnswer:
    """The estimated effects on the report's first page, with the contrasts that sensitivity checks re-estimate."""

    answer: Answer
    contrasts: list[Contrast]  # one for each of the answer's effects


def state_answer(context: Context, final: Fit, covariances: Covariances) -> StatedAnswer:
    """Return the final model's estimated effects, most important first, and its fitted curves for plotting.

    An analysis whose goal is prediction gets no effects, and only the curves of its splines.
    """
    if context.goal.answer != "effects" or not isinstance(final, UnpenalisedFit):
        return StatedAnswer(Answer((), _spline_curves(context, final, covariances), ()), [])
    covariance, averages, focus = covariances[final, context.errors], Averages(context), context.formula.focus
    tests: dict[bytes, tuple[float, float, float]] = {}  # by a contrast's terms, which a factor's levels share
    effects, estimable, impossible = [], [], []
    wanted = contrasts(averages, final)
    refuse_averaged_odds_ratio(context, [each.comparison for each in wanted])
    if focus and [each.comparison.kind for each in wanted] == ["range"]:
        wanted = _ranges_to_compare(averages, wanted[0], final, covariance)
    for contrast, value in zip(wanted, estimates(context, wanted, final, covariance), strict=True):
        if value:
            if (key := contrast.terms.tobytes()) not in tests:
                tests[key] = _importance_and_tests(context, final, covariance, contrast)
            effects.append(Effect(contrast.comparison, value, *tests[key]))
            estimable.append(contrast)
        else:
            impossible.append(contrast.comparison)
    order = largest([effect.importance for effect in effects])
    effects = [effects[index] for index in order]
    effects = effects if focus else _with_holms_correction(context, effects)
    columns = focus.columns if focus else dict.fromkeys(effect.comparison.name for effect in effects)
    has_baseline = context.design.response.transform == "sqrt" and context.spec.measure == "difference"
    answer = Answer(
        effects=_with_leaders(effects),
        curves=fitted_curves(averages, final, covariance, list(columns)),
        adjusted_for=_adjusted_for(context, final),
        impossible=tuple(impossible),
        followers=_followers(final, effects),
        baseline=context.sample.mean_response**2 if has_baseline else np.nan,
    )
    return StatedAnswer(answer, [estimable[index] for index in order])


def _ranges_to_compare(
    averages: Averages, quartiles: Contrast, fit: UnpenalisedFit, covariance: Covariance
) -> list[Contrast]:
    """Return the ranges over which to report a curved effect: between quartiles, or each side of a turning point.

    Across a U, a fall and a rise cancel. So where both are significant, each side is compared by itself.
    """
    if not (sides := sides_of_a_turn(averages, fit, quartiles.comparison)):
        return [quartiles]
    across, *on_sides = estimates(averages.context, [quartiles, *sides], fit, covariance)
    start, turn, end = quartiles.comparison.start, sides[0].comparison.end, quartiles.comparison.end
    cancels = float(start or 0) < float(turn or 0) < float(end or 0) or not (across and across.direction)
    return sides if cancels and all(each and each.direction for each in on_sides) else [quartiles]


def _spline_curves(context: Context, final: Fit, covariances: Covariances) -> tuple[Curve, ...]:
    """Return the curves of the model's splines, which every goal draws, since their coefficients cannot be read."""
    names = [name for name in context.formula.spline_columns if (context.design.using(name) & final.terms).any()]
    if not names or not isinstance(final, UnpenalisedFit):
        return ()
    return fitted_curves(Averages(context), final, covariances[final, context.errors], names)


def _importance_and_tests(
    context: Context, fit: UnpenalisedFit, covariance: Covariance, contrast: Contrast
) -> tuple[float, float, float]:
    """Return the share of fit that a contrast's terms explain, their joint p-value, and that of their nonlinear part.

    That part is the powers, products and derived columns among them or, with none of those, a spline's curvature.
    """
    design, terms = fit.design, contrast.terms
    shaping = terms & (design.compound | design.derived_from(contrast.comparison.name))
    whole, shape = (joint_test(context, fit, covariance, design.with_containing(each)) for each in (terms, shaping))
    is_plain = not len(fit.hypothesis(design.with_containing(shaping)))
    if is_plain and fit.estimable(bent := straightness_hypothesis(design, terms & fit.terms)).all():
        shape = wald_test(fit, covariance, bent)
    return fit.importance(design.with_containing(terms)), p_value_of(whole), p_value_of(shape)


def _adjusted_for(context: Context, fit: UnpenalisedFit) -> tuple[str, ...]:
    """Return the names of the fitted terms other than the focus. A product is adjusted for its own parts."""
    design, focus = context.design, context.formula.focus
    if focus is None:
        return ()
    return design.term_names(design.terms_of(fit.columns) & ~design.part_of(focus))


def _followers(fit: UnpenalisedFit, effects: list[Effect]) -> dict[str, tuple[str, ...]]:
    """Return, for each compared column that has any, the columns of the fit that are derived from it."""
    held, following = fit.design.data_columns(fit.terms), fit.design.followers.following
    names = dict.fromkeys(each.comparison.name for each in effects if each.comparison.kind != "coefficient")
    found = {name: tuple(each for each in following(name) if each in held) for name in names}
    return {name: columns for name, columns in found.items() if columns}


def _with_holms_correction(context: Context, effects: list[Effect]) -> list[Effect]:
    """Return the effects with Holm-adjusted p-values over the predictors, and `direction` 0 where not significant."""
    of_predictor = {each.comparison.name: each for each in effects}

    def over_predictors(p_values: list[float], untested: int) -> dict[str, float]:
        return dict(zip(of_predictor, holm(np.array(p_values), untested).tolist(), strict=True))

    whole = over_predictors([each.whole_p_value for each in of_predictor.values()], _uncompared(context, effects))
    shape = over_predictors([each.shape_p_value for each in of_predictor.values()], 0)
    judged = judged_together(context, effects, [each.value for each in effects])
    return [
        replace(
            effect,
            value=value or effect.value,
            holm_p_value=p_value,
            whole_holm_p_value=whole[effect.comparison.name],
            shape_holm_p_value=shape[effect.comparison.name],
        )
        for effect, (value, p_value) in zip(effects, judged, strict=True)
    ]


def judged_together(
    context: Context, effects: Sequence[Effect], values: Sequence[Estimate | None]
) -> list[tuple[Estimate | None, float]]:
    """Return each effect's estimate and Holm-adjusted p-value, with `direction` set to 0 where not significant.

    Of fifteen predictors that do nothing, one would more often than not have an interval that excludes zero. `values`
    has each effect's estimate, or None where a sensitivity check's model lacks it.
    """
    p_values = np.array([value.p_value if value else 1.0 for value in values])
    names = [effect.comparison.name for effect in effects]
    adjusted = holm_over_groups(p_values, names, _uncompared(context, effects)).tolist()
    return [
        (replace(value, direction=0) if value and p_value >= 1 - context.spec.confidence else value, p_value)
        for value, p_value in zip(values, adjusted, strict=True)
    ]


def _uncompared(context: Context, effects: Sequence[Effect]) -> int:
    """Return the number of predictors that a search dropped. They had their chance too, so a correction counts them."""
    if context.spec.final == "full":
        return 0
    return len(set(context.formula.predictor_columns) - {effect.comparison.name for effect in effects})


def _with_leaders(effects: list[Effect]) -> tuple[Effect, ...]:
    """Return the effects with `leading` set on one for each of the six most important predictors: its largest |t|."""
    leaders = set()
    for name in list(dict.fromkeys(effect.comparison.name for effect in effects))[:_LEADING_COLUMNS]:
        indices = [index for index, effect in enumerate(effects) if effect.comparison.name == name]
        values = [effects[index].value for index in indices]
        t_values = [abs(value.estimate) / (value.std_error or np.nan) for value in values]
        leaders.add(indices[largest(np.nan_to_num(t_values), 1)[0]])
    return tuple(replace(effect, leading=index in leaders) for index, effect in enumerate(effects))
