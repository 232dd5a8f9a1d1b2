import hashlib
import json
import platform
import shutil
import subprocess
from dataclasses import replace

import pytest
from support import command, compare_runs, invoke, linear_data, run, write_case

import reportgen
from reportgen import job, pipeline
from reportgen.cli import main


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    reportgen.run(write_case(folder, linear_data())).write(folder / "out")
    return folder


@pytest.fixture
def out(original, tmp_path):
    return shutil.copytree(original, tmp_path / "moved") / "out"


def rewrite(folder, name, content, fix_hash):
    assert content != (folder / name).read_bytes()
    (folder / name).write_bytes(content)
    if fix_hash:
        manifest = json.loads((folder / "manifest.json").read_text())
        manifest["outputs"][name] = hashlib.sha256(content).hexdigest()
        (folder / "manifest.json").write_text(json.dumps(manifest))


def assert_fails(folder, *causes):
    done = invoke("verify", folder)
    assert done.returncode == 1, done.stdout + done.stderr
    for cause in causes:
        assert cause in done.stdout


def test_an_untouched_folder_verifies_and_without_private_it_needs_the_data(out):
    assert command("verify", out).returncode == 0
    shutil.rmtree(out / "private")
    data = (out.parent / "case.csv").rename(out.parent / "renamed.csv")
    without = invoke("verify", out)
    assert (without.returncode, "--data FILE" in without.stderr) == (2, True)
    assert invoke("verify", out, "--data", data).returncode == 0


def test_one_changed_cell(out):
    data = linear_data()
    data.loc[3, "x2"] += 0.001
    data.to_csv(out.parent / "case.csv", index=False)
    assert_fails(out, "The data have changed", "column x2")


@pytest.mark.parametrize("fix_hash", [False, True])
def test_an_edited_number_in_the_html(out, fix_hash):
    rewrite(out, "report.html", (out / "report.html").read_bytes().replace(b"60 rows", b"90 rows", 1), fix_hash)
    assert_fails(out, "report.html")


def test_edited_results_with_a_matching_hash(out):
    results = json.loads((out / "results.json").read_text())
    results["models"]["full"]["coefficients"]["x1"]["p_value"] *= 2
    rewrite(out, "results.json", json.dumps(results).encode(), fix_hash=True)
    assert_fails(out, "results.json is not what the data give", "it was edited", "x1.p_value")


def test_a_missing_file(out):
    (out / "tables/fit.csv").unlink()
    assert_fails(out, "tables/fit.csv is missing")


def test_other_software_and_last_bits_are_not_a_change_of_results(tmp_path, monkeypatch):
    versions = job.versions()
    monkeypatch.setattr(job, "versions", lambda: versions | {"numpy": "1.0"})
    results = reportgen.run(write_case(tmp_path, linear_data()))
    results._job.results["models"]["full"]["sigma"] *= 1 + 1e-12
    folder = results.write(tmp_path / "out")
    monkeypatch.undo()
    done = invoke("verify", folder)
    assert done.returncode == 0, done.stdout
    assert "numpy: 1.0 ->" in done.stdout


@pytest.mark.parametrize(("exact", "status"), [(0.125, 0), (0.124, 1)])
def test_a_number_rounded_for_privacy_may_be_a_step_off_only_at_the_edge_of_one(
    tmp_path, verify, monkeypatch, exact, status
):
    def with_known_leverage(*arguments):
        influence, found = diagnose(*arguments)
        return influence, replace(found, flagged=tuple(replace(row, leverage=exact) for row in found.flagged))

    diagnose = pipeline.diagnose
    monkeypatch.setattr(pipeline, "diagnose", with_known_leverage)
    results = reportgen.run(write_case(tmp_path, linear_data()))
    row = results._job.results["diagnostics"]["flagged"][0]
    assert row["leverage"] == 0.12
    row["leverage"] = 0.13
    found, printed = verify(results.write(tmp_path / "out"))
    assert found == status, printed


@pytest.mark.parametrize(("exact", "status"), [(0.25, 0), (0.249, 1)])
def test_so_may_one_in_the_model(tmp_path, verify, monkeypatch, exact, status):
    def with_known_reach(*arguments):
        model = build(*arguments)
        return replace(model, geometry=replace(model.geometry, reach=exact))

    build = pipeline.build_predictor
    monkeypatch.setattr(pipeline, "build_predictor", with_known_reach)
    results = reportgen.run(write_case(tmp_path, linear_data()))
    geometry = results._job.outcome.predictor.geometry
    assert geometry.reach == 0.25  # it is rounded up
    object.__setattr__(geometry, "reach", 0.26)
    found, printed = verify(results.write(tmp_path / "out"))
    assert found == status, printed


@pytest.mark.parametrize(("first_row", "expected"), [(0, 3), (1, 1)])
def test_a_file_that_is_not_the_dataframe_checks_its_report_only_in_part(tmp_path, verify, first_row, expected):
    data = linear_data()
    folder = run(data.assign(unused=1), predictors=["x1", "x2"]).write(tmp_path / "out", ["html"])
    data[first_row:].to_csv(tmp_path / "data.csv", index=False)
    status, printed = verify(folder, tmp_path / "data.csv")
    assert (status, "to_parquet" in printed) == (expected, True), printed


