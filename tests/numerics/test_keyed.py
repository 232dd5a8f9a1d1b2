"""Sums by key, quantiles, splines and the numbering of keys, against the plain ways to do them."""

from functools import reduce
from itertools import pairwise
from operator import add

import numpy as np
import pytest
from pytest import approx
from scipy.interpolate import CubicSpline

from reportgen.data.arrow import text_array
from reportgen.data.parsing.cells import Field
from reportgen.data.parsing.keys import as_key
from reportgen.data.quantiles import quantiles
from reportgen.data.rows import Rows
from reportgen.design.bases import NaturalSpline
from reportgen.models.covariance.newey_west import ScoresInOrder
from reportgen.numerics.keyed import KeyedSums
from reportgen.numerics.ties import largest


@pytest.mark.parametrize("keys_below", [3, 400, 10**12])
def test_sums_by_key_whenever_parts_are_merged(keys_below, monkeypatch):
    monkeypatch.setattr("reportgen.numerics.keyed._WAITING_CELLS", 100)
    random = np.random.default_rng(0)
    keys, scores = random.integers(keys_below, size=500), random.normal(size=(500, 3))
    pieces = np.split(np.arange(500), [0, 40, 41, 41, 200, 230, 480])
    total = reduce(add, (KeyedSums.of(keys[at], scores[at]) for at in pieces))
    assert list(total.keys) == sorted(set(keys))
    assert total.sums == approx(np.array([scores[keys == key].sum(axis=0) for key in total.keys]))


@pytest.mark.parametrize("other", ["12", "0", "007", "+7", "-7", "-0", "0x7", "7.0", "9" * 19, "9223372036854775807"])
def test_a_key_keeps_its_spelling(other):
    cells = ["7"] * 150 + [other, "0"]
    key = as_key(text_array(cells), Field("person", 0), ".")
    assert [str(key.values[code]) for code in key.codes] == cells


@pytest.mark.parametrize("lags", [0, 1, 7, 40])
def test_newey_wests_sum_is_the_same_however_the_rows_are_cut(lags):
    scores = np.random.default_rng(lags).normal(size=(60, 3))
    pieces = np.split(scores, [0, 2, 3, 3, 30, 34, 59])
    apart = np.abs(np.subtract.outer(np.arange(60), np.arange(60)))
    expected = scores.T @ np.maximum(1 - apart / (lags + 1), 0) @ scores
    assert reduce(add, (ScoresInOrder.of(piece, lags) for piece in pieces)).product == approx(expected)


@pytest.mark.parametrize("seed", range(12))
def test_quantiles_are_numpys_however_the_rows_are_ordered_and_cut(seed):
    random = np.random.default_rng(seed)
    values = random.lognormal(sigma=3, size=random.choice([1, 9, 300, 20_000])).round(random.choice([0, 8]))
    values = np.sort(values) if seed % 2 else np.append(values, [np.nan] * 5)
    blocks = np.split(values, np.sort(random.integers(len(values), size=seed)))
    shares = np.array([0, 0.05, 0.275, 0.5, random.random(), 1])

    def passes(visit, task):
        return (visit(Rows(np.arange(len(block)), {"x": block}, {})) for block in blocks)

    assert quantiles(passes, {"x": shares}, "")["x"] == approx(np.nanquantile(values, shares), rel=1e-9)


@pytest.mark.parametrize(
    "knots", [(0, 1, 2), (-3, 0.5, 0.6, 7), (0, 1e-3, 1e-2, 1, 1e3), tuple(2e9 + np.arange(7) ** 2)]
)
def test_a_natural_spline_is_scipys_inside_its_knots_and_straight_beyond(knots):
    first, last = knots[0], knots[-1]
    inside = np.concatenate([np.linspace(low, high, 9) for low, high in pairwise(knots)])
    expanded = NaturalSpline(knots).expand(np.append(inside, [first - 2, last + 3]))
    for member, heights in list(enumerate(np.eye(len(knots))))[1:]:
        curve = CubicSpline(knots, heights, bc_type="natural")
        expected = [*curve(inside), curve(first) - 2 * curve(first, 1), curve(last) + 3 * curve(last, 1)]
        assert expanded(member) == approx(expected, abs=1e-11 * np.abs(expected).max())


@pytest.mark.parametrize("count", [0, 1, 5, 39, 40, 41, None])
def test_the_largest_are_those_of_a_stable_sort(count):
    values = np.random.default_rng(0).choice([np.nan, -1, 2, 2.5, 7], 40)
    assert list(largest(values, count)) == list(np.argsort(-values, kind="stable")[:count])
