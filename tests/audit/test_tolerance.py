"""An edit is found in any units, and another processor's last bits are not taken for one."""

import copy
import json
import platform
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import command, compare_runs, linear_data, results_of, write_case

import reportgen
from reportgen.audit.tolerance import Tolerance
from reportgen.render import figures

EFFECT = {"goal": "effect", "focus": "x1"}
UNITS = {
    "tiny": lambda data: data.assign(y=data.y * 1e-14),
    "huge": lambda data: data.assign(y=data.y * 1e14),
    "mixed": lambda data: data.assign(x1=data.x1 * 1e15, x2=data.x2 * 1e-15),
    "far from zero": lambda data: data.assign(y=data.y + 1e9),
}


@pytest.fixture(autouse=True)
def without_figures(monkeypatch):
    monkeypatch.setattr(figures, "DRAWINGS", ())


def numbers(node, path=()):
    """Each number, with its path and the container that holds it."""
    for key, item in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        if isinstance(item, float):
            yield (*path, str(key)), node, key
        yield from numbers(item, (*path, str(key)))


@pytest.mark.parametrize("units", UNITS)
def test_an_answer_multiplied_by_20_fails_verify_and_shows_in_diff(tmp_path, verify, units):
    results = reportgen.run(write_case(tmp_path, UNITS[units](linear_data()), **EFFECT))
    honest = results.write(tmp_path / "honest")
    answer = results._job.results["answer"]["effects"][0]["value"]
    for key in ("estimate", "std_error", "ci_low", "ci_high", "shown", "shown_low", "shown_high"):
        answer[key] *= 20
    forged = results.write(tmp_path / "forged")
    assert [verify(honest)[0], verify(forged)[0]] == [0, 1]
    assert "answer.effects.0.value.estimate" in compare_runs(honest, forged)["Other results"][0]


@pytest.mark.parametrize("units", UNITS)
def test_an_edited_slope_in_the_model_fails(tmp_path, verify, units):
    results = reportgen.run(write_case(tmp_path, UNITS[units](linear_data())))
    outcome = results._job.outcome
    first, slope, *others = outcome.predictor.coefficients
    object.__setattr__(outcome, "predictor", replace(outcome.predictor, coefficients=(first, 1.01 * slope, *others)))
    status, printed = verify(results.write(tmp_path / "out"))
    assert (status, "model.json is not" in printed) == (1, True)


@pytest.mark.parametrize("keys", [EFFECT, {"goal": "prediction", "strategy": "ridge"}], ids=["effect", "ridge"])
@pytest.mark.parametrize("units", ["tiny", "huge", "mixed"])
def test_every_number_is_held_to_a_percent_and_free_in_its_last_bits(units, keys):
    fresh = results_of(UNITS[units](linear_data()), **keys)

    def caught(factor):
        stored = copy.deepcopy(fresh)
        for _, holder, key in numbers(stored):
            holder[key] *= factor
        return {each.path for each in Tolerance.of(fresh).differences(stored, fresh)}

    every = {path for path, holder, key in numbers(fresh) if holder[key] and "recomputation" not in path}
    # Cook's distance has no units, and one row's is under 1e-6.
    assert {path for path in every - caught(0.99) if path[-1] != "cooks_distance"} == set()
    assert caught(1 - 1e-14) == set()


@pytest.mark.parametrize(
    ("stored", "fresh", "agree"),
    [
        (2e-200, 1e-200, False),
        (0.0, 1e-20, False),
        (-1e-20, 0.0, False),
        (0.049, 0.051, False),
        (0.99, 1.0, False),
        (1.000001e-200, 1e-200, True),
        (5e-324, 0.0, True),
        (0.9999998655, 1.0, True),  # a chi-square of 3e-14, which is zero but for rounding
    ],
)
def test_p_values(stored, fresh, agree):
    tolerance = Tolerance({}, 1e-8, 1e-13)
    assert (tolerance.differences({"holm_p_value": stored}, {"holm_p_value": fresh}) == []) == agree


def test_a_mean_far_from_zero_is_held_to_its_standard_error():
    fresh = results_of(linear_data().assign(y=lambda data: data.y + 1e9, g=["a", "b"] * 30), goal="effect", focus="g")
    stored = copy.deepcopy(fresh)
    stored["adjusted_means"]["a"]["shown"] += 0.01
    assert [each.path for each in Tolerance.of(fresh).differences(stored, fresh)] == [("adjusted_means", "a", "shown")]


def test_a_difference_that_matters_is_not_excused_by_ill_conditioning(tmp_path, verify):
    results = reportgen.run(write_case(tmp_path, linear_data().assign(y=lambda data: data.y + 1e11), **EFFECT))
    results._job.results["models"]["full"]["sigma"] *= 1.001
    status, printed = verify(results.write(tmp_path / "out"))
    assert (status, "ill-conditioned" in printed) == (3, True), printed


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it switches between x86 kernels")
def test_another_processor_agrees_on_an_effect_that_is_zero_but_for_rounding(tmp_path):
    data = linear_data().assign(y=lambda data: 1e14 * (data.y - data.y.mean()), g=["a", "b"] * 30)
    twins = pd.concat([data.assign(arm="p"), data.assign(arm="q")])
    spec = write_case(tmp_path, twins, goal="effect", focus="arm", by=["g"], serial_correlation=False)
    for name, env in (("here", {}), ("there", {"OPENBLAS_CORETYPE": "Nehalem"})):
        assert command("run", spec, "--out", tmp_path / name, env=env).returncode == 0
    answer = json.loads((tmp_path / "there/results.json").read_bytes())["answer"]["effects"][0]["value"]
    assert np.abs(answer["estimate"]) < 1e-12 * answer["std_error"]
    assert compare_runs(tmp_path / "here", tmp_path / "there") == {}
    done = command("verify", tmp_path / "there")
    assert done.returncode == 0, done.stdout


def test_an_empty_models_r2_and_a_relations_intercept_may_be_zero_but_for_rounding():
    data = (1000 * linear_data()).assign(total=lambda rows: rows.x1 + rows.x2)
    fresh = results_of(data, goal="prediction", strategy="forward", criterion="adj_r2")
    stored = copy.deepcopy(fresh)
    for results, noise in ((stored, 3e-16), (fresh, 0.0)):
        results["selection"]["start"] = noise
        results["models"]["full"]["relations"]["total"]["Intercept"] = 1000 * noise
    assert Tolerance.of(fresh).differences(stored, fresh) == []
