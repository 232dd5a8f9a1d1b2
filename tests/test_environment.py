"""The shells, notebooks and pipes that the command is started from."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from support import ROOT, SPECS, command, linear_data, spec_of, write_case

import reportgen
from reportgen.cli import main

posix = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
REPORTGEN = [sys.executable, "-m", "reportgen"]


def test_settings_meant_for_other_programs_do_no_harm(tmp_path):
    spec = write_case(tmp_path, linear_data(), goal="prediction", strategy="lasso")
    env = {"MPLBACKEND": "not_installed", "NUMBA_DISABLE_JIT": "1"}
    assert command("run", spec, "--out", tmp_path / "out", env=env).returncode == 0


def test_a_program_keeps_its_own_backend_and_may_turn_the_compiler_off(tmp_path):
    spec = write_case(tmp_path, linear_data(), goal="prediction", strategy="lasso")
    program = f"""
import os, reportgen, reportgen.render.figures, matplotlib
print(matplotlib.get_backend(), os.environ["MPLBACKEND"], *reportgen.run({str(spec)!r}).coefficients.name)
"""
    env = {**os.environ, "MPLBACKEND": "pdf", "NUMBA_DISABLE_JIT": "1"}
    printed = subprocess.check_output([sys.executable, "-c", program], env=env, text=True)
    assert printed.split() == ["pdf", "pdf", *reportgen.run(spec).coefficients.name]


@posix
@pytest.mark.parametrize("closing", ["", ">&- 2>&-"], ids=["no reader", "closed"])
def test_lost_output_changes_no_exit_code(closing, example, tmp_path):
    def status(*arguments):
        reader, writer = os.pipe()
        os.close(reader)
        with os.fdopen(writer) as pipe:
            shell = ["sh", "-c", f'exec "$@" {closing}', "sh", *REPORTGEN, *arguments]
            return subprocess.run(shell, stdout=pipe, stderr=pipe, check=False).returncode

    unlisted = shutil.copytree(example("crime"), tmp_path / "unlisted", ignore=shutil.ignore_patterns("manifest.json"))
    assert status("verify", unlisted) == 1
    assert status("check", tmp_path / "absent.yaml") == 2
    assert status("predict", example("crime"), SPECS / "data/statecrime.csv") == 0


def test_a_pattern_is_expanded_unless_a_file_has_that_name(tmp_path, capsys):
    for name in ("a", "b", "[a]"):
        write_case(tmp_path, linear_data(), name)
    for pattern, names in (("?.yaml", ["a", "b"]), ("[a].yaml", ["[a]"])):
        assert main(["check", str(tmp_path / pattern)]) == 0
        ready = [line for line in capsys.readouterr().out.splitlines() if "is ready" in line]
        assert ready == [f"{tmp_path / name}.yaml is ready to run." for name in names]
    assert main(["check", str(tmp_path / "*.yml")]) == 2
    assert "*.yml: cannot read" in capsys.readouterr().err


def test_escaped_surrogate_pairs_are_characters(tmp_path):
    linear_data().rename(columns={"x1": "𝑥"}).to_csv(tmp_path / "𝑥.csv", index=False)
    keys = {"predictors": ["𝑥"], "columns": {"𝑥": {"label": "The 𝑥"}}, "title": "On 𝑥"}
    (tmp_path / "spec.yaml").write_text(json.dumps(spec_of(data={"path": "𝑥.csv"}, **keys)))
    page = reportgen.run(tmp_path / "spec.yaml").write(tmp_path / "out", ["html"]) / "report.html"
    assert "On 𝑥" in page.read_text(encoding="utf-8")


@pytest.mark.parametrize("escape", [r"\ud83d", r"\ude00\ud83d", r"\U00110000", r"\UFFFFFFFF"])
def test_an_escape_that_is_no_character_is_refused(escape, tmp_path):
    spec = write_case(tmp_path, linear_data(), title="TITLE")
    spec.write_text(spec.read_text().replace("TITLE", f'"{escape}"'))
    with pytest.raises(reportgen.ReportgenError, match="escape"):
        reportgen.run(spec)


def test_init_writes_a_spec_that_works_from_where_it_is_put(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    data = linear_data().assign(g=["да", "нет", "NA"] * 20)
    text = data.to_csv(sep=":", decimal=",", index=False) + "none:1:1:1:да\n"
    (tmp_path / "data.txt").write_bytes(f"a:b:c:d:e\n{text}".encode("koi8-r"))
    reading = "--separator : --decimal , --encoding koi8-r --header-row 2 --missing none"
    arguments = f"init data.txt --response y --goal explanation --out specs/new/a.yaml {reading}".split()
    assert main(arguments) == 0
    monkeypatch.chdir(tmp_path.parent)
    found = reportgen.run(tmp_path / "specs/new/a.yaml").to_dict()
    assert found["models"]["full"]["r2"] == pytest.approx(
        reportgen.run(spec_of(data={"missing": []}), data).to_dict()["models"]["full"]["r2"]
    )
    monkeypatch.chdir(tmp_path)
    assert main(arguments) == 2
    assert "replaces nothing" in capsys.readouterr().err
    assert main([*arguments, "--out", "b.yaml", "--header-row", "0"]) == 2
    assert capsys.readouterr().err.startswith("--header-row: ")


@posix
def test_make_refuses_an_old_python_and_replaces_its_environment(tmp_path):
    def make(*arguments):
        return subprocess.run(["make", "report", *arguments], cwd=tmp_path, capture_output=True, text=True, check=False)

    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    assert "needs Python 3.11" in make("PYTHON=false").stderr
    assert not (tmp_path / ".venv").exists()
    (tmp_path / ".venv/bin").mkdir(parents=True)
    for name in ("pyvenv.cfg", "bin/uv", ".runtime"):
        (tmp_path / ".venv" / name).touch()
    (tmp_path / ".venv/bin/python").symlink_to(shutil.which("false"))
    assert "rm -rf .venv" in make("--dry-run").stdout
    (tmp_path / ".venv/bin/python").unlink()
    (tmp_path / ".venv/bin/python").symlink_to(sys.executable)
    assert "rm -rf .venv" not in make("--dry-run").stdout
