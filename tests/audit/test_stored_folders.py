"""Folders that a release wrote must open in every later one. Never regenerate these: add one for each new format."""

import hashlib
import io
import json
import shutil

import pandas as pd
import pytest
from support import ROOT, invoke

import reportgen
from reportgen import replay
from reportgen.audit import verdict
from reportgen.audit.diff import compare_stored, paired_runs
from reportgen.audit.earlier import fit_changes
from reportgen.audit.migrations import read_results
from reportgen.audit.software import RELEASES
from reportgen.cli import main
from reportgen.errors import DataError
from reportgen.render import figures
from reportgen.version import VERSION

STORED = ROOT / "tests/stored"
FOLDERS = sorted(STORED.glob("format-*"))
each_folder = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def data_of(folder):
    return STORED / json.loads((folder / "manifest.json").read_text())["inputs"]["data"]["name"]


def release_of(folder):
    return json.loads((folder / "manifest.json").read_text())["inputs"]["versions"]["reportgen"]


@each_folder
def test_it_verifies_as_far_as_a_later_release_can_tell(folder, verify, monkeypatch):
    if (release := release_of(folder)) == VERSION:
        # If this fails, the templates or the results have changed since the release, and so the version must be raised.
        status, printed = verify(folder, data_of(folder))
        assert status in (0, 3), printed  # 3 where another processor or library draws a figure differently
        monkeypatch.setattr(verdict, "VERSION", "99.0.0")
    status, printed = verify(folder, data_of(folder))
    assert (status, "only in part" in printed, "only the hashes vouch" in printed) == (3, True, True), printed
    assert release == VERSION or f"@{RELEASES[release]} reportgen verify" in printed.splitlines()[-1]


@each_folder
def test_each_of_its_models_predicts_what_it_predicted(folder):
    for model in folder.rglob("model.json"):
        done = invoke("predict", model.parent, data_of(folder))
        if json.loads(model.read_bytes()).get("absorbed"):
            assert (done.returncode, "absorb" in done.stderr) == (2, True)
        else:
            then = pd.read_csv(STORED / f"predictions/{'--'.join(model.parent.relative_to(STORED).parts)}.csv")
            pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(done.stdout))[then.columns], then, rtol=1e-12)


@pytest.mark.parametrize(
    "folder", [each for each in FOLDERS if release_of(each) != VERSION], ids=lambda each: each.name
)
def test_an_earlier_releases_spec_gives_the_same_model_again(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(figures, "DRAWINGS", ())
    again = reportgen.run(folder / "spec.yaml", data_of(folder)).write(tmp_path / "again")
    for _, then, now in paired_runs(folder, again):
        changes = compare_stored(then, now)
        if folder.name == "format-1-one-row-level":  # `verify` compares its exact numbers
            assert changes.pop("Model")[0].startswith("only the second model is rounded")
        assert changes.keys() <= {"Software", "Conclusions"}, changes


def edited(tmp_path, name, edit, original="format-1-clustered"):
    """A copy of a stored folder with one JSON file changed, and its hash updated."""
    folder = shutil.copytree(STORED / original, tmp_path / "edited")
    content, manifest = (json.loads((folder / each).read_bytes()) for each in (name, "manifest.json"))
    edit(content)
    (folder / name).write_text(json.dumps(content))
    manifest["outputs"][name] = hashlib.sha256((folder / name).read_bytes()).hexdigest()
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("results.json", "rows.used"),
        ("results.json", "models.selected.coefficients.x1.estimate"),
        ("results.json", "models.selected.coefficients.x1.std_error"),
        ("results.json", "models.full.r2"),
        ("results.json", "diagnostics.flagged.0.leverage"),
        ("model.json", "coefficients.1"),
    ],
)
def test_an_edited_number_in_an_old_folder_is_found(tmp_path, verify, name, path):
    def shrink(content):
        *outer, last = [int(key) if key.isdigit() else key for key in path.split(".")]
        for key in outer:
            content = content[key]
        content[last] *= 0.999

    status, printed = verify(edited(tmp_path, name, shrink), STORED / "staff.csv")
    named = "a prediction" if name == "model.json" else path.rpartition(".")[2]
    assert (status, f"{named}: " in printed) == (1, True), printed


