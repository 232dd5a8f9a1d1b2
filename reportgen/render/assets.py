"""The files that a report is rendered from: the built-in templates, and those that the spec names."""

import base64
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from reportgen.spec.models import Spec
from reportgen.spec.origin import suggest

MAX_BYTES = 5_000_000

_PACKAGE = Path(__file__).parent.parent
# A wheel holds the templates inside the package, and a checkout beside it.
TEMPLATES = next(folder for folder in (_PACKAGE / "templates", _PACKAGE.parent / "templates") if folder.is_dir())
_TEMPLATE_SUFFIXES = (".html", ".htm", ".j2", ".jinja", ".css", ".txt")
_IMAGES = {"png": ("image/png", b"\x89PNG"), "jpg": ("image/jpeg", b"\xff\xd8"), "svg": ("image/svg+xml", b"<svg")}


@cache
def built_in_templates() -> dict[str, bytes]:
    """Return the contents of the built-in templates, style sheets and fonts, by path under templates/."""
    files = (path for path in sorted(TEMPLATES.rglob("*")) if path.suffix in (*_TEMPLATE_SUFFIXES, ".woff"))
    return {path.relative_to(TEMPLATES).as_posix(): path.read_bytes() for path in files}


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


@dataclass(frozen=True)
class Assets:
    """The user's notes, logo and templates. The output folder keeps copies, so that `verify` can render again."""

    notes: str | None = None
    logo: tuple[str, bytes] | None = None  # the image format ("png", "jpg" or "svg") and the bytes
    templates: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, spec: Spec) -> "Assets":
        """Read and check the files that the spec's `report` section names. This is done once, before the analysis."""
        report = spec.report
        return cls(
            _text(spec, "notes", spec.origin.resolve(report.notes)) if report.notes else None,
            _logo(spec, spec.origin.resolve(report.logo)) if report.logo else None,
            _templates(spec, spec.origin.resolve(report.templates)) if report.templates else {},
        )

    @property
    def logo_url(self) -> str | None:
        return data_url(_IMAGES[self.logo[0]][0], self.logo[1]) if self.logo else None

    def stored_paths(self) -> dict[str, str | None]:
        """Return the spec's `report` keys with the paths of the copies in the output folder."""
        return {
            "notes": None if self.notes is None else "inputs/notes.md",
            "logo": f"inputs/logo.{self.logo[0]}" if self.logo else None,
            "templates": "inputs/templates" if self.templates else None,
        }

    def stored_files(self) -> dict[str, bytes]:
        """Return the contents of the copies for the output folder, by path."""
        paths = self.stored_paths()
        files = {f"{paths['templates']}/{name}": text.encode() for name, text in self.templates.items()}
        files |= {} if self.notes is None else {str(paths["notes"]): self.notes.encode()}
        return files | ({str(paths["logo"]): self.logo[1]} if self.logo else {})

    def describe(self, digest: Callable[[bytes], str]) -> dict[str, Any]:
        """Return the hashes of the notes, the logo and each of the user's templates, for inputs.json."""
        return {
            "notes": None if self.notes is None else digest(self.notes.encode()),
            "logo": digest(self.logo[1]) if self.logo else None,
            "own_templates": {name: digest(text.encode()) for name, text in self.templates.items()},
        }


def _bytes(spec: Spec, key: str, path: Path) -> bytes:
    """Read the file that `report.KEY` names, or raise a spec error if it is absent or too large."""
    if not path.is_file():
        raise spec.origin.error(("report", key), f"there is no file {path}. The path is relative to the spec.")
    if path.stat().st_size > MAX_BYTES:
        raise spec.origin.error(("report", key), f"{path} has more than {MAX_BYTES:,} bytes. Use a smaller file.")
    return path.read_bytes()


def _text(spec: Spec, key: str, path: Path) -> str:
    try:
        return _bytes(spec, key, path).decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise spec.origin.error(("report", key), f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def _logo(spec: Spec, path: Path) -> tuple[str, bytes]:
    """Read the logo, and return its image format, as told by its content, and its bytes."""
    content = _bytes(spec, "logo", path)
    for kind, (_, signature) in _IMAGES.items():
        if content.startswith(signature) or (kind == "svg" and signature in content[:2000]):
            return kind, content
    raise spec.origin.error(("report", "logo"), f"{path} is not a PNG, JPEG or SVG image. Convert it to one.")


def _templates(spec: Spec, folder: Path) -> dict[str, str]:
    """Read the user's templates by file name. Links, and names that replace no built-in template, are refused."""
    key = ("report", "templates")
    if not folder.is_dir():
        raise spec.origin.error(key, f"there is no folder {folder}. The path is relative to the spec.")
    known = [name for name in built_in_templates() if name.endswith(_TEMPLATE_SUFFIXES)]
    files = [path for path in sorted(folder.iterdir()) if path.suffix in _TEMPLATE_SUFFIXES and path.name[0] != "."]
    for path in files:
        if path.is_symlink():
            raise spec.origin.error(key, f"{path} is a link, which could lead to any file. Put a copy there.")
        if path.name not in known and not path.name.startswith("_"):
            hint = f"{suggest(path.name, known, 'templates')} The name of a file of your own starts with _."
            raise spec.origin.error(key, f"{path.name} replaces no built-in template. {hint}")
    return {path.name: _text(spec, "templates", path) for path in files}
