"""Small seeded versions of benchmarks/simulate.py. Each limit is two or three standard errors short of its target."""

import runpy

import pytest
from support import ROOT

ROWS = runpy.run_path(str(ROOT / "benchmarks/simulate.py"))["ROWS"]
DATA_SETS = 50


@pytest.mark.parametrize(
    "setting",
    [
        "spread grows with a skewed x",
        "a small, noisier group",
        "a series, nothing declared",
        "40 people six times, no cluster",
        "12 unequal clusters, 4 treated",
        "a trend as the focus",
        "a level of 3 rows",
    ],
)
def test_intervals_hold(setting):
    assert ROWS[f"interval: {setting}"](DATA_SETS)["held"] >= 0.85


def test_clean_rows_cost_little_width():
    assert ROWS["interval: width on clean rows"](20)["width"] <= 1.15


def test_a_joint_test_on_few_runs_does_not_find_what_is_not_there():
    assert ROWS["joint: 6 series"](DATA_SETS)["rejected"] <= 0.12


def test_clean_data_seldom_raise_an_alarm():
    assert ROWS["alarms: clean, explanation"](DATA_SETS)["any"] <= 0.18


def test_clusters_are_not_taken_for_a_bend():
    assert ROWS["alarms: a straight line in 30 clusters"](DATA_SETS).get("curved", 0) <= 0.1
