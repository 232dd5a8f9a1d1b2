import io
import shutil

import numpy as np
import pandas as pd
from pytest import approx
from support import command, invoke, linear_data, run, write_case

import reportgen


def test_the_command_needs_only_the_folder_and_agrees_with_python(tmp_path):
    data = linear_data().assign(g=["a", "b"] * 30, size=np.linspace(1, 9, 60) ** 2)
    data["y"] += 3 * (data.g == "b") + 2 * np.log(data["size"])
    spec = write_case(tmp_path / "in", data, goal="prediction", response="log(y)", predictors=["x1", "g", "log(size)"])
    results = reportgen.run(spec)
    folder = results.write(tmp_path / "out")
    shutil.rmtree(tmp_path / "in")
    shutil.rmtree(folder / "private")
    new = pd.DataFrame({"x1": [0, 0, np.nan, 50, 0], "g": ["a", "c", "a", "b", "a"], "size": [20, 20, 20, 20, 0]})
    new.to_csv(tmp_path / "new.csv", index=False, sep=";", decimal=",")

    table = pd.read_csv(io.StringIO(command("predict", folder, tmp_path / "new.csv").stdout))
    assert list(table) == ["id", "prediction", "pi_low", "pi_high", "extrapolation", "reason", "mean"]
    assert list(table.prediction.isna()) == [False, True, True, False, True]
    assert list(table.extrapolation) == [False, False, False, True, False]
    for reason, cause in zip(table.reason[1:], ["c", "x1", "outside the fitted range", "log(size)"], strict=True):
        assert cause in reason
    b = results.coefficients.estimate
    assert table.prediction[0] == approx(np.exp(b[0] + b[3] * np.log(20)))
    assert list(table.pi_high) == approx(list(results.predict(new).pi_high), nan_ok=True)

    refused = invoke("predict", folder, tmp_path / "new.csv", "--out", tmp_path / "new.csv")
    assert (refused.returncode, len(pd.read_csv(tmp_path / "new.csv", sep=";"))) == (2, 5)
    assert [invoke("predict", folder, tmp_path / "new.csv", "--out", tmp_path / "p.csv").returncode for _ in "ab"] == [
        0,
        0,
    ]


def test_a_row_inside_every_range_can_be_far_from_the_data():
    data = linear_data()
    data["x2"] = data.x1 + data.x2 / 10
    results = run(data, strategy="none")
    assert not results.predict(data).extrapolation.any()
    assert (
        results.predict(pd.DataFrame({"x1": [1], "x2": [-1], "x3": [0]})).reason[0] == "far from the data by leverage"
    )


def test_an_interval_needs_folds_after_selection_and_a_weight_under_weights():
    data = linear_data().assign(w=np.linspace(1, 3, 60))
    assert run(data, goal="prediction", resampling={"folds": 0, "bootstrap": 0}).predict(data).pi_low.isna().all()
    weighted = run(data, goal="prediction", weights="w")
    assert weighted.predict(data.drop(columns="w")).pi_low.isna().all()
    light, heavy = (weighted.predict(data[:1].assign(w=w)).eval("pi_high - pi_low")[0] for w in (1e-4, 4e-4))
    assert light / heavy == approx(2, rel=1e-3)


def test_a_model_with_no_term_predicts_the_mean():
    data = linear_data(slopes=[0, 0])
    assert list(run(data, goal="prediction", criterion="bic").predict(data[:2]).prediction) == approx(
        [data.y.mean()] * 2
    )


def test_an_empty_row_of_a_frame_keeps_its_place():
    predicted = run(linear_data(slopes=[1])).predict(pd.DataFrame({"x1": [1, None, 0]}, index=[10, 20, 30]))
    assert predicted.reason.to_dict() == {10: "", 20: "x1 is missing", 30: ""}
