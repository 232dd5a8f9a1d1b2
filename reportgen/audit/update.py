"""Updates the public files of an output folder in place, which is quick however large its private files are."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from reportgen.audit.compare import Json
from reportgen.audit.folder import check_replaceable
from reportgen.audit.manifest import MANIFEST, Files, hashes, listed_files, read_json, sha256
from reportgen.results.analysis import to_json


def update_folder(folder: Path, files: Files, record: Json | None = None) -> None:
    """Replace those of these files that differ, each atomically, and keep the manifest's hashes in step.

    With a `record` (the manifest's new entries), the files are the whole report, and any others are removed.
    """
    manifest, listed = read_json(folder / MANIFEST, ["outputs"]), listed_files(folder / MANIFEST)
    outputs = hashes(files) if record else dict(sorted((listed | hashes(files)).items()))
    changed = [name for name in outputs | listed if outputs.get(name) != listed.get(name)]
    if any((folder / name).exists() and sha256((folder / name).read_bytes()) != listed.get(name) for name in changed):
        check_replaceable(folder)  # raises the error that names the user's files
    new = {name: files[name] for name in changed if name in outputs}
    new[MANIFEST] = to_json(manifest | (record or {}) | {"outputs": outputs})
    with TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.resolve().parent) as staging, _uninterrupted():
        for number, content in enumerate(new.values()):  # all first, so that a full disk changes nothing
            Path(staging, str(number)).write_bytes(content)
        for number, name in enumerate(new):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            Path(staging, str(number)).replace(folder / name)
        for name in listed.keys() - outputs.keys():
            (folder / name).unlink(missing_ok=True)
            with suppress(OSError):  # at the first folder that still holds something
                for parent in Path(name).parents[:-1]:
                    (folder / parent).rmdir()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Put off any Ctrl-C until the block has ended."""
    pressed = []
    before = signal.signal(signal.SIGINT, lambda *_: pressed.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
    if pressed:
        raise KeyboardInterrupt
