"""Checks a folder's files against their hashes and a fresh rendering, and words the verdict of `verify`."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from reportgen.audit.compare import Json, differences, differing, indented, printable, shortened
from reportgen.audit.documents import altered_parts
from reportgen.audit.folder import files_in
from reportgen.audit.manifest import (
    GIT_ATTRIBUTES,
    MANIFEST,
    Files,
    fingerprint,
    listed_files,
    listed_groups,
    read_json,
    sha256,
)
from reportgen.audit.migrations import format_written_by
from reportgen.audit.software import REQUIREMENTS, dependencies, is_version, read_pins, release_source, uv_command
from reportgen.version import VERSION

_DOCUMENTS = (*(f"{part}.{kind}" for part in ("report", "appendix") for kind in ("html", "pdf", "docx")), "index.html")
_FIRST_WITH_EXIT_3 = (0, 3, 0)


class StoredFolder:
    """An output folder's manifest, and the bytes of the files that it lists."""

    def __init__(self, path: Path) -> None:
        manifest = read_json(path / MANIFEST, ["run_id", "inputs"])
        self.path, self.run_id, self.inputs = path, manifest["run_id"], manifest["inputs"]
        self.format: int = manifest["format"]
        self.renderers = manifest.get("renderers", {})
        self.listed = listed_files(path / MANIFEST)
        self.files = {name: (path / name).read_bytes() for name in self.listed if (path / name).is_file()}

    @property
    def release(self) -> str:
        return str(self.inputs["versions"]["reportgen"])

    @property
    def is_of_earlier_release(self) -> bool:
        return _numbers(self.release) < _numbers(VERSION)

    @property
    def pins(self) -> dict[str, str] | None:
        """The versions in requirements.txt, or None if there is no such file or it holds anything else."""
        return read_pins(self.files.get(REQUIREMENTS, b""))

    @property
    def has_plain_versions(self) -> bool:
        """Whether the manifest's versions are only version numbers, and so are safe to print in a command."""
        versions = self.inputs.get("versions") if isinstance(self.inputs, dict) else None
        return isinstance(versions, dict) and "reportgen" in versions and all(map(is_version, versions.values()))

    def is_intact(self, name: str) -> bool:
        """Return whether a listed file is there, and has its listed hash."""
        return name in self.files and sha256(self.files[name]) == self.listed[name]


def _numbers(release: str) -> tuple[int, ...]:
    """Return a version such as "0.3.0.dev1" as (0, 3, 0), for comparing."""
    return tuple(map(int, re.findall(r"\d+", release)[:3]))


