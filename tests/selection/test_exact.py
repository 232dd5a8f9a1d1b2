"""The exact search against brute force."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
import pytest

from reportgen.arrays import Floats, Ints, Mask
from reportgen.selection.exact import Found, ModelSet, schedule, search_by_folds, search_by_penalty, tree

AMPLE = 10**13
KINDS = ["plain", "factors", "hierarchy", "aliased", "wide", "perfect", "polynomial", "near_duplicates"]


@dataclass
class Case:
    x: Floats
    y: Floats
    space: ModelSet

    @property
    def floor(self) -> float:
        return 1e-20 * float(self.y @ self.y)

    def independent(self, subset: Mask, rows: Mask | slice = slice(None)) -> list[int]:
        """The model's columns that are not aliased."""
        kept: list[int] = []
        x = self.x[rows]
        for column in np.flatnonzero(np.append(subset, True)[self.space.owner]):
            if len(kept) < len(x):
                residual = np.linalg.qr(x[:, [*kept, column]], mode="r")[-1, -1]
                if abs(residual) > 1e-10 * np.linalg.norm(x[:, column]):
                    kept.append(column)
        return kept

    def rss(self, columns: list[int]) -> float:
        q = np.linalg.qr(self.x[:, columns])[0]
        return float(np.sum((self.y - q @ (q.T @ self.y)) ** 2))

    def cv_mse(self, subset: Mask, folds: Ints) -> float:
        errors = []
        for fold in np.unique(folds):
            held = folds == fold
            columns = self.independent(subset, ~held)
            q, r = np.linalg.qr(self.x[~held][:, columns])
            predicted = self.x[held][:, columns] @ np.linalg.solve(r, q.T @ self.y[~held])
            errors.append(np.mean((self.y[held] - predicted) ** 2))
        return float(np.mean(errors))

    def models(self) -> dict[tuple[bool, ...], list[int]]:
        """Every subset that may be returned, with its independent columns."""
        space = self.space
        choices = [{bool(forced), bool(usable)} for forced, usable in zip(space.forced, space.pool, strict=True)]
        closed = (key for key in product(*choices) if not space.needs[np.array(key)][:, ~np.array(key)].any())
        columns = {key: self.independent(np.array(key)) for key in closed}

        def allowed(key: tuple[bool, ...]) -> bool:
            rank = len(columns[key])
            smaller = [(*key[:term], False, *key[term + 1 :]) for term in np.flatnonzero(key)]
            if any(len(columns[other]) == rank for other in smaller if other in columns):
                return False
            return rank <= space.max_rank or key == tuple(space.forced)

        return {key: kept for key, kept in columns.items() if allowed(key)}


def make_case(kind: str, seed: int, terms: int) -> Case:
    random = np.random.default_rng([seed, KINDS.index(kind)])
    n = 9 if kind == "wide" else int(random.integers(30, 70))
    shared = random.normal(size=(n, 1)) * random.uniform(0, 2)
    blocks = [shared + random.normal(size=(n, 1)) for _ in range(terms)]
    needs = np.zeros((terms, terms), bool)
    if kind in ("factors", "hierarchy", "aliased", "wide"):
        for term in random.choice(terms, 3, replace=False):
            levels = int(random.integers(3, 5))
            blocks[term] = np.eye(levels)[random.choice(levels, n, p=random.dirichlet(np.ones(levels)))][:, 1:]
    if kind == "hierarchy":
        for term in range(terms - 3, terms):
            a, b = random.choice(terms - 3, 2, replace=False)
            blocks[term] = (blocks[a][:, :, None] * blocks[b][:, None, :]).reshape(n, -1)
            needs[term, [a, b]] = True
    if kind == "aliased":
        a, b, c, d, e, f = random.choice(terms, 6, replace=False)
        blocks[c] = blocks[a][:, :1] - 2 * blocks[b][:, :1]
        blocks[d] = 3 * blocks[a]
        blocks[e] = np.zeros((n, seed % 3))
        needs[f, e if seed % 2 else d] = True
    if kind == "polynomial":
        base = random.uniform(3, 9, (n, 1))
        blocks[: terms - 1] = [base**power for power in range(1, terms)]
        if seed % 2:
            needs[: terms - 1, : terms - 1] = np.tri(terms - 1, k=-1, dtype=bool)
    if kind == "near_duplicates":
        for term, gap in enumerate([1e-3, 1e-5, 1e-7]):
            blocks[-1 - term] = blocks[term] + gap * random.normal(size=(n, 1))

    owner = np.repeat(np.arange(-1, terms), [1, *(block.shape[1] for block in blocks)])
    x = np.hstack([np.ones((n, 1)), *blocks])
    slopes = random.normal(size=len(owner)) * (random.random(terms + 1) < 0.4)[owner] / np.maximum(x.std(axis=0), 0.3)
    y = 1 + x @ slopes + (kind != "perfect") * random.normal(size=n)
    if kind == "near_duplicates":
        y += 1e7 * (blocks[-3] - blocks[2])[:, 0] * (seed % 2)

    forced, pool = np.zeros(terms, bool), np.ones(terms, bool)
    if seed % 3 == 0:
        forced[random.integers(terms)] = True
        forced |= needs[forced].any(axis=0)
    if seed % 4 == 0:
        pool[random.integers(terms)] = False
    max_rank = 5 if kind == "wide" else int(random.integers(1, 6)) if seed % 5 == 0 else n - 3
    scales = 10.0 ** random.integers(-7, 15, len(owner))
    return Case(x * scales, y, ModelSet(owner, needs, pool | forced, forced, max_rank))


