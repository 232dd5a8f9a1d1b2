"""The quick reduction of many rows, against Householder's QR of the same rows."""

import numpy as np
import pytest
from pytest import approx

from reportgen.data.rows import Rows
from reportgen.numerics.least_squares import qr_r, solve
from reportgen.resampling.cholesky_qr import by_cholesky_qr
from reportgen.resampling.groups import Grouping
from reportgen.resampling.population import Population

N, GROUPS = 40_000, 20
GROUPING = Grouping(N, GROUPS, folds=10, folds_given=False, seed=1)
LABELS = GROUPING.assign(np.arange(N))


def population_of(matrix):
    def passes(visit, task):
        return (visit(Rows(at, {}, {})) for at in np.array_split(np.arange(N), 3))

    return Population(passes, GROUPING), lambda rows: matrix[rows.places]


def design(seed, closeness=1.0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(N, 3))
    x[:, 1] = x[:, 0] + closeness * x[:, 1]
    level = (LABELS < 5) & (random.random(N) < 0.2)
    rows = np.column_stack([np.ones(N), x * [1e-20, 1, 1e20], level, x.sum(axis=1) + random.normal(size=N)])
    return rows * np.sqrt(random.uniform(1, 9, N))[:, None]


def assert_has_each_groups_fit(groups, matrix):
    assert list(groups.sizes) == list(np.bincount(LABELS))
    assert groups.log_weights == approx(np.bincount(LABELS, 2 * np.log(matrix[:, 0])))
    for group in range(GROUPS):
        ours, theirs = (
            solve(qr_r(rows), np.arange(5)) for rows in (groups.stack[groups.labels == group], matrix[group == LABELS])
        )
        assert list(ours.aliased) == list(theirs.aliased) == [4] * (group >= 5)
        assert ours.rss == approx(theirs.rss, rel=1e-11)
        assert ours.r_factor.diagonal() == approx(theirs.r_factor.diagonal(), rel=1e-9, abs=0)


@pytest.mark.parametrize("closeness", [1, 0.01])
@pytest.mark.parametrize("seed", range(3))
def test_groups_keep_their_digits_and_their_absent_levels(seed, closeness):
    population, rows = population_of(matrix := design(seed, closeness))
    groups, left_out = by_cholesky_qr(population.map, GROUPING, rows, 5)
    assert not len(left_out)
    assert_has_each_groups_fit(groups, matrix)


def test_a_group_with_a_wild_value_goes_to_householder():
    matrix = design(0)
    matrix[7, 2] = 1e5
    population, rows = population_of(matrix)
    assert list(by_cholesky_qr(population.map, GROUPING, rows, 5)[1]) == [LABELS[7]]
    assert_has_each_groups_fit(population.reduce(rows, 5), matrix)


def test_nearly_collinear_columns_go_to_householder():
    population, rows = population_of(matrix := design(0, closeness=1e-5))
    assert by_cholesky_qr(population.map, GROUPING, rows, 5) is None
    assert_has_each_groups_fit(population.reduce(rows, 5), matrix)
