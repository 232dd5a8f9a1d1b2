"""Finds the files that a spec names beside its data: the holdout's, and the forecast's."""

from pathlib import Path

from reportgen.data.readers import Source
from reportgen.data.readers.hashing import content_hash
from reportgen.spec.models import Spec


def find_second_files(spec: Spec, source: Source) -> dict[str, Path]:
    """Return the path of each such file, by its section of the spec. Raise if one does not exist."""
    found = {}
    for section, given in spec.second_files.items():
        path = spec.origin.resolve(str(given.path))
        # An output folder's spec has only the file's bare name, and its hash.
        beside_data = source.parent / path.name if given.sha256 and isinstance(source, Path) else None
        if not (existing := [each for each in (path, beside_data) if each and each.exists()]):
            way_out = "Put it beside the data file." if beside_data else "The path is relative to the spec; correct it."
            raise spec.origin.error((section, "path"), f"there is no file {path}. {way_out}")
        found[section] = existing[0]
    return found


def checked_hash(spec: Spec, section: str, path: Path) -> str:
    """Return the SHA-256 of such a file, and raise if the spec gives another."""
    if spec.second_files[section].sha256 not in (None, sha256 := content_hash(path)):
        what = "holdout" if section == "holdout" else f"{section} file"
        problem = f"This is not the {what} that the spec was written for: its SHA-256 is {sha256}."
        raise spec.origin.error((section, "sha256"), f"{problem} Use the original file, or put this hash in the spec.")
    return sha256
