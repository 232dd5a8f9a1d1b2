"""A model of the errors' size, so that intervals are wide where the rows are noisy and narrow where they are not.

It is a gamma regression of |error|, with a log link, on the normal scores of the predictors' ranks and of the fitted
value's, on their sizes, and on levels. A candidate enters only on clear evidence, so even errors leave it empty.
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
    """Each row's spread, relative to the root mean square of all the rows'."""
    logs = np.zeros(len(fitted))
    for curve in curves:
        logs += np.interp(fitted if curve.column is None else values[curve.column], curve.points, curve.logs)
    return np.exp(logs)


@dataclass(frozen=True)
class _Candidate:
    column: str | None
    points: Floats
    shape: Floats  # its value at each point
    by_row: Floats


def fit_spread(
    sizes: Floats, folds: Ints, fitted: Floats, values: Values, columns: Sequence[ColumnSummary]
) -> tuple[SpreadCurve, ...]:
    """From the sizes of some rows' standardised out-of-fold errors."""
    if len(sizes) < _FEWEST_ROWS or not sizes.any():
        return ()
    candidates = [each for column in columns for each in _candidates(column, values[column.name])]
    if len(columns) > 1:
        candidates += _of_numbers(None, fitted)
    if not candidates:
        return ()
    x = np.array([each.by_row for each in candidates]).T
    chosen, slopes = _select(x, np.maximum(sizes / sizes.mean(), _QUIETEST), folds)
    logs = x[:, chosen] @ slopes
    if np.ptp(np.quantile(logs, [0.025, 0.975])) < math.log(_SMALLEST_RATIO):
        return ()
    log_rms = math.log(np.mean(np.exp(2 * logs))) / 2
    return _curves([candidates[place] for place in chosen], slopes, log_rms)


def _candidates(column: ColumnSummary, x: Floats) -> Iterator[_Candidate]:
    if not column.levels:
        yield from _of_numbers(column.name, x)
        return
    codes, counts = np.arange(len(column.levels), dtype=float), np.bincount(x.astype(np.int64))
    for level in np.argsort(-counts, kind="stable")[: 1 if len(codes) == 2 else _MOST_LEVELS]:
        if _FEWEST_IN_LEVEL <= counts[level] <= len(x) - _FEWEST_IN_LEVEL:
            yield _Candidate(column.name, codes, (codes == level).astype(float), (x == level).astype(float))


def _of_numbers(name: str | None, x: Floats) -> Iterator[_Candidate]:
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
    """Round numbers near the quantiles. A quantile itself is some row's value, and the knots are handed over."""
    count = len(ordered)
    reach = max(_ROWS_AROUND_KNOT, count // 50)
    places = np.clip((np.array(_KNOT_SHARES) * count).astype(np.int64), reach, count - 1 - reach)
    span = ordered[places[-1]] - ordered[places[0]]
    if span <= 1e-12 * abs(ordered[places[0]]):
        return np.empty(0)
    gaps = np.maximum(ordered[places + reach] - ordered[places - reach], 1e-4 * span)
    decimals = -np.floor(np.log10(gaps) + 1e-6).astype(np.int64)
    return np.unique([round(*pair) + 0.0 for pair in zip(ordered[places].tolist(), decimals.tolist(), strict=True)])


def _select(x: Floats, sizes: Floats, folds: Ints) -> tuple[list[int], Floats]:
    """Forward selection by score tests, and the slopes of the columns that it chose.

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
    """Fisher scoring. Under the log link the working weights are all 1, so each step is the same least squares."""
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
    """One for each column, to two decimals: finer than the data settle, and too coarse to tell of any one row."""
    sums: dict[str | None, _Candidate] = {}
    for place, (candidate, slope) in enumerate(zip(chosen, slopes, strict=True)):
        constant = -log_rms if place == 0 else 0  # the first curve carries the intercept
        so_far = sums[candidate.column].shape if candidate.column in sums else constant
        sums[candidate.column] = replace(candidate, shape=so_far + slope * candidate.shape)
    return tuple(
        SpreadCurve(name, tuple(each.points.tolist()), tuple((each.shape.round(2) + 0.0).tolist()))
        for name, each in sums.items()
    )
