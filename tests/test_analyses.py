"""`data.only` and `analyses`, from the data to the folder, and through `verify` and `predict`."""

import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml
from support import contents, invoke, least_squares, results_of, run, write_case

import reportgen
from reportgen.audit.manifest import sha256
from reportgen.data.engines import disk, open_engine
from reportgen.data.loading import load
from reportgen.data.readers import table, text_part
from reportgen.errors import DataError, ReportgenError, SpecError
from reportgen.sources import open_spec

EFFECT = {"goal": "effect", "focus": "t", "predictors": ["t", "x"], "strategy": "none"}


def trial(n=120, seed=1):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"t": np.arange(n) % 2, "x": random.normal(size=n), "site": np.repeat([*"ABC"], n // 3)})
    for name, effect in {"y": 1, "z": 0.5, "w": 0.1}.items():
        frame[name] = effect * frame.t + frame.x + random.normal(size=n)
    return frame.round(4)


def slope(frame, response="y", predictors=("t", "x")):
    return least_squares(frame[list(predictors)], frame[response])[0][1]


def estimate(results):
    return results["answer"]["effects"][0]["value"]["estimate"]


@pytest.mark.parametrize("cells", [table.CELLS_PER_BLOCK, 150])
def test_only_gives_what_a_file_of_those_rows_gives(cells, monkeypatch):
    monkeypatch.setattr(table, "CELLS_PER_BLOCK", cells)
    monkeypatch.setattr(disk, "MEMORY_BUDGET", cells * 10)
    frame = trial().assign(id=lambda f: "p" + f.index.astype(str), g=lambda f: f.site + (f.index % 3).astype(str))
    keys = EFFECT | {"predictors": ["t", "spline(x)", "g"], "resampling": {"bootstrap": 0, "folds": 0}}
    some = results_of(frame, **keys, data={"id": "id", "only": {"site": ["A", "C"]}})
    alone = results_of(frame[frame.site != "B"], **keys, data={"id": "id"})
    assert some["rows"] == {"read": 80, "used": 80, "removed": []}
    assert [some["columns"][name][key] for name, key in (("x", "knots"), ("g", "levels"), ("g", "counts"))] == [
        alone["columns"][name][key] for name, key in (("x", "knots"), ("g", "levels"), ("g", "counts"))
    ]
    assert estimate(some) == pytest.approx(estimate(alone))
    assert some["diagnostics"]["outliers"] == alone["diagnostics"]["outliers"]


def test_what_the_rows_lack_is_passed_over_and_not_stored(tmp_path):
    frame = trial().assign(g=lambda f: f.site + "-kind-" + (f.index % 3).astype(str))
    rules = [{"ids": [3, 50], "reason": "typing"}, {"ids": [100], "reason": "secret"}]
    rules += [{"column": "g", "in": ["C-kind-0"], "reason": "secret"}]
    options = {"reference": "A-kind-1", "recode": {"A-kind-0": "A-kind-1"}, "levels": ["C-kind-1", "B-kind-2"]}
    keys = EFFECT | {"predictors": ["t", "x", "g"], "columns": {"g": options}}
    spec = write_case(tmp_path, frame, **keys, data={"only": {"site": "B"}, "exclude": rules})
    results = reportgen.run(spec)
    assert [(each["ids"], each["count"]) for each in results.to_dict()["rows"]["removed"]] == [(["50"], 1)]
    assert sorted(map(int, results.observations.id)) == [n for n in range(41, 81) if n != 50]  # the file's own numbers
    written = b"".join(contents(results.write(tmp_path / "out"), private=True).values())
    assert [text for text in (b"A-kind", b"C-kind", b"secret") if text in written] == []
    assert invoke("verify", tmp_path / "out").returncode == 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"data": {"only": {"site": "b"}}}, "data.only.site: No row has 'b'"),
        ({"data": {"only": {"sight": "B"}}}, "Did you mean 'site'"),
        ({"data": {"only": {"y": 1}}}, "choosing rows by the response"),
        ({"data": {"only": {"site": "B"}, "exclude": [{"ids": 999, "reason": "x"}]}}, "No row has '999'"),
        ({"data": {"only": {"t": [0, 1]}}, "predictors": ["t", "log(site)"]}, "needs numbers"),
        ({"for_each": "t"}, "is the focus"),
        ({"for_each": ["site", "t"]}, "one column"),
    ],
)
def test_a_wrong_population_is_refused(keys, message):
    with pytest.raises(SpecError, match=message):
        run(trial(), **EFFECT | keys)


