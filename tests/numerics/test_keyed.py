"""Sums by key, tall QR and the numbering of keys, against the plain ways to do them."""

from functools import reduce
from operator import add

import numpy as np
import pytest
from pytest import approx

from reportgen.data.arrow import text_array
from reportgen.data.parsing.cells import Field
from reportgen.data.parsing.keys import as_key
from reportgen.models.covariance.newey_west import ScoresInOrder
from reportgen.numerics.keyed import KeyedSums
from reportgen.numerics.least_squares import qr_r


@pytest.mark.parametrize("keys_below", [3, 400, 10**12])
def test_sums_by_key_whenever_parts_are_merged(keys_below, monkeypatch):
    monkeypatch.setattr("reportgen.numerics.keyed._WAITING_CELLS", 100)
    random = np.random.default_rng(0)
    keys, scores = random.integers(keys_below, size=500), random.normal(size=(500, 3))
    pieces = np.split(np.arange(500), [0, 40, 41, 41, 200, 230, 480])
    total = reduce(add, (KeyedSums.of(keys[at], scores[at]) for at in pieces))
    assert list(total.keys) == sorted(set(keys))
    assert total.sums == approx(np.array([scores[keys == key].sum(axis=0) for key in total.keys]))


def test_a_tall_matrix_has_the_same_factor_by_pieces():
    rows = np.vander(np.random.default_rng(0).random(40_000), 8)
    assert np.abs(qr_r(rows)) == approx(np.abs(np.linalg.qr(rows, mode="r")), rel=1e-9)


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
