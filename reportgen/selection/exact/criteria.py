"""The entry points of the exact search, which restate a penalised RSS or cross-validation as a `Problem`."""

from dataclasses import replace

import numpy as np

from reportgen.arrays import Floats
from reportgen.selection.exact.problem import Found, ModelSet, Problem, root_node
from reportgen.selection.exact.schedule import search

_SMALLEST_FLOOR = 1e-300  # keeps the logarithm finite


def search_by_penalty(
    factor: Floats,
    space: ModelSet,
    n: float,
    penalty: Floats,
    rss_floor: float,
    *,
    budget: int,
    count: int = 1,
    margin: float = 0.0,
    threads: int = 1,
) -> Found:
    """Find the subset of terms that minimises `n * log(max(rss, rss_floor)) + penalty[rank]`, as AIC and BIC do.

    Up to `count - 1` runners-up within `margin` of the best score are also returned.

    `factor` is any (m, p + 1) matrix with the cross-products of `[X y]`. `penalty` has p + 1 entries, never falls, and
    may end in infinities.
    """
    whole = _by_column(factor[None])
    problem = _problem(space, whole, whole, len(factor), 0, n, penalty, rss_floor, margin)
    return search(problem, root_node(space), int(budget), count, threads)


def search_by_folds(
    train: Floats,
    test: Floats,
    space: ModelSet,
    floor: float,
    *,
    budget: int,
    count: int = 1,
    margin: float = 0.0,
    threads: int = 1,
) -> Found:
    """Find the subset of terms that minimises the cross-validated mean squared error, `max(cv_mse, floor)`.

    Up to `count - 1` runners-up that score at most `1 + margin` times the best are also returned.

    `train` is (K, m, p + 1) and `test` is (K, m2, p + 1): for each fold, a factor of the other folds' rows and one of
    its own, padded with zeros. Each `test` is scaled so that cv_mse is the plain sum of squared errors over them all.

    The bound: for one model, let b minimise a fold's training error A, and c minimise A + E, where E is the error on
    the fold itself. A(b) <= A(c) and A(c) + E(c) <= A(b) + E(b), so E(b) >= E(c). As c is the fit to all rows, it is
    the same for every fold. So cv_mse is at least the error of c on the stacked `test`, and at least the least-squares
    RSS there. That RSS is what the tree bounds.
    """
    whole = _by_column(np.array([np.linalg.qr(np.concatenate(test), mode="r")]))
    folds = _by_column(np.concatenate([train, test], axis=1))
    rows, no_penalty = train.shape[1], np.zeros(train.shape[2])
    problem = _problem(space, whole, folds, rows, rows, 1.0, no_penalty, floor, np.log1p(margin))
    found = search(problem, root_node(space), int(budget), count, threads)
    return replace(found, scores=np.maximum(np.exp(found.scores), floor))


def _by_column(factors: Floats) -> Floats:
    """Copy (fold, row, column) factors into the (fold, column, row) layout that the compiled code reads."""
    return np.array(factors.transpose(0, 2, 1), np.float64, order="C")


def _problem(
    space: ModelSet,
    whole: Floats,
    folds: Floats,
    fitted_rows: int,
    first_scored_row: int,
    n: float,
    penalty: Floats,
    floor: float,
    margin: float,
) -> Problem:
    width = len(space.owner) + 1
    # Compiled code does not check its indices.
    if whole.shape[1] != width or len(penalty) != width or space.owner.max() >= len(space.forced):
        raise ValueError("the factor, the penalty and the space disagree about the columns")
    # Copies of one type and layout, since any other would be compiled afresh.
    return Problem(
        whole,
        folds,
        fitted_rows,
        first_scored_row,
        owner=np.array(space.owner, np.int64),
        needs=np.array(space.needs, np.bool_, order="C"),
        forced=np.array(space.forced, np.bool_),
        max_rank=min(int(space.max_rank), int(np.count_nonzero(penalty < np.inf)) - 1),
        n=float(n),
        penalty=np.array(penalty, np.float64),
        floor=max(float(floor), _SMALLEST_FLOOR),
        margin=float(margin),
    )
