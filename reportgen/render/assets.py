"""The files that a report is rendered from: the built-in templates, and those that the spec names."""

import io
import json
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from reportgen.errors import SpecError
from reportgen.render.house import Font, HouseStyle, character_widths, installed_families, open_face
from reportgen.render.markdown import pictures_named
from reportgen.render.pictures import Picture
from reportgen.spec.models import Spec
from reportgen.spec.origin import suggest
from reportgen.spec.report import Style, is_font_file

MAX_BYTES = 5_000_000
_MAX_FONT_BYTES = 30_000_000  # a font with Chinese characters

_PACKAGE = Path(__file__).parent.parent
# A wheel holds the templates inside the package, and a checkout beside it.
TEMPLATES = next(folder for folder in (_PACKAGE / "templates", _PACKAGE.parent / "templates") if folder.is_dir())
_TEMPLATE_SUFFIXES = (".html", ".htm", ".j2", ".jinja", ".css", ".txt")
_TEXTS = ("notes", "body")
_WORD_TEMPLATE = "inputs/word_template.docx"
# An installed family's widths are stored, so that a recipient without the font can still check the HTML and figures.
_FONT_WIDTHS = "inputs/font_widths.json"
_FONT_SUFFIXES = {b"OTTO": "otf", b"ttcf": "ttc", b"wOFF": "woff", b"wOF2": "woff2"}  # by a file's first bytes


@cache
def built_in_templates() -> dict[str, bytes]:
    """Return the contents of the built-in templates, style sheets and fonts, by path under templates/."""
    files = (path for path in sorted(TEMPLATES.rglob("*")) if path.suffix in (*_TEMPLATE_SUFFIXES, ".woff"))
    return {path.relative_to(TEMPLATES).as_posix(): path.read_bytes() for path in files}


@dataclass(frozen=True)
class Assets:
    """The user's files that go into a report. The output folder keeps copies, so that `verify` can render again."""

    notes: str | None = None
    logo: Picture | None = None
    templates: Mapping[str, str] = field(default_factory=dict)
    body: str | None = None
    pictures: Mapping[str, Mapping[str, Picture]] = field(default_factory=dict)  # by "notes" or "body", then by path
    house: HouseStyle = field(default_factory=HouseStyle)
    word_template: bytes | None = None
    text_files: Mapping[str, str] = field(default_factory=dict, compare=False)  # the texts' paths, for messages

    @classmethod
    def read(cls, spec: Spec) -> "Assets":
        """Read and check the files that the spec's `report` section names. This is done before the analysis."""
        report, paths = spec.report, _named_paths(spec)
        texts = {key: _text(spec, key, paths[key]) for key in _TEXTS if key in paths}
        return cls(
            notes=texts.get("notes"),
            logo=_picture(spec, "logo", paths["logo"]) if report.logo else None,
            templates=_templates(spec, paths["templates"]) if report.templates else {},
            body=texts.get("body"),
            pictures={key: _pictures(spec, key, paths[key], text) for key, text in texts.items()},
            house=HouseStyle(report.style.accent, _font(spec, paths), " ".join((report.style.footer or "").split())),
            word_template=_word_template(spec, paths["word_template"]) if report.word_template else None,
            text_files={key: str(paths[key]) for key in texts},
        )

    def stored_paths(self) -> dict[str, Any]:
        """Return the spec's `report` keys with the paths of the copies in the output folder."""
        font = self.house.font
        fonts = dict(zip(("font", "bold_font"), self._font_files() or ([font.family] if font else []), strict=False))
        return {
            **{key: None if getattr(self, key) is None else self._text_path(key) for key in _TEXTS},
            "logo": f"inputs/logo.{self.logo.kind}" if self.logo else None,
            "templates": "inputs/templates" if self.templates else None,
            "word_template": _WORD_TEMPLATE if self.word_template else None,
            "style": Style(accent=self.house.accent, footer=self.house.footer or None, **fonts),
        }

    def stored_files(self) -> dict[str, bytes]:
        """Return the contents of the copies for the output folder, by path."""
        paths = self.stored_paths()
        files = {f"{paths['templates']}/{name}": text.encode() for name, text in self.templates.items()}
        files |= {paths[key]: getattr(self, key).encode() for key in _TEXTS if paths[key]}
        return files | ({paths["logo"]: self.logo.content} if self.logo else {}) | self._further_files()

    def describe(self, digest: Callable[[bytes], str]) -> dict[str, Any]:
        """Return the hash of each of the user's files, for the manifest's `inputs`."""
        return {
            **{key: None if (text := getattr(self, key)) is None else digest(text.encode()) for key in _TEXTS},
            "logo": digest(self.logo.content) if self.logo else None,
            "own_templates": {name: digest(text.encode()) for name, text in self.templates.items()},
            "own_files": {name.removeprefix("inputs/"): digest(each) for name, each in self._further_files().items()},
        }

    def _text_path(self, key: str) -> str:
        """Return the path of a text's copy. One with pictures gets a folder, so that their paths in it still hold."""
        return f"inputs/{key}/{key}.md" if self.pictures.get(key) else f"inputs/{key}.md"

    def _font_files(self) -> dict[str, bytes]:
        font = self.house.font
        faces = zip(("font", "bold_font"), font.faces if font and not font.installed else (), strict=False)
        return {f"inputs/{key}.{_FONT_SUFFIXES.get(face[:4], 'ttf')}": face for key, face in faces}

    def _further_files(self) -> dict[str, bytes]:
        """Return the copies of the texts' pictures, the font's files and the Word template, by path."""
        files = {
            f"inputs/{key}/{path}": each.content for key, own in self.pictures.items() for path, each in own.items()
        }
        if (font := self.house.font) and font.installed:
            files[_FONT_WIDTHS] = json.dumps({font.family: font.widths}, sort_keys=True).encode()
        return files | self._font_files() | ({_WORD_TEMPLATE: self.word_template} if self.word_template else {})


