"""The conversion of the report's HTML to Word, through pandoc."""

import base64
import io
import json
import os
import re
import shutil
import subprocess
import zipfile
from collections.abc import Mapping
from typing import Any

from reportgen.errors import MissingToolError, OutputError
from reportgen.render.assets import Assets

_ONE_PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="
)  # as PNG
_PAGES = {"a4": (11906, 16838), "letter": (12240, 15840)}  # in twentieths of a point
_PAGE_BREAK = '<w:p><w:pPr><w:pageBreakBefore/><w:spacing w:after="0" w:line="20" w:lineRule="exact"/></w:pPr></w:p>'
# pandoc's defaults (12 points, with serifs and pale headings), and ours in their place.
_STYLES = {
    r"(?s)<w:rPrDefault>.*?</w:rPrDefault>": "<w:rPrDefault><w:rPr>"
    '<w:rFonts w:ascii="Calibri" w:hAnsi="Calibri"/><w:sz w:val="19"/><w:szCs w:val="19"/><w:lang w:val="en-GB"/>'
    "</w:rPr></w:rPrDefault>",
    r'<w:color [^>]*w:val="(4F81BD|345A8A|0F4761)"[^>]*>': '<w:color w:val="123F66"/>',
    r'<w:spacing w:before="480" w:after="0"\s*/>': '<w:spacing w:before="0" w:after="0"/>',
    r'<w:spacing w:before="180" w:after="180"\s*/>': '<w:spacing w:before="80" w:after="80"/>',
    r'(?s)(w:ascii="Consolas"[^>]*>\s*)<w:sz w:val="22"\s*/>': r'\1<w:sz w:val="16"/>',
}


def placeholder_image(name: str) -> bytes:
    """Return a tiny PNG that stands for the named picture, since pandoc would take seconds over the real ones."""
    return _ONE_PIXEL + name.encode()


def render_docx(page: str, paper: str, pictures: Mapping[str, bytes], assets: Assets | None = None) -> bytes:
    """Convert HTML to Word, by way of pandoc's JSON, where images that would read a file or a URL are removed."""
    document = _pandoc(page.encode(), "--sandbox", "--from=html-native_divs-native_spans", "--to=json")
    closed = json.loads(document, object_hook=_without_outside_images)
    closed["blocks"] = [each for block in closed["blocks"] for each in _with_page_break(block)]
    closed["meta"] = {}  # the page has its own title
    return _finished(_pandoc(json.dumps(closed).encode(), "--from=json", "--to=docx", "--output=-"), paper, pictures)


def pandoc_version() -> str | None:
    return _pandoc(b"", "--version").split()[1].decode() if shutil.which("pandoc") else None


def _finished(docx: bytes, paper: str, pictures: Mapping[str, bytes]) -> bytes:
    """Return pandoc's Word file with our styles, the paper size, and each real picture for its placeholder."""
    real = {placeholder_image(name): picture for name, picture in pictures.items()}
    width, height = _PAGES[paper]
    margins = " ".join(f'w:{side}="900"' for side in ("top", "right", "bottom", "left"))
    section = f'<w:sectPr><w:pgSz w:w="{width}" w:h="{height}"/><w:pgMar {margins}/></w:sectPr>'
    body = {
        r"(?s)<w:sectPr\s*/>|<w:sectPr>.*?</w:sectPr>": section,
        "<wp:inline>": '<wp:inline distL="0" distR="0">',  # or LibreOffice pads panels until two no longer fit a line
        # A figure stays on the page of its caption.
        r"(<w:pStyle [^>]*>)(</w:pPr><w:r><w:drawing>)": r"\1<w:keepNext/>\2",
    }
    edits = {"word/styles.xml": _STYLES, "word/document.xml": body}
    with zipfile.ZipFile(io.BytesIO(docx)) as given, zipfile.ZipFile(file := io.BytesIO(), "w") as styled:
        for entry in given.infolist():
            content = given.read(entry)
            for pattern, replacement in edits.get(entry.filename, {}).items():
                content = re.sub(pattern.encode(), replacement.encode(), content)
            styled.writestr(entry, real.get(content, content), zipfile.ZIP_STORED if content in real else None)
    return file.getvalue()


def _with_page_break(block: dict[str, Any]) -> list[dict[str, Any]]:
    """Return a pandoc block as a list, with a page break before it if it is a heading of class `new-page`."""
    starts_page = block["t"] == "Header" and "new-page" in block["c"][1][1]
    return [{"t": "RawBlock", "c": ["openxml", _PAGE_BREAK]}, block] if starts_page else [block]


def _without_outside_images(node: dict[str, Any]) -> dict[str, Any]:
    """Return a pandoc node, or empty text if it is an image from anywhere but a `data:` URL."""
    outside = node.get("t") == "Image" and not node["c"][2][0].startswith("data:")
    return {"t": "Str", "c": ""} if outside else node


def _pandoc(given: bytes, *options: str) -> bytes:
    """Run pandoc on this input and return its output, with dates fixed so that the bytes are reproducible."""
    if (program := shutil.which("pandoc")) is None:
        raise MissingToolError(
            "Word output needs pandoc 2.15 or later. On Debian or Ubuntu: sudo apt-get install pandoc. "
            "On macOS: brew install pandoc.",
            "docx",
        )
    undated = {**os.environ, "SOURCE_DATE_EPOCH": "315532800", "TZ": "UTC"}  # 1980, where a zip file's dates begin
    done = subprocess.run([program, *options], input=given, capture_output=True, env=undated, check=False)
    if done.returncode:
        complaint = done.stderr.decode(errors="replace").strip()
        raise OutputError(f"pandoc failed: {complaint}. Use pandoc 2.15 or later, or leave docx out of the formats.")
    return done.stdout