@pytest.mark.parametrize("key", ["estimate", "direction"])
def test_an_answer_that_is_now_another_points_to_the_changelog_and_the_release(tmp_path, verify, key):
    def reverse(results):
        for effect in results["answer"]["effects"]:
            effect["value"][key] *= -1

    status, printed = verify(edited(tmp_path, "results.json", reverse, "format-2-0.2.1-effect"), STORED / "staff.csv")
    assert (status, "CHANGELOG.md" in printed, RELEASES["0.2.1"] in printed) == (1, True, True), printed


def test_numbers_that_only_this_release_rounds_or_withholds_are_compared_exactly(tmp_path, verify, monkeypatch):
    def secretive(spec, **options):
        job = run(spec, **options)
        if not spec.report.row_values:
            job.results["diagnostics"] |= {"flagged": [], "outliers": []}
            job.results["columns"]["x1"]["sd"] = None
            for each in job.results["models"]["full"]["coefficients"].values():
                each["estimate"] = round(each["estimate"], 1)
        return job

    def nudge(results):
        results["models"]["full"]["coefficients"]["x1"]["estimate"] *= 1 + 1e-5 / 3

    run, name = replay.Job.run, "format-2-0.2.1-effect"
    monkeypatch.setattr(replay.Job, "run", secretive)
    assert verify(STORED / name, STORED / "staff.csv")[0] == 3
    assert verify(edited(tmp_path, "results.json", nudge, name), STORED / "staff.csv")[0] == 1


def test_a_penalty_that_other_folds_chose_is_passed_over(verify, monkeypatch):
    def with_other_folds(spec, **options):
        return run(spec.model_copy(update={"resampling": spec.resampling.model_copy(update={"folds": 2})}), **options)

    run = replay.Job.run
    monkeypatch.setattr(replay.Job, "run", with_other_folds)
    assert verify(STORED / "format-1-lasso", STORED / "staff.csv")[0] == 3


@pytest.mark.parametrize(("rows", "factor", "excused"), [(4, 2, True), (4, 0.5, False), (5, 2, False)])
def test_only_a_small_levels_error_may_have_grown(rows, factor, excused):
    stored, fresh = (read_results(STORED / "format-1-clustered") for _ in range(2))
    model = fresh["models"]["full"] | {"a_new_field": 1, "standard_errors": "hc3"}
    fresh["models"]["full"], fresh["columns"]["g"]["counts"] = model, [rows, 20, 20]
    next(each for each in model["coefficients"].values() if each["term"] == "g")["std_error"] *= factor
    assert (fit_changes(stored, fresh, 1) == []) == excused


def test_a_misread_file_fails_and_the_corrected_rule_is_named(tmp_path, verify, monkeypatch):
    def as_fractions(results):
        results["reading"]["format"] = "excel"
        results["columns"]["x1"]["mean"] /= 100

    def with_percent_signs(*arguments, **options):
        job = run(*arguments, **options)
        job.results["reading"]["signs"] = ["%"]
        return job

    folder, run = edited(tmp_path, "results.json", as_fractions), replay.Job.run
    assert "see CHANGELOG.md" in verify(folder, STORED / "staff.csv")[1]
    monkeypatch.setattr(replay.Job, "run", with_percent_signs)
    status, printed = verify(folder, STORED / "staff.csv")
    assert (status, "0.1.0 misread the data" in printed, "10.69%" in printed) == (1, True, True)


def test_data_that_are_now_refused_fail_with_the_reason(verify, monkeypatch):
    def refuse(*arguments, **options):
        raise DataError("Its last row is a total.")

    monkeypatch.setattr(replay.Job, "run", refuse)
    status, printed = verify(STORED / "format-1", STORED / "data.csv")
    assert (status, "Its last row is a total." in printed) == (1, True)


@pytest.mark.parametrize(("column", "status"), [("x1", 2), ("unused", 0)])
def test_an_old_model_is_not_given_a_workbooks_percentages(tmp_path, capsys, column, status):
    pd.DataFrame({"x1": [1.0], "x2": [2.0], column: ["10.69%"]}).to_excel(tmp_path / "new.xlsx", index=False)
    assert main(["predict", str(STORED / "format-1"), str(tmp_path / "new.xlsx")]) == status
    assert ("another scale" in capsys.readouterr().err) == bool(status)
