"""A model of heteroscedasticity, so that prediction intervals are wide for noisy rows and narrow for quiet ones.

It is a gamma regression of |error|, with a log link, on the normal scores of the predictors' ranks and of the fitted
value's, on their absolute values, and on levels. A candidate needs clear evidence, so it is empty for even errors.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.data.rows import Values
from reportgen.results.data import ColumnSummary
from reportgen.results.predictor import SpreadCurve

_FEWEST_ROWS = 40
_FIRST_P, _LATER_P = 0.01, 0.05  # with Bonferroni's correction for the number of candidates
_MOST_TERMS = 10
_SMALLEST_RATIO = 1.25  # of the noisy rows' spread to the quiet rows'. Less is not worth a model
_KNOT_SHARES = (0.025, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.975)
_ROWS_AROUND_KNOT = 3  # on each side, at least
_FEWEST_IN_LEVEL, _MOST_LEVELS = 10, 30
_QUIETEST = 1e-3  # of the mean size, so that errors of zero leave the logs finite

_NORMAL = NormalDist()


def spread_of(curves: Sequence[SpreadCurve], fitted: Floats, values: Values) -> Floats:
    """Return each row's predicted error size under heteroscedasticity, over the root mean square in the fitted rows."""
    logs = np.zeros(len(fitted))
    for curve in curves:
        logs += np.interp(fitted if curve.column is None else values[curve.column], curve.points, curve.logs)
    return np.exp(logs)


@dataclass(frozen=True)
class _Candidate:
    """A candidate regressor for the errors' size: a piecewise linear function of a column, or of the fit if None."""

    column: str | None
    points: Floats
    shape: Floats  # its value at each point
    by_row: Floats


def fit_spread(
    sizes: Floats, folds: Ints, fitted: Floats, values: Values, columns: Sequence[ColumnSummary]
) -> tuple[SpreadCurve, ...]:
    """Fit the model of error size to absolute standardised out-of-fold errors. Return no curves if they are even."""
    if len(sizes) < _FEWEST_ROWS or not sizes.any():
        return ()
    candidates = [each for column in columns for each in _candidates(column, values[column.name])]
    if len(columns) > 1:
        candidates += _numeric_candidates(None, fitted)
    if not candidates:
        return ()
    x = np.array([each.by_row for each in candidates]).T
    chosen, slopes = _select(x, np.maximum(sizes / sizes.mean(), _QUIETEST), folds)
    logs = x[:, chosen] @ slopes
    if np.ptp(np.quantile(logs, [0.025, 0.975])) < math.log(_SMALLEST_RATIO):
        return ()
    log_rms = math.log(np.mean(np.exp(2 * logs))) / 2
    return _curves([candidates[index] for index in chosen], slopes, log_rms)


def _candidates(column: ColumnSummary, x: Floats) -> Iterator[_Candidate]:
    """Yield one column's candidate regressors: indicators of its commoner levels, or normal scores of its numbers."""
    if not column.levels:
        yield from _numeric_candidates(column.name, x)
        return
    codes, counts = np.arange(len(column.levels), dtype=float), np.bincount(x.astype(np.int64))
    for level in np.argsort(-counts, kind="stable")[: 1 if len(codes) == 2 else _MOST_LEVELS]:
        if _FEWEST_IN_LEVEL <= counts[level] <= len(x) - _FEWEST_IN_LEVEL:
            yield _Candidate(column.name, codes, (codes == level).astype(float), (x == level).astype(float))


def _numeric_candidates(name: str | None, x: Floats) -> Iterator[_Candidate]:
    """Yield a numeric column's candidate regressors: the normal scores of its ranks, and their absolute values."""
    ordered = np.sort(x)
    knots = _round_knots(ordered)
    if len(knots) < 2:
        return
    slack = 1e-9 * np.ptp(knots)  # fitted values that tie differ by rounding
    mid_ranks = (np.searchsorted(ordered, knots - slack) + np.searchsorted(ordered, knots + slack)) / 2
    shares = np.clip(mid_ranks / len(x), _KNOT_SHARES[0] / 2, 1 - _KNOT_SHARES[0] / 2)
    scores = np.array([_NORMAL.inv_cdf(share) for share in shares])
    for shape in (scores, np.abs(scores)) if len(knots) > 2 else (scores,):
        yield _Candidate(name, knots, shape, np.interp(x, knots, shape))


