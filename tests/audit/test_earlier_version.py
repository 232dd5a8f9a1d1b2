"""A folder in today's format, from an earlier version, is checked in part: whatever features it used."""

import hashlib
import json

import numpy as np
import pytest
from support import linear_data, write_case

import reportgen
from reportgen.audit import verdict
from reportgen.render import figures
from reportgen.version import VERSION

EFFECT = {"goal": "effect", "focus": "x1"}
FEATURES = {
    "refit": {"thresholds": {"cooks_distance": 0.2}},
    "binomial": {"response": "event"},
    "poisson": {"response": "count", "exposure": "size"},
    "weights": {"weights": "size", "cluster": "unit"},
    "absorb": {**EFFECT, "absorb": ["unit"]},
    "impute": {**EFFECT, "predictors": ["x1", "gappy"], "data": {"incomplete_rows": "impute"}},
    "fill": {"goal": "prediction", "predictors": ["x1", "gappy"], "data": {"incomplete_rows": "impute"}},
    "by": {**EFFECT, "by": ["group"], "nested_models": {"Raw": [], "More": ["group"]}},
    "holdout": {"goal": "prediction", "holdout": {"column": "period", "above": 76}},
    "time": {"goal": "prediction", "time": "period"},
    "spline": {"predictors": ["x1", "spline(x2)", "log(area)"], "derive": {"area": "size^2"}},
    "lasso": {"goal": "prediction", "strategy": "lasso", "resampling": {"folds": 3, "bootstrap": 5}},
}


@pytest.fixture
def earlier(tmp_path, monkeypatch):
    monkeypatch.setattr(verdict, "VERSION", "99.0.0")

    def write(feature):
        random, frame = np.random.default_rng(2), linear_data(80)
        frame = frame.assign(
            event=(frame.y + random.normal(0, 3, 80) > 10).astype(int),
            count=random.poisson(np.exp(1 + frame.x1 / 2)),
            size=random.uniform(0.01, 3, 80).round(3),
            unit=np.arange(80) % 10,
            period=np.arange(80),
            group=["rare"] * 3 + ["a", "b"] * 38 + ["a"],
            gappy=frame.x2.where(random.random(80) > 0.2),
        )
        frame.loc[0, ["x1", "y"]] = 4, 5
        keys = {"predictors": ["x1", "x2", "group"], **FEATURES[feature]}
        with monkeypatch.context() as patch:
            patch.setattr(figures, "DRAWINGS", ())
            return reportgen.run(write_case(tmp_path, frame, **keys)).write(tmp_path / "out")

    return write


def edit_results(folder, change):
    results, listed = (json.loads((folder / name).read_bytes()) for name in ("results.json", "manifest.json"))
    change(results)
    (folder / "results.json").write_text(json.dumps(results))
    listed["outputs"]["results.json"] = hashlib.sha256((folder / "results.json").read_bytes()).hexdigest()
    (folder / "manifest.json").write_text(json.dumps(listed))


@pytest.mark.parametrize("feature", FEATURES)
def test_it_agrees_in_part_until_a_coefficient_is_edited(earlier, verify, feature):
    def edit(results):
        results["models"][results["final"]]["coefficients"]["x1"]["estimate"] *= 1.01 + 1e-5 / 3

    folder = earlier(feature)
    status, printed = verify(folder)
    assert (status, "only in part" in printed, f"reportgen {VERSION}" in printed) == (3, True, True), printed
    edit_results(folder, edit)
    status, printed = verify(folder)
    assert (status, "x1.estimate" in printed) == (1, True), printed


@pytest.mark.parametrize(("steps", "status"), [(0, 3), (6, 1)])
@pytest.mark.parametrize("number", ["leverage", "std_error"])
def test_a_rounded_number_must_be_near_the_exact_one(earlier, verify, number, steps, status):
    def move(results):
        row, refit = results["diagnostics"]["flagged"][0], results["models"]["refit"]["coefficients"]["x1"]
        record = row if number == "leverage" else refit
        record[number] += steps * 10.0 ** (np.floor(np.log10(record[number])) - 1)  # the second digit
        results["diagnostics"]["flagged"].reverse()

    folder = earlier("refit")
    edit_results(folder, move)
    assert verify(folder)[0] == status


def test_a_small_levels_error_may_not_be_shrunk(earlier, verify):
    def shrink(results):
        results["models"]["full"]["coefficients"]["group[rare]"]["std_error"] /= 2

    folder = earlier("refit")
    edit_results(folder, shrink)
    assert verify(folder)[0] == 1