def penalties(n: int, p: int) -> dict[str, Floats]:
    k = np.arange(p + 1.0)
    with np.errstate(divide="ignore"):
        return {
            "aic": 2 * k,
            "bic": k * np.log(n),
            "aicc": 2 * k + 2 * (k + 1) * (k + 2) / np.maximum(n - k - 2, 0),
            "adj_r2": -n * np.log(np.maximum(n - k, 0)),
            "none": 0 * k,
        }


def fold_factors(case: Case, folds: Ints) -> tuple[Floats, Floats]:
    data, count = np.column_stack([case.x, case.y]), folds.max() + 1
    train, test = np.zeros((2, count, data.shape[1], data.shape[1]))
    for fold in range(count):
        held = folds == fold
        for target, rows in (train, data[~held]), (test, data[held] / np.sqrt(count * held.sum())):
            factor = np.linalg.qr(rows, mode="r")
            target[fold, : len(factor)] = factor
    return train, test


def assert_best(found: Found, scores: dict[tuple[bool, ...], float], count: int, cutoff: float) -> None:
    left = {key: score for key, score in scores.items() if score <= cutoff}
    expected = []
    while left and len(expected) < count:
        least = min(left.values())
        tied = [key for key, score in left.items() if score <= least + 1e-10 * abs(least)]
        expected.append(max(tied, key=lambda key: (-sum(key), key)))
        del left[expected[-1]]
    assert found.complete
    assert [tuple(subset) for subset in found.subsets.tolist()] == expected
    np.testing.assert_allclose(found.scores, [scores[key] for key in expected], rtol=1e-6)


@pytest.fixture(params=["at_once", "in_pieces"])
def pace(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> None:
    """In pieces, a small search is interrupted, shared out and resumed as a large one is."""
    if request.param == "in_pieces":
        monkeypatch.setattr(schedule, "_FIRST_QUOTA", 1)
        monkeypatch.setattr(schedule, "_LARGEST_QUOTA", 40_000)
        monkeypatch.setattr(tree, "_CELLS", 400)


@cache
def every_fit(kind: str, seed: int) -> tuple[Case, dict[tuple[bool, ...], tuple[float, int]]]:
    """With each model's RSS and rank. Both paces share them."""
    case = make_case(kind, seed, terms=8)
    return case, {key: (max(case.rss(columns), case.floor), len(columns)) for key, columns in case.models().items()}


@cache
def every_cv_mse(kind: str, seed: int) -> tuple[Case, Ints, dict[tuple[bool, ...], float]]:
    case = make_case(kind, seed, terms=7)
    folds = np.arange(len(case.y)) % 4
    return case, folds, {key: max(case.cv_mse(np.array(key), folds), case.floor) for key in case.models()}


@pytest.mark.usefixtures("pace")
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("kind", KINDS)
def test_penalised_search_agrees_with_brute_force(kind: str, seed: int) -> None:
    case, fits = every_fit(kind, seed)
    n, p = case.x.shape
    data = np.column_stack([case.x, case.y])
    factor = data if seed % 2 else np.linalg.qr(data, mode="r")
    for penalty in penalties(n, p).values():
        scores = {key: n * np.log(rss) + penalty[rank] for key, (rss, rank) in fits.items()}
        for count, margin in (1, 0.0), (10, 2.5):
            found = search_by_penalty(
                factor, case.space, n, penalty, case.floor, budget=AMPLE, count=count, margin=margin
            )
            assert_best(found, scores, count, min(scores.values()) + margin + 1e-6)


@pytest.mark.usefixtures("pace")
@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", KINDS)
def test_cross_validated_search_agrees_with_brute_force(kind: str, seed: int) -> None:
    case, folds, scores = every_cv_mse(kind, seed)
    for count, margin in (1, 0.0), (10, 0.1):
        found = search_by_folds(
            *fold_factors(case, folds), case.space, case.floor, budget=AMPLE, count=count, margin=margin
        )
        assert_best(found, scores, count, min(scores.values()) * (1 + margin + 1e-9))


@pytest.mark.parametrize("seed", range(8))
def test_bounds_lose_no_model_in_a_deep_tree(seed: int) -> None:
    """Weak effects and correlated columns put many models near the limit, where a wrong bound would show."""
    random = np.random.default_rng(seed)
    n, terms = 60, 13
    x = random.normal(size=(n, terms)) @ (np.eye(terms) + 0.1 * (seed % 4) * random.normal(size=(terms, terms)))
    y = x @ random.normal(scale=0.25, size=terms) + random.normal(size=n)
    everything = np.ones(terms, bool)
    space = ModelSet(np.arange(-1, terms), np.zeros((terms, terms), bool), everything, ~everything, n)
    case = Case(np.column_stack([np.ones(n), x]), y, space)
    rss = {key: case.rss(list(np.flatnonzero([True, *key]))) for key in product((False, True), repeat=terms)}
    for penalty in penalties(n, terms + 1).values():
        scores = {key: n * np.log(value) + penalty[1 + sum(key)] for key, value in rss.items()}
        for count, margin in (1, 0.0), (200, 4.0):
            found = search_by_penalty(
                np.column_stack([case.x, y]), space, n, penalty, 0, budget=AMPLE, count=count, margin=margin
            )
            assert_best(found, scores, count, min(scores.values()) + margin + 1e-9)