def _round_knots(ordered: Floats) -> Floats:
    """Return round numbers near the quantiles. Exact quantiles would put single rows' values in model.json."""
    count = len(ordered)
    reach = max(_ROWS_AROUND_KNOT, count // 50)
    indices = np.clip((np.array(_KNOT_SHARES) * count).astype(np.int64), reach, count - 1 - reach)
    span = ordered[indices[-1]] - ordered[indices[0]]
    if span <= 1e-12 * abs(ordered[indices[0]]):
        return np.empty(0)
    widths = np.maximum(ordered[indices + reach] - ordered[indices - reach], 1e-4 * span)
    decimals = -np.floor(np.log10(widths) + 1e-6).astype(np.int64)
    return np.unique([round(*pair) + 0.0 for pair in zip(ordered[indices].tolist(), decimals.tolist(), strict=True)])


def _select(x: Floats, sizes: Floats, folds: Ints) -> tuple[list[int], Floats]:
    """Choose columns of `x` that predict the errors' sizes, by forward score tests. Return their indices and slopes.

    The tests take the sizes' roots, which are nearly normal. They compare rows within a fold, since the errors of one
    stretch of time rise and fall together.
    """
    members = (folds == np.unique(folds)[:, None]).astype(float)
    basis = (members / np.sqrt(members.sum(axis=1, keepdims=True))).T
    rest = x - basis @ (basis.T @ x)
    negligible = 1e-8 * np.linalg.norm(x, axis=0)
    chosen: list[int] = []
    slopes = np.empty(0)
    while len(chosen) < _MOST_TERMS:
        roots = np.sqrt(sizes / np.exp(x[:, chosen] @ slopes))
        roots = np.minimum(roots, np.quantile(roots, 0.99))  # one wild row is no pattern
        roots -= basis @ (basis.T @ roots)
        lengths = np.linalg.norm(rest, axis=0)
        scale = np.linalg.norm(roots) / math.sqrt(max(len(roots) - basis.shape[1], 1))
        z = np.abs(roots @ rest) / np.where(lengths > negligible, lengths, np.inf) / (scale or np.inf)
        best = int(np.argmax(z.round(6)))
        if 2 * _NORMAL.cdf(-z[best]) * x.shape[1] > (_LATER_P if chosen else _FIRST_P):
            break
        chosen.append(best)
        direction = rest[:, best] / lengths[best]
        basis, rest = np.column_stack([basis, direction]), rest - np.outer(direction, direction @ rest)
        slopes = _gamma_slopes(x[:, chosen], sizes)
    return chosen, slopes


def _gamma_slopes(x: Floats, y: Floats) -> Floats:
    """Return the slopes of a gamma regression of y on x with a log link, by Fisher scoring.

    Under that link the working weights are all 1, so every step uses the same pseudo-inverse.
    """
    x = np.column_stack([np.ones(len(y)), x])
    solver = np.linalg.pinv(x)
    coefficients = solver @ np.log(y)
    for _ in range(100):
        step = solver @ (y / np.exp(x @ coefficients) - 1)
        largest = np.abs(x @ step).max()
        coefficients += step / max(1, largest)
        if largest < 1e-6:
            break
    return np.asarray(coefficients[1:])


def _curves(chosen: list[_Candidate], slopes: Floats, log_rms: float) -> tuple[SpreadCurve, ...]:
    """Return the fitted model of heteroscedasticity as a curve for each predictor: its term in the log error size.

    The curves are rounded to two decimals: finer than the data determine, and too coarse to reveal any one row.
    """
    sums: dict[str | None, _Candidate] = {}
    for index, (candidate, slope) in enumerate(zip(chosen, slopes, strict=True)):
        constant = -log_rms if index == 0 else 0  # the first curve carries the intercept
        so_far = sums[candidate.column].shape if candidate.column in sums else constant
        sums[candidate.column] = replace(candidate, shape=so_far + slope * candidate.shape)
    return tuple(
        SpreadCurve(name, tuple(each.points.tolist()), tuple((each.shape.round(2) + 0.0).tolist()))
        for name, each in sums.items()
    )