def test_the_whole_file_decides_how_cells_are_read_and_a_bad_cell_elsewhere_does_no_harm(tmp_path):
    frame = trial().assign(code=lambda f: np.where(f.site == "A", "0", "1") + (f.index % 3).astype(str))
    keys = EFFECT | {"predictors": ["t", "x", "code"]}
    spec = write_case(tmp_path, frame, **keys, data={"only": {"site": "B"}})
    assert reportgen.run(spec).to_dict()["columns"]["code"]["levels"] == ["10", "11", "12"]
    bad = frame.astype({"x": object})
    bad.loc[100, "x"] = "oops"
    spec = write_case(tmp_path, bad, **EFFECT, data={"only": {"site": "B"}})
    assert estimate(reportgen.run(spec).to_dict()) == pytest.approx(slope(frame[frame.site == "B"]))
    with pytest.raises(DataError, match=r"'oops' \(data row 101\)"):
        reportgen.run(write_case(tmp_path, bad, **EFFECT, data={"only": {"site": "C"}}))


def test_only_takes_a_derived_column_and_applies_to_a_holdout_file(tmp_path):
    frame = trial()
    trial(60, seed=2).to_csv(tmp_path / "later.csv", index=False)
    keys = {"goal": "prediction", "predictors": ["t", "x"], "derive": {"early": "site != 'C'"}}
    spec = write_case(tmp_path, frame, **keys, data={"only": {"early": 1}}, holdout={"path": "later.csv"})
    results = reportgen.run(spec).to_dict()
    assert (results["rows"]["read"], results["holdout"]["n"]) == (80, 40)


def test_a_dataset_takes_a_patch_without_parsing_again(tmp_path, monkeypatch):
    with open_engine() as engine:
        data = load(*open_spec(write_case(tmp_path, trial(), **EFFECT), None), engine)
        monkeypatch.setattr("reportgen.data.file.parse_by", None)
        curved = data.patched({"predictors": ["t", "spline(x)"]})
    assert (len(curved.columns["x"].knots), curved.rows.used) == (4, 120)


