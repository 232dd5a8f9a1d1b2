import errno
import getpass
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import command, contents, invoke, linear_data, write_case

from reportgen.audit import folder as folders
from reportgen.audit.manifest import with_manifests
from reportgen.errors import OutputError

OLD = with_manifests(
    {"report.html": b"old", "figures/old.svg": b"old"},
    {},
    {"private/observations.csv": b"old"},
    {"data_path": None},
    {},
)
NEW = with_manifests({"report.html": b"new", "tables/new.csv": b"new"}, {}, {}, {"data_path": None}, {})


@pytest.fixture
def out(tmp_path):
    folders.replace_folder(tmp_path / "out", OLD)
    return tmp_path / "out"


@pytest.mark.parametrize("in_one_step", [True, False])
def test_a_new_report_replaces_the_old_whole(out, monkeypatch, in_one_step):
    if not in_one_step:
        monkeypatch.setattr(folders, "_exchange", lambda first, second: False)
    (out / ".DS_Store").write_bytes(b"view")
    folders.replace_folder(out, NEW)
    assert contents(out, private=True) == {**NEW, ".DS_Store": b"view"}
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize(
    "name", ["mine.txt", "figures/mine.svg", "private/mine.csv", "report.html", "private/observations.csv"]
)
def test_a_file_that_the_user_added_or_edited_stops_the_run(out, name):
    (out / name).write_bytes(b"mine")
    with pytest.raises(OutputError, match=name):
        folders.replace_folder(out, NEW)
    assert contents(out, private=True) == {**OLD, name: b"mine"}


def test_a_full_disk_leaves_the_old_report(out, monkeypatch):
    write = Path.write_bytes

    def fill_up(path, content):
        if path.name == "new.csv":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(path, content)

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(OutputError, match="No space"):
        folders.replace_folder(out, NEW)
    assert contents(out.parent, private=True) == {f"out/{name}": content for name, content in OLD.items()}


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_kill_at_any_step_leaves_a_whole_report(out):
    seen = []
    for step in range(1, 200):
        if (child := os.fork()) == 0:
            countdown = iter(range(step, -1, -1))
            sys.addaudithook(lambda *event, countdown=countdown: next(countdown) or os._exit(9))
            folders.replace_folder(out, NEW)
            os._exit(0)
        killed = os.waitpid(child, 0)[1]
        seen.append([OLD, NEW].index(contents(out, private=True)))
        folders.replace_folder(out, OLD)
        assert list(out.parent.iterdir()) == [out]
        if not killed:
            break
    assert (seen[0], seen[-2], killed) == (0, 1, 0)


def test_two_runs_give_the_same_bytes_whatever_the_surroundings(tmp_path):
    spec = write_case(tmp_path / "a", linear_data(6000), resampling={}, report={"formats": ["html", "pdf"]})
    (tmp_path / "b").mkdir()
    (tmp_path / "b/matplotlibrc").write_text("font.size: 20\nlines.linestyle: dotted\n")
    command("run", spec.name, "--out", "out", cwd=spec.parent, env={"PYTHONHASHSEED": "1", "TZ": "UTC"})
    elsewhere = {"PYTHONHASHSEED": "2", "TZ": "Asia/Tokyo", "LC_ALL": "C", "LANG": "de_DE.UTF-8", "PYTHONUTF8": "0"}
    one_core = (lambda: os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})) if sys.platform == "linux" else None
    command("run", spec, "--out", "deep/er", cwd=tmp_path / "b", env=elsewhere, preexec_fn=one_core)
    first = contents(tmp_path / "a/out")
    assert "report.pdf" in first
    assert first == contents(tmp_path / "b/deep/er")
    for name, content in first.items():
        assert str(tmp_path).encode() not in content, name
        assert f"/{getpass.getuser()}/".encode() not in content, name


def test_the_stored_spec_gives_the_same_report_again(tmp_path):
    (tmp_path / "notes.md").write_text("My view.")
    (tmp_path / "logo.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    invoke(
        "run",
        write_case(tmp_path, linear_data(), report={"notes": "notes.md", "logo": "logo.svg"}),
        "--out",
        tmp_path / "a",
    )
    assert invoke("run", tmp_path / "a/spec.yaml", "--out", tmp_path / "b").returncode == 0
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_private_ignores_itself_in_git(example, tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    git = [
        "git",
        "--git-dir",
        tmp_path / ".git",
        "--work-tree",
        example("crime"),
        "ls-files",
        "-o",
        "--exclude-standard",
    ]
    assert set(subprocess.check_output(git, text=True, cwd=example("crime")).split()) == set(contents(example("crime")))


@pytest.mark.parametrize("name", ["._report.html", "~$report.docx", ".~lock.report.docx#", "private/._mine"])
def test_a_desktops_own_file_neither_stops_a_run_nor_is_lost(out, name):
    (out / name).write_bytes(b"theirs")
    folders.replace_folder(out, NEW)
    assert contents(out, private=True) == {**NEW, name: b"theirs"}


def test_a_users_empty_folder_stays_and_ours_goes(out):
    (out / "drafts/old").mkdir(parents=True)
    folders.replace_folder(out, NEW)
    assert (out / "drafts/old").is_dir()
    assert not (out / "figures").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="a folder in use cannot be renamed")
@pytest.mark.parametrize("in_one_step", [True, False])
@pytest.mark.parametrize(("inside", "given"), [(".", "."), ("private", "..")])
def test_the_working_directory_survives_as_the_output_folder(out, monkeypatch, in_one_step, inside, given):
    if not in_one_step:
        monkeypatch.setattr(folders, "_exchange", lambda first, second: False)
    monkeypatch.chdir(out / inside)
    folders.replace_folder(Path(given), NEW)
    assert Path.cwd() == out / inside
    assert contents(Path(given), private=True) == NEW
    assert list(out.parent.iterdir()) == [out]