def test_a_dataframes_report_verifies_against_its_parquet_file(tmp_path, verify):
    data = linear_data().assign(g=["b", "a", "c"] * 20).astype({"g": "category"})
    data.to_parquet(tmp_path / "data.parquet")
    status, printed = verify(run(data).write(tmp_path / "out", ["html"]), tmp_path / "data.parquet")
    assert status == 0, printed


def test_a_dataframes_report_verifies_against_its_csv(tmp_path):
    linear_data().to_csv(tmp_path / "data.csv", index=False)
    done = invoke("verify", run(linear_data()).write(tmp_path / "out", ["html"]), "--data", tmp_path / "data.csv")
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("rows", "keys", "expected", "absent"),
    [
        (60, {}, ["No difference"], ":\n"),
        (60, {"goal": "prediction", "criterion": "bic"}, ["criterion: aic -> bic", "terms lost: x3", "aic: "], "Data:"),
        (60, {"response": "log(y)"}, ["the measures of fit, errors and coefficients cannot be compared"], "aic: "),
        (30, {}, ["rows used: 60 -> 30", "AIC and BIC cannot be compared", "findings gained: few_rows"], "Spec:"),
    ],
)
def test_diff(out, tmp_path, capsys, rows, keys, expected, absent):
    other = reportgen.run(write_case(tmp_path, linear_data()[:rows], **keys)).write(tmp_path / "other")
    assert main(["diff", "--exact", str(out), str(other)]) == int(bool(keys) or rows != 60)
    printed = capsys.readouterr().out
    assert [line for line in expected if line not in printed] == []
    assert absent not in printed


def test_diff_words_an_added_or_removed_mapping_or_list(out, tmp_path):
    keys = {
        "goal": "prediction",
        "holdout": {"column": "x3", "above": 1},
        "predictors": ["x1", "x2"],
        "columns": {"x1": {"label": "Dose"}},
        "data": {"exclude": [{"column": "x2", "above": 2, "reason": "Codes"}]},
    }
    other = reportgen.run(write_case(tmp_path, linear_data(), **keys)).write(tmp_path / "other")
    added, removed = compare_runs(out, other)["Spec"], compare_runs(other, out)["Spec"]
    assert {"holdout.column: (none) -> x3", "columns.x1.label: (none) -> Dose"} <= set(added)
    assert {
        "data.exclude.0.above: 2 -> (none)",
        "predictors: x1, x2 -> all",
        "holdout.above: 1 -> (none)",
    } <= set(removed)
    assert [line for line in added + removed if set(line) & set("{}[]'")] == []


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it switches between x86 kernels")
@pytest.mark.parametrize("noise", [1, 0])
def test_another_processor_verifies_despite_ties_aliasing_and_perfect_fits(tmp_path, noise):
    data = linear_data().assign(g=["a", "b"] * 29 + ["a", "once"], total=lambda rows: rows.x1 + rows.x2)
    data["y"] = 1e4 * (noise * data.y + data.x1)
    out = reportgen.run(write_case(tmp_path, data, goal="prediction", resampling={})).write(tmp_path / "out")
    done = command("verify", out, env={"OPENBLAS_CORETYPE": "Nehalem"})
    assert done.returncode == 0, done.stdout


def test_a_clone_that_converts_line_endings_still_verifies(out, tmp_path, verify):
    def git(*arguments):
        settings = ["-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "core.autocrlf=true"]
        subprocess.run(["git", *settings, *arguments], cwd=out.parent, check=True, capture_output=True)

    git("init")
    git("add", ".")
    git("commit", "-m", "Report")
    git("clone", ".", tmp_path / "clone")
    assert b"\r\n" in (tmp_path / "clone/case.yaml").read_bytes()
    status, printed = verify(tmp_path / "clone/out", out.parent / "case.csv")
    assert (status, "verifies" in printed) == (0, True), printed


def test_a_copy_without_hidden_files_verifies(out, verify):
    (out / ".gitattributes").unlink()
    assert verify(out)[0] == 0


def test_naming_the_rows_does_not_change_them(tmp_path):
    data = linear_data().assign(name=[f"P{row}" for row in range(60)])
    data.loc[0, ["x1", "y"]] = 9, -40

    def folder(name, **keys):
        return reportgen.run(write_case(tmp_path, data, **{"predictors": ["x1", "x2"], **keys})).write(tmp_path / name)

    numbered = folder("numbered")
    assert json.loads((numbered / "results.json").read_text())["diagnostics"]["influential"] == ["1"]
    assert compare_runs(numbered, folder("named", data={"id": "name"})) == {"Spec": ["data.id: (none) -> name"]}
    smaller = compare_runs(numbered, folder("smaller", data={"id": "name"}, predictors=["x1"]))
    assert any(line.startswith("aic: ") for line in smaller["Model"])


def test_as_many_rows_are_not_the_same_rows(tmp_path):
    data = linear_data()
    data.loc[0, "x1"] = data.loc[1, "x2"] = None
    folders = [reportgen.run(write_case(tmp_path, data, predictors=[x])).write(tmp_path / x) for x in ("x1", "x2")]
    assert "the data, rows or weights differ, so AIC and BIC cannot be compared" in compare_runs(*folders)["Model"]
