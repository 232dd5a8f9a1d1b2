"""The final model's answer, in the data's own units."""

from dataclasses import replace
from functools import cache

import numpy as np

from reportgen.arrays import Floats
from reportgen.linear.covariance import Covariance
from reportgen.linear.factor import total_weight
from reportgen.results.answer import Answer, Curve, Effect, Estimate, Line
from reportgen.results.data import ColumnSummary
from reportgen.stages.contrasts import Averages, Contrast, contrasts, using
from reportgen.stages.fit import Fit
from reportgen.stages.infer import Covariances, f_test, intervals, wald
from reportgen.stages.study import Study
from reportgen.transforms import untransformed

_LEADING_COLUMNS = 6
_MOST_CURVES = 6
_MOST_LINES = 8
_MOST_LEVELS = 12
_POINTS = 25


def state_answer(study: Study, final: Fit, covariances: Covariances) -> tuple[Answer, list[Contrast]]:
    """Also returns the contrast behind each effect, for the checks to repeat."""
    design, focus, solution = study.design, study.data.formula.focus, final.least_squares
    if solution is None or study.spec.goal == "prediction":
        return Answer((), (), ()), []
    tss, averages = final.tss, Averages(study)

    @cache
    def as_a_whole(key: bytes) -> tuple[float, float, float]:
        """The importance of some terms, their p-value, and that of the powers and products among them."""
        terms = np.frombuffer(key, bool)
        own, bends = (
            solution.hypothesis(design.columns_of(design.with_containing(each))[1:])
            for each in (terms, terms & design.needs.any(axis=1))
        )
        importance = wald(own @ solution.coefficients, own @ solution.inverse_root) / tss
        tests = [f_test(solution, covariances[final], tested) for tested in (own, bends)]
        whole, shape = (test.p_value if test else np.nan for test in tests)
        return importance, whole, shape

    def effect(contrast: Contrast, value: Estimate) -> Effect:
        return Effect(contrast.comparison, value, *as_a_whole(contrast.terms.tobytes()))

    values = [
        (each, estimate(study, each, final, covariances[final])) for each in contrasts(averages, final.terms, solution)
    ]
    found = [(effect(contrast, value), contrast) for contrast, value in values if value]
    impossible = tuple(contrast.comparison for contrast, value in values if value is None)
    found.sort(key=lambda pair: -np.float32(pair[0].importance))
    columns = focus.columns if focus else [each.comparison.name for each, _ in found]
    adjusted = np.zeros_like(final.terms)
    if focus:
        own = using(study, *focus.columns) if len(focus.parts) == 1 else design.with_containing(design.mask([focus]))
        adjusted = design.terms_of(solution.columns) & ~own
    curves = _curves(averages, final, covariances[final], list(dict.fromkeys(columns)))
    effects = _with_leaders([each for each, _ in found])
    baseline = _mean_response(study) ** 2 if design.response.transform == "sqrt" else np.nan
    return Answer(effects, curves, design.term_names(adjusted), impossible, baseline), [each for _, each in found]


def _mean_response(study: Study) -> float:
    factor = study.rows.whole.factor
    return float(factor[:, 0] @ factor[:, -1]) / total_weight(factor)


def _with_leaders(effects: list[Effect]) -> tuple[Effect, ...]:
    def doubt(effect: Effect) -> float:
        return -float(np.float32(np.nan_to_num(abs(effect.value.estimate) / (effect.value.std_error or np.nan))))

    columns = list(dict.fromkeys(effect.comparison.name for effect in effects))[:_LEADING_COLUMNS]
    leaders = [min((each for each in effects if each.comparison.name == name), key=doubt) for name in columns]
    return tuple(replace(effect, leading=any(effect is leader for leader in leaders)) for effect in effects)


