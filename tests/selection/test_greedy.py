"""The updating searches, against refitting every candidate from the rows."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from support import least_squares, linear_data, results_of

from reportgen.models.workspace import Workspace
from reportgen.numerics.tails import log_f_test

OWNER = np.array([-1, 0, 1, 1, 1, 2, 3, 4, 4, 5])


def refit(train, test, included):
    columns = np.flatnonzero(np.append(included, True)[OWNER])
    b = np.linalg.lstsq(train[:, columns], train[:, -1], rcond=1e-10)[0]
    errors = [((rows[:, -1] - rows[:, columns] @ b) ** 2).sum() for rows in (train, test)]
    return errors[0], np.linalg.matrix_rank(train[:, columns], rtol=1e-10), errors[1]


@given(st.integers(0, 10_000))
def test_every_move_scores_as_a_refit_would_with_aliasing_inside_and_between_terms(seed):
    random = np.random.default_rng(seed)
    rows = np.column_stack([np.ones(40), random.normal(size=(40, 10))])
    rows[:, 6], rows[:, 8], rows[:, 4] = rows[:, 1] + rows[:, 5], rows[:, 2] - 1, 0
    train, test, included = rows[:30], rows[30:], random.random((2, 6)) < 0.6
    space = Workspace([train] * 2, [test] * 2, OWNER, included)
    for _ in range(6):
        for adding in (True, False):
            moved = space.try_moves(np.arange(6), adding)
            for model, term in zip(*np.nonzero(space.included != adding), strict=True):
                expected = refit(train, test, space.included[model] ^ (np.arange(6) == term))
                assert (moved.rss[model, term], moved.rank[model, term], moved.held_out[model, term]) == approx(
                    expected
                )
        adding, terms = bool(random.integers(2)), random.integers(0, 6, 2)
        terms = np.where(space.included[[0, 1], terms] != adding, terms, -1)
        if (terms >= 0).any():
            space.move(terms, adding)


@pytest.mark.parametrize(
    ("f", "df", "df_residual", "expected"),
    [  # R's pf(f, df, df_residual, lower.tail = FALSE, log.p = TRUE)
        (5000, 1, 1000, -899.46869232925724),
        (900, 7, 1e6, -3121.19695594274390),
        (2000, 3, 5e6, -2994.07790554916892),
        (1e12, 2, 80, -957.68566647418447),
        (3, 2, 10, -2.35001814622868),
    ],
)
def test_tiny_p_values_do_not_underflow(f, df, df_residual, expected):
    assert log_f_test(1 + f * df / df_residual, 1, df, df_residual)[0] == approx(expected, rel=1e-9)


@pytest.mark.parametrize("strategy", ["backward", "forward", "best_subset"])
def test_the_models_about_as_good_are_those_within_two_of_aic(strategy):
    data = linear_data(slopes=[1, 0.2, 0.15, 0])
    results, scores = results_of(data, strategy=strategy), {}
    for terms in (terms for size in range(5) for terms in itertools.combinations(data.columns[:4], size)):
        scores[terms] = 60 * np.log((least_squares(data[list(terms)], data.y)[1] ** 2).sum()) + 2 * len(terms)
    chosen = scores.pop(tuple(results["models"]["selected"]["terms"]))
    expected = {terms: score - chosen for terms, score in scores.items() if score - chosen <= 2}
    assert expected
    assert {tuple(each["terms"]): each["difference"] for each in results["selection"]["rivals"]} == approx(
        expected, abs=1e-5
    )


@pytest.mark.parametrize("strategy", ["forward", "stepwise"])
def test_with_more_columns_than_rows_adding_stops_at_half_the_rows(strategy):
    results = results_of(linear_data(20, slopes=[1] * 40), goal="prediction", strategy=strategy)
    assert results["models"]["full"] is None
    assert results["models"]["selected"]["k"] == results["selection"]["rank_limit"] == 10