def asset_files(spec: Spec) -> list[Path]:
    """Return each file or folder that `Assets.read` looks for, whether or not it is there."""
    paths = _named_paths(spec)
    files = list(paths.values())
    for key in paths.keys() & _TEXTS:
        with suppress(SpecError, OSError):
            files += [paths[key].parent / name for name, _ in pictures_named(_text(spec, key, paths[key]))]
    return files


def _named_paths(spec: Spec) -> dict[str, Path]:
    """Return the paths that the spec's `report` section gives, by key."""
    report, style = spec.report, spec.report.style
    named = {key: getattr(report, key) for key in (*_TEXTS, "logo", "templates", "word_template")}
    named |= {"style.font": style.font and is_font_file(style.font) and style.font, "style.bold_font": style.bold_font}
    return {key: spec.origin.resolve(path) for key, path in named.items() if path}


def _error(spec: Spec, key: str, message: str) -> SpecError:
    return spec.origin.error(("report", *key.split(".")), message)


def _bytes(spec: Spec, key: str, path: Path, most: int = MAX_BYTES) -> bytes:
    """Read the file that `report.KEY` names, or raise a spec error if it is absent or too large."""
    if not path.is_file():
        raise _error(spec, key, f"there is no file {path}. The path is relative to the spec.")
    if path.stat().st_size > most:
        raise _error(spec, key, f"{path} has more than {most:,} bytes. Use a smaller file.")
    return path.read_bytes()


def _text(spec: Spec, key: str, path: Path) -> str:
    try:
        return _bytes(spec, key, path).decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise _error(spec, key, f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def _picture(spec: Spec, key: str, path: Path) -> Picture:
    if picture := Picture.of(_bytes(spec, key, path)):
        return picture
    raise _error(spec, key, f"{path} is not a PNG, JPEG or SVG image, or is damaged. Convert it to one.")


def _pictures(spec: Spec, key: str, file: Path, text: str) -> dict[str, Picture]:
    """Read the pictures that a text names, by path. Each must be in the text's own folder, or in one below it."""
    pictures = {}
    for name, line in pictures_named(text):
        path, where = file.parent / name, f"{file}:{line}: the picture {name}"
        is_relative = not re.match(r"/|\.\.(/|$)|[a-z][a-z0-9+.-]*:", name, re.IGNORECASE)
        if not (is_relative and Path(os.path.realpath(path)).is_relative_to(file.parent.resolve())):
            raise SpecError(
                f"{where} is outside the text's folder, or is a link out of it. Put a copy beside the text."
            )
        if not path.is_file():
            raise SpecError(f"{where} is not there. Its path is relative to the text.")
        pictures[name] = _picture(spec, key, path)
    return pictures


def _font(spec: Spec, paths: Mapping[str, Path]) -> Font | None:
    """Read the font's files, or find its installed family."""
    name = spec.report.style.font
    if "style.font" in paths:
        fonts = [_font_file(spec, key, paths[key]) for key in ("style.font", "style.bold_font") if key in paths]
        return replace(fonts[0], faces=tuple(each.faces[0] for each in fonts))
    if "style.bold_font" in paths:
        raise _error(spec, "style.bold_font", "this applies only where `font` is a file. Remove it.")
    if name is None:
        return None
    families = installed_families()
    faces = [file.read_bytes() for family, file in families.items() if family.casefold() == name.casefold()][:1]
    if spec.origin.file and spec.origin.file.name == "spec.yaml":  # as an output folder's is
        with suppress(OSError, ValueError, TypeError, KeyError):
            stored = dict(json.loads((spec.origin.folder / _FONT_WIDTHS).read_bytes())[name])
            return Font(name, tuple(faces), True, {each: float(width) for each, width in stored.items()})
    if not faces:
        hint = suggest(name, sorted(families), "installed families")
        raise _error(spec, "style.font", f"no font called '{name}' is installed. Install it, or give its file. {hint}")
    return Font(name, tuple(faces), True, character_widths(faces[0]))


def _font_file(spec: Spec, key: str, path: Path) -> Font:
    content = _bytes(spec, key, path, _MAX_FONT_BYTES)
    try:
        family = open_face(content)["name"].getDebugName(1) or "House font"
        return Font(family, (content,), False, character_widths(content))
    except Exception:  # a damaged file can fail inside fontTools in any way
        raise _error(spec, key, f"{path} is not a TrueType, OpenType or WOFF font. Give one of those.") from None


def _word_template(spec: Spec, path: Path) -> bytes:
    content = _bytes(spec, "word_template", path)
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for part in ("word/document.xml", "word/styles.xml"):
                ElementTree.fromstring(archive.read(part))
    except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError):
        raise _error(spec, "word_template", f"{path} is not a Word file. Save it from Word as .docx.") from None
    return content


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