@dataclass
class Verification:
    """The faults, unchecked parts and notes that `verify` collects for one folder. `str` gives the verdict."""

    folder: StoredFolder
    data: Path | None = None  # the file given with --data
    faults: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)  # while there is any, the folder is not called verified
    notes: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # documents that this machine lacks a tool to render
    software_differs: bool = False  # so that a fault may be the software's, and not an edit

    @property
    def exit_code(self) -> int:
        return 1 if self.faults else 3 if self.unchecked else 0

    @property
    def cause(self) -> str:
        """A sentence on what would explain a difference between the folder and its rerun."""
        if self.software_differs:
            return "It was edited, or the software is the cause."
        return "The software is the same, so it was edited."

    def check_hashes(self) -> None:
        """Check each listed file against its hash, and the manifest's inputs against its run id."""
        folder = self.folder
        for name in folder.listed:
            if name in folder.files and not folder.is_intact(name):
                self.faults.append(f"{name} has been changed: its hash is not the one in {MANIFEST}.")
            elif name not in folder.files and name != GIT_ATTRIBUTES:  # copying often leaves hidden files behind
                self.faults.append(f"{name} is missing.")
        if fingerprint(folder.inputs) != folder.run_id:
            self.faults.append(f"{MANIFEST} has been changed: its inputs do not give its run id.")
        elif folder.is_intact("spec.yaml") and folder.listed["spec.yaml"] != folder.inputs["spec"]:
            self.faults.append("spec.yaml is not the spec that the run recorded.")

    def check_software(self) -> None:
        """Check that the recorded versions are only version numbers, as they are printed and may be installed."""
        folder = self.folder
        if not folder.has_plain_versions or not re.fullmatch("[0-9a-f]{64}", folder.inputs["templates"]):
            self.faults.append(f"{MANIFEST} has been changed: its versions or hashes hold other text.")
        if REQUIREMENTS not in folder.files:
            return
        if folder.pins is None:
            self.faults.append(f"{REQUIREMENTS} holds more than names and versions. Do not install from it.")
        elif folder.listed[REQUIREMENTS] != folder.inputs.get("requirements"):
            self.faults.append(f"{REQUIREMENTS} is not the list that the run recorded. Do not install from it.")
        elif unknown := sorted(folder.pins.keys() - dependencies(folder.inputs["data"]["format"]).keys()):
            self.unchecked.append(indented(f"{REQUIREMENTS} lists packages that reportgen does not use here:", unknown))

    def check_unlisted(self, data_files: list[Path]) -> None:
        """Report files that the manifest does not list, since a reader could take them for part of the report.

        The data files, hidden files and private/ are allowed, and so are groups' folders, which are checked in turn.
        """
        folder, data_files = self.folder, [each.resolve() for each in data_files]
        groups = [f"{slug}/" for slug in (listed_groups(folder.path) or {}).values()]
        others = [
            name
            for name in files_in(folder.path)
            if name not in (*folder.listed, MANIFEST)
            and not name.startswith(("private/", ".", *groups))
            and not any((folder.path / name).resolve().is_relative_to(each) for each in data_files)
        ]
        self.faults += [f"{name} is not listed in {MANIFEST}." for name in others if name in _DOCUMENTS]
        if others := [name for name in others if name not in _DOCUMENTS]:
            self.unchecked.append(indented("The run did not write these files. Move them out of the folder:", others))

    def check_format(self) -> None:
        """Check that the files have the format of the release that they claim, as earlier releases get fewer checks."""
        folder = self.folder
        formats = {json.loads(folder.files[name])["format"] for name in ("results.json", "model.json")}
        if formats | {folder.format} != {format_written_by(_numbers(folder.release))}:
            self.faults.append(f"The folder's format is not the one that reportgen {folder.release} writes.")
        elif folder.format == 1 and (folder.renderers or GIT_ATTRIBUTES in folder.listed):
            self.faults.append(f"{MANIFEST} claims format 1, but holds what only later formats have.")

    def check_rendering(self, files: Files, renderers: Json, *, same_bits: bool) -> None:
        """Compare each file with a fresh rendering, which catches an edit whose hash was updated to match.

        `renderers` describes the software that made `files`, as a manifest does. The figures are drawn from the
        recomputed results, and `same_bits` says whether those equal the stored ones exactly.
        """
        folder, alike = self.folder, []
        for name in sorted(folder.listed.keys() - files.keys() - set(self.skipped)):
            self.faults.append(f"{name} is listed in {MANIFEST}, but the run writes no such file.")
        for name, content in files.items():
            suffix = name.rpartition(".")[2]
            if name not in folder.listed:
                self.faults.append(f"{name} is missing, and {MANIFEST} no longer lists it.")
            elif not folder.is_intact(name) or folder.files[name] == content:
                continue
            elif cause := self._why_altered(name, content, renderers.get(suffix), same_bits):
                self.faults.append(f"{name} is not what the results give{cause}")
            else:
                alike.append(name)
        if alike:
            changes = "; ".join(differing(folder.renderers, renderers))
            self.unchecked.append(
                f"The text, links and attachments agree in {', '.join(shortened(alike))}, but the bytes do not, so "
                "only the hashes vouch for how they look. To check that too, use what the run used "
                f"({changes or 'the same kind of processor and the same libraries'})."
            )

    def _why_altered(self, name: str, expected: bytes, renderer: Json | None, same_bits: bool) -> str | None:
        """Return the end of a sentence on a file whose bytes differ, or None if other software explains all of that.

        `renderer` has the versions of the tools that lay out such a file here, or is None for a file that needs none.
        """
        if renderer is None or name.startswith("inputs/"):
            return f". {self.cause}"
        suffix = name.rpartition(".")[2]
        changed = {each.path[0] for each in differences(renderer | self.folder.renderers.get(suffix, {}), renderer)}
        # A PDF is rendered from the stored figures, and so needs nothing that is drawn afresh.
        same_drawing = suffix == "pdf" or (same_bits and not changed & {"matplotlib", "fonts"})
        if same_drawing and not changed:
            return f". {self.cause}"
        parts = altered_parts(suffix, self.folder.files[name], expected, same_pixels=same_drawing)
        return f": it differs in its {' and '.join(parts)}." if parts else None

    def _authors_wording(self) -> list[str]:
        """Return a notice that lists the author's own templates, text and logo, whose wording cannot be checked."""
        own = [name for name in self.folder.listed if name.startswith("inputs/")]
        heading = (
            "The report uses the author's own templates, text or logo. Their wording is the author's, and was not "
            "checked against the results. A template can change or hide anything on the page, so read these files:"
        )
        return ["\n  ".join([heading, *map(printable, own)])] if own else []

    def _whole_check(self) -> list[str]:
        """Return lines with the command that verifies the folder with the software that wrote it. It is never run."""
        folder, path = self.folder, self.folder.path.absolute()
        wanted = self.software_differs if self.faults else self.unchecked
        if not wanted or not folder.has_plain_versions or (REQUIREMENTS in folder.listed and folder.pins is None):
            return []
        pdf_tools = folder.renderers.get("pdf") if isinstance(folder.renderers, dict) else None
        versions = (pdf_tools if isinstance(pdf_tools, dict) else {}) | folder.inputs["versions"]
        source, blanks = release_source(folder.release)
        arguments = ["verify", str(path), *(["--data", str(self.data.absolute())] if self.data else [])]
        constraints = path / REQUIREMENTS if folder.pins else None
        command = uv_command(source, versions, constraints, folder.inputs["data"]["format"], arguments)
        lines = [f"For a whole check, run this command, which installs reportgen {folder.release} and its libraries."]
        if _numbers(folder.release) < _FIRST_WITH_EXIT_3:
            lines.append(' That release exits 0 after a partial check too, so look for the word "verifies".')
        return ["".join(lines) + blanks, printable(command)]

    def __str__(self) -> str:
        agreed = f"verifies: its {len(self.folder.files)} files are as written, and its results follow from its data."
        partly = "could be checked only in part. What was checked agrees."
        outcome = "does not verify." if self.faults else partly if self.unchecked else agreed
        messages = [
            f"{self.folder.path} {outcome}",
            *self.faults,
            *self._authors_wording(),
            *self.unchecked,
            *self.notes,
        ]
        # A message may quote the folder. Its further lines are indented, so that none can pass for the command.
        lines = ["\n  ".join(printable(line.strip()) for line in message.split("\n")) for message in messages]
        return "\n".join([*lines, *self._whole_check()])
