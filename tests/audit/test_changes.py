"""What `reportgen diff` says in words, and the note that it writes for a client."""

import re
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader
from support import ROOT, invoke, visible_text, write_case

STORED = sorted((ROOT / "tests/stored").glob("format-*"))
KEYS = {"goal": "effect", "focus": "arm", "predictors": ["arm", "spline(age)"], "strategy": "none"}
REPORT = {"style": {"accent": "#7a0026", "footer": "For the board"}}


def trial(effects=(5, 5)):
    """Return two arms that share their ages and noise, so that the effect at each site is exactly as given."""
    random = np.random.default_rng(1)
    half = pd.DataFrame({"age": random.uniform(20, 70, 60), "y": random.normal(50, 3, 60), "site": ["N", "S"] * 30})
    return pd.concat([half.assign(arm="a"), half.assign(arm="b", y=half.y + np.tile(effects, 30))], ignore_index=True)


def folder(path, frame, **keys):
    spec = write_case(path, frame, **(KEYS | {"report": REPORT} | keys))
    assert invoke("run", spec, "--out", path / "out").returncode == 0
    return path / "out"


def paragraphs(done):
    return {part.split("\n")[0]: part for part in done.stdout.split("\n\n")}


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return folder(tmp_path_factory.mktemp("old"), trial())


@pytest.fixture(scope="module")
def corrected(tmp_path_factory):
    return folder(tmp_path_factory.mktemp("corrected"), trial((0.2, 0.2)))


def test_a_correction_opens_with_each_reports_own_sentence(old, corrected):
    done = invoke("diff", old, corrected)
    before, now = re.match(r"The answer:\n  Before: +(.*)\n  Now: +(.*)\n", done.stdout).groups()
    assert (done.returncode, "5.0" in before, "0.2" in now) == (1, True, True)
    for sentence, out in ((before, old), (now, corrected)):
        assert sentence in visible_text((out / "report.html").read_text(encoding="utf-8"))
    assert "was clearly higher, and is now unclear" in done.stdout
    assert "Values have changed in y." in done.stdout
    assert "The spec:" not in done.stdout
    assert not re.search(r"\d\.\d{5}", done.stdout)
    assert re.search(r"arm\[b\].estimate: 5 -> 0.2\n", invoke("diff", old, corrected, "--exact").stdout)


def test_the_spec_has_what_the_author_wrote_and_not_what_followed(old, tmp_path):
    rule = {"column": "age", "above": 60, "reason": "Retired"}
    new = folder(tmp_path, trial(), data={"exclude": [rule]}, cluster="site", confidence=0.9)
    said = paragraphs(invoke("diff", old, new))
    assert len(said["The spec:"].splitlines()) == 4  # the knots and the kind of standard error follow from these three
    assert re.search(
        r"Now left out: .*60 \(Retired\).*“cluster” is now “site”.*0.95, and is now 0.9", said["The spec:"], re.S
    )
    assert f"used fell from 120 to {(trial().age <= 60).sum()}" in said["The data:"]


@pytest.mark.parametrize("suffix", ["html", "pdf", "docx"])
def test_the_note_has_both_answers_in_the_newer_style(old, corrected, tmp_path, suffix):
    if suffix == "docx" and not shutil.which("pandoc"):
        pytest.skip("needs pandoc")
    notes = [tmp_path / f"{name}.{suffix}" for name in "ab"]
    assert [invoke("diff", old, corrected, "--out", note).returncode for note in notes] == [1, 1]
    assert notes[0].read_bytes() == notes[1].read_bytes()
    if suffix == "docx":
        with zipfile.ZipFile(notes[0]) as word:
            text = visible_text((word.read("word/document.xml") + word.read("word/footer-default.xml")).decode())
    else:
        text = (
            PdfReader(notes[0]).pages[0].extract_text()
            if suffix == "pdf"
            else visible_text(notes[0].read_text("utf-8"))
        )
    assert re.search(r"Before.*5\.0.*0\.2.*For the board", text, re.DOTALL)


@pytest.mark.parametrize("name", ["note.txt", "OLD/note.html", "OLD/report.html"])
def test_the_note_needs_a_known_format_and_a_place_outside_the_reports(old, corrected, tmp_path, name):
    assert invoke("diff", old, corrected, "--out", tmp_path / name.replace("OLD", str(old))).returncode == 2
    assert invoke("diff", old, old).returncode == 0
    assert not (old / "note.html").exists()


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_a_folder_of_an_earlier_format_gets_its_answer_in_words(old, stored, tmp_path):
    done = invoke("diff", old, stored, "--out", tmp_path / "note.html")
    assert done.returncode == 1, done.stderr
    assert re.search(r"Now: +\w+( \S+){8}", done.stdout)
    assert "See the report of that release" not in done.stdout


def test_the_analysis_that_changed_is_named(tmp_path):
    analyses = {name: {"data": {"only": {"site": name[0]}}} for name in ("North", "South")}
    first, second = (folder(tmp_path / str(south), trial((5, south)), analyses=analyses) for south in (5, 9))
    said = paragraphs(invoke("diff", first, second))
    assert "Unchanged:" in said["The answer (North):"]
    assert re.search(r"Before:.*5\.0.*\n.*Now:.*9\.0", said["The answer (South):"])
    assert [heading for heading in said if "North" in heading] == ["The answer (North):"]


def test_the_group_that_changed_is_named(tmp_path):
    first = folder(tmp_path / "a", trial(), for_each="site")
    second = folder(tmp_path / "b", pd.concat([trial((5, 9)), trial()[::2].assign(site="W")]), for_each="site")
    done = invoke("diff", first, second, "--out", tmp_path / "note.html")
    said = paragraphs(done)
    assert (done.returncode, "Unchanged:" in said["The answer (N):"]) == (1, True)
    assert re.search(r"Before:.*5\.0.*\n.*Now:.*9\.0", said["The answer (S):"])
    assert "Only the newer folder" in said["The spec (W):"]
    assert done.stdout.count("The data file") == 1
    assert invoke("diff", first, first).returncode == 0
