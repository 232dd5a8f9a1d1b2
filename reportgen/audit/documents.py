"""Compares the content of PDF, Word and SVG files, ignoring the layout, which varies with the software."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from typing import Any
from xml.etree import ElementTree

from reportgen.audit.manifest import sha256

# The foot of a page, with any text of the author's. The record has the run's id too, but at its full length.
_FOOTER = re.compile(r"Run [0-9a-f]{16}(?![0-9a-f]{48})(.*?)Page \d+ of \d+", re.DOTALL)
_POINTS_PER_PIXEL = 0.75
_FOOTNOTE_SCALE = 0.999  # as in print.css
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_EMBED = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}embed"


@dataclass(frozen=True)
class Substance:
    """The content of a document that does not depend on its layout."""

    text: str  # in order, and without the spaces, which depend on where lines break
    pictures: list[str] = field(default_factory=list)  # a hash of each one's pixels
    annotations: set[str] = field(default_factory=set)  # links and comments
    attachments: dict[str, list[bytes]] = field(default_factory=dict)


def altered_parts(suffix: str, stored: bytes, expected: bytes, *, same_pixels: bool) -> list[str]:
    """Return the fields of `Substance` in which two documents differ. Without `same_pixels`, only count pictures."""
    read = {"pdf": _pdf, "docx": _docx, "svg": _svg}[suffix]
    try:
        found = read(stored)
    except Exception:  # a damaged file can fail inside a parser in any way
        return ["structure"]
    wanted = read(expected)
    altered = [part.name for part in fields(Substance) if getattr(found, part.name) != getattr(wanted, part.name)]
    excused = not same_pixels and len(found.pictures) == len(wanted.pictures)
    return [name for name in altered if not (name == "pictures" and excused)]


def _squeezed(texts: Iterable[str]) -> str:
    return "".join("".join(texts).split())


def _pixels(picture: bytes) -> str:
    """Return a hash of a picture's pixels, which does not depend on how the file is compressed."""
    from PIL import Image

    if b"<svg" in picture[:2000]:  # a logo
        return sha256(picture)
    return sha256(Image.open(io.BytesIO(picture)).convert("RGBA").tobytes())


def _svg(content: bytes) -> Substance:
    """Return an SVG's text, and the elements in it that could show or run anything else."""
    root = ElementTree.fromstring(content)
    tags = [element.tag.rpartition("}")[2] for element in root.iter()]
    return Substance(
        _squeezed(root.itertext()),
        pictures=[tag for tag in tags if tag == "image"],
        annotations={tag for tag in tags if tag in ("a", "script", "foreignObject")},
    )


def _pdf(content: bytes) -> Substance:
    """Return a PDF's text, pictures, links and attachments, whatever its page breaks."""
    from pypdf import PdfReader

    reader = PdfReader(io.BytesIO(content))
    notes = [note.get_object() for page in reader.pages for note in page.annotations or []]
    bodies, footnotes, labels = zip(*map(_page_text, reader.pages), strict=True)
    footers = {_squeezed(footer) for body in bodies for footer in _FOOTER.findall(body)}
    return Substance(
        _squeezed([*_running_text(bodies), *footnotes, *labels, *sorted(footers)]),
        pictures=sorted({_pixels(image.data or b"") for page in reader.pages for image in page.images}),
        annotations={_annotation(note) for note in notes},
        attachments={name: list(versions) for name, versions in reader.attachments.items()},
    )


def _page_text(page: Any) -> tuple[str, ...]:
    """Return a PDF page's body text, its footnotes and its figures' labels, which are told apart by their scale."""
    texts: list[list[str]] = [[], [], []]

    def collect(text: str, matrix: list[float], *_: Any) -> None:
        scale = round(matrix[0] / _POINTS_PER_PIXEL, 6)
        texts[{1: 0, _FOOTNOTE_SCALE: 1}.get(scale, 2)].append(text)

    page.extract_text(visitor_text=collect)
    return tuple(map("".join, texts))


def _annotation(note: Any) -> str:
    return str([note.get(key) for key in ("/Subtype", "/Dest", "/A", "/Contents")] + ["/AP" in note])


def _running_text(pages: Iterable[str]) -> Iterator[str]:
    """Yield a PDF's lines without what depends on page breaks: footers, bullets (drawn last) and repeated headings."""
    seen: set[str] = set()
    for page in pages:
        lines = [line for text in _FOOTER.sub("", page).replace("•", "").splitlines() if (line := _squeezed(text))]
        start = next((index for index, line in enumerate(lines) if line not in seen), len(lines))
        yield from lines[start:]
        seen.update(lines)


def _docx(content: bytes) -> Substance:
    """Return a Word file's text, pictures, links, comments and any other embedded files."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        files = {name: archive.read(name) for name in sorted(archive.namelist()) if not name.endswith("/")}
    parts = {name: ElementTree.fromstring(files[name]) for name in files if name.endswith((".xml", ".rels"))}
    elements = [element for part in parts.values() for element in part.iter()]
    targets = {link.get("Id"): link.get("Target") for link in parts["word/_rels/document.xml.rels"]}
    pictures = [f"word/{targets[element.get(_EMBED)]}" for element in elements if element.get(_EMBED)]
    links = {element.attrib["Target"] for element in elements if element.get("TargetMode") == "External"}
    return Substance(
        _squeezed(element.text or "" for element in elements if element.tag == f"{_WORD}t"),
        pictures=[_pixels(files[name]) for name in pictures],
        annotations=links | {_squeezed(each.itertext()) for each in elements if each.tag == f"{_WORD}comment"},
        attachments={name: [files[name]] for name in files.keys() - parts.keys() - set(pictures)},
    )
