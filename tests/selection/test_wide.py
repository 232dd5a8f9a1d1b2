"""The quick ways through wide designs, against refitting from the rows."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from support import linear_data, results_of

from reportgen.models import updating
from reportgen.models.cross_products import CrossProducts
from reportgen.models.wide_terms import WideTerms, wide_terms
from reportgen.models.workspace import Workspace
from reportgen.numerics.least_squares import eliminate, merged, qr_r
from reportgen.resampling.bootstrap import Bootstrap
from reportgen.resampling.groups import Groups
from reportgen.resampling.quick_reducer import _SparseBasis
from reportgen.resampling.samples import Sample

OWNER = np.array([-1, 0, 1, 1, 1, 2, 3, 4, 4, 5])
NEEDS = np.zeros((6, 6), dtype=bool)
NEEDS[4, [0, 2]] = NEEDS[5, [1, 3]] = NEEDS[3, 2] = NEEDS[5, 2] = True
SEEDS = st.integers(0, 10_000)


def rank_of(columns):
    return np.linalg.matrix_rank(columns, rtol=1e-10)


def refit(train, test, included, owner):
    columns = np.flatnonzero(np.append(included, True)[owner])
    b = np.linalg.lstsq(train[:, columns], train[:, -1], rcond=1e-10)[0]
    errors = [((rows[:, -1] - rows[:, columns] @ b) ** 2).sum() for rows in (train, test)]
    return errors[0], rank_of(train[:, columns]), errors[1]


def walk(space, trains, test, random, steps=12):
    """Random moves, before each of which every candidate must score as a refit does."""
    for _ in range(steps):
        for adding, needs in ((True, None), (False, None), (True, NEEDS)):
            moved = space.try_moves(np.arange(6), adding, needs)
            for model, term in zip(*np.nonzero(space.included != adding), strict=True):
                toggled = (np.arange(6) == term) | (needs is not None and needs[term])
                expected = refit(trains[model], test, np.where(toggled, adding, space.included[model]), OWNER)
                found = moved.rss[model, term], moved.rank[model, term], moved.held_out[model, term]
                assert found == approx(expected, rel=1e-9)
        adding, terms = bool(random.integers(2)), random.integers(0, 6, 2)
        terms = np.where(space.included[[0, 1], terms] != adding, terms, -1)
        if (terms >= 0).any():
            space.move(terms, adding)


@settings(max_examples=15)
@given(SEEDS)
def test_moves_on_cross_products_score_as_refits(seed):
    random = np.random.default_rng(seed)
    trains = [np.column_stack([np.ones(40), 50 + random.normal(size=(40, 10))]) for _ in range(2)]
    space = CrossProducts.where_safe(trains, OWNER, random.random((2, 6)) < random.random())
    walk(space, trains, trains[0][:0], random, steps=20)


@pytest.mark.parametrize("column", [3, -1])
@pytest.mark.parametrize("noise", [0, 1e-7, 1e-3])
def test_cross_products_are_refused_where_a_column_or_the_response_nearly_follows_from_others(column, noise):
    rows = np.column_stack([np.ones(40), np.random.default_rng(1).normal(size=(40, 10))])
    rows[:, column] = rows[:, 1] + rows[:, 2] + noise * rows[:, column]
    assert CrossProducts.where_safe([rows], OWNER, np.ones((1, 6), dtype=bool)) is None


@settings(max_examples=15)
@given(SEEDS)
def test_moves_with_wide_terms_projected_out_score_as_refits_whatever_is_aliased(seed):
    random = np.random.default_rng(seed)
    rows = np.column_stack([np.ones(40), random.normal(size=(40, 10))])
    rows[:, 6], rows[:, 8], rows[:, 4] = rows[:, 1] + rows[:, 5], rows[:, 2] - 1, 0
    trains, test = [rows[:30], rows[5:25]], rows[30:]
    space = WideTerms(trains, [test] * 2, OWNER, random.random((2, 6)) < 0.6, random.random(6) < 0.5, Workspace)
    walk(space, trains, test, random, steps=6)


def test_a_large_workspace_updates_in_place_as_a_refit_would():
    rows = np.column_stack([np.ones(200), np.random.default_rng(2).normal(size=(200, 90))])
    owner, included = np.arange(-1, 89), np.ones((1, 89), dtype=bool)
    space = Workspace([qr_r(rows)], [rows[:0]], owner, included)
    for term in range(0, 60, 2):
        space.move(np.array([term]), adding=False)
    expected = refit(rows, rows[:0], space.included[0] & (np.arange(89) != 7), owner)[0]
    assert space.try_moves(np.array([3, 7, 80]), adding=False).rss[0, 7] == approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("widths", "wide"),
    [
        ([1, 498, 1], [1]),
        ([262, 1, 262], [0, 2]),
        ([1, 31, 31, 961], [1, 2, 3]),
        ([1] * 500, []),
        ([4] * 70 + [27], []),
    ],
)
def test_terms_are_projected_out_only_where_few_columns_would_be_left(widths, wide):
    assert np.flatnonzero(wide_terms(np.array(widths))).tolist() == wide


@settings(max_examples=15)
@given(SEEDS, st.sampled_from([30, 70, 150]))
def test_of_many_aliased_columns_the_earliest_independent_ones_are_kept(seed, height):
    random = np.random.default_rng(seed)
    matrix, independent = random.normal(size=(height, 102)), [0]
    for column in range(1, 100):
        if random.random() < 0.4:
            matrix[:, column] = matrix[:, random.choice(independent, 2)] @ random.integers(0, 3, 2)
        else:
            independent.append(column)
    rank, order, r = eliminate(matrix, 100)
    assert order[:rank].tolist() == independent[:height]
    assert np.allclose(r.T @ r, matrix[:, order].T @ matrix[:, order])
    assert not np.tril(r, -1).any()


@pytest.mark.parametrize("heights", [(200, 200), (50, 60), (200, 45), (45, 200), (10, 20)])
def test_merged_factors_have_the_cross_products_of_both(heights):
    first, second = (np.random.default_rng(height).normal(size=(height, 80)) for height in heights)
    first[:, 5] = 0
    r = merged(qr_r(first), qr_r(second))
    assert np.allclose(r.T @ r, first.T @ first + second.T @ second)
    assert not np.tril(r, -1).any()


def two_names_for_rare_levels(noise=None):
    random = np.random.default_rng(3)
    level = np.append(np.arange(100), random.integers(100, size=300))
    indicators, year = np.eye(100)[level], 2000 + random.random(400)
    x = random.normal(size=400) * (noise or 1) + (random.normal(size=100)[level] if noise else 0)
    rows = np.column_stack([np.ones(400), year, x, indicators[:, 1:], indicators[:, :-1], random.normal(size=400)])
    return rows, Bootstrap(Sample.of_all(None, Groups.of_rows(rows, np.arange(400), 400)), seed=1)


@pytest.mark.parametrize("noise", [None, 1e-6])
def test_resamples_of_wide_factors_have_the_rank_and_the_error_of_their_rows(noise):
    rows, bootstrap = two_names_for_rare_levels(noise)
    assert isinstance(bootstrap.whole.quick_reducer._basis, _SparseBasis) == (noise is None)
    for sample in bootstrap.draw(range(4)):
        drawn = rows.repeat(sample.counts, axis=0) - 2000 * np.eye(rows.shape[1])[1]
        rank, order, r = eliminate(sample.r_factor, rows.shape[1] - 1)
        rss, expected_rank, _ = refit(drawn, drawn[:0], np.ones(200, dtype=bool), np.arange(-1, 200))
        assert (rank, (r[rank:, order.argmax()] ** 2).sum()) == approx((expected_rank, rss), rel=1e-8)


def test_a_tall_and_wide_factor_has_the_cross_products_of_its_rows():
    rows = np.random.default_rng(5).normal(size=(600, 260))
    r = qr_r(rows)
    assert np.allclose(r.T @ r, rows.T @ rows)


@pytest.mark.parametrize("strategy", ["backward", "stepwise"])
def test_the_quick_ways_choose_what_updating_every_column_by_qr_does(strategy, monkeypatch):
    data, random = linear_data(300, slopes=[1, 0.1, 0.1, 0]), np.random.default_rng(6)
    level = np.append(np.arange(60) // 2, random.integers(20, size=240))  # ten levels are rare
    data = data.assign(name=[f"n{each}" for each in level], code=[f"c{7 * each % 30}" for each in level])
    data["y"] += 0.3 * random.normal(size=30)[level]

    def choices():
        results = results_of(data, strategy=strategy, resampling={"bootstrap": 20, "folds": 3})
        steps = [(step["action"], step["term"]) for step in results["selection"]["steps"]]
        return steps, results["stability"]["models"], results["validation"]["rmse"]

    *quick, error = choices()
    monkeypatch.setattr(updating, "_quickest", Workspace)
    monkeypatch.setattr(updating, "wide_terms", lambda widths: widths < 0)
    *slow, expected_error = choices()
    assert quick == slow
    assert error == approx(expected_error, rel=1e-10)
