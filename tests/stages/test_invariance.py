"""Random specs on small, awkward data: what a model says may not depend on how its columns are written down."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from support import run

from reportgen import ReportgenError

TERMS = [["x"], ["z"], ["f"], ["g"], ["nested"], ["x", "x^2"], ["x*f"], ["x*z"], ["f*g"], ["f*nested"], ["log(size)"]]
SEEDS = st.integers(0, 10_000)


def awkward_data(random):
    n = int(random.integers(30, 70))
    # Multiples of 1/64 are exact at any origin, so a shifted column holds the same information.
    data = pd.DataFrame({name: np.round(64 * random.normal(size=n)) / 64 for name in ("x", "z")})
    data["f"] = random.choice(["a", "b", "c", "rare"], n, p=[0.35, 0.3, 0.3, 0.05])
    data["g"] = random.choice(["u", "v"], n)
    data["nested"] = np.where(data.f == "a", "none", random.choice(["low", "high"], n))
    data["size"], data["w"] = random.lognormal(size=n), 10 ** random.uniform(-3, 3, n)
    return data.assign(y=data.x + data.x * data.z + (data.f == "b") + random.normal(size=n) / np.sqrt(data.w))


def random_keys(random):
    chosen = random.permutation(len(TERMS))[: random.integers(1, 5)]
    keys = {"predictors": [term for index in chosen for term in TERMS[index]], "report": {"row_values": True}}
    return keys | ({"weights": "w"} if random.random() < 0.5 else {})


def outcome(data, **keys):
    try:
        return run(data, **keys)
    except ReportgenError:
        return None


def comparisons(results, skipped=(), units=None):
    """By column and level. A step is converted to one of the original unit."""
    found = {}
    for effect in results.to_dict()["answer"]["effects"]:
        compared, value = effect["comparison"], effect["value"]
        if compared["name"] not in skipped and compared["kind"] != "range":
            step = compared["step"] / (units or {}).get(compared["name"], 1) if compared["kind"] == "step" else 1
            found[compared["name"], compared["end"], "estimate"] = value["estimate"] / step
            found[compared["name"], compared["end"], "error"] = (value["std_error"] or 0) / step
            found[compared["name"], compared["end"], "importance"] = effect["importance"]
    return found


@settings(max_examples=40)
@given(SEEDS, st.sampled_from(["origin", "order", "reference"]))
def test_fitted_values_and_comparisons_do_not_depend_on_the_coding(seed, change):
    random = np.random.default_rng(seed)
    data, keys = awkward_data(random), random_keys(random) | {"strategy": "none"}
    other_data, other_keys, skipped, units = data, keys, (), None
    if change == "origin":
        other_data, units = data.assign(x=data.x + 1e9, z=1024 * data.z - 2e9), {"z": 1024}
    elif change == "order":
        other_keys = keys | {"predictors": keys["predictors"][::-1]}
    else:
        other_keys, skipped = keys | {"columns": {"f": {"reference": "c"}}}, ("f",)
    first, second = outcome(data, **keys), outcome(other_data, **other_keys)
    assert (first is None) == (second is None)
    if first is None:
        return
    for results in (first, second):
        assert results.observations.leverage.sum() == approx(results.to_dict()["models"]["full"]["k"])
    assert list(second.observations.fitted) == approx(list(first.observations.fitted), abs=1e-7)
    assert list(second.observations.leverage) == approx(list(first.observations.leverage), abs=1e-8)
    assert comparisons(second, skipped, units) == approx(comparisons(first, skipped), rel=1e-5, abs=1e-8)
    assert second.to_dict()["validation"]["rmse"] == approx(first.to_dict()["validation"]["rmse"], rel=1e-5)


@settings(max_examples=25)
@given(SEEDS)
def test_any_spec_gives_a_report_or_a_message(seed):
    random = np.random.default_rng(seed)
    data, keys = awkward_data(random), random_keys(random)
    goal = random.choice(["prediction", "explanation", "effect"])
    strategies = ["backward", "forward", "stepwise", "none"] + ["ridge"] * (goal == "prediction")
    keys |= {"goal": goal, "strategy": random.choice(strategies), "resampling": {"bootstrap": 20}}
    keys |= {"focus": keys["predictors"][0].split("*")[0]} if goal == "effect" else {}
    keys |= {"cluster": "site"} if random.random() < 0.3 else {}
    if results := outcome(data.assign(x=data.x + 1e9, site=np.arange(len(data)) % 9), **keys):
        assert repr(results)


def test_a_far_origin_gives_the_listed_terms_coefficients():
    """y = 3 + 2 u + u^2 / 2 with u = t - c, expanded by hand."""
    c, u = 1.7e9, np.arange(-20.0, 21)
    noise = np.linalg.svd(np.vander(u, 3))[0][:, -1]  # orthogonal to the model
    data = pd.DataFrame({"t": c + u, "y": 3 + 2 * u + u**2 / 2 + noise})
    estimates = run(data, predictors=["t", "t^2"], strategy="none").coefficients.estimate
    assert list(estimates) == approx([3 - 2 * c + c**2 / 2, 2 - c, 0.5], rel=1e-10)


@pytest.mark.parametrize("reference", ["A", "control"])
def test_arms_that_share_no_dose_are_not_compared(reference):
    cells = [("control", "none", 0), ("A", "low", 2), ("A", "high", 4), ("B", "low", 3), ("B", "high", 8)] * 8
    data = pd.DataFrame(cells, columns=["arm", "dose", "y"])
    data["y"] += np.random.default_rng(1).normal(size=40)
    means = data.groupby(["arm", "dose"]).y.mean()
    answer = run(data, predictors=["arm*dose"], columns={"arm": {"reference": reference}}).to_dict()["answer"]
    arms = {
        each["comparison"]["end"]: each["value"]["estimate"]
        for each in answer["effects"]
        if each["comparison"]["name"] == "arm"
    }
    assert arms == approx({"B": (means["B"] - means["A"]).mean()} if reference == "A" else {})
