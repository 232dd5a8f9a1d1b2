"""The exact search at its edges: large problems, the budget, threads, and models with nothing to choose."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import needs_shared

from reportgen.arrays import Floats
from reportgen.numerics.jit import entry_point
from reportgen.selection.exact import Found, ModelSet, search_by_folds, search_by_penalty

AMPLE = 10**12
DIABETES = Path(__file__).parents[3] / "shared" / "data" / "diabetes64.csv"


def free_space(terms: int) -> ModelSet:
    everything = np.ones(terms, bool)
    return ModelSet(np.arange(-1, terms), np.zeros((terms, terms), bool), everything, ~everything, terms + 1)


def noise(rows: int, terms: int) -> Floats:
    """The intercept, the terms and the response."""
    return np.column_stack([np.ones(rows), np.random.default_rng(0).normal(size=(rows, terms + 1))])


def by_aic(data: Floats, space: ModelSet | None = None, *, budget: int = AMPLE, threads: int = 1) -> Found:
    rows, width = data.shape
    factor, penalty = np.linalg.qr(data, mode="r"), 2.0 * np.arange(width)
    space = space or free_space(width - 2)
    return search_by_penalty(factor, space, rows, penalty, 1e-20, budget=budget, count=10, margin=2, threads=threads)


@needs_shared
def test_diabetes_agrees_with_lmsubsets() -> None:
    names = np.array(DIABETES.read_text().partition("\n")[0].split(",")[1:])
    table = np.loadtxt(DIABETES, delimiter=",", skiprows=1)
    n = len(table)
    data = np.column_stack([np.ones(n), table[:, 1:], table[:, 0]])
    found = search_by_penalty(data, free_space(64), n, np.arange(66) * np.log(n), 0, budget=AMPLE, threads=2)
    assert found.complete
    assert list(names[found.subsets[0]]) == ["sex", "bmi", "map", "hdl", "ltg", "age:sex", "bmi:map"]


@pytest.mark.parametrize(("budget", "complete"), [(AMPLE, True), (10**8, False)])
def test_threads_change_nothing(budget: int, complete: bool) -> None:
    first, *others = (by_aic(noise(200, 64), budget=budget, threads=threads) for threads in (1, 2, 5))
    assert first.complete == complete
    assert first.work >= 10**8  # or no thread was ever started
    for other in others:
        assert (other.work, other.complete) == (first.work, first.complete)
        np.testing.assert_array_equal(other.subsets, first.subsets)
        np.testing.assert_array_equal(other.scores, first.scores)


@pytest.mark.parametrize("budget", [0, 10**7, 10**8])
def test_a_search_stops_near_its_budget_with_the_best_seen(budget: int) -> None:
    found = by_aic(noise(200, 64), budget=budget)
    assert not found.complete
    assert len(found.subsets) > 0
    assert budget <= found.work < 1.2 * budget + 5 * 10**6


def test_a_hopeless_search_gives_up_early() -> None:
    budget = 5 * 10**10
    found = by_aic(noise(50, 100), replace(free_space(100), max_rank=25), budget=budget)
    assert not found.complete
    assert found.work < budget / 10


def test_a_perfect_fit_does_not_visit_every_model_that_contains_it() -> None:
    data = noise(100, 40)
    data[:, -1] = data[:, 3] - data[:, 30]
    halves = np.array([data[:50], data[50:]])
    by_folds = search_by_folds(halves, halves[::-1] / 10, free_space(40), 1e-20, budget=10**9, count=3, margin=0.1)
    assert [list(np.flatnonzero(subset)) for subset in by_folds.subsets] == [[2, 29], [0, 2, 29], [1, 2, 29]]
    for found in by_folds, by_aic(data, budget=10**9):
        assert found.complete
        assert list(np.flatnonzero(found.subsets[0])) == [2, 29]


def test_with_no_terms_the_intercept_is_the_model() -> None:
    data = noise(20, 0)
    found = by_aic(data)
    assert found.complete
    assert found.subsets.shape == (1, 0)
    assert found.scores[0] == pytest.approx(20 * np.log(20 * data[:, -1].var()) + 2)


def test_the_forced_terms_stand_even_where_their_score_is_infinite() -> None:
    space = replace(free_space(3), forced=np.array([True, True, False]))
    penalty = np.array([0, 1, 2, np.inf, np.inf])
    found = search_by_penalty(noise(5, 3), space, 5, penalty, 0, budget=AMPLE, count=10, margin=2)
    assert found.complete
    assert found.subsets.tolist() == [[True, True, False]]
    assert found.scores.tolist() == [np.inf]


def test_mismatched_shapes_are_refused() -> None:
    with pytest.raises(ValueError, match="disagree"):
        by_aic(noise(20, 3), free_space(4))


def test_code_compiles_where_no_cache_can_be_written(monkeypatch: pytest.MonkeyPatch) -> None:
    def refuse(**_: object) -> None:
        raise PermissionError

    def double(value: int) -> int:
        return 2 * value

    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)  # how numba tries each folder
    compiled = entry_point(double)
    assert compiled(2) == 4
    assert compiled.stats.cache_path is None
