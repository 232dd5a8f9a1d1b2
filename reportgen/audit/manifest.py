"""Writes and reads manifest.json, which holds the hashes of a run's inputs and outputs."""

import hashlib
import json
import platform
import re
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from reportgen.audit.software import LIBRARIES, dependencies
from reportgen.errors import OutputError
from reportgen.results.analysis import FORMAT, to_json
from reportgen.version import VERSION

MANIFEST = "manifest.json"
# This lists the files of private/ and the data's path. It is separate because that path differs between folders.
PRIVATE_MANIFEST = "private/manifest.json"
GIT_ATTRIBUTES = ".gitattributes"
ANALYSES = "analyses"  # the folder that holds a folder for each further analysis

_SLUG = re.compile("[a-z0-9-]+")
_FORMATS = range(1, FORMAT + 1)

Files = Mapping[str, bytes]  # by path inside the output folder, with forward slashes


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def hashes(files: Files) -> dict[str, str]:
    return {name: sha256(files[name]) for name in sorted(files)}


def fingerprint(value: Any) -> str:
    """Return the SHA-256 of a JSON value in canonical form. The run id is the fingerprint of the inputs."""
    return sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode())


def versions() -> dict[str, str]:
    """Return the versions of reportgen, Python and the main libraries, which the manifest and the report list."""
    libraries = {name: str(dependencies()[name]) for name in LIBRARIES}
    return {"reportgen": VERSION, "python": platform.python_version(), **libraries}


def with_manifests(
    files: Files,
    inputs: Mapping[str, Any],
    private: Files,
    paths: Mapping[str, str | None],
    renderers: Mapping[str, Any] | None = None,
    groups: Mapping[str, str] | None = None,
) -> Files:
    """Return all the files of an output folder: the given ones, those of private/, and both manifests.

    `paths` lead to the input files. `renderers` is not part of the run id, so that installing a font changes neither
    that id nor the HTML. A `for_each` folder has `groups` in its place, which gives each group's subfolder.
    """
    manifest = {"format": FORMAT, "run_id": fingerprint(inputs), "inputs": inputs}
    manifest |= {"renderers": renderers} if groups is None else {"groups": groups}
    private = {"private/.gitignore": b"*\n", **private}
    return {
        **files,
        MANIFEST: to_json(manifest | {"outputs": hashes(files)}),
        **private,
        PRIVATE_MANIFEST: to_json({"format": FORMAT, **paths, "outputs": hashes(private)}),
    }


def read_json(file: Path, keys: Iterable[str]) -> dict[str, Any]:
    """Read one of an output folder's JSON files, and check that it has a known format and the given keys."""
    try:
        content = json.loads(file.read_bytes())
    except OSError as error:
        way_out = "Give a folder that `reportgen run` wrote."
        raise OutputError(f"{file}: cannot read it ({error.strerror}). {way_out}") from None
    except (ValueError, RecursionError):
        content = None
    if isinstance(content, dict) and isinstance(content.get("format"), int) and content["format"] > FORMAT:
        raise OutputError(f"{file}: a later release wrote this, in format {content['format']}. Upgrade reportgen.")
    if not isinstance(content, dict) or content.get("format") not in _FORMATS or not content.keys() >= set(keys):
        raise OutputError(f"{file}: this is damaged, or not reportgen's. Restore it, or run the spec again.")
    return content | {"format": int(content["format"])}


def listed_files(manifest_file: Path) -> dict[str, str]:
    """Return the SHA-256 of each file that a manifest lists, by its path in the folder."""
    outputs = read_json(manifest_file, ["outputs"])["outputs"]
    if not isinstance(outputs, dict) or any(
        PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts for name in outputs
    ):
        raise OutputError(f"{manifest_file}: its list of outputs is damaged. Restore it, or run the spec again.")
    return outputs


def listed_groups(folder: Path) -> dict[str, str] | None:
    """Return the subfolder of each group that has a report, by the group's value, or None for an ordinary folder."""
    groups = read_json(folder / MANIFEST, []).get("groups") if (folder / MANIFEST).is_file() else None
    if groups is None or (isinstance(groups, dict) and all(_SLUG.fullmatch(str(slug)) for slug in groups.values())):
        return groups
    raise OutputError(f"{folder / MANIFEST}: its list of groups is damaged. Restore it, or run the spec again.")


def run_folder(folder: Path) -> Path:
    """Return the folder whose manifest covers this one: itself or, for a further analysis, the whole report's."""
    is_further = folder.resolve().parent.name == ANALYSES and not (folder / MANIFEST).exists()
    return folder.resolve().parent.parent if is_further else folder


def noted_path(folder: Path, key: str) -> Path | None:
    """Return an input's path in a folder's private manifest, if any: by "data_path", "holdout_path" or its SHA-256."""
    folder = run_folder(folder)
    if not (folder / PRIVATE_MANIFEST).is_file():
        return None
    path = read_json(folder / PRIVATE_MANIFEST, ["data_path"]).get(key)
    return (folder.resolve() / path).resolve() if isinstance(path, str) else None
