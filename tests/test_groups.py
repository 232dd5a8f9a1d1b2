"""`for_each`: a report for each value of a column, their index, and what the commands do with such a folder."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from support import command, contents, invoke, least_squares, linear_data, run, visible_text, write_case

import reportgen
from reportgen import group_folder
from reportgen.audit.manifest import sha256
from reportgen.audit.slugs import slugs
from reportgen.errors import SpecError
from reportgen.render import figures

KEYS = {"goal": "effect", "focus": "x1", "predictors": ["x1", "x2", "x3"], "strategy": "none", "for_each": "area"}
VALUES = ["../x", "CON", "North", "north", "", "北京", "<b>=1+1", "=cmd()"]


@pytest.fixture(autouse=True)
def _without_figures(monkeypatch):
    monkeypatch.setattr(figures, "DRAWINGS", ())


def areas(**sizes):
    frames = [linear_data(n, seed=len(name)).assign(area=name) for name, n in sizes.items()]
    return pd.concat(frames, ignore_index=True)


def index_of(out):
    return pd.read_csv(out / "index.csv", keep_default_na=False).set_index("group")


def test_slugs_are_safe_and_distinct_whatever_the_value():
    names = [*VALUES, "上海", "Zürich", "Zurich", "a" * 300, "a" * 301, "private", "index.html", "nul.txt", ".", "com1"]
    found = slugs([*names, "Birth weight"])
    assert all(re.fullmatch("[a-z0-9][a-z0-9-]{0,60}", slug) for slug in found.values())
    assert len(set(found.values())) == len(found)
    assert not {"con", "com1", "private"} & set(found.values())
    assert (found["Birth weight"], found["北京"]) == ("birth-weight", slugs(["北京"])["北京"])


def test_odd_values_get_their_own_folders_and_stay_text(tmp_path):
    frame = linear_data(160).assign(area=VALUES * 20)
    spec = write_case(tmp_path, frame, **KEYS | {"predictors": ["x1"]}, cluster="area")
    assert invoke("run", spec, "--out", tmp_path / "out").returncode == 0
    index = index_of(tmp_path / "out")
    assert sorted(index.index) == sorted(value.replace("=cmd", "'=cmd") for value in VALUES)
    for value, own in frame.groupby("area"):
        row = index.loc[value.replace("=cmd", "'=cmd")]
        assert row.estimate == pytest.approx(least_squares(own.x1, own.y)[0][1])
        assert (tmp_path / "out" / row.folder / "report.html").is_file()
    assert "area has only one value" in visible_text((tmp_path / "out" / row.folder / "report.html").read_text("utf-8"))
    page = (tmp_path / "out/index.html").read_text(encoding="utf-8")
    assert ("<b>=1+1" in page, "<b>=1+1" in visible_text(page), "北京" in page) == (False, True, True)
    assert invoke("verify", tmp_path / "out").returncode == 0


def test_no_file_of_one_group_tells_anything_of_another(tmp_path):
    def written(name, frame):
        rules = [{"ids": [45], "reason": "a secret of the south"}]
        keys = KEYS | {"predictors": ["x1", "spline(x2)", "kind"], "data": {"exclude": rules}}
        out = reportgen.run(write_case(tmp_path / name, frame, **keys)).write(tmp_path / name / "out")
        files = contents(out / "north", private=True).items()
        return {path: re.sub(rb"[0-9a-f]{12,64}", b"", content) for path, content in files}

    frame = areas(North=40, Southern=40).assign(kind=lambda f: f.area + (f.index % 2).astype(str))
    other = pd.concat(
        [frame[:40], areas(West=70).assign(kind=["p", "q"] * 35, x1=lambda f: "$" + f.x1.abs().astype(str))]
    )
    first = written("a", frame)
    assert first == written("b", other)
    assert not re.search(b"(?i)south", b"".join(first.values()))


def test_a_column_with_one_value_is_dropped_and_the_report_says_so(tmp_path):
    frame = areas(North=40, Southern=40).assign(x3=lambda f: f.x3.where(f.area == "North", 2.0))
    keys = KEYS | {"predictors": ["x1*x3", "x2", "both"], "derive": {"both": "x2 * x2 * x3"}, "keep": ["x3"]}
    results = run(frame, **keys, title="Sales")
    assert list(results.groups["Southern"].coefficients.name[1:]) == ["x1", "x2", "both"]
    assert "x3" in list(results.groups["North"].coefficients.name)
    text = visible_text(
        (results.write(tmp_path / "out", ["html"]) / "southern/report.html").read_text(encoding="utf-8")
    )
    assert re.search(r"x3\W* has only one value", text)


def test_too_few_rows_is_no_error_and_a_rerun_removes_old_folders(tmp_path):
    out = tmp_path / "out"
    assert invoke("run", write_case(tmp_path, areas(A=30, Bb=30, Ccc=30), **KEYS), "--out", out).returncode == 0
    spec = write_case(tmp_path, areas(A=30, Bb=4, Dddd=1), **KEYS)
    assert "Bb: Too few rows" in invoke("check", spec).stdout
    assert invoke("run", spec, "--out", out).returncode == 0
    assert sorted(path.name for path in out.iterdir() if path.is_dir()) == ["a", "private"]
    assert index_of(out).reason.str.startswith("Too few rows").to_dict() == {"A": False, "Bb": True, "Dddd": True}
    assert invoke("verify", out).returncode == 0
    (out / "a/mine.txt").write_text("mine")
    assert "a/mine.txt (not written by reportgen)" in invoke("run", spec, "--out", out).stderr


def test_another_failure_exits_2_after_the_rest_are_written(tmp_path):
    frame, out = areas(A=30, Bb=30, Ccc=30), tmp_path / "out"
    frame.loc[35, "y"] = -1
    done = invoke("run", write_case(tmp_path, frame, **KEYS, response="log(y)"), "--out", out)
    assert (done.returncode, "For 'Bb':\nlog(y) is undefined" in done.stderr) == (2, True)
    assert index_of(out).folder.to_dict() == {"A": "a", "Bb": "", "Ccc": "ccc"}
    assert "log(y) is undefined" in (out / "index.html").read_text(encoding="utf-8")
    assert invoke("verify", out).returncode == 0


def test_a_mistake_that_fails_every_group_leaves_the_earlier_reports(tmp_path):
    out, frame = tmp_path / "out", areas(A=30, Bb=30)
    invoke("run", write_case(tmp_path, frame, **KEYS), "--out", out)
    before = contents(out, private=True)
    spec = write_case(tmp_path, frame, **KEYS, data={"exclude": [{"ids": 999, "reason": "misspelt"}]})
    done = invoke("run", spec, "--out", out)
    assert (done.returncode, done.stderr.count("No row has '999'"), contents(out, private=True)) == (2, 1, before)


def test_a_mistake_in_the_text_stops_the_run_and_a_false_expectation_only_its_group(tmp_path):
    out, notes = tmp_path / "out", tmp_path / "notes.md"
    spec = write_case(tmp_path, areas(A=30, Bb=30), **KEYS, report={"notes": "notes.md"})
    notes.write_text('{{ expect(group == "A", "The text is about A") }}')
    assert invoke("run", spec, "--out", out).returncode == 2
    assert (index_of(out).folder.to_dict(), invoke("verify", out).returncode) == ({"A": "a", "Bb": ""}, 0)
    before = contents(out, private=True)
    notes.write_text("{{ anser }}")
    assert (invoke("run", spec, "--out", out).returncode, contents(out, private=True)) == (2, before)


def test_diff_names_the_group_and_the_analysis_that_changed(two_groups, tmp_path):
    frame = areas(A=30, Bb=30).assign(y=lambda f: f.y + f.x1 * (f.area == "Bb"))
    spec = write_case(tmp_path, frame, **KEYS, analyses={"Plain": {"predictors": ["x1"]}})
    done = invoke("diff", two_groups, reportgen.run(spec).write(tmp_path / "out"))
    assert (done.returncode, "Bb, Plain" in done.stdout) == (1, True)
    assert invoke("diff", two_groups, two_groups).returncode == 0


def test_too_many_groups_are_refused_at_the_line(tmp_path):
    spec = write_case(tmp_path, linear_data(501).assign(area=np.arange(501)), **KEYS)
    line = spec.read_text().splitlines().index("for_each: area") + 1
    with pytest.raises(SpecError, match=rf"case.yaml:{line}: for_each: 'area' has 501 values"):
        reportgen.run(spec)


def test_an_interrupted_run_leaves_the_earlier_reports_whole(tmp_path, monkeypatch):
    def write_one_and_stop(folder, files):
        write(folder, files)
        raise KeyboardInterrupt

    out, write = tmp_path / "out", group_folder.write_files
    invoke("run", write_case(tmp_path, areas(A=30, Bb=30), **KEYS), "--out", out)
    before = contents(out, private=True)
    monkeypatch.setattr(group_folder, "write_files", write_one_and_stop)
    assert invoke("run", write_case(tmp_path, areas(A=40, Bb=40), **KEYS), "--out", out).returncode == 130
    assert (contents(out, private=True), list(tmp_path.glob(".out*"))) == (before, [])


@pytest.fixture(scope="module")
def two_groups(tmp_path_factory):
    folder = tmp_path_factory.mktemp("groups")
    spec = write_case(folder, areas(A=30, Bb=30), **KEYS, analyses={"Plain": {"predictors": ["x1"]}})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(figures, "DRAWINGS", ())
        return reportgen.run(spec).write(folder / "out")


def forge(out, name, content):
    """Edit a file, and update its hash in each manifest that leads to it."""
    (out / name).write_bytes(content)
    group, _, inner = name.partition("/")
    holder, key = (f"{group}/manifest.json", inner) if inner not in ("", "manifest.json") else ("manifest.json", name)
    if name != "manifest.json":
        manifest = json.loads((out / holder).read_bytes())
        manifest["outputs"][key] = sha256(content)
        forge(out, holder, json.dumps(manifest).encode())


def test_the_whole_and_each_group_verify_and_predict(two_groups):
    data = two_groups.parent / "case.csv"
    assert [invoke("verify", two_groups / name).returncode for name in ("", "a")] == [0, 0]
    assert [invoke("predict", two_groups / name, data).returncode for name in ("", "a", "a/analyses/plain")] == [
        2,
        0,
        0,
    ]


@pytest.mark.parametrize("name", ["index.csv", "index.html", "bb/report.html", "bb/analyses/plain/results.json"])
def test_verify_catches_an_edit_though_the_hashes_are_updated(two_groups, tmp_path, name):
    out = shutil.copytree(two_groups.parent, tmp_path / "copy") / "out"
    forge(
        out, name, (out / name).read_bytes().replace(b" 30", b" 31").replace(b",30,", b",31,").replace(b">30<", b">31<")
    )
    done = invoke("verify", out)
    assert (done.returncode, name.removeprefix("bb/") in done.stdout) == (1, True)


def test_verify_catches_a_group_that_is_gone_or_swapped(two_groups, tmp_path):
    out = shutil.copytree(two_groups.parent, tmp_path / "copy") / "out"
    shutil.rmtree(out / "a")
    assert invoke("verify", out).returncode == 1
    shutil.copytree(out / "bb", out / "a")
    forge(out, "a/manifest.json", (out / "a/manifest.json").read_bytes())
    assert invoke("verify", out).returncode == 1


def test_workers_write_what_one_process_does(tmp_path, monkeypatch):
    monkeypatch.undo()
    spec = write_case(tmp_path, areas(A=30, Bb=30), **KEYS)
    assert command("run", spec, "--out", tmp_path / "workers").returncode == 0
    assert contents(tmp_path / "workers") == contents(reportgen.run(spec).write(tmp_path / "alone"))
