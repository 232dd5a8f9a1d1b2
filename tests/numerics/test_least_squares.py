import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from reportgen.numerics.least_squares import qr_r, solve
from reportgen.resampling.bootstrap import Bootstrap
from reportgen.resampling.groups import Grouping, Groups
from reportgen.resampling.samples import Sample

SEEDS = st.integers(0, 10_000)


def rows_of(random, n, width):
    return np.column_stack([np.ones(n), random.normal(size=(n, width))])


@given(SEEDS)
def test_any_submodel_comes_from_the_factor(seed):
    random = np.random.default_rng(seed)
    rows = rows_of(random, 30, 7)
    rows[:, 4], rows[:, 5] = rows[:, 1] - 2 * rows[:, 2], 0
    columns = np.flatnonzero(np.append(True, random.random(6) < 0.7))
    solution = solve(qr_r(rows), columns)
    fitted = rows[:, columns] @ np.linalg.lstsq(rows[:, columns], rows[:, -1])[0]
    assert solution.rank == np.linalg.matrix_rank(rows[:, columns])
    assert rows[:, :-1] @ solution.spread(7) == approx(fitted)
    assert solution.rss == approx(((rows[:, -1] - fitted) ** 2).sum())
    assert rows[:, solution.columns] @ solution.relations == approx(rows[:, solution.aliased], abs=1e-9)


@given(SEEDS, st.integers(1, 9))
def test_groups_keep_their_rows_cross_products_however_the_blocks_fall(seed, blocks):
    random = np.random.default_rng(seed)
    rows, labels = rows_of(random, 400, 3), random.integers(0, 5, 400)
    groups = Groups.combine(Groups.of_rows(rows[at], labels[at], 6) for at in np.array_split(np.arange(400), blocks))
    for group in range(6):
        stack, own = groups.stack[groups.labels == group], rows[labels == group]
        assert len(stack) <= 4
        assert stack.T @ stack == approx(own.T @ own)
        assert groups.sizes[group] == len(own)


@given(SEEDS, st.integers(2, 30_000), st.integers(2, 12))
def test_folds_are_balanced_and_do_not_depend_on_the_blocks(seed, n, folds):
    grouping = Grouping.plan(n, 5, n, folds, False, seed)
    groups = grouping.assign(np.arange(n))
    assert np.ptp(np.bincount(groups % grouping.folds)) <= 1
    assert (grouping.assign(np.arange(n // 3, n)) == groups[n // 3 :]).all()


@given(SEEDS)
def test_a_resamples_factor_is_that_of_its_repeated_rows_even_when_ill_conditioned(seed):
    random = np.random.default_rng(seed)
    x = random.uniform(1, 2, 40)
    rows = np.column_stack([x[:, None] ** np.arange(6), np.arange(40) == 0, np.sin(5 * x) + random.normal(size=40)])
    for sample in Bootstrap(Sample.of_all(None, Groups.of_rows(rows, np.arange(40), 40)), seed).draw(range(3)):
        ours, direct = (solve(each, np.arange(7)) for each in (sample.r_factor, np.repeat(rows, sample.counts, axis=0)))
        assert ours.rank == direct.rank == 6 + (sample.counts[0] > 0)
        assert ours.rss == approx(direct.rss, rel=1e-8)