ANALYSES = {
    "Second outcome": {"response": "z"},
    "Third": {"response": "v", "derive": {"v": "w * 2"}},
    "Unadjusted": {"predictors": ["t"]},
    "Site A": {"data": {"only": {"site": "A"}}},
    "Forecast": {"goal": "prediction"},
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    rule = {"ids": [3, 50], "reason": "withdrew"}
    spec = write_case(folder, trial(), **EFFECT, analyses=ANALYSES, data={"exclude": [rule]})
    results = reportgen.run(spec)
    return results, results.write(folder / "out")


def test_each_analysis_has_its_answer_and_further_outcomes_get_holms_p_values(study):
    frame, found = trial().drop([2, 49]), study[0].to_dict()["analyses"]
    assert found["Second outcome"]["estimate"] == pytest.approx(slope(frame, "z"))
    assert found["Third"]["estimate"] == pytest.approx(2 * slope(frame, "w"))
    assert found["Unadjusted"]["estimate"] == pytest.approx(slope(frame, predictors=["t"]))
    assert (found["Site A"]["n"], found["Site A"]["folder"]) == (39, "analyses/site-a")
    assert found["Site A"]["estimate"] == pytest.approx(slope(frame[frame.site == "A"]))
    assert found["Forecast"].keys() == {"folder", "n", "rmse"}
    low, high = sorted((found[name] for name in ("Second outcome", "Third")), key=lambda each: each["p_value"])
    assert (low["holm_p_value"], high["holm_p_value"]) == (2 * low["p_value"], max(2 * low["p_value"], high["p_value"]))
    assert found["Unadjusted"]["holm_p_value"] is None
    assert study[0].analyses["Second outcome"].effects.estimate[0] == found["Second outcome"]["estimate"]


def test_analyses_of_the_same_question_join_the_checks(study):
    checks = {each["subject"]: each for each in study[0].to_dict()["checks"] if each["name"] == "analysis"}
    assert {name: each["verdict"] for name, each in checks.items()} == {"Unadjusted": "holds", "Site A": "holds"}
    frame = trial(600).assign(y=lambda f: f.y - 2.5 * f.t * (f.site == "A"))
    others = {name: {"data": {"only": {"site": name}}} for name in "AB"}
    checks = results_of(frame.assign(y=frame.y + frame.t), **EFFECT, analyses=others)["checks"]
    assert [each["verdict"] for each in checks if each["name"] == "analysis"] == ["changes", "moves"]


def test_an_analysis_in_other_units_is_not_among_the_checks():
    frame = trial().assign(y=lambda rows: (rows.y + 10).round(), years=lambda rows: 1 + rows.index % 3)
    analyses = {"Same": {"predictors": ["t"]}, "Ratio": {"measure": "ratio"}, "Rate": {"exposure": "years"}}
    results = results_of(frame, **EFFECT, family="poisson", analyses=analyses | {"Wider": {"confidence": 0.99}})
    assert [check["subject"] for check in results["checks"] if check["name"] == "analysis"] == ["Same"]


@pytest.mark.parametrize(
    ("response", "measure", "shown"),
    [
        ("y", "difference", lambda change, y: change),
        ("y", "standardised", lambda change, y: change / y.std()),
        ("y", "ratio", None),  # which depends on the mean, and so cannot be rescaled
        ("log(y)", "difference", lambda change, y: 100 * np.expm1(change)),
        ("log(y)", "standardised", lambda change, y: change / y.std()),
        ("log(y)", "ratio", lambda change, y: np.exp(change)),
    ],
)
def test_a_check_on_other_rows_is_for_the_primarys_step_in_its_measure(response, measure, shown):
    frame = trial().assign(y=lambda rows: rows.y + 10, x=lambda rows: rows.x * np.where(rows.site == "A", 30, 300))
    keys = EFFECT | {"response": response, "focus": "x", "measure": measure, "safeguards": []}
    results = results_of(frame, **keys, analyses={"A": {"data": {"only": {"site": "A"}}}})
    assert results["answer"]["effects"][0]["comparison"]["step"] == 100  # where site A alone gets a step of 1
    site = frame[frame.site == "A"].assign(y=lambda rows: rows.y if response == "y" else np.log(rows.y))
    value = results["checks"][-1]["effects"][0]["value"]
    expected = shown and pytest.approx(shown(100 * slope(site, predictors=("x", "t")), site.y))
    assert (value and value["shown"]) == expected


def test_the_file_is_read_once(tmp_path, monkeypatch):
    reads, read = [], text_part.TextPart.read
    monkeypatch.setattr(text_part.TextPart, "read", lambda self, request: reads.append(self) or read(self, request))
    reportgen.run(write_case(tmp_path, trial(), **EFFECT, analyses=ANALYSES))
    assert len([part for part in reads if isinstance(part.content, range)]) == 1  # the others are the first rows


def test_the_folder_verifies_and_its_spec_stands_alone(study, tmp_path):
    assert invoke("verify", study[1]).returncode == 0
    renamed = shutil.copy(study[1].parent / "case.csv", tmp_path / "renamed.csv")
    assert invoke("verify", study[1], "--data", renamed).returncode == 0
    assert contents(reportgen.run(study[1] / "spec.yaml").write(tmp_path / "again")) == contents(study[1])
    alone = reportgen.run(study[1] / "analyses/site-a/spec.yaml").to_dict()
    assert estimate(alone) == study[0].to_dict()["analyses"]["Site A"]["estimate"]


@pytest.mark.parametrize("name", ["results.json", "model.json", "spec.yaml", "tables/coefficients.csv"])
def test_verify_catches_an_edit_in_an_analysis_though_its_hash_is_updated(study, tmp_path, name):
    out, path = shutil.copytree(study[1].parent, tmp_path / "copy") / "out", f"analyses/third/{name}"
    digits = f"{study[0].analyses['Third'].coefficients.estimate[1]:.12f}"[:6]
    edited = (out / path).read_bytes().replace(digits.encode(), b"0.9876").replace(b"w * 2", b"w * 3")
    (out / path).write_bytes(edited)
    manifest = json.loads((out / "manifest.json").read_bytes())
    manifest["outputs"][path] = sha256(edited)
    (out / "manifest.json").write_text(json.dumps(manifest))
    done = invoke("verify", out)
    assert (done.returncode, path in done.stdout) == (1, True)


def test_predict_works_on_an_analysis_and_check_lists_them(study):
    data, frame = study[1].parent / "case.csv", trial().drop([2, 49])
    found = pd.read_csv(io.StringIO(invoke("predict", study[1] / "analyses/second-outcome", data).stdout))
    fitted = frame.z - least_squares(frame[["t", "x"]], frame.z)[1]
    assert found.prediction[frame.index].tolist() == pytest.approx(fitted.tolist())
    assert "Site A: 39 rows will be used." in invoke("check", data.with_suffix(".yaml")).stdout


def test_analyses_that_differ_by_a_few_rows_are_rounded(tmp_path):
    def without(row):
        return {"data": {"only": {"site": "A"}, "exclude": [{"ids": row, "reason": "a check"}]}}

    frame = trial()
    analyses = {
        "All but one": {"data": {"exclude": [{"ids": 7, "reason": "a check"}]}},
        "A": without(1),
        "A again": without(2),
    }
    analyses |= {"B": {"data": {"only": {"site": "B"}}}}  # about as many rows as A, but other ones
    results = reportgen.run(write_case(tmp_path, frame, **EFFECT, analyses=analyses))
    found = {name: each.to_dict() for name, each in results.analyses.items()}
    rounded = [name for name, each in found.items() if each["privacy"]["rounded"].get("models.full")]
    assert sorted(rounded) == ["A again", "All but one"]
    assert estimate(results.to_dict()) == pytest.approx(slope(frame))
    exact, near = slope(frame.drop(6)), found["All but one"]
    assert 1e-9 < abs(estimate(near) - exact) < 0.1 * near["answer"]["effects"][0]["value"]["std_error"]
    written = b"".join(contents(results.write(tmp_path / "out")).values())
    for secret in (exact, frame.drop(6).y.mean(), frame.drop(6).query("t == 0").y.mean()):
        assert f"{secret:.9f}"[:-2].encode() not in written
    assert invoke("verify", tmp_path / "out").returncode == 0


def test_an_analysis_may_read_another_file_and_keep_the_same_event(tmp_path):
    def with_outcomes(frame):
        return frame.assign(y=np.where(frame.y > 0.5, "dead", "alive"), z=np.where(frame.z > 0, "dead", "alive"))

    (tmp_path / "old").mkdir()
    with_outcomes(trial(90, seed=3)).to_csv(tmp_path / "old/case.csv", index=False, sep=";")
    analyses = {"Last year": {"data": {"path": "old/case.csv"}}, "Later": {"response": "z", "event": "dead"}}
    spec = write_case(tmp_path, with_outcomes(trial()), **EFFECT, event="dead", analyses=analyses)
    out = reportgen.run(spec).write(tmp_path / "out")
    assert json.loads((out / "results.json").read_bytes())["analyses"]["Last year"]["n"] == 90
    assert yaml.safe_load((out / "spec.yaml").read_bytes())["analyses"]["Later"]["event"] == "dead"
    assert invoke("verify", out).returncode == 0


def test_if_one_analysis_fails_the_run_does():
    with pytest.raises(ReportgenError, match=r"In the analysis 'Logged': log\(z\) is undefined"):
        run(trial(), **EFFECT, analyses={"Logged": {"response": "log(z)"}})
