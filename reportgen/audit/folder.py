"""Replaces an output folder atomically, so that it always holds one whole report and no user's file is lost."""

import ctypes
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path

from reportgen.audit.manifest import MANIFEST, PRIVATE_MANIFEST, Files, listed_files, listed_groups, sha256
from reportgen.errors import OutputError

# File managers and office programs leave these beside what they show. They are carried into the new folder.
_DESKTOP_FILES = (".DS_Store", "Thumbs.db", "desktop.ini", ".directory", "._*", "~$*", ".~lock.*#")
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2  # Linux's constants. On macOS, RENAME_SWAP is 2 as well


def files_in(folder: Path) -> list[str]:
    """Return the sorted relative paths of all files under a folder, except desktop files such as .DS_Store."""
    found = (path for path in folder.rglob("*") if not _is_folder(path) and not _is_desktop_file(path))
    return sorted(path.relative_to(folder).as_posix() for path in found)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _is_desktop_file(path: Path) -> bool:
    return any(fnmatchcase(path.name, pattern) for pattern in _DESKTOP_FILES) and path.is_file()


def check_replaceable(folder: Path) -> None:
    """Raise an OutputError if the folder holds any file that reportgen did not write, or that was edited since."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise OutputError(f"{folder} is a file. Give --out a folder.")
    if (folder / MANIFEST).is_file():
        manifests, listed = set(), dict[str, str]()
        for prefix in ("", *(f"{slug}/" for slug in (listed_groups(folder) or {}).values())):
            for each in (prefix + name for name in (MANIFEST, PRIVATE_MANIFEST) if (folder / prefix / name).is_file()):
                manifests.add(each)
                listed |= {prefix + name: digest for name, digest in listed_files(folder / each).items()}
        names = [name for name in files_in(folder) if name not in manifests]
    else:  # no need to walk what may be a home directory
        listed, names = {}, sorted(path.name for path in folder.iterdir() if not _is_desktop_file(path))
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
    with replacing(folder) as new:
        write_files(new, files)


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield a new folder beside the target, and swap it into the target's place once the block has filled it."""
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
                new.mkdir()
                yield new
                check_replaceable(folder)  # again, since many groups take a while
                if target.exists():
                    shutil.copymode(target, new)
                    _carry_over(target, new)
                in_use = _holds_working_directory(target)
                _swap(new, target, old)
                if in_use:
                    _move_back_in(old if old.exists() else new, target, new if old.exists() else old)
            finally:
                _remove(new, *([old] if target.exists() else []))
    except OSError as error:
        raise OutputError(
            f"Cannot write the report to {folder} ({error.strerror}). Any earlier report is untouched. "
            "Close any of its files that are open, check the space and permissions there, or choose another --out."
        ) from None


def _remove(*folders: Path) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def write_files(new: Path, files: Files) -> None:
    """Write an output folder's files into a folder that nobody reads yet."""
    new.mkdir(exist_ok=True)
    (new / "private").mkdir(mode=0o700)
    # private/.gitignore sorts before its neighbours, so that a kill leaves no rows where git would take them.
    for name in sorted(files):
        (new / name).parent.mkdir(parents=True, exist_ok=True)
        (new / name).write_bytes(files[name])


def _carry_over(target: Path, new: Path) -> None:
    """Copy the old folder's desktop files, and its folders that hold nothing else, into the new one."""
    ours = {parent for name in files_in(target) for parent in (target / name).parents}
    for path in sorted(target.rglob("*")):
        copy = new / path.relative_to(target)
        if _is_folder(path) and path not in ours:
            copy.mkdir(parents=True, exist_ok=True)
        elif _is_desktop_file(path) and copy.parent.exists():
            shutil.copy2(path, copy, follow_symlinks=False)


def _holds_working_directory(folder: Path) -> bool:
    try:
        return Path.cwd().is_relative_to(folder)
    except FileNotFoundError:
        return False


def _move_back_in(original: Path, target: Path, spare: Path) -> None:
    """Refill the original folder with the new report and swap it back, so that a shell inside it stays there.

    A shell's working directory follows the inode, not the path.
    """
    with suppress(OSError):  # the new report is in place already
        for path in sorted(original.rglob("*"), reverse=True):
            if not _is_folder(path):
                path.unlink()
            elif not (target / path.relative_to(original)).is_dir():
                path.rmdir()
        shutil.copytree(target, original, symlinks=True, dirs_exist_ok=True)
        _swap(original, target, spare)


def _swap(new: Path, target: Path, old: Path) -> None:
    """Put the folder `new` in the place of `target`. What was there ends up at `new`, or else at `old`."""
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
    """Swap two folders atomically if the system and the file system can, and return whether they were swapped."""
    if sys.platform == "win32":
        return False
    libc, paths = ctypes.CDLL(None), (os.fsencode(first), os.fsencode(second))
    if hasattr(libc, "renameat2"):
        return bool(libc.renameat2(_AT_FDCWD, paths[0], _AT_FDCWD, paths[1], _RENAME_EXCHANGE) == 0)
    return hasattr(libc, "renamex_np") and bool(libc.renamex_np(*paths, _RENAME_EXCHANGE) == 0)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Hold an exclusive lock on a folder where the system has locks, so that two runs into it take turns."""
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
