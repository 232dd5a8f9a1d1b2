"""What a slow command says off a terminal. The clock is the test's own."""

import sys
import threading
from functools import partial

import yaml
from support import linear_data

from reportgen import cli, pipeline, progress
from reportgen.commands import run
from reportgen.progress import announce, commentary, track


class Clock:
    """Stands still for the watching thread, so that only the test's own calls can speak."""

    now = 0.0

    def __call__(self):
        return self.now if threading.current_thread() is threading.main_thread() else 0.0


def at(seconds, clock, current):
    clock.now = seconds
    current.speak_if_due()


def test_a_line_every_ten_seconds_names_the_stage_or_the_outermost_loop(capsys):
    with commentary("a.yaml", clock := Clock()) as current:
        announce("Choosing the terms")
        for seconds in (1, 9.9, 10, 19):
            at(seconds, clock, current)
        for piece in track(range(4), "Resampling"):
            for _ in track(range(2), "Fitting"):
                at(21 + 5 * piece, clock, current)
        at(45, clock, current)
    assert capsys.readouterr() == (
        "",
        "a.yaml: 10 s so far. Choosing the terms.\n"
        "a.yaml: 21 s so far. Resampling, 0% done.\n"
        "a.yaml: 31 s so far. Resampling, 50% done.\n"
        "a.yaml: 45 s so far. Choosing the terms.\n",
    )


def test_on_a_terminal_a_loop_is_left_to_its_bar(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with commentary("a.yaml", clock := Clock()) as current:
        for _ in track(range(2), "Resampling"):
            at(20, clock, current)
        at(21, clock, current)
    assert capsys.readouterr().err.strip() == "a.yaml: 21 s so far. Reading."


def test_the_command_speaks_during_one_long_step_and_its_folder_is_the_same(tmp_path, capsys, monkeypatch):
    linear_data().to_csv(tmp_path / "data.csv", index=False)
    spec = {"data": {"path": "data.csv"}, "response": "y", "predictors": "all", "goal": "prediction"}
    (path := tmp_path / "slow.yaml").write_text(yaml.safe_dump({**spec, "resampling": {"bootstrap": 0}}))
    now, checked, select, speak = [0.0], threading.Event(), pipeline.select, progress.Commentary.speak_if_due

    def speak_and_tell(self):
        is_late = now[0] > 0
        speak(self)
        if is_late:
            checked.set()

    def slow_select(context):
        now[0] = 12.0
        checked.wait(60)
        return select(context)

    def files_of_run(name):
        assert cli.main(["run", str(path), "--out", str(tmp_path / name), "--format", "html"]) == 0
        return {file.name: file.read_bytes() for file in (tmp_path / name).glob("*.*")}

    monkeypatch.setattr(run, "commentary", partial(commentary, clock=lambda: now[0]))
    quiet = files_of_run("quiet")
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(progress.Commentary, "speak_if_due", speak_and_tell)
    monkeypatch.setattr(pipeline, "select", slow_select)
    assert files_of_run("slow") == quiet
    assert capsys.readouterr().err == f"{path}: 12 s so far. Choosing the terms.\n"
