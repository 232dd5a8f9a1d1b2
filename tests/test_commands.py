import json
import os
import pickle
import subprocess
import sys
import sysconfig

import pandas as pd
import pytest
import yaml
from support import (
    ROOT,
    SHARED,
    SPECS,
    command,
    contents,
    invoke,
    linear_data,
    needs_shared,
    run,
    visible_text,
    write_case,
)

import reportgen
from reportgen.spec.loading import load_spec


def test_a_run_ends_with_the_answer_the_findings_and_the_files(tmp_path):
    done = command("run", SPECS / "crime.yaml", cwd=tmp_path)
    assert done.returncode == 0
    for part in ("explains 81%", "Serious: District of Columbia is influential", "reports/crime/report.pdf"):
        assert part in done.stdout
    wanted = {"report.html", "report.pdf", "results.json", "spec.yaml", "manifest.json", "private/observations.csv"}
    assert wanted <= set(contents(tmp_path / "reports/crime", private=True))


@pytest.mark.parametrize("spec", sorted(SPECS.glob("*.y*ml")), ids=lambda spec: spec.stem)
def test_every_example_gives_a_report(spec, tmp_path):
    folder = reportgen.run(spec).write(tmp_path / "out", ["html"])
    title = load_spec(spec).title  # which may come from a file that the spec extends
    page = "index.html" if (folder / "index.html").exists() else "report.html"
    assert title in visible_text((folder / page).read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", ["crime", "penguins", "wages"])
def test_every_command_on_every_goal(name, tmp_path, monkeypatch):
    spec = SPECS / f"{name}.yaml"
    monkeypatch.chdir(tmp_path)

    def output(*arguments):
        done = invoke(*arguments)
        assert done.returncode == 0, (arguments, done.stdout, done.stderr)
        return done.stdout

    keys = yaml.safe_load(spec.read_text(encoding="utf-8"))
    data, folder = spec.parent / keys["data"]["path"], tmp_path / "reports" / spec.stem
    assert "is ready to run" in output("check", spec)
    assert "report.html" in output("run", spec, "--format", "html")
    assert "does not verify" not in output("verify", folder)
    assert "No difference" in output("diff", folder, reportgen.run(spec).write(tmp_path / "python", ["html"]))
    assert len(output("predict", folder, data).splitlines()) == 1 + len(pd.read_csv(data))
    assert keys.keys() <= json.loads(output("schema"))["properties"].keys()
    focus = ["--focus", keys["focus"]] if "focus" in keys else []
    output("init", data, "--response", keys["response"], "--goal", keys["goal"], *focus, "--out", "first.yaml")
    assert "is ready to run" in output("check", "first.yaml")


def test_bad_input_exits_2_and_leaves_the_earlier_report(tmp_path):
    spec = write_case(tmp_path, linear_data())
    invoke("run", spec, "--out", tmp_path / "out")
    before = contents(tmp_path / "out", private=True)
    write_case(tmp_path, linear_data(), predictors=["log(x1)"])
    for arguments, cause in (
        ([spec], "x1"),
        ([spec, "--format", "ps"], "html, pdf"),
        ([tmp_path / "no.yaml"], "no.yaml"),
    ):
        done = invoke("run", *arguments, "--out", tmp_path / "out")
        assert (done.returncode, cause in done.stderr) == (2, True)
    assert contents(tmp_path / "out", private=True) == before != {}


def test_one_bad_spec_does_not_stop_the_others(tmp_path):
    specs = [write_case(tmp_path, linear_data(), name, response=y) for name, y in (("a", "y"), ("b", "z"), ("c", "x1"))]
    done = command("run", *specs, "--out", tmp_path / "all")
    assert (done.returncode, "b.yaml" in done.stderr) == (2, True)
    assert sorted(path.name for path in (tmp_path / "all").iterdir()) == ["a", "c"]
    assert contents(tmp_path / "all/a") == contents(reportgen.run(specs[0]).write(tmp_path / "python"))


def test_without_pango_the_html_is_written_and_the_message_says_what_to_install(tmp_path):
    (tmp_path / "weasyprint.py").write_text("raise OSError('cannot load library libpango')")
    done = command("run", SPECS / "crime.yaml", "--out", tmp_path / "out", env={"PYTHONPATH": str(tmp_path)})
    assert (done.returncode, "apt-get install libpango" in done.stderr) == (2, True)
    assert [path.name for path in (tmp_path / "out").glob("report.*")] == ["report.html"]


def test_check_shows_the_columns_and_writes_nothing(tmp_path):
    done = command("check", SPECS / "penguins.yaml", cwd=tmp_path)
    assert "344 penguins were read, and 333 will be used" in done.stdout
    assert "Adelie, Chinstrap and Gentoo" in done.stdout
    assert not list(tmp_path.iterdir())


def init_and_run(data, response, folder):
    (folder / "spec.yaml").write_text(
        command("init", data, "--response", response, "--goal", "explanation").stdout, encoding="utf-8"
    )
    done = invoke("run", folder / "spec.yaml", "--out", folder / "out", "--format", "html")
    assert done.returncode == 0, done.stderr
    return json.loads((folder / "out/results.json").read_text(encoding="utf-8"))


def test_init_prints_a_spec_that_runs(tmp_path):
    assert init_and_run(SPECS / "data/statecrime.csv", "Murder", tmp_path)["rows"]["used"] == 51


@needs_shared
def test_init_on_real_untidy_files(tmp_path):
    wine = init_and_run(SHARED / "data/untidy/winequality-red.csv", "quality", tmp_path)
    assert (wine["rows"]["read"], round(wine["models"]["full"]["r2"], 4)) == (1599, 0.3606)
    assert init_and_run(SHARED / "data/untidy/Auto.csv", "mpg", tmp_path)["rows"]["used"] == 392


def test_python_writes_nothing_and_a_dataframe_gives_its_csvs_numbers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    from_file = reportgen.run(SPECS / "penguins.yaml")
    from_frame = reportgen.run(SPECS / "penguins.yaml", pd.read_csv(SPECS / "data/penguins.csv"))
    for key in ("models", "selection", "diagnostics", "validation", "stability"):
        assert from_frame.to_dict()[key] == from_file.to_dict()[key]
    assert "typical error of" in repr(from_frame)
    assert "Does the answer survive?" in from_frame._repr_html_()
    assert not list(tmp_path.iterdir())
    assert json.loads((from_file.write("out", ["html"]) / "results.json").read_text()) == from_file.to_dict()
    with pytest.raises(reportgen.ReportgenError, match="DataFrame or a path"):
        run([1, 2])


def test_the_wheel_builds_a_report_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    subprocess.run([sys.executable, "-m", "zipfile", "-e", next(tmp_path.glob("*.whl")), tmp_path / "site"], check=True)
    # -S keeps the editable install out of sight, while its libraries stay on the path.
    path = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])
    arguments = [sys.executable, "-S", "-m", "reportgen", "run", SPECS / "wages.yaml"]
    subprocess.run(arguments, cwd=tmp_path, env={**os.environ, "PYTHONPATH": path}, check=True)
    assert (tmp_path / "reports/wages/report.pdf").read_bytes().startswith(b"%PDF")


def test_python_takes_ordinary_python_values():
    data = linear_data().assign(q=pd.Categorical([0, 1, 2] * 20)).astype({"x1": "float32"})
    spec = {"goal": "explanation", "response": "y", "predictors": data.columns.drop("y")}
    spec["report"] = {"row_values": True}
    results = pickle.loads(pickle.dumps(reportgen.run(spec, data)))
    assert list(results.coefficients.name) == ["Intercept", "x1", "x2", "x3", "q[1]", "q[2]"]
    assert results.to_dict()["columns"]["x1"]["maximum"] == linear_data().x1.max()
    with pytest.raises(reportgen.ReportgenError, match="path or a mapping"):
        reportgen.run([spec], data)
