"""Replacing an output folder, so that it is always one whole report and nothing of the user's is lost."""

import ctypes
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from reportgen.audit.manifest import MANIFEST, PRIVATE_MANIFEST, Files, listed_files, sha256
from reportgen.errors import OutputError

# A file manager leaves these in any folder that it shows. They are carried into the new folder.
_DESKTOP_FILES = {".DS_Store", "Thumbs.db", "desktop.ini"}


def files_in(folder: Path) -> list[str]:
    found = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in found if path.name not in _DESKTOP_FILES)


def check_replaceable(folder: Path) -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise OutputError(f"{folder} is a file. Give --out a folder.")
    if (folder / MANIFEST).is_file():
        manifests = [name for name in (MANIFEST, PRIVATE_MANIFEST) if (folder / name).is_file()]
        listed = {name: digest for each in manifests for name, digest in listed_files(folder / each).items()}
        names = [name for name in files_in(folder) if name not in manifests]
    else:  # no need to walk what may be a home directory
        listed, names = {}, sorted(path.name for path in folder.iterdir() if path.name not in _DESKTOP_FILES)
    problems = [
        f"{name} ({'edited since the last run' if name in listed else 'not written by reportgen'})"
        for name in names
        if name not in listed or (folder / name).is_symlink() or sha256((folder / name).read_bytes()) != listed[name]
    ]
    if problems:
        more = f", and {len(problems) - 8} more" if len(problems) > 8 else ""
        raise OutputError(
            f"{folder} holds files that a new report would destroy: {', '.join(problems[:8])}{more}. "
            "Move them elsewhere, or choose another folder with --out."
        )


def replace_folder(folder: Path, files: Files) -> None:
    target = folder.resolve()
    new, old = (target.with_name(f".{target.name}.reportgen-{state}") for state in ("new", "old"))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with _locked(target.parent):
            if old.exists() and not target.exists():  # an earlier run was killed between its two renames
                old.rename(target)
            check_replaceable(folder)
            try:
                _remove(new, old)
                _build(new, files, target)
                _swap(new, target, old)
            finally:
                _remove(new, *([old] if target.exists() else []))
    except OSError as error:
        raise OutputError(
            f"Cannot write the report to {folder} ({error.strerror}). Any earlier report is untouched. "
            "Check the space and permissions there, or choose another folder with --out."
        ) from None


def _remove(*folders: Path) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def _build(new: Path, files: Files, target: Path) -> None:
    new.mkdir()
    (new / "private").mkdir(mode=0o700)
    # private/.gitignore sorts before its neighbours, so that a kill leaves no rows where git would take them.
    for name in sorted(files):
        (new / name).parent.mkdir(parents=True, exist_ok=True)
        (new / name).write_bytes(files[name])
    if target.exists():
        shutil.copymode(target, new)
        for path in target.rglob("*"):
            if path.name in _DESKTOP_FILES and (copy := new / path.relative_to(target)).parent.exists():
                shutil.copy2(path, copy)


def _swap(new: Path, target: Path, old: Path) -> None:
    if not target.exists():
        new.rename(target)
    elif not _exchange(new, target):
        target.rename(old)
        try:
            new.rename(target)
        except BaseException:
            old.rename(target)
            raise


def _exchange(first: Path, second: Path) -> bool:
    """Swaps two folders in one step, where the system and the file system can."""
    if sys.platform == "win32":
        return False
    libc, paths, here, swap = ctypes.CDLL(None), (os.fsencode(first), os.fsencode(second)), -100, 2
    if hasattr(libc, "renameat2"):
        return bool(libc.renameat2(here, paths[0], here, paths[1], swap) == 0)
    return hasattr(libc, "renamex_np") and bool(libc.renamex_np(*paths, swap) == 0)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Two runs into one folder take turns."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network file systems have no locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
