"""`reportgen run --watch`, as a process of its own that an author's edits drive."""

import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest
from PIL import Image
from support import contents, invoke, linear_data, write_case

from reportgen.commands import watch

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")


def wait_for(file, text, seconds=90):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(FileNotFoundError):
            if text in file.read_text(encoding="utf-8"):
                return
        time.sleep(0.02)
    pytest.fail(f"{text!r} did not appear in {file}")


def save(file, text):
    """Save a file as many editors do: under another name, which is then renamed."""
    (draft := file.with_name(".draft")).write_text(text, encoding="utf-8")
    draft.replace(file)


@contextmanager
def watching(spec):
    log = spec.with_name("log")
    with log.open("w") as stream:
        process = subprocess.Popen(
            [sys.executable, "-m", "reportgen", "run", spec, "--watch", "--out", spec.with_name("out")],
            stdout=stream,
            stderr=stream,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
        )
        try:
            wait_for(log, "Watching for changes")
            yield log
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()
    assert "Traceback" not in log.read_text(encoding="utf-8")


def test_each_kind_of_edit_gives_a_new_report_and_an_error_leaves_the_last(tmp_path):
    text, page, out = tmp_path / "report.md", tmp_path / "out/report.html", tmp_path / "out"
    save(text, "First words on {{ rows.used }} cases.")
    save(tmp_path / "house.yaml", "report: {client: Acme}")
    (tmp_path / "own").mkdir()
    report = {"body": "report.md", "templates": "own", "formats": ["html", "pdf"]}
    spec = write_case(tmp_path, linear_data(), predictors=["x1"], extends="house.yaml", report=report)
    with watching(spec) as log:
        private = (out / "private/manifest.json").stat()
        save(text, "Second words. ![A map](map.png)")
        wait_for(log, "map.png is not there")
        assert "First words on 60 cases" in page.read_text(encoding="utf-8")
        Image.new("RGB", (9, 9)).save(tmp_path / "map.png")
        wait_for(page, "Second words")
        save(tmp_path / "house.yaml", "report: {client: [}")
        wait_for(log, "not valid YAML")
        save(tmp_path / "house.yaml", "report: {client: Zenith}")
        wait_for(page, "For Zenith")
        save(tmp_path / "own/custom.css", "h1 { color: teal }")
        wait_for(page, "color: teal")
        assert (out / "private/manifest.json").stat().st_mtime_ns == private.st_mtime_ns  # the analysis was kept

        save(tmp_path / "case.csv", linear_data(47).to_csv(index=False))
        wait_for(out / "results.json", '"used": 47')
        save(text, "Last words on {{ rows.used }} cases.")
        wait_for(page, "Last words on 47 cases")
    # Ctrl-C came before the PDF was ready, and the folder is still the one that a plain run gives.
    assert invoke("run", spec, "--out", tmp_path / "plain").returncode == 0
    assert contents(out, private=True) == contents(tmp_path / "plain", private=True)


def test_a_file_that_the_user_edited_is_not_overwritten(tmp_path):
    save(text := tmp_path / "report.md", "First words.")
    with watching(write_case(tmp_path, linear_data(), predictors=["x1"], report={"body": "report.md"})) as log:
        (tmp_path / "out/report.html").write_text("Mine")
        save(text, "Second words.")
        wait_for(log, "report.html (edited since the last run)")
    assert (tmp_path / "out/report.html").read_text() == "Mine"


@pytest.mark.parametrize("before_update", [False, True], ids=["after the HTML", "before the rest"])
def test_ctrl_c_between_the_two_updates_of_a_folder_still_finishes_it(tmp_path, monkeypatch, before_update):
    save(text := tmp_path / "report.md", "First words.")
    report = {"body": "report.md", "formats": ["html", "pdf"]}
    spec, out = write_case(tmp_path, linear_data(), predictors=["x1"], report=report), tmp_path / "out"
    update_folder = watch.update_folder

    def interrupted(folder, files, record=None):
        if not record:
            update_folder(folder, files)
        if bool(record) == before_update:
            monkeypatch.undo()
            raise KeyboardInterrupt

    monkeypatch.setattr(watch, "update_folder", interrupted)
    monkeypatch.setattr(watch, "render_summary", lambda *_: save(text, "Last words."))
    with ThreadPoolExecutor(1) as worker:
        assert watch.Watcher(spec, out, worker).watch() == 130
    assert "Last words." in (out / "report.html").read_text(encoding="utf-8")
    assert invoke("verify", out).returncode == 0


def test_every_group_takes_an_edit(tmp_path):
    save(text := tmp_path / "report.md", "First words.")
    data = linear_data().assign(site=["n", "s"] * 30)
    with watching(write_case(tmp_path, data, predictors=["x1"], for_each="site", report={"body": "report.md"})):
        save(text, "Words on site {{ group }}.")
        wait_for(tmp_path / "out/s/report.html", "Words on site s.")
    assert invoke("verify", tmp_path / "out").returncode == 0