def estimate(study: Study, contrast: Contrast, fit: Fit, covariance: Covariance) -> Estimate | None:
    """None where the model lacks the column, or cannot tell it from others."""
    solution = fit.least_squares
    if solution is None or not contrast.weights[solution.columns].any():
        return None
    if not solution.estimable(contrast.weights[None])[0]:
        return None
    weights = contrast.weights[None, solution.columns]
    value, std_error = weights @ solution.coefficients, covariance.std_errors(weights)
    _, p_value, low, high = intervals(value, std_error, covariance, study.spec.confidence)
    shown = np.concatenate([value, low, high])
    if study.design.response.transform == "log":
        shown = 100 * (untransformed(shown, "log") - 1)
    elif study.design.response.transform == "sqrt":
        shown = untransformed(_mean_response(study) + shown, "sqrt") - _mean_response(study) ** 2
    direction = int(low[0] > 0) - int(high[0] < 0) if std_error[0] > 0 else 0
    return Estimate(value[0], std_error[0], p_value[0], low[0], high[0], shown[0], shown[1], shown[2], direction)


def _curves(averages: Averages, final: Fit, covariance: Covariance, names: list[str]) -> tuple[Curve, ...]:
    """For each column that no single slope describes. An interaction is drawn once, along its most varied column."""
    study, design, curves = averages.study, averages.design, list[Curve]()
    drawn: set[frozenset[str]] = set()
    for name in sorted(names, key=lambda name: design.columns[name].type != "numeric"):
        terms = [design.terms[term] for term in np.flatnonzero(using(study, name) & final.terms)]
        parts = {part for term in terms for part in term.parts if part.column == name}
        bends = len(parts) > 1 or any(part.transform == "sqrt" for part in parts)
        partners = list(dict.fromkeys(column for term in terms for column in term.columns if column != name))
        for by in partners or ([name] if bends else []):
            pair = frozenset((name, by))
            if pair in drawn or len(curves) == _MOST_CURVES:
                continue
            drawn.add(pair)
            along, by_column = design.columns[name], design.columns[by] if partners else None
            if by_column and along.levels and not 0 < len(by_column.levels) <= len(along.levels):
                along, by_column = by_column, along
            curves.append(_curve(averages, final, covariance, along, by_column))
    return tuple(curves)


def _commonest(column: ColumnSummary, count: int) -> list[int]:
    return sorted(np.argsort(-np.array(column.counts), kind="stable")[:count].tolist())


def _curve(
    averages: Averages, final: Fit, covariance: Covariance, along: ColumnSummary, by: ColumnSummary | None
) -> Curve:
    assert final.least_squares
    study, design, solution = averages.study, averages.design, final.least_squares
    touched = design.columns_of(using(study, along.name, (by or along).name) & final.terms)
    points: list[float] = (
        [*_commonest(along, _MOST_LEVELS)]
        if along.levels
        else np.linspace(along.minimum or 0, along.maximum or 0, _POINTS).tolist()
    )

    def line(at: float | str | None, setting: dict[str, float]) -> Line:
        rows = np.tile(averages.means, (len(points), 1))
        rows[:, touched] = [averages.row_if(setting | {along.name: point}, touched) for point in points]
        fitted: Floats = np.where(solution.estimable(rows), rows @ final.coefficients, np.nan)
        std_errors = covariance.std_errors(rows[:, solution.columns])
        _, _, low, high = intervals(fitted, std_errors, covariance, study.spec.confidence)
        return Line(at, *(tuple(untransformed(each, study.design.response.transform)) for each in (fitted, low, high)))

    if by is None:
        lines = [line(None, {})]
    elif by.levels:
        lines = [line(by.levels[code], {by.name: code}) for code in _commonest(by, _MOST_LINES)]
    else:
        lines = [line(value, {by.name: value}) for value in averages.quartiles(by)]
    labelled = tuple(along.levels[int(code)] for code in points) if along.levels else tuple(points)
    return Curve(along.name, labelled, by.name if by else None, tuple(lines))
