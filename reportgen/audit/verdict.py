"""What `verify` finds in a folder's files: against their hashes, and against a fresh rendering."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from reportgen.audit.compare import differences, shortened, wording
from reportgen.audit.folder import files_in
from reportgen.audit.manifest import MANIFEST, Files, fingerprint, listed_files, read_json, sha256
from reportgen.audit.migrations import format_written_by
from reportgen.version import VERSION


class StoredFolder:
    def __init__(self, path: Path) -> None:
        manifest = read_json(path / MANIFEST, ["run_id", "inputs"])
        self.path, self.run_id, self.inputs = path, manifest["run_id"], manifest["inputs"]
        self.format: int = manifest["format"]
        self.listed = listed_files(path / MANIFEST)
        self.files = {name: (path / name).read_bytes() for name in self.listed if (path / name).is_file()}

    @property
    def release(self) -> str:
        return str(self.inputs["versions"]["reportgen"])

    @property
    def is_of_earlier_release(self) -> bool:
        return _numbers(self.release) < _numbers(VERSION)

    def is_intact(self, name: str) -> bool:
        return name in self.files and sha256(self.files[name]) == self.listed[name]


def _numbers(release: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", release)[:3]))


@dataclass(frozen=True)
class Latitude:
    """How far a fresh rendering may differ from the stored one, without anybody having edited it."""

    tolerance: float
    same_release: bool  # of reportgen and its templates
    same_software: bool
    same_bits: bool  # in every result, as on the same kind of processor


@dataclass
class Verdict:
    folder: StoredFolder
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)  # while there is any, the folder is not called verified

    def check_hashes(self) -> None:
        folder = self.folder
        for name in folder.listed:
            if name not in folder.files:
                self.faults.append(f"{name} is missing.")
            elif not folder.is_intact(name):
                self.faults.append(f"{name} has been changed: its hash is not the one in {MANIFEST}.")
        if fingerprint(folder.inputs) != folder.run_id:
            self.faults.append(f"{MANIFEST} has been changed: its inputs do not give its run id.")
        elif folder.is_intact("spec.yaml") and folder.listed["spec.yaml"] != folder.inputs["spec"]:
            self.faults.append("spec.yaml is not the spec that the run recorded.")
        known = {*folder.listed, MANIFEST}
        if others := [name for name in files_in(folder.path) if name not in known and not name.startswith("private/")]:
            self.notes.append(f"Not part of the report, and not checked: {', '.join(shortened(others))}.")

    def check_format(self) -> None:
        """An earlier release's folder is checked less, so every part of it must bear that claim out."""
        folder = self.folder
        formats = {json.loads(folder.files[name])["format"] for name in ("results.json", "model.json")}
        if formats | {folder.format} != {format_written_by(_numbers(folder.release))}:
            self.faults.append(f"The folder's format is not the one that reportgen {folder.release} writes.")

    def check_rendering(self, expected: Files, latitude: Latitude) -> None:
        """This catches an edit whose hash was updated to match."""
        folder, unconfirmed = self.folder, []
        for name, content in expected.items():
            if name not in folder.listed and latitude.same_release:
                self.faults.append(f"{name} is missing, and {MANIFEST} no longer lists it.")
            elif not folder.is_intact(name) or _same(name, folder.files[name], content, latitude):
                continue
            elif latitude.same_release and (latitude.same_software or not name.endswith((".svg", ".pdf"))):
                self.faults.append(f"{name} is not what the results give: it was edited, and its hash updated.")
            else:
                unconfirmed.append(name)
        if unconfirmed:
            names = ", ".join(shortened(unconfirmed))
            self.notes.append(f"This software renders these files differently, so only their hashes hold: {names}.")

    def __str__(self) -> str:
        agreed = f"verifies: its {len(self.folder.files)} files are as written, and its results follow from its data."
        partly = "could be checked only in part. What was checked agrees."
        outcome = "does not verify." if self.faults else partly if self.unchecked else agreed
        return "\n".join([f"{self.folder.path} {outcome}", *self.faults, *self.unchecked, *self.notes])


def _same(name: str, stored: bytes, expected: bytes, latitude: Latitude) -> bool:
    if stored == expected or name == "results.json":
        return True
    if name == "model.json":
        return not any(differences(json.loads(stored), json.loads(expected), latitude.tolerance))
    # Fonts, pandoc and the last digit of a coordinate differ between machines, but the text does not.
    may_differ = (".pdf", ".docx") if latitude.same_bits and latitude.same_software else (".pdf", ".docx", ".svg")
    return name.endswith(may_differ) and wording(name, stored) == wording(name, expected)
