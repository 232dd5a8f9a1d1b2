"""Exit 0 means that everything was checked, and the command for a whole check obeys nothing that a folder says."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tomllib
from dataclasses import replace
from importlib import metadata

import pytest
from support import ROOT, linear_data, write_case

import reportgen
from reportgen import job
from reportgen.audit import software
from reportgen.audit.manifest import fingerprint, sha256
from reportgen.render import figures


@pytest.fixture(autouse=True)
def without_figures(monkeypatch):
    monkeypatch.setattr(figures, "DRAWINGS", ())


@pytest.fixture
def results(tmp_path):
    return reportgen.run(write_case(tmp_path, linear_data(), goal="effect", focus="x1"))


@pytest.fixture
def forge(results, tmp_path, monkeypatch):
    """Writes the folder as a forger would who has the source: with other inputs, and every file and hash to match."""

    def write(change=lambda inputs: None, requirements=None, name="out"):
        with monkeypatch.context() as patch:
            if requirements:
                patch.setattr(job, "requirements_text", lambda _: requirements)
            content = results._job.content(["html"])
            change(content.inputs)
            patch.setattr(job.Job, "content", lambda *_: replace(content, run_id=fingerprint(content.inputs)))
            return results.write(tmp_path / name)

    return write


def rehash(folder, name, content):
    manifest = json.loads((folder / "manifest.json").read_bytes())
    manifest["outputs"][name] = sha256(content)
    (folder / name).write_bytes(content)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def reverse_conclusion(folder):
    rehash(folder, "report.html", (folder / "report.html").read_bytes().replace(b" higher", b" lower"))


@pytest.mark.parametrize(
    "claim", [{"reportgen": "0.2.1"}, {"reportgen": "99.0"}, {"jinja2": "1.0"}, {"python": "3.99"}]
)
def test_no_claim_of_other_software_passes_a_reversed_conclusion(forge, verify, claim):
    folder = forge(lambda inputs: inputs["versions"].update(claim))
    reverse_conclusion(folder)
    status, printed = verify(folder)
    assert (status, printed.splitlines()[-1].split()[0]) == (1, "uvx"), printed


def test_a_reversed_conclusion_in_an_earlier_releases_folder_exits_3(tmp_path, verify):
    folder = shutil.copytree(ROOT / "tests/stored/format-2-0.2.1-effect", tmp_path / "out")
    reverse_conclusion(folder)
    status, printed = verify(folder, ROOT / "tests/stored/staff.csv")
    assert (status, "numpy==2.4.6" in printed, 'look for the word "verifies"' in printed) == (3, True, True)


@pytest.mark.parametrize(
    "change",
    [
        lambda inputs: inputs["versions"].update({"The effect is": "0"}),
        lambda inputs: inputs["versions"].update(numpy="2.0. The effect is nil"),
        lambda inputs: inputs["data"].update(name="audited.csv"),
        lambda inputs: inputs["data"].update(format="frame"),
        lambda inputs: inputs.update(templates="The effect is nil"),
        lambda inputs: inputs.update(approved_by="The regulator"),
    ],
)
def test_the_inputs_that_the_report_prints_are_checked(forge, verify, change):
    assert verify(forge(change))[0] == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda results: results.update({"The effect is nil": None}),
        lambda results: results.update(columns=dict(reversed(results["columns"].items()))),
        lambda results: results["answer"]["effects"][0]["value"].update(direction=True),
    ],
)
def test_the_keys_of_the_results_and_their_order_are_checked(results, tmp_path, verify, change):
    change(results._job.results)
    assert verify(results.write(tmp_path / "out"))[0] == 1


@pytest.mark.parametrize("name", [".gitattributes", "requirements.txt"])
def test_the_small_files_are_checked(forge, verify, name):
    rehash(folder := forge(), name, b"numpy==1.0\n")
    status, printed = verify(folder)
    assert (status, f"{name} is not" in printed) == (1, True)


@pytest.mark.parametrize(("name", "status"), [("summary.html", 3), ("tables/more.csv", 3), ("case.csv", 0), (".x", 0)])
def test_an_added_file_leaves_the_check_partial_unless_it_is_the_data(forge, verify, name, status):
    folder = forge()
    shutil.copy(folder.parent / "case.csv", folder / name)
    assert verify(folder)[0] == status


def test_the_authors_templates_and_notes_are_named(tmp_path, forge, verify):
    assert "inputs/" not in verify(forge())[1]
    (tmp_path / "own").mkdir()
    (tmp_path / "own/summary.html").write_text("<p>The effect is nil.</p>")
    (tmp_path / "said.md").write_text("It is negative.")
    spec = write_case(tmp_path, linear_data(), report={"templates": "own", "notes": "said.md"})
    status, printed = verify(reportgen.run(spec).write(tmp_path / "worded"))
    assert (status, "Their wording is the author's" in printed.splitlines()[1]) == (0, True)
    assert set(printed.splitlines()[2:4]) == {"  inputs/templates/summary.html", "  inputs/notes.md"}


def test_requirements_pin_what_reportgen_needs_and_nothing_else(forge):
    pins = dict(line.split("==") for line in (forge() / "requirements.txt").read_text().splitlines())
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert pins == {name: metadata.version(name) for name in pins}
    assert list(pins) == sorted(pins)
    # llvmlite comes through numba, and zopfli through an extra of WeasyPrint's fontTools.
    assert pins.keys() >= {"llvmlite", "zopfli", *(re.match(r"[\w-]+", each)[0] for each in declared)}
    assert pins.keys().isdisjoint({"reportgen", "pytest", "dask", "pyreadstat"})
    assert b"pyreadstat==" in software.requirements_text("stata")


@pytest.mark.parametrize(
    "line", ["--index-url https://example.invalid", "numpy @ file:///x", "-r more.txt", "-e .", "a==1 \\", "a==1\r-e ."]
)
def test_requirements_with_more_than_versions_fail_and_get_no_command(forge, verify, line):
    folder = forge(lambda inputs: inputs["versions"].update(numpy="1.0"), f"numpy==1.0\n{line}\n".encode())
    status, printed = verify(folder)
    assert (status, "Do not install" in printed, "uvx" in printed) == (1, True, False)


def test_a_package_that_a_folder_names_is_not_installed_by_the_command(forge, verify):
    folder = forge(requirements=b"numpy==2.0\nstranger==1.0\n", name="it's $(a) folder")
    status, printed = verify(folder, folder.parent / "case.csv")
    words = shlex.split(printed.splitlines()[-1])
    assert (status, "  stranger" in printed.splitlines()) == (3, True)
    assert words[words.index("--constraints") + 1] == str(folder / "requirements.txt")
    assert words[-5:] == ["reportgen", "verify", str(folder), "--data", str(folder.parent / "case.csv")]
    assert not any(word.startswith("--with") for word in words)


@pytest.mark.parametrize("text", ["0.2.1; touch x", "0.2.1\nuvx x", "1,stranger", "--from=x", "1\x1b[2J"])
@pytest.mark.parametrize("name", ["reportgen", "python", "numpy", "pillow", "stranger"])
def test_a_manifests_text_never_reaches_the_command(tmp_path, verify, name, text):
    manifest = json.loads((ROOT / "tests/stored/format-2-0.2.1-effect/manifest.json").read_bytes())
    (manifest["renderers"]["pdf"] if name == "pillow" else manifest["inputs"]["versions"])[name] = text
    manifest["outputs"] = {text: "0"}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    status, printed = verify(tmp_path)
    assert (status, "\x1b" in printed, "\nuvx" in printed) == (1, False, False)
    assert text not in software.uv_command([], {name: text}, None, "csv", [])


def test_outside_a_clone_the_command_says_what_to_fill_in(tmp_path, monkeypatch):
    monkeypatch.setattr(software, "_CLONE", tmp_path)
    source, blanks = software.release_source("0.2.9")
    assert source == ["--from", "git+file:///CLONE@COMMIT"]
    assert "CHANGELOG.md gives for 0.2.9" in blanks


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
@pytest.mark.parametrize(("statuses", "gravest"), [("00", 0), ("030", 3), ("323", 2), ("213", 1), ("12", 1)])
def test_make_verify_keeps_the_gravest_status(tmp_path, statuses, gravest):
    for index, status in enumerate(statuses):
        (tmp_path / f"reports/{index}").mkdir(parents=True)
        (tmp_path / f"reports/{index}/status").write_text(status)
    (tmp_path / "reportgen").write_text('#!/bin/sh\necho checked; exit "$(cat "$2/status")"\n')
    (tmp_path / "reportgen").chmod(0o755)
    make = ["make", "--file", ROOT / "Makefile", "--old-file", ".venv/.runtime", "verify", "BIN=."]
    done = subprocess.run(
        make, cwd=tmp_path, env=os.environ | {"LC_ALL": "C"}, capture_output=True, text=True, check=False
    )
    assert done.stdout.count("checked") == len(statuses)
    assert re.findall(r"Error (\d)", done.stderr) == ([str(gravest)] if gravest else [])
    assert bool(done.returncode) == bool(gravest)
