"""The conversion of the report's HTML to Word, through pandoc."""

import base64
import json
import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from reportgen.errors import MissingToolError, OutputError
from reportgen.render.assets import Assets
from reportgen.render.word_package import finished

_ONE_PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="
)  # as PNG
_PAGE_BREAK = '<w:p><w:pPr><w:pageBreakBefore/><w:spacing w:after="0" w:line="20" w:lineRule="exact"/></w:pPr></w:p>'
# The Word style of a paragraph, by its HTML class. pandoc drops these classes, but takes a style from a div.
_PARAGRAPH_STYLES = {
    "question": "Subtitle",
    "byline": "Byline",
    "lead": "Answer Lead",
    "note": "Note",
    "equation": "Block Text",
}
_DIV_STYLES = {"answer": "Answer", "panels": "Figure"}
_TAG_STYLES = {"serious": "Serious", "changes": "Serious", "caution": "Caution", "moves": "Caution"}


def placeholder_image(name: str) -> bytes:
    """Return a tiny PNG that stands for the named picture, since pandoc would take seconds over the real ones."""
    return _ONE_PIXEL + name.encode()


def render_docx(page: str, paper: str, pictures: Mapping[str, bytes], assets: Assets | None = None) -> bytes:
    """Convert HTML to Word, by way of pandoc's JSON, where images that would read a file or a URL are removed."""
    assets = assets or Assets()
    assets.house.check_font("docx")
    parsed = _pandoc(_with_word_styles(page).encode(), "--sandbox", "--from=html", "--to=json")
    document = json.loads(parsed, object_hook=_for_word) | {"meta": {}}  # the page has its own title
    with TemporaryDirectory() as folder:
        options = ["--from=json", "--to=docx", "--output=-"]
        if assets.word_template:
            (template := Path(folder, "template.docx")).write_bytes(assets.word_template)
            options.append(f"--reference-doc={template}")
        docx = _pandoc(json.dumps(document).encode(), *options)
    return finished(docx, paper, {placeholder_image(name): picture for name, picture in pictures.items()}, assets)


def pandoc_version() -> str | None:
    return _pandoc(b"", "--version").split()[1].decode() if shutil.which("pandoc") else None


def _with_word_styles(page: str) -> str:
    """Return the HTML with the attributes that tell pandoc which Word style each special paragraph or tag has."""

    def paragraph(pattern: str, style: str) -> tuple[str, str]:
        return pattern, rf'<div custom-style="{style}"><p>\1</p></div>'

    edits = [
        (r"</?main>", ""),  # pandoc would read nothing outside it
        paragraph(r'(<img class="logo"[^>]*>)', "Logo"),
        (r'<span class="hash">(.*?)</span>', r"<code>\1</code>"),
        ('<img class="logo"', '<img height="34pt"'),
        paragraph(r'(?<=<div class="answer">)\s*<h2\b[^>]*>(.*?)</h2>', "Answer Heading"),
        paragraph(r"<p\b[^>]*>(<b>Figure .*?)</p>", "Image Caption"),
        *(paragraph(f'<p class="{name}">(.*?)</p>', style) for name, style in _PARAGRAPH_STYLES.items()),
        (r'(<div class="panels">)(.*?)</div>', r"\1<p>\2</p></div>"),
        *((f'<div class="{name}"', f'<div custom-style="{style}"') for name, style in _DIV_STYLES.items()),
        *(
            (rf'<(b|span) class="tag {name}">(.*?)</\1>', rf'<span custom-style="{style}">\2</span>')
            for name, style in _TAG_STYLES.items()
        ),
    ]
    for pattern, replacement in edits:
        page = re.sub(pattern, replacement, page, flags=re.DOTALL)
    return page


def _for_word(node: dict[str, Any]) -> dict[str, Any]:
    """Return a node of pandoc's JSON as Word needs it. An image from anywhere but a `data:` URL becomes nothing."""
    match node:
        case {"t": "Image", "c": [_, _, [source, _]]} if not source.startswith("data:"):
            return {"t": "Str", "c": ""}
        case {"t": "Span", "c": [[_, ["footnote"], _], text]}:
            return {"t": "Note", "c": [{"t": "Para", "c": text}]}
        case {"t": "Header", "c": [level, attributes, text]}:
            heading: dict[str, Any] = {"t": "Header", "c": [level - 1, attributes, text]}
            if level == 1:
                style = [attributes[0], [], [["custom-style", "Title"]]]
                heading = {"t": "Div", "c": [style, [{"t": "Para", "c": text}]]}
            page_break = {"t": "RawBlock", "c": ["openxml", _PAGE_BREAK]}
            return {"t": "Div", "c": [["", [], []], [page_break, heading]]} if "new-page" in attributes[1] else heading
    return node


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
